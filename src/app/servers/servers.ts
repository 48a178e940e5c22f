// Starts the servers, and builds the catalog of what they offer.

import { syncIdentities } from '../../admin/server-identities.js';
import type { Services } from '../../auth/services.js';
import type { Sharing } from '../../cluster/start-cluster.js';
import type { Config, ServerEntry } from '../../config/config.js';
import { WebhookSwitch } from '../../features/webhooks/feature.js';
import { voidStaleApprovals } from '../../gateway/approvals/approval-target.js';
import { Catalog, type CatalogOptions } from '../../gateway/catalog/catalog.js';
import { createdAtOf, nameOf } from '../../gateway/catalog/server-catalog.js';
import { listServerRecords, saveServerRecords } from '../../gateway/catalog/server-records.js';
import { PinRegistry } from '../../gateway/pins/pin-registry.js';
import type { Notify } from '../../platform/notifier.js';
import { messageOf } from '../../platform/operator-error.js';
import type { StartOptions } from '../serve.js';
import { createAlerts } from './alerts.js';
import { ServerReconciler } from './reconciler.js';
import { startUpstream } from './upstream-kinds.js';
import { UpstreamManager } from './upstream-manager.js';

export interface ServersOptions extends Pick<StartOptions, 'config' | 'env'> {
  readonly services: Services;
  readonly notify: Notify;
  /** The ports that the gateway listens on. */
  readonly ownPorts: readonly number[];
}

export interface StartedServers {
  readonly catalog: Catalog;
  readonly roster: ServerReconciler;
  readonly webhooks: WebhookSwitch;
  readonly sharing: Sharing | undefined;
  close(): Promise<void>;
}

/** Starts the servers, and builds the catalog of what they offer. */
export async function startServers(
  { config, env, services, notify, ownPorts }: ServersOptions,
  stops: (() => unknown)[],
): Promise<StartedServers> {
  const { store, setup, replicas, site, clock, output } = services;
  const isPrivate = setup.onlyGrantID !== undefined;
  async function onSave(next: Config): Promise<void> {
    for (const line of await syncIdentities(services, next)) output.say(`gatehouse: ${line}`);
  }
  await onSave(config);
  const records = await listServerRecords(store.db, setup.commandLine);
  // A private gateway has no dashboard for an alert to link to.
  const alerts = createAlerts({
    notify: isPrivate ? () => {} : notify,
    origin: site.origin,
    replicas,
    store,
    clock,
  });
  const { onHeld, onProblem, onSignInNeeded } = alerts;
  const pins = await PinRegistry.open({
    store,
    keyring: services.keyring,
    commandLine: setup.commandLine,
    clock,
    output,
    onHeld,
  });
  stops.push(() => pins.close());

  const webhooks = new WebhookSwitch({ services, ownPorts });
  stops.push(() => webhooks.stop());
  const { upstreamMessageBytes: maxMessageBytes, childrenPerServer: maxChildren } = config.limits;
  const context = { clock, output, env, maxMessageBytes, maxChildren };
  const fleet: UpstreamManager = new UpstreamManager((entry) =>
    entry.kind === 'webhooks'
      ? webhooks.startUpstream()
      : startUpstream(entry, context, { ...services, onSignInNeeded }, sharing),
  );
  let sharing: Sharing | undefined;
  if (replicas) {
    const { startSharing } = await import('../../cluster/start-cluster.js');
    sharing = await startSharing(replicas, services, pins, (name) => fleet.find(name));
    stops.push(sharing.stop);
  }
  let hasStarted = false;
  /** Another process may have moved or dropped a new server's pins, which must be known before its list is judged. */
  async function prepare(entries: readonly ServerEntry[]): Promise<readonly ServerEntry[]> {
    const running = new Map(fleet.servers.map((server) => [nameOf(server), createdAtOf(server)]));
    for (const entry of hasStarted ? entries : []) {
      const isNewTunnel = entry.kind === 'tunnel' && entry.createdAt !== running.get(entry.name);
      if (isNewTunnel || !fleet.find(entry.name)) pins.reload(entry.name);
    }
    hasStarted = true;
    await pins.saved();
    return webhooks.follow(entries);
  }
  // Each call compares its target too, so a failure here lets nothing through.
  const onConfigured = (): Promise<void> =>
    voidStaleApprovals(services, fleet.servers).catch((error) =>
      output.warn(`the approvals of changed servers could not be cleared: ${messageOf(error)}`),
    );
  const roster = new ServerReconciler({ config, fleet, prepare, onSave, onConfigured, store, clock, output });
  stops.push(() => roster.stop());
  const save: CatalogOptions['save'] = async (changes) => {
    if (sharing) await sharing.records.save(changes);
    else if (!isPrivate) await saveServerRecords(store.db, setup.commandLine, changes);
  };
  const catalog = await roster.start(
    () => new Catalog({ servers: fleet.servers, records, pins, onProblem, save, clock, output }),
  );
  if (config.notify) stops.push(alerts.watch(catalog));

  async function close(): Promise<void> {
    await roster.stop();
    await webhooks.stop();
    const closed = fleet.close();
    sharing?.sendBackRefused();
    await closed;
    await catalog.close();
  }
  return { catalog, roster, webhooks, sharing, close };
}
