// A gateway runs alone, or as one of the replicas that share a PostgreSQL database. This module lists all that
// differs between the two and chooses once, so that no other part has to ask which it is.
import type { LocalServers } from '../cluster/cluster.js';
import { type TrackClients, trackClientsLocally } from '../endpoint/endpoint.js';
import { LOCAL_TUNNELS, type TunnelPlacement } from '../features/tunnel/feature.js';
import type { ForwarderHosting } from '../features/webhooks/forwarding/gateway-forwarders.js';
import { type CallRouter, LOCAL_CALL_ROUTER } from '../gateway/call-router.js';
import type { RecordChanges } from '../gateway/catalog/server-records.js';
import type { Clock } from '../platform/clock.js';
import type { Notify } from '../platform/notifier.js';
import type { Output } from '../platform/output.js';
import { createRateCounter, type RateCounters } from '../platform/rate-counter.js';
import type { Keyring } from '../store/keyring.js';
import { type Presence, SOLE_PRESENCE } from '../store/presence.js';
import type { Store } from '../store/store.js';
import type { AlertSender } from './servers/alerts.js';

export interface Deployment extends RateCounters {
  readonly presence: Presence;
  readonly callRouter: CallRouter;
  readonly trackClients: TrackClients;
  readonly tunnels: TunnelPlacement;
  /** Runs only when webhooks are turned on. */
  loadForwarderHosting(): Promise<ForwarderHosting>;
  createAlertSender(notify: Notify): AlertSender;
  /** Runs once, before the first server starts. */
  shareServers(servers: LocalServers): Promise<ServerSharing>;
  leave(): Promise<void>;
}

/** How this process shares its servers with others. The steps of a shutdown are listed in their order. */
export interface ServerSharing {
  saveRecords(changes: RecordChanges): Promise<void>;
  /** What becomes of this process's servers from now on says nothing of the others'. */
  beginShutdown(): void;
  /** Resolves when the calls that it runs for other processes have ended. */
  drain(): Promise<void>;
  /** Returns the calls that it has refused since the drain. Call it once the tunnels have been closed. */
  returnRefusedCalls(): void;
  stop(): void;
}

/** A gateway on SQLite loads nothing from cluster/. */
export async function chooseDeployment(
  databaseUrl: string | undefined,
  parts: { store: Store; keyring: Keyring; clock: Clock; output: Output },
): Promise<Deployment> {
  if (!databaseUrl) return deployAlone(parts.clock);
  const { joinCluster } = await import('../cluster/cluster.js');
  return joinCluster(databaseUrl, parts);
}

export function deployAlone(clock: Clock): Deployment {
  return {
    presence: SOLE_PRESENCE,
    callRouter: LOCAL_CALL_ROUTER,
    trackClients: trackClientsLocally,
    tunnels: LOCAL_TUNNELS,
    createRateCounter: (_name, maxKeys) => createRateCounter(clock, maxKeys),
    loadForwarderHosting: async () =>
      (await import('../features/webhooks/forwarding/gateway-forwarders.js')).LOCAL_HOSTING,
    createAlertSender: (notify) => (notice) => notify(notice),
    shareServers: async ({ saveRecords }) => ({
      saveRecords,
      beginShutdown() {},
      async drain() {},
      returnRefusedCalls() {},
      stop() {},
    }),
    async leave() {},
  };
}
