import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import SQLite from 'better-sqlite3';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { startWebServer } from '../harness/browser.js';

const DAY = 86_400_000;

/** Config entries for remote servers with 50 tools each, all played by one listener. */
export async function startServers(count) {
  const tools = Array.from({ length: 50 }, (_, index) => ({
    name: `tool${index}`,
    inputSchema: { type: 'object' },
  }));
  const results = {
    initialize: {
      protocolVersion: '2025-11-25',
      capabilities: { tools: {} },
      serverInfo: { name: 'many', version: '1' },
    },
    'tools/list': { tools },
    'tools/call': { content: [] },
  };
  const { origin } = await startWebServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const { id, method } = (await json(request)) as { id?: number; method: string };
    if (id === undefined) return void response.writeHead(202).end();
    const outcome = results[method]
      ? { result: results[method] }
      : { error: { code: -32601, message: 'No' } };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
  });
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`s${index}`, { url: `${origin}/${index}` }]),
  );
}

/** Every tenth grant is an agent's, and the others have a client and tokens. The trail covers the last 20 days. */
export async function seedStore(dataDir, { grants, entries, servers }) {
  await (await openStore(dataDir, systemClock)).close();
  const db = new SQLite(join(dataDir, 'gatehouse.db'));
  const now = Date.now();
  const iso = (ms) => `'${new Date(now + ms).toISOString()}'`;
  const numbers = (count) =>
    `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})`;
  const insertTokens = (table, lifetime) => `
    insert into ${table} (id, token, clientId, userId, referenceId, expiresAt, createdAt, scopes)
    select id, id, clientId, 'owner', id, ${iso(lifetime)}, ${iso(0)}, '[]' from grants where kind = 'oauth';`;
  db.exec(`begin;
    ${numbers(grants)} insert into oauthClient (id, clientId, name, redirectUris, createdAt, wasApproved)
    select 'c' || i, 'c' || i, 'Test client', '[]', ${iso(-2 * DAY)}, 1 from n where i % 10;
    ${numbers(grants)} insert into grants (id, userId, kind, name, rules, commandLine, clientId, redirectUri, redeemedAt, createdAt)
    select 'g' || i, 'owner', iif(i % 10, 'oauth', 'agent'), iif(i % 10, 'Test client', 'agent-' || i),
      '[{"kind":"role","server":"s' || (i % ${servers}) || '","role":"all"}]', '', iif(i % 10, 'c' || i, null),
      iif(i % 10, 'https://app.example/callback', null), 1, ${now - DAY} + i / 7 from n;
    ${insertTokens('oauthRefreshToken', 80 * DAY)}
    ${insertTokens('oauthAccessToken', DAY)}
    ${numbers(entries)} insert into auditEntries (at, kind, outcome, userId, grantId, client, server, name, durationMs)
    select ${now - 20 * DAY} + i * ${20 * DAY} / ${entries}, 'call', iif(i % 50, 'ok', 'error'), 'owner',
      'g' || (i % ${grants}), 'Test client', 's' || (i % ${servers}), iif(i = 1, 'rare', 'tool' || (i % 47)), i % 90 from n;
    commit`);
  return db;
}
