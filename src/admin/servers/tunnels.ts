// A tunnel is a server that needs no entry in the config, so whatever deals with servers' names must also know the
// tunnels'. Everything else about tunnels is in features/tunnel.
import type { ServerEntry } from '../../config/config.js';
import { buildTunnelServer } from '../../config/servers/tunnel.js';
import type { Database } from '../../store/store.js';

export interface Tunnel {
  readonly name: string;
  readonly createdAt: number;
}

/** Lists the tunnels, oldest first. */
export function listTunnels(db: Database): Promise<Tunnel[]> {
  return db
    .selectFrom('tunnels')
    .select(['name', 'createdAt'])
    .orderBy('createdAt')
    .orderBy('name')
    .execute();
}

export async function findTunnel(db: Database, name: string): Promise<Tunnel | undefined> {
  return db.selectFrom('tunnels').select(['name', 'createdAt']).where('name', '=', name).executeTakeFirst();
}

/** The config's servers, then the tunnels that have no entry. A tunnel keeps its name from the built-in server. */
export function addTunnels(configured: readonly ServerEntry[], tunnels: readonly Tunnel[]): ServerEntry[] {
  const unclaimed = new Map(tunnels.map(({ name, createdAt }) => [name, createdAt]));
  const kept = configured.filter(({ kind, name }) => kind !== 'webhooks' || !unclaimed.has(name));
  const entries = kept.map((entry) => {
    const createdAt = unclaimed.get(entry.name);
    unclaimed.delete(entry.name);
    return entry.kind === 'tunnel' && createdAt !== undefined ? { ...entry, createdAt } : entry;
  });
  return [...entries, ...[...unclaimed].map(([name, createdAt]) => buildTunnelServer(name, createdAt))];
}

/** Such an entry keeps its name from a tunnel. A faulty one is not known to be of any type, and the inbox gives way. */
export function isOfOtherType(entry: ServerEntry | undefined): boolean {
  if (entry?.kind === 'disabled') return !entry.isTunnel;
  return entry !== undefined && !['tunnel', 'broken', 'webhooks'].includes(entry.kind);
}
