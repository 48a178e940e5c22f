// This module joins the other replicas, and builds the shared implementation of each interface that the core declares.
// app/deployment.ts lists those interfaces.
import type { LocalState } from '../endpoint/message-router.js';
import type { TunnelPlacement } from '../features/tunnel/feature.js';
import { numberConnection } from '../features/tunnel/tunnel-store.js';
import type { RecordChanges } from '../gateway/catalog/server-records.js';
import type { PinRegistry } from '../gateway/pins/pin-registry.js';
import type { Clock } from '../platform/clock.js';
import type { Notify } from '../platform/notifier.js';
import type { Output } from '../platform/output.js';
import type { Keyring } from '../store/keyring.js';
import type { Store } from '../store/store.js';
import type { Upstream } from '../upstreams/upstream.js';
import { type ClusterContext, joinReplicas } from './bus/replicas.js';
import { SharedMessageRouter } from './endpoint/shared-message-router.js';
import { SharedSessions } from './endpoint/shared-sessions.js';
import { createCrossReplicaRouter } from './gateway/cross-replica-router.js';
import { RemoteCallClient } from './gateway/remote-call-client.js';
import { RemoteCallServer } from './gateway/remote-call-server.js';
import { sharePins } from './gateway/shared-pins.js';
import { SharedRecords } from './gateway/shared-records.js';
import { createSharedAlertSender } from './shared-alerts.js';
import { createSharedCounter } from './shared-counter.js';
import { RemoteSubscriptions } from './tunnel/remote-subscriptions.js';
import { SharedTunnel, type SharedTunnelParts } from './tunnel/shared-tunnel.js';
import { TunnelDirectory } from './tunnel/tunnel-directory.js';

export interface LocalServers {
  readonly commandLine: string;
  readonly pins: PinRegistry;
  findUpstream(name: string): Upstream | undefined;
  /** Stores the servers' records as if no other process wrote them, as a lone gateway does. */
  saveRecords(changes: RecordChanges): Promise<void>;
}

export async function joinCluster(
  url: string,
  { store, keyring, clock, output }: { store: Store; keyring: Keyring; clock: Clock; output: Output },
) {
  const replicas = await joinReplicas({ url, sealer: keyring.sealer('replica-message'), clock, output });
  const context: ClusterContext = { replicas, store, clock };
  const parts: SharedTunnelParts = {
    calls: new RemoteCallClient(replicas),
    subscriptions: new RemoteSubscriptions(replicas),
    directory: new TunnelDirectory(replicas),
  };
  const tunnels: TunnelPlacement = {
    startUpstream: (config, upstreamContext) => new SharedTunnel(config, upstreamContext, parts),
    numberConnection: (name) => numberConnection(store.db, name),
  };
  return {
    presence: replicas,
    callRouter: createCrossReplicaRouter(replicas.id, parts.calls),
    trackClients: (state: LocalState) => ({
      sessionStore: new SharedSessions({ ...context, ...state }),
      messageRouter: new SharedMessageRouter({ ...context, ...state }),
    }),
    tunnels,
    createRateCounter: (name: string, maxKeys: number) => createSharedCounter(context, name, maxKeys),
    loadForwarderHosting: async () =>
      (await import('./webhooks/shared-forwarders.js')).createSharedHosting(context),
    createAlertSender: (notify: Notify) => createSharedAlertSender(context, notify),
    shareServers: (servers: LocalServers) => shareServers(context, parts, servers),
    leave: replicas.leave,
  };
}

/** Makes this replica's tunnels and parked calls reachable from the others, and keeps pins and records in step. */
async function shareServers(
  { replicas, store, clock }: ClusterContext,
  { calls, subscriptions, directory }: SharedTunnelParts,
  { commandLine, pins, findUpstream }: LocalServers,
) {
  const callServer = new RemoteCallServer(replicas, findUpstream);
  await directory.load(clock);
  const records = new SharedRecords(store.db, commandLine, clock);
  const stops = [
    sharePins(replicas, store.db, pins),
    replicas.watch((_, isPresent) => isPresent || records.saveAgain()),
  ];
  return {
    saveRecords: (changes: RecordChanges) => records.save(changes),
    beginShutdown: () => records.stop(),
    drain: () => callServer.drain(),
    returnRefusedCalls: () => callServer.returnRefusedCalls(),
    stop() {
      records.stop();
      for (const stop of stops) stop();
      for (const part of [directory, subscriptions, callServer, calls]) part.close();
    },
  };
}
