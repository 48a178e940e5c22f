// This module narrows the catalog's servers to what a user's level and ceilings let them see.
import { type Ceilings, isWithin, mayReach, toPathRule } from '../access/grants/grant.js';
import type { SessionUser } from '../auth/login/sessions.js';
import type { ServerConfig, ServerEntry } from '../config/config.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { ServerCatalog, ServerSummary } from '../gateway/catalog/server-catalog.js';

/** Narrows a server to what these ceilings cover. Returns undefined if they leave nothing of it. */
function narrowServer(server: ServerSummary, ceilings: Ceilings): ServerSummary | undefined {
  if (ceilings.length === 0) return server;
  const { name, profiles = new Map() } = server;
  if (!mayReach({ rules: [{ kind: 'everything' }], ceilings }, name, profiles)) return undefined;
  const tools = server.tools.filter((tool) => isWithin(ceilings, tool));
  const items = server.items.filter((item) => isWithin(ceilings, item));
  const within = [...tools, ...items];
  // A server that has listed nothing yet stays, since it may list something later.
  if (within.length === 0 && server.tools.length + server.items.length > 0) return undefined;
  const roles = server.roles.filter(
    (role) =>
      within.some((entry) => entry.roles.has(role)) ||
      isWithin(ceilings, { server: name, toolNames: [], roles: new Set([role, 'all']), profiles }),
  );
  return { ...server, tools, items, roles };
}

/** Lists what a grant under these ceilings can be given, at `/mcp` or at the `path` below it. */
export function listOfferedServers(catalog: Catalog, own: Ceilings, path?: string | null): ServerSummary[] {
  const ceilings = path ? [...own, [toPathRule(path, catalog.profiles)]] : own;
  return catalog
    .describe()
    .flatMap((server) => (server.state === 'disabled' ? [] : (narrowServer(server, ceilings) ?? [])));
}

export interface ShownServer extends ServerSummary {
  readonly serverCatalog: ServerCatalog;
}

/** A member is shown what they can reach. Only an admin gets a fault's cause, which may quote a command or stderr. */
export function showServer(serverCatalog: ServerCatalog, { user }: SessionUser): ShownServer | undefined {
  const whole = serverCatalog.summarize();
  if (user.level === 'admin') return { ...whole, serverCatalog };
  const server = user.level === 'viewer' ? whole : narrowServer(whole, user.ceilings);
  return server && { ...server, cause: undefined, serverCatalog };
}

export function listShownServers(catalog: Catalog, session: SessionUser): ShownServer[] {
  return catalog.servers.flatMap((serverCatalog) => showServer(serverCatalog, session) ?? []);
}

/** Gives the server's entry in the config, whether or not it runs. */
export function entryOf({ server }: ServerCatalog): ServerEntry {
  return 'upstream' in server ? (server.config as ServerConfig) : server;
}

/** Whether each user signs in to this server for themselves. */
export function hasUserAccounts(serverCatalog: ServerCatalog): boolean {
  const entry = entryOf(serverCatalog);
  return 'account' in entry && entry.account === 'user';
}
