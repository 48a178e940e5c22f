// The run mode of `gatehouse serve`: a gateway with a public address, pages and every feature.

import { scopeToServed } from '../access/grants/grant-scope.js';
import { withStoreIfAny } from '../admin/installation.js';
import type { Services } from '../auth/services.js';
import { createEndpoint } from '../endpoint/endpoint.js';
import { saveServerRecords } from '../gateway/catalog/server-records.js';
import { formatAddress, startListener } from '../http/listener.js';
import { createNotifier } from '../platform/notifier.js';
import { OperatorError } from '../platform/operator-error.js';
import { saveConfigProblems } from '../store/config-problems.js';
import { holdDataFolder } from '../store/data-folder.js';
import { openKeyring } from '../store/keyring.js';
import { recordLocalReplica } from '../store/presence.js';
import { announceServersOnceSettled, announceStart } from './announcements.js';
import { createCallPath } from './call-path.js';
import { chooseDeployment, type Deployment } from './deployment.js';
import { SERVE_FEATURES, startFeatures } from './features.js';
import { type RunningGateway, runStart, type StartOptions, type Stops } from './life-cycle.js';
import {
  createServices,
  describeSetup,
  findLocalOrigin,
  openSecrets,
  openWatchedStore,
} from './open-services.js';
import { acceptRequests, shutDown } from './parts.js';
import { reloadOnSave } from './reload.js';
import { createPublicRouter } from './router.js';
import { type SaveRecords, startServers } from './servers/servers.js';
import { recordSetup } from './setup-record.js';
import { startMaintainingHistory, startSweeping } from './upkeep.js';

interface ServeOptions extends StartOptions {
  readonly acceptNewSecret?: boolean;
}

const DRAIN_MS = 30_000;

export function startGateway(given: ServeOptions): Promise<RunningGateway> {
  const { env, clock, output, sandboxProbe } = given;
  return runStart(given.config, async (stops) => {
    if (!given.config.databaseUrl) stops.push(holdDataFolder(given.config.dataDir).release);
    if (given.acceptNewSecret) await acceptNewSecret(given);
    const { config, secrets } = await openSecrets(given, stops);
    if (config.serveFault) throw new OperatorError(config.serveFault, 2);
    const options = { ...given, config };
    const listener = await startListener(config, clock, output);
    stops.push(listener.close, listener.abort);
    const { port } = listener;
    const listening = `http://${formatAddress(config.host, port)}`;
    const localOrigin = findLocalOrigin(config, port);

    const { services, deployment } = await openServeServices(options, port, listening, stops);
    const { store, setup, presence } = services;
    const opened = { config, env, listener, services, deployment, secrets, sandboxProbe };
    const foundation = { ...opened, features: await startFeatures(SERVE_FEATURES, opened, stops) };
    stops.push(startSweeping(services).stop);
    const notices = await recordSetup(services, { listening, localOrigin }, config);

    const notify = createNotifier(config, clock, output);
    const saveRecords: SaveRecords = (changes) => saveServerRecords(store.db, setup.commandLine, changes);
    const servers = await startServers(foundation, { notify, saveRecords }, stops);
    const gateway = createCallPath(foundation, servers, notify);
    stops.push(startMaintainingHistory(config, services).stop);
    const endpoint = createEndpoint(services, gateway, deployment.trackClients);
    const parts = { ...foundation, servers, endpoint };

    const stopReloading = reloadOnSave(parts, (problems) =>
      saveConfigProblems(store.db, presence.id, problems),
    );
    stops.push(() => shutDown(parts, DRAIN_MS, stopReloading));
    await acceptRequests(parts, createPublicRouter(parts, localOrigin));
    announceStart(parts, { listening, localOrigin }, notices);
    for (const feature of parts.features) feature.onServing?.(servers.catalog);
    stops.push(announceServersOnceSettled(parts));
    return port;
  });
}

/** This comes first, because a start may need a stored secret, and none can be set again before it. */
async function acceptNewSecret({ config, env }: StartOptions): Promise<void> {
  await withStoreIfAny(config, ({ db }) =>
    openKeyring({ db, dataDir: config.dataDir, secret: env.GATEHOUSE_SECRET, acceptNewSecret: true }),
  );
}

async function openServeServices(
  options: StartOptions,
  port: number,
  listening: string,
  stops: Stops,
): Promise<{ services: Services; deployment: Deployment }> {
  const { config, env, clock, output } = options;
  const { dataDir, databaseUrl } = config;
  const store = await openWatchedStore(options, stops);
  if (databaseUrl) stops.push(recordLocalReplica(dataDir, listening));
  const keyring = await openKeyring({ db: store.db, dataDir, secret: env.GATEHOUSE_SECRET });
  const deployment = await chooseDeployment(databaseUrl, { store, keyring, clock, output });
  stops.push(deployment.leave);
  const { site, setup } = describeSetup(config, port);
  const served = {
    origin: site.origin,
    localOrigin: findLocalOrigin(config, port),
    commandLine: setup.commandLine,
  };
  const grantScope = scopeToServed(store.db, served);
  const services = createServices(options, deployment, {
    store,
    keyring,
    site,
    setup,
    grantScope,
    pagesOrigin: site.origin,
  });
  return { services, deployment };
}
