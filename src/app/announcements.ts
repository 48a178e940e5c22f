// What a gateway prints when it starts, and when its servers become ready.

import type { Config } from '../config/config.js';
import { findExposures } from '../config/exposures.js';
import { dropNoServerWarning } from '../config/servers/list.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Output } from '../platform/output.js';
import { plural } from '../platform/text.js';
import { describeDatabase } from '../store/database-url.js';
import type { Serving } from '../store/settings.js';
import type { Parts } from './parts.js';

export function announceStart(
  parts: Parts,
  { listening, localOrigin }: Pick<Serving, 'listening' | 'localOrigin'>,
  notices: readonly string[],
): void {
  const {
    services: { site, output },
    features,
  } = parts;
  // An empty gateway is announced later, once features and tunnels have added their servers.
  const config = dropNoServerWarning(parts.config);
  for (const warning of [...config.warnings, ...findExposures(config)]) output.warn(`warning: ${warning}`);
  output.say(`gatehouse: serving ${site.audience}, listening on ${listening}`);
  if (localOrigin && localOrigin !== site.origin)
    output.say(`gatehouse: clients on this machine can also use ${localOrigin}/mcp`);
  output.say(
    `gatehouse: data in ${config.databaseUrl ? describeDatabase(config.databaseUrl) : config.dataDir}`,
  );
  for (const notice of [...features.flatMap((feature) => feature.notice ?? []), ...notices])
    output.say(`gatehouse: ${notice}`);
  output.say('gatehouse: to connect Claude Code, run this, then sign in with /mcp:');
  output.say(`  claude mcp add --transport http gatehouse ${site.audience}`);
}

/** Returns a function that cancels the announcement. */
export function announceServersOnceSettled({ config, services, servers: { catalog } }: Parts): () => void {
  let isCancelled = false;
  void catalog.settled
    .then(() => catalog.saved())
    .then(() => isCancelled || announceServers(config, catalog, services.output));
  return () => {
    isCancelled = true;
  };
}

function announceServers(config: Config, catalog: Catalog, output: Output): void {
  announceLateServers(catalog, output);
  const servers = catalog.describe().filter(({ state }) => state !== 'disabled');
  if (servers.length === 0) {
    output.say(`gatehouse: no servers are enabled. Add one under "mcpServers" in ${config.path}`);
    return;
  }
  const ready = servers.filter(isUp);
  const tools = ready.reduce((count, server) => count + server.tools.length, 0);
  output.say(
    `gatehouse: ${ready.length} of ${plural(servers.length, 'server')} ready, ${plural(tools, 'tool')}`,
  );
  // Services dial in when they like, and there may be a thousand.
  const awaited = new Set(
    servers.filter(({ name, state }) => state === 'offline' && catalog.findServer(name)?.createdAt),
  );
  if (awaited.size > 0) output.say(`gatehouse: waiting for ${plural(awaited.size, 'service')} to connect`);
  for (const { name, state, cause } of servers.filter((server) => !awaited.has(server))) {
    const what = {
      ready: 'is limited',
      starting: 'is still starting',
      offline: 'is not ready',
      idle: '',
      disabled: '',
    }[state];
    if (state === 'starting' || cause)
      output.say(`gatehouse: server "${name}" ${what}${cause ? `: ${cause}` : ''}`);
  }
}

/**
 * A first `npx` run can take minutes, and a server may be added, mended or signed in to at any time. Whoever did
 * that is waiting to hear that it is ready.
 */
function announceLateServers(catalog: Catalog, output: Output): void {
  const initial = catalog.describe();
  const configured = new Set(initial.map(({ name }) => name));
  const announced = new Set(initial.filter(isUp).map(({ name }) => name));
  catalog.watch((changed) => {
    for (const name of announced) if (!catalog.findServer(name)) announced.delete(name);
    for (const { name, tools } of changed.map((section) => section.summarize()).filter(isUp)) {
      if (announced.has(name)) continue;
      announced.add(name);
      const advice = configured.has(name)
        ? ''
        : '. If it is new, a client that was approved server by server gets it once you edit its grant or sign in again';
      output.say(`gatehouse: server "${name}" is ready, ${plural(tools.length, 'tool')}${advice}`);
    }
  });
}

function isUp({ state }: { readonly state: string }): boolean {
  return state === 'ready' || state === 'idle';
}
