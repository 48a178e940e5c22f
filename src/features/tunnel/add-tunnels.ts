// Adds the stored tunnels to the servers in the config.
import type { ServerEntry } from '../../config/config.js';
import { buildTunnelServer } from '../../config/servers/tunnel.js';
import type { Tunnel } from './tunnel-store.js';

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
