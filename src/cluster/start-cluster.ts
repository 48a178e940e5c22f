// This module joins the other replicas and builds the shared implementation of each interface that the core declares.

import type { Services } from '../auth/services.js';
import type { TunnelServerConfig } from '../config/config.js';
import type { CallRouter } from '../gateway/call-router.js';
import type { PinRegistry } from '../gateway/pins/pin-registry.js';
import type { Upstream, UpstreamContext } from '../upstreams/upstream.js';
import type { Replicas } from './bus/replicas.js';
import { createCrossReplicaRouter } from './gateway/cross-replica-router.js';
import { RemoteCallClient } from './gateway/remote-call-client.js';
import { RemoteCallServer } from './gateway/remote-call-server.js';
import { sharePins } from './gateway/shared-pins.js';
import { SharedRecords } from './gateway/shared-records.js';
import { RemoteSubscriptions } from './tunnel/remote-subscriptions.js';
import { SharedTunnel } from './tunnel/shared-tunnel.js';
import { TunnelDirectory } from './tunnel/tunnel-directory.js';

/** What makes one replica's tunnels and parked calls reachable from the others, and keeps their records in step. */
export interface Sharing {
  readonly router: CallRouter;
  readonly records: SharedRecords;
  startTunnel(config: TunnelServerConfig, context: UpstreamContext): Upstream;
  /** Resolves when the calls that it runs for other replicas have ended. */
  drain(): Promise<void>;
  /** Call it once the tunnels have been closed. */
  sendBackRefused(): void;
  stop(): void;
}

export async function startSharing(
  replicas: Replicas,
  { store, setup, clock }: Services,
  pins: PinRegistry,
  findUpstream: (server: string) => Upstream | undefined,
): Promise<Sharing> {
  const carrier = new RemoteCallClient(replicas);
  const holder = new RemoteCallServer(replicas, findUpstream);
  const follows = new RemoteSubscriptions(replicas);
  const board = new TunnelDirectory(replicas);
  await board.greet(clock);
  const records = new SharedRecords(store.db, setup.commandLine, clock);
  const stops = [
    sharePins(replicas, store.db, pins),
    replicas.watch((_, isPresent) => isPresent || records.saveAgain()),
  ];
  return {
    router: createCrossReplicaRouter(replicas.id, carrier),
    records,
    startTunnel: (config, context) => new SharedTunnel(config, context, { board, follows, carrier }),
    drain: () => holder.drain(),
    sendBackRefused: () => holder.sendBackRefused(),
    stop() {
      records.stop();
      for (const stop of stops) stop();
      for (const part of [board, follows, holder, carrier]) part.close();
    },
  };
}
