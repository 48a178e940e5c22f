// What the command line and the dashboard show of a tunnel.
import type { QueryContext } from '../../admin/context.js';
import { isOfOtherType, type Tunnel } from '../../admin/servers/tunnels.js';
import type { ServerEntry } from '../../config/config.js';
import type { Database } from '../../store/store.js';

export interface DescribedTunnel extends Tunnel {
  /** When its latest token was issued, or null if its tokens ended with the admin who was shown them. */
  readonly tokenIssuedAt: number | null;
  /** This is set while a token from before a rotation still opens the tunnel. */
  readonly oldTokensEndAt: number | undefined;
}

export interface TunnelStatus {
  readonly state: 'online' | 'offline' | 'disabled';
  readonly tools: number;
  readonly cause: string | null;
}

/** What stands for every tunnel's server while the gateway runs with a command line of its own. */
export const NOT_SERVED = {
  state: 'offline',
  cause: '"serve -- COMMAND" serves that command alone, and no tunnel',
  toolCount: 0,
} as const;

/** Lists the tunnels by name. */
export function describeTunnels({ store, clock }: QueryContext): Promise<DescribedTunnel[]> {
  return readTunnels(store.db, clock.now());
}

export async function readTunnels(db: Database, now: number): Promise<DescribedTunnel[]> {
  const rows = await db
    .selectFrom('tunnels')
    .leftJoin('tunnelTokens', 'tunnelTokens.tunnel', 'tunnels.name')
    .select(({ fn }) => [
      'name',
      'tunnels.createdAt',
      fn.max('tunnelTokens.createdAt').as('tokenIssuedAt'),
      fn.max('expiresAt').as('endAt'),
    ])
    .groupBy(['name', 'tunnels.createdAt'])
    .orderBy('name')
    .execute();
  return rows.map(({ endAt, ...tunnel }) => ({
    ...tunnel,
    oldTokensEndAt: endAt !== null && endAt > now ? endAt : undefined,
  }));
}

/** A tunnel's status, from the config's entry of its name and from what the gateway says of that server. */
export function toTunnelStatus(
  tunnel: DescribedTunnel,
  entry: ServerEntry | undefined,
  server:
    | { readonly state: string; readonly cause: string | undefined; readonly toolCount: number }
    | undefined,
): TunnelStatus {
  // The state is then that other server's.
  if (isOfOtherType(entry))
    return { state: 'offline', tools: 0, cause: 'a server in the config has its name; rename that one' };
  if (entry?.kind === 'disabled') return { state: 'disabled', tools: 0, cause: entry.cause };
  const tools = server?.toolCount ?? 0;
  if (tunnel.tokenIssuedAt === null)
    return { state: 'offline', tools, cause: 'it has no token; rotate it, and give the service the new one' };
  // A tunnel is starting while its lists are read, which is after it has registered.
  return server?.state === 'ready' || server?.state === 'starting'
    ? { state: 'online', tools, cause: null }
    : { state: 'offline', tools, cause: server?.cause ?? null };
}

/** The shell line that publishes a local server. The token is in a variable, which other users cannot see. */
export function writeConnectLine(origin: string, token: string): string {
  // A shell would take the brackets of an IPv6 address for a pattern.
  const url = origin.includes('[') ? `"${origin}"` : origin;
  return `GATEHOUSE_TOKEN=${token} gatehouse connect --url ${url} -- COMMAND`;
}
