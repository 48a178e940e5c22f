// The run mode of `gatehouse stdio` while no `serve` runs: a gateway that serves MCP to one grant, on a free loopback
// port. It neither holds the data folder nor changes what `serve` has recorded there, but it shares the pins.

import { scopeToGrant } from '../access/grants/grant-scope.js';
import type { Services } from '../auth/services.js';
import { createEndpoint } from '../endpoint/endpoint.js';
import { startListener } from '../http/listener.js';
import { createNotifier } from '../platform/notifier.js';
import { createSecret } from '../platform/secrets.js';
import { createKeyring, openKeyring } from '../store/keyring.js';
import { findSetting } from '../store/settings.js';
import { announceServersOnceSettled } from './announcements.js';
import { createCallPath } from './call-path.js';
import { type Deployment, deployAlone } from './deployment.js';
import { PRIVATE_FEATURES, startFeatures } from './features.js';
import { type RunningGateway, runStart, type StartOptions, type Stops } from './life-cycle.js';
import { createServices, describeSetup, openSecrets, openWatchedStore } from './open-services.js';
import { acceptRequests, shutDown } from './parts.js';
import { reloadOnSave } from './reload.js';
import { createPrivateRouter } from './router.js';
import { type SaveRecords, startServers } from './servers/servers.js';
import { startPruningHistory } from './upkeep.js';

interface PrivateOptions extends StartOptions {
  readonly grantID: string;
  /** Gets the servers' records, which are not stored. */
  readonly saveRecords?: SaveRecords | undefined;
}

/** A private gateway stops when its one client has gone, or has nothing in flight. */
const DRAIN_MS = 500;

export function startPrivateGateway(given: PrivateOptions): Promise<RunningGateway> {
  const { env, clock, output } = given;
  return runStart(given.config, async (stops) => {
    const { config, secrets } = await openSecrets(given, stops);
    if (config.serveFault) output.warn(`warning: ${config.serveFault}`);
    const options = { ...given, config };
    const address = { ...config, host: '127.0.0.1', port: 0 };
    const listener = await startListener(address, clock, { ...output, log() {} });
    stops.push(listener.close, listener.abort);
    const { port } = listener;

    const deployment = deployAlone(clock);
    const services = await openPrivateServices(options, deployment, port, stops);
    const opened = { config, env, listener, services, deployment, secrets };
    const foundation = { ...opened, features: await startFeatures(PRIVATE_FEATURES, opened, stops) };

    // Alerts, servers' records and config problems are for the dashboard and `status`, which it does not have.
    const discard = async (): Promise<void> => {};
    const { saveRecords = discard } = given;
    const servers = await startServers(foundation, { notify: discard, saveRecords }, stops);
    const gateway = createCallPath(foundation, servers, createNotifier(config, clock, output));
    stops.push(startPruningHistory(config, services).stop);
    const endpoint = createEndpoint(services, gateway, deployment.trackClients);
    const parts = { ...foundation, servers, endpoint };

    const stopReloading = reloadOnSave(parts, discard);
    stops.push(() => shutDown(parts, DRAIN_MS, stopReloading));
    await acceptRequests(parts, createPrivateRouter(parts));
    stops.push(announceServersOnceSettled(parts));
    return port;
  });
}

async function openPrivateServices(
  options: PrivateOptions,
  deployment: Deployment,
  port: number,
  stops: Stops,
): Promise<Services> {
  const { config, env, grantID } = options;
  const store = await openWatchedStore(options, stops);
  // The first `serve` decides which secret the folder has. Until then, nothing in the folder is sealed.
  const keyring = (await findSetting(store.db, 'secretCheck'))
    ? await openKeyring({ db: store.db, dataDir: config.dataDir, secret: env.GATEHOUSE_SECRET })
    : createKeyring(createSecret());
  return createServices(options, deployment, {
    ...describeSetup(config, port),
    store,
    keyring,
    grantScope: scopeToGrant(grantID),
    pagesOrigin: undefined,
  });
}
