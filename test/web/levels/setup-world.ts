import { generateKeyPairSync } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { recordEvent } from '../../../src/audit/entries.js';
import { systemClock } from '../../../src/platform/clock.js';
import { openKeyring } from '../../../src/store/keyring.js';
import { fixture, setupInProcessGateway } from '../../harness/gateway.js';
import { postForm, send } from '../../harness/http.js';
import { createClient } from '../../harness/mcp.js';
import { buildAuthorization, register } from '../../harness/oauth.js';
import { cookiesOf, sessionHeaders } from '../../harness/owner.js';
import { execute, openStore, select } from '../../harness/store.js';
import { setupRemoteServer } from '../../upstreams/http/oauth/remote-server.js';
import { setupScriptedIssuer } from '../../upstreams/http/oauth/scripted-issuer.js';
import { manage } from '../../users/setup-team.js';

export const PORT = 3987;
const CEILING = ['fx/echo', 'fx/write', 'webhooks:all', 'broken:all'];
const TOOLS = ['echo', 'write', 'scribble', 'setTools', 'offlimits_tool'];

/** What is the gateway's alone has `offlimits` in it, and what a viewer must not see has `private`. */
const CONFIG = {
  audit: { bodies: true },
  webhooks: { forwardPorts: [PORT] },
  limits: { signInsPerMinute: 1000 },
  mcpServers: {
    fx: fixture({ tools: TOOLS }, { ask: ['write'], pin: 'hold' }),
    'offlimits-server': fixture({ tools: ['echo'], record: 'other' }),
    broken: { command: 'offlimits-private-command', sandbox: { network: ['listed.example'] } },
  },
};

/** Tables that change by themselves as time passes. */
const RESTLESS = [
  'events',
  'upstreams',
  'callTotals',
  'toolTotals',
  'auditBlocks',
  'auditSources',
  'settings',
  'replicas',
  'locks',
];

export function createDeviceKey() {
  const { publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return publicKey.export({ type: 'spki', format: 'der' }).toString('base64url');
}

async function createLink(gateway, user) {
  return /http\S+/.exec((await manage(gateway).command('.login', '', { user })).stdout)[0];
}

/** A browser without a window, signed in as this user. */
export async function signInAs(gateway, user) {
  const { origin } = gateway;
  const link = await createLink(gateway, user);
  const response = await postForm(gateway, '/dashboard/sign-in', { link }, { origin });
  expect(response.status, response.text).toBe(200);
  const cookie = cookiesOf(response);
  const ownerKey = /data-owner-key="([^"]+)"/.exec(response.text)[1];
  const get = (path, cookies = cookie) => send(gateway, path, { headers: sessionHeaders(cookies, ownerKey) });
  return {
    get,
    post: (path, fields = {}) => postForm(gateway, path, { ...fields, ownerKey }, { origin, cookie }),
    follow: (posted) => get(posted.headers.location, `${cookie}; ${cookiesOf(posted)}`),
  };
}

/** The admin `ada`, the members `bob` and `mia` with one ceiling, and the viewer `vic`. */
export async function setupTeam(servers = {}) {
  const config = { ...CONFIG, mcpServers: { ...CONFIG.mcpServers, ...servers } };
  const gateway = await setupInProcessGateway({ config });
  const team = manage(gateway);
  const operator = createClient(gateway, await team.token('owner', { name: 'offlimits-token' }));
  await expect.poll(operator.listNames).toEqual(expect.arrayContaining(['fx_echo', 'offlimits-server_echo']));
  await team.add('ada', { level: 'admin' });
  await team.add('vic', { level: 'viewer' });
  for (const member of ['bob', 'mia']) {
    await team.add(member, { level: 'member' });
    await team.setCeiling(member, ...CEILING, ...Object.keys(servers).map((name) => `${name}:all`));
  }
  return { gateway, team, operator };
}

/** That team, where `bob` and the gateway have one of everything. Each thing of his has `bobs` in it. */
export async function setupWorld() {
  const issuer = await setupScriptedIssuer();
  const remote = await setupRemoteServer({ issuer: issuer.origin, identify: issuer.identify });
  const { gateway, team, operator } = await setupTeam({
    notes: { url: remote.url, account: 'user' },
    off: fixture({}, { disabled: true }),
  });
  const store = await openStore(gateway.dataDir, systemClock);
  onTestFinished(() => store.close());
  const idOf = (table, where = `"userId" = 'bob'`) =>
    select(gateway, `select "id" from "${table}" where ${where}`)[0].id;
  const bob = await signInAs(gateway, 'bob');
  const agent = createClient(gateway, await team.token('bob', { name: 'bobs-token' }));
  await team.token('bob', { name: 'bobs-spare' });
  await agent.call('fx_echo', { text: 'bobs-private-argument' });
  await agent.request('resources/read', { uri: 'note://bobs-private-uri' });
  const [allowed] = /\/asks\/\w+/.exec(await agent.callText('fx_write', { text: 'bobs-private-allowance' }));
  await bob.post(allowed, { decision: 'allow' });
  await agent.call('fx_write', { text: 'bobs-private-ask' });

  const made = await agent.call('create_webhook_url', { port: PORT, label: 'bobs-hook' });
  const { channel_id: url, webhook_url: hook } = made.result.structuredContent;
  await bob.post(`/dashboard/webhooks/urls/${url}/secret`, { secret: 'bobs-private-secret' });
  const headers = { 'x-note': 'bobs-private-header' };
  await send(gateway, `${hook}/bobs-path?key=bobs-private-query`, {
    method: 'POST',
    headers,
    body: 'bobs-private-body',
  });

  await bob.post('/dashboard/account/devices', {
    name: 'bobs-device',
    credentialId: 'c',
    publicKey: createDeviceKey(),
  });
  execute(
    gateway,
    `insert into "passkey" ("id", "name", "publicKey", "userId", "credentialID", "counter", "deviceType", "backedUp", "createdAt")
     values ('pk1', 'bobs-passkey', 'k', 'bob', 'c', 0, 'singleDevice', 0, '2026-01-01T00:00:00.000Z')`,
  );
  const linking = await bob.post('/dashboard/accounts/link', { server: 'notes' });
  await bob.get(issuer.approve(linking.headers.location).href);
  await expect.poll(agent.listNames).toContain('notes_whoami');
  await expect.poll(() => select(gateway, `select * from "pins" where "server" = 'notes'`)).toHaveLength(1);
  const keyring = await openKeyring({ db: store.db, dataDir: gateway.dataDir, secret: undefined });
  const authorization = buildAuthorization(await register(gateway, { client_name: 'An app' })).url;
  await bob.get(authorization);

  await (await signInAs(gateway, 'owner')).post('/dashboard/tunnels', { name: 'offlimits-tunnel' });
  await operator.call('fx_scribble', { stderr: 'offlimits-private-stderr\n' });
  const reloaded = 'server "broken" was started: offlimits-private-command';
  await recordEvent(store.db, Date.now(), {
    kind: 'config',
    outcome: 'started',
    server: 'broken',
    detail: reloaded,
  });
  execute(gateway, `insert into "refusedHosts" values ('broken', 'offlimits.example:443', null, 0, 0)`);
  const changed = {
    name: 'offlimits_tool',
    description: 'offlimits-change',
    inputSchema: { type: 'object' },
  };
  await operator.call('fx_setTools', { tools: [...TOOLS.slice(0, -1), changed, 'offlimits_new'] });
  const listPins = () => select(gateway, `select "digest" from "pins" where "state" = 'waiting'`);
  await expect.poll(() => listPins().length).toBeGreaterThan(0);

  const ids = {
    url,
    grant: idOf('grants', `"name" = 'bobs-token'`),
    spare: idOf('grants', `"name" = 'bobs-spare'`),
    ask: idOf('asks', `"state" = 'waiting'`),
    allowance: idOf('allowances'),
    event: idOf('webhookEvents'),
    device: idOf('devices'),
    passkey: 'pk1',
    signIn: idOf('signIns'),
    pin: listPins()[0].digest,
    server: 'offlimits-server',
    tool: 'setTools',
    tunnel: 'offlimits-tunnel',
    user: 'bob',
    invitation: keyring.sealer('upstream-link').seal(JSON.stringify({ userID: 'bob', server: 'notes' })),
  };
  const hookSecret = hook.split('/').at(-1);
  return { gateway, team, operator, agent, ids, hookSecret, authorization, dump: await watchStore(store) };
}

/** Returns the way to read every row of the store, each as a line that starts with its table. */
async function watchStore(store) {
  const tables = (await store.db.introspection.getTables()).filter(({ name }) => !RESTLESS.includes(name));
  return async () => {
    const lines: string[] = [];
    for (const { name } of tables) {
      const rows = await store.db
        .selectFrom(name as never)
        .selectAll()
        .execute();
      // A grant's last use is written a while after it.
      lines.push(
        ...rows.map((row: object) => `${name} ${JSON.stringify({ ...row, lastUsedAt: undefined })}`),
      );
    }
    return lines.sort();
  };
}
