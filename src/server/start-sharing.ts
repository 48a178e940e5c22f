import type { TunnelServerConfig } from '../config/config.js';
import { Carrier } from '../gateway/replicas/carrier.js';
import { Holder } from '../gateway/replicas/holder.js';
import type { Clock } from '../platform/clock.js';
import type { Replicas } from '../store/replicas/replicas.js';
import { Follows } from '../tunnel/replicas/follows.js';
import { SharedTunnel } from '../tunnel/replicas/shared-tunnel.js';
import { TunnelBoard } from '../tunnel/replicas/tunnel-board.js';
import type { Upstream, UpstreamContext } from '../upstreams/upstream.js';

/** What makes one replica's tunnels and parked calls reachable from the others. */
export interface Sharing {
  readonly carrier: Carrier;
  startTunnel(config: TunnelServerConfig, context: UpstreamContext): Upstream;
  /** Resolves when the calls that it runs for other replicas have ended. */
  drain(): Promise<void>;
  stop(): void;
}

export async function startSharing(
  replicas: Replicas,
  clock: Clock,
  findUpstream: (server: string) => Upstream | undefined,
): Promise<Sharing> {
  const carrier = new Carrier(replicas);
  const holder = new Holder(replicas, findUpstream);
  const follows = new Follows(replicas);
  const board = new TunnelBoard(replicas);
  await board.greet(clock);
  return {
    carrier,
    startTunnel: (config, context) => new SharedTunnel(config, context, { board, follows, carrier }),
    drain: () => holder.drain(),
    stop() {
      for (const part of [board, follows, holder, carrier]) part.close();
    },
  };
}
