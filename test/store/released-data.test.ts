// test/fixtures/format-17 is a data folder and a backup as commit 05a4412 wrote them, with the credentials that it
// issued. Never write them again with newer code: a later release gets a folder of its own.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/loader.js';
import { openKeyring } from '../../src/store/keyring.js';
import { findCredentials } from '../../src/upstreams/http/oauth/credential-store.js';
import { createTestClock } from '../harness/clock.js';
import { createFolder, FIXTURE, ROOT, setupFolder, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { outcomeOf, refresh } from '../harness/oauth.js';
import { createDatabase, IS_ON_POSTGRES, POSTGRES_URL } from '../harness/postgres.js';
import { execute, openStore } from '../harness/store.js';
import { dial } from '../tunnel/credentials-setup.js';
import { manage } from '../users/setup-team.js';
import { startHandler } from '../webhooks/setup-tools.js';

const RELEASED = join(ROOT, 'test/fixtures/format-17');
const readJSON = (name) => JSON.parse(readFileSync(join(RELEASED, name), 'utf8'));
const { writtenAt, tokens, tunnels, cookie, oauth, webhook, waitingAsk, trailLength } =
  readJSON('issued.json');

async function succeed(env, ...args) {
  const { code, stderr } = await setupFolder({ env }).run(...args);
  expect(code, stderr).toBe(0);
}

const copyFolder = (env) => cpSync(join(RELEASED, 'data'), env.GATEHOUSE_DATA_DIR, { recursive: true });

const WAYS = {
  'a data folder': copyFolder,
  'a backup': (env) => succeed(env, 'restore', join(RELEASED, 'gatehouse.backup')),
  ...(POSTGRES_URL && {
    async 'a data folder that is moved to PostgreSQL'(env) {
      copyFolder(env);
      const url = createDatabase();
      await succeed(env, 'migrate-store', '--to', url);
      env.GATEHOUSE_DATABASE_URL = url;
    },
  }),
};

/** Today's gateway on the released data, a moment after that was written. */
async function upgrade(placeData) {
  const env = { GATEHOUSE_DATA_DIR: join(createFolder(), 'data'), SERVER_SCRIPT: FIXTURE };
  await placeData(env);
  const handler = await startHandler();
  const config = readJSON('config.json');
  // Their ports belonged to servers that are gone.
  config.mcpServers.tracker.disabled = true;
  config.webhooks.forwardPorts = [handler.port];
  const clock = createTestClock();
  clock.step(Date.parse(writtenAt) - Date.now());
  const gateway = await setupInProcessGateway({ config, env, options: { clock } });
  gateway.origin = config.publicUrl;
  const as = (token) => createClient(gateway, token);
  await expect
    .poll(as(tokens.everything).listNames)
    .toEqual(expect.arrayContaining(['files_echo', 'strict_echo']));
  return { gateway, as, handler, clock, team: manage(gateway) };
}

describe.skipIf(IS_ON_POSTGRES).each(Object.entries(WAYS))('format 17, from %s:', (_way, placeData) => {
  test('tokens, clients, users and sessions have the access that they had', async () => {
    const { gateway, as, team } = await upgrade(placeData);

    for (const grant of [oauth.public, oauth.confidential]) {
      expect(await as(grant.access_token).callText('files_write')).toBe('written');
      const refreshed = await refresh(gateway, grant);
      expect(outcomeOf(refreshed)).toBe('200');
      expect(await statusOf(gateway, refreshed.json.access_token)).toBe(200);
    }
    expect(await as(tokens.member).listNames()).toStrictEqual(['files_echo']);
    expect(await statusOf(gateway, tokens.revoked)).toBe(401);
    expect(await statusOf(gateway, tokens.former)).toBe(401);
    expect((await send(gateway, '/dashboard/users', { headers: { cookie } })).text).toContain('readers');
    expect(await team.list('users')).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ id: 'admin', level: 'admin' }),
        expect.objectContaining({ id: 'member', level: 'member', groups: ['readers'] }),
      ]),
    );
  });

  test('ask rules, pins and the audit trail are whole', async () => {
    const { as, team } = await upgrade(placeData);
    const [asking, everything] = [as(tokens.asking), as(tokens.everything)];

    const released = await team.trail({ until: writtenAt });
    expect(released).toHaveLength(trailLength);
    expect(await everything.callText('files_about')).toMatch(/^approval_required/);
    // The release did not record which target an approval was for, so such a call is asked about again.
    expect(await asking.callText('files_write', { path: 'approved' })).toMatch(/^approval_required/);
    const [, askID] = /asks\/(\w+)/.exec(await asking.callText('files_write', { path: 'waiting' }));
    expect(askID).not.toBe(waitingAsk);
    await team.command('asks.approve', askID);
    expect(await asking.callText('files_write', { path: 'waiting' })).toBe('written');
    // A pin that had been lost would be recorded anew, or would wait.
    await everything.call('strict_setTools', { tools: ['echo', 'setTools', 'write'] });
    await expect.poll(async () => (await team.trail({ kind: 'pin' })).at(-1).name).toBe('write');
    expect(await everything.listNames()).not.toContain('strict_write');
    const pinned = await team.trail({ kind: 'pin', since: writtenAt });
    expect(pinned.filter(({ name }) => name !== 'write')).toStrictEqual([]);
  });

  test('tunnels, webhooks and the sign-in to a remote server work', async () => {
    const { gateway, as, handler, clock } = await upgrade(placeData);
    const everything = as(tokens.everything);
    const use = async (name, args) => (await everything.call(name, args)).result.structuredContent;

    expect((await dial(gateway, tunnels.laptop)).status).toBe(101);
    await expect.poll(() => everything.callText('laptop_note')).toBe('noted');
    // Its token was shown to an admin who had been removed.
    expect((await dial(gateway, tunnels.lab)).status).toBe(401);

    const answered = await use('get_event', { event_id: webhook.answered });
    expect(answered).toMatchObject({
      path: '/orders?shop=7',
      requestBody: '{"order":"answered-order"}',
      responseBody: 'thank you',
    });
    expect((await send(gateway, webhook.url, { method: 'POST', body: 'new' })).status).toBe(202);
    await use('proxy_callback_events', { port: handler.port, channel_id: answered.channelId });
    await expect
      .poll(() => handler.received.map(({ body }) => String(body)))
      .toStrictEqual(['{"order":"pending-order"}', 'new']);
    expect(handler.received[0]).toMatchObject({
      url: '/orders?shop=7',
      headers: { authorization: 'Bearer of-the-sender' },
    });

    const { GATEHOUSE_DATA_DIR: dataDir, GATEHOUSE_DATABASE_URL: url } = gateway.env;
    const store = await openStore(dataDir, clock, url);
    onTestFinished(store.close);
    const keyring = await openKeyring({ db: store.db, dataDir, secret: undefined });
    const flags = { config: join(RELEASED, 'config.json') };
    const tracker = loadConfig({ flags, env: gateway.env, cwd: gateway.dir }).servers.find(
      ({ name }) => name === 'tracker',
    );
    expect((await findCredentials({ store, keyring }, tracker)).tokens.refresh).toEqual(expect.any(String));
  });
});

test.skipIf(IS_ON_POSTGRES)('a local grant that a public URL had ended does not work again', async () => {
  const { gateway } = await upgrade((env) => {
    copyFolder(env);
    const folder = { dataDir: env.GATEHOUSE_DATA_DIR };
    execute(folder, `update "grants" set "audience" = 'http://localhost:8414/mcp' where "kind" = 'oauth'`);
  });
  Object.assign(gateway, { publicURL: undefined, origin: `http://localhost:${gateway.port}` });

  expect(await statusOf(gateway, tokens.everything)).toBe(200);
  expect(await statusOf(gateway, oauth.public.access_token)).toBe(401);
});
