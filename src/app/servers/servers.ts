// Starts the servers, and builds the catalog of what they offer.

import type { UpstreamKinds } from '../../features/feature.js';
import { Catalog, type CatalogOptions } from '../../gateway/catalog/catalog.js';
import { listServerRecords } from '../../gateway/catalog/server-records.js';
import { PinRegistry } from '../../gateway/pins/pin-registry.js';
import type { Notify } from '../../platform/notifier.js';
import { Sandbox } from '../../upstreams/stdio/sandbox/sandbox.js';
import type { ServerSharing } from '../deployment.js';
import type { Foundation, Stops } from '../life-cycle.js';
import { createAlerts } from './alerts.js';
import { createHostRecords } from './host-records.js';
import { followRenames, ServerReconciler } from './reconciler.js';
import { listBuiltInKinds, startUpstream } from './upstream-kinds.js';
import { UpstreamManager } from './upstream-manager.js';

export type SaveRecords = CatalogOptions['save'];

/** Where a run mode reports on its servers. */
interface ServerReporting {
  /** Sends the alerts about servers. */
  readonly notify: Notify;
  /** Stores the servers' states and last lists, for the other commands and the next start. */
  readonly saveRecords: SaveRecords;
}

export interface StartedServers {
  readonly catalog: Catalog;
  readonly reconciler: ServerReconciler;
  readonly sharing: ServerSharing;
  readonly sandbox: Sandbox;
  close(): Promise<void>;
}

export async function startServers(
  foundation: Foundation,
  { notify, saveRecords }: ServerReporting,
  stops: Stops,
): Promise<StartedServers> {
  const { config, env, services, deployment, features, sandboxProbe } = foundation;
  const { store, keyring, setup, site, clock, output } = services;
  const { commandLine } = setup;
  await followRenames(services, config);
  const records = await listServerRecords(store.db, commandLine);
  const sendAlert = deployment.createAlertSender(notify);
  const alerts = createAlerts({ notify, sendAlert, origin: site.origin, store, clock });
  const { onHeld, onProblem, onSignInNeeded } = alerts;
  const pins = await PinRegistry.open({ store, keyring, commandLine, clock, output, onHeld });
  stops.push(() => pins.close());

  const { upstreamMessageBytes: maxMessageBytes, childrenPerServer: maxChildren } = config.limits;
  const context = { clock, output, env, maxMessageBytes, maxChildren };
  const upstreams: UpstreamManager = new UpstreamManager((entry) => startUpstream(kinds, entry, context));
  const findUpstream = (name: string) => upstreams.find(name);
  const sharing = await deployment.shareServers({ commandLine, pins, findUpstream, saveRecords });
  stops.push(sharing.stop);
  const sandbox = new Sandbox(config, env, createHostRecords(services, notify, site.origin), sandboxProbe);
  const kinds: UpstreamKinds = Object.assign(
    listBuiltInKinds({ ...services, onSignInNeeded }, { dataDir: config.dataDir, sandbox }),
    ...features.map((feature) => feature.upstreamKinds),
  );

  const reconciler = new ServerReconciler({ config, services, features, upstreams, pins });
  stops.push(() => reconciler.stop());
  const catalog = await reconciler.start(
    (servers) =>
      new Catalog({
        servers,
        profiles: reconciler.profiles,
        records,
        pins,
        onProblem,
        save: sharing.saveRecords,
        clock,
        output,
      }),
  );
  await sandbox.waitForLaunch();
  if (config.notify) stops.push(alerts.watch(catalog));

  async function close(): Promise<void> {
    await reconciler.stop();
    const closed = upstreams.close();
    sharing.returnRefusedCalls();
    await closed;
    await catalog.close();
  }
  return { catalog, reconciler, sharing, sandbox, close };
}
