// Starts the servers, and builds the catalog of what they offer.

import type { Services } from '../../auth/services.js';
import type { Sharing } from '../../cluster/start-cluster.js';
import type { Feature, UpstreamKinds } from '../../features/feature.js';
import type { CatalogOptions } from '../../gateway/catalog/catalog.js';
import { Catalog } from '../../gateway/catalog/catalog.js';
import { listServerRecords } from '../../gateway/catalog/server-records.js';
import { PinRegistry } from '../../gateway/pins/pin-registry.js';
import type { Notify } from '../../platform/notifier.js';
import type { StartOptions, Stops } from '../life-cycle.js';
import { createAlerts } from './alerts.js';
import { followRenames, ServerReconciler } from './reconciler.js';
import { listBuiltInKinds, startUpstream } from './upstream-kinds.js';
import { UpstreamManager } from './upstream-manager.js';

export type SaveRecords = CatalogOptions['save'];

export interface ServersOptions extends Pick<StartOptions, 'config' | 'env'> {
  readonly services: Services;
  readonly features: readonly Feature[];
  /** Sends the alerts about servers. */
  readonly notify: Notify;
  /** Stores the servers' states and last lists, for the other commands and the next start. */
  readonly saveRecords: SaveRecords;
}

export interface StartedServers {
  readonly catalog: Catalog;
  readonly reconciler: ServerReconciler;
  readonly sharing: Sharing | undefined;
  close(): Promise<void>;
}

export async function startServers(options: ServersOptions, stops: Stops): Promise<StartedServers> {
  const { config, env, services, features, notify, saveRecords } = options;
  const { store, keyring, setup, replicas, site, clock, output } = services;
  const { commandLine } = setup;
  await followRenames(services, config);
  const records = await listServerRecords(store.db, commandLine);
  const alerts = createAlerts({ notify, origin: site.origin, replicas, store, clock });
  const { onHeld, onProblem, onSignInNeeded } = alerts;
  const pins = await PinRegistry.open({ store, keyring, commandLine, clock, output, onHeld });
  stops.push(() => pins.close());

  let sharing: Sharing | undefined;
  const { upstreamMessageBytes: maxMessageBytes, childrenPerServer: maxChildren } = config.limits;
  const context = { clock, output, env, maxMessageBytes, maxChildren };
  const upstreams: UpstreamManager = new UpstreamManager((entry) => startUpstream(kinds, entry, context));
  if (replicas) {
    const { startSharing } = await import('../../cluster/start-cluster.js');
    sharing = await startSharing(replicas, services, pins, (name) => upstreams.find(name));
    stops.push(sharing.stop);
  }
  const kinds: UpstreamKinds = Object.assign(
    listBuiltInKinds({ ...services, onSignInNeeded }, config.dataDir),
    ...features.map((feature) => feature.upstreamKinds),
    sharing && { tunnel: sharing.startTunnel },
  );

  const reconciler = new ServerReconciler({ config, services, features, upstreams, pins });
  stops.push(() => reconciler.stop());
  const save: SaveRecords = async (changes) =>
    sharing ? sharing.records.save(changes) : saveRecords(changes);
  const catalog = await reconciler.start(
    (servers) => new Catalog({ servers, records, pins, onProblem, save, clock, output }),
  );
  if (config.notify) stops.push(alerts.watch(catalog));

  async function close(): Promise<void> {
    await reconciler.stop();
    const closed = upstreams.close();
    sharing?.sendBackRefused();
    await closed;
    await catalog.close();
  }
  return { catalog, reconciler, sharing, close };
}
