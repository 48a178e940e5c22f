import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { backup } from '../../src/cli/commands/backup.js';
import { create, revoke, rotate } from '../../src/features/tunnel/commands.js';
import { createFolder, fixture, ROOT, setupFolder, setupInProcessGateway } from '../harness/gateway.js';
import { postForm } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { outcomeOf, refresh, signIn } from '../harness/oauth.js';
import { createLink, signInOwner } from '../harness/owner.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';
import { execute } from '../harness/store.js';
import { dial, runTask } from '../tunnel/credentials-setup.js';
import { setupRemoteServer } from '../upstreams/http/oauth/remote-server.js';
import { setupScriptedIssuer } from '../upstreams/http/oauth/scripted-issuer.js';
import { manage } from '../users/setup-team.js';
import { signInAs } from '../web/levels/setup-world.js';
import { sendRaw } from '../webhooks/setup.js';

async function setup(config = {}) {
  const gateway = await setupInProcessGateway({ config: { refreshReuseSeconds: 0, ...config } });
  return {
    gateway,
    team: manage(gateway),
    tunnel: async (command, name, options?) => (await runTask(gateway, command, name, options)).stdout,
    async backUp() {
      const file = join(createFolder(), 'gateway.backup');
      await runTask(gateway, backup, file);
      return file;
    },
    async restore(file, ...flags) {
      await gateway.stop();
      const done = await gateway.run('restore', file, ...flags);
      expect(done.code, done.stderr).toBe(0);
      await gateway.start();
      return done;
    },
  };
}

describe.skipIf(IS_ON_POSTGRES)('restore', () => {
  test('nothing that was revoked, removed or spent since the backup comes back', async () => {
    const { gateway, team, tunnel, backUp, restore } = await setup({ webhooks: {} });
    await team.add('alice', { ceiling: ['*'] });
    const tokens = [
      await team.token('owner', { name: 'laptop' }),
      await team.token('alice'),
      await team.token('owner', { name: 'leaked' }),
    ];
    const kept = await team.token('owner');
    const oauth = await signIn(gateway);
    const tunnelTokens = [await tunnel(create, 'lab'), await tunnel(create, 'office')];
    const owner = await signInOwner(gateway);
    const page = (await owner.post('/dashboard/webhooks/urls', { port: '3000' })).headers.location;
    const hook = /\/hooks\/[\w-]+/.exec((await owner.get(page)).text)[0];
    const link = await createLink(gateway);
    const useLink = () => postForm(gateway, link.split('?')[0], { link }, { origin: gateway.origin });
    execute(gateway, `insert into "allowedHosts" values ('fx', 'api.test:443', 1)`);
    const file = await backUp();

    execute(gateway, 'delete from "allowedHosts"');
    await team.command('tokens.revoke', 'laptop');
    const successor = (await gateway.run('tokens', 'rotate', 'leaked')).stdout.trim();
    await team.command('grants.revoke', (await team.list('grants')).find(({ kind }) => kind === 'oauth').id);
    await team.remove('alice');
    await team.add('bob');
    await team.remove('bob');
    await tunnel(revoke, 'lab');
    const rotated = await tunnel(rotate, 'office', { now: true });
    await owner.post(`${page}/delete`);
    await owner.post('/dashboard/sign-out');
    await useLink();
    const { stdout } = await restore(file);

    for (const token of [...tokens, oauth.access_token]) expect(await statusOf(gateway, token)).toBe(401);
    expect(outcomeOf(await refresh(gateway, oauth))).toBe('400 invalid_grant');
    for (const token of tunnelTokens) expect((await dial(gateway, token)).status).toBe(401);
    expect((await team.list('users')).map(({ id }) => id)).toStrictEqual(['owner']);
    await expect(team.add('bob')).rejects.toThrow('was removed');
    expect((await sendRaw(gateway, hook)).status).toBe(404);
    expect((await owner.get('/dashboard/clients')).status).toBe(302);
    expect((await useLink()).status).toBeGreaterThanOrEqual(400);
    for (const token of [kept, successor]) expect(await statusOf(gateway, token)).toBe(200);
    expect((await dial(gateway, rotated)).status).toBe(101);
    expect(stdout).toMatch(/2 removed users.*3 ended grants.*1 removed host/s);
  });

  test('a restore gives each grant and user the narrower of their old and new access', async () => {
    const { gateway, team, backUp, restore } = await setup({ mcpServers: { fx: fixture() } });
    await team.add('eve', { level: 'admin' });
    const eves = await team.token('eve');
    const narrowed = await team.token('owner', { name: 'narrowed' });
    const widened = await team.token('owner', { name: 'widened', allow: ['fx/echo'] });
    const idOf = async (name) => (await team.list('tokens')).find((token) => token.name === name).id;
    const file = await backUp();

    await team.setLevel('eve', 'member');
    await team.setCeiling('eve', 'fx/echo');
    await team.command('grants.edit', await idOf('narrowed'), { allow: ['fx/write'], ask: ['fx/write'] });
    await team.command('grants.edit', await idOf('widened'), { allow: ['*'] });
    await restore(file);

    expect(await createClient(gateway, eves).listNames()).toStrictEqual(['fx_echo']);
    expect(await createClient(gateway, widened).listNames()).toStrictEqual(['fx_echo']);
    expect(await createClient(gateway, narrowed).listNames()).toStrictEqual(['fx_write']);
    expect(await createClient(gateway, narrowed).callText('fx_write')).toMatch(/^approval_required/);
    expect(await team.list('users')).toMatchObject([{ id: 'owner' }, { id: 'eve', level: 'member' }]);
  });

  test("a restore lifts no profile's restrictions, and no narrowing beside a profile", async () => {
    const profiles = { work: { allow: ['*'] }, strict: { allow: [], ask: ['fx/write'] } };
    const { gateway, team, backUp, restore } = await setup({ mcpServers: { fx: fixture() }, profiles });
    await team.setGroupCeiling('everyone', '@work');
    await team.add('eve', { ceiling: ['fx:all'] });
    const eves = await team.token('eve');
    const restricted = await team.token('owner', { name: 'restricted' });
    const { id } = (await team.list('tokens')).find(({ name }) => name === 'restricted');
    const file = await backUp();

    await team.setCeiling('eve', 'fx/echo');
    await team.command('grants.edit', id, { allow: ['*', '@strict'] });
    await restore(file);

    expect.soft(await createClient(gateway, eves).listNames()).not.toContain('fx_write');
    expect(await createClient(gateway, restricted).callText('fx_write')).toMatch(/^approval_required/);
  });

  test('an account that was unlinked since stays unlinked', async () => {
    const issuer = await setupScriptedIssuer();
    const { url } = await setupRemoteServer({ issuer: issuer.origin, identify: issuer.identify });
    const { gateway, team, backUp, restore } = await setup({
      mcpServers: { notes: { url, account: 'user' } },
    });
    async function link(user) {
      await team.add(user, { ceiling: ['*'] });
      const browser = await signInAs(gateway, user);
      const linking = await browser.post('/dashboard/accounts/link', { server: 'notes' });
      await browser.get(issuer.approve(linking.headers.location).href);
      return { browser, token: await team.token(user) };
    }
    const [alice, bob] = [await link('alice'), await link('bob')];
    const file = await backUp();

    const { text } = await alice.browser.get('/dashboard/accounts');
    await alice.browser.post(/action="([^"]+\/unlink)"/.exec(text)[1]);
    await restore(file);

    await expect.poll(createClient(gateway, bob.token).listNames).toContain('notes_whoami');
    expect(await createClient(gateway, alice.token).listNames()).toStrictEqual(['notes_gatehouse_link']);
  });

  test('a backup that is too old to hold a suspension does not let the suspended user back in', async () => {
    const released = join(ROOT, 'test/fixtures/format-17');
    const folder = setupFolder({ config: {} });
    cpSync(join(released, 'data'), folder.dataDir, { recursive: true });
    const listHolders = async () =>
      JSON.parse((await folder.run('grants', 'list', '--json')).stdout).map(({ user }) => user);
    expect(await listHolders()).toContain('member');
    execute(folder, `update "user" set "suspension" = 'refused' where "id" = 'member'`);

    const { stdout } = await folder.run('restore', join(folder.dataDir, 'format-17.backup'));

    expect(await listHolders()).toContain('owner');
    expect(await listHolders()).not.toContain('member');
    expect(stdout).toContain('1 suspended user');
  });

  test('a refresh made since the backup outlasts the restore', async () => {
    const { gateway, backUp, restore } = await setup({ refreshReuse: 'refuse' });
    const first = await signIn(gateway);
    const file = await backUp();
    const second = { ...first, ...(await refresh(gateway, first)).json };

    await restore(file);

    expect(await statusOf(gateway, second.access_token)).toBe(200);
    expect(outcomeOf(await refresh(gateway, first))).toBe('400 invalid_grant');
    expect(outcomeOf(await refresh(gateway, second))).toBe('200');
  });

  test('what an older database or another gateway’s never had does not count as revoked', async () => {
    const { gateway, team, tunnel, backUp, restore } = await setup();
    const older = await backUp();
    const [token, tunnelToken] = [await team.token('owner'), await tunnel(create, 'lab')];
    const newer = await backUp();

    await restore(older);
    await restore(newer);
    expect([await statusOf(gateway, token), (await dial(gateway, tunnelToken)).status]).toStrictEqual([
      200, 101,
    ]);

    await gateway.stop();
    rmSync(gateway.dataDir, { recursive: true });
    await gateway.start();
    const { stderr } = await restore(newer);
    expect([await statusOf(gateway, token), (await dial(gateway, tunnelToken)).status]).toStrictEqual([
      200, 101,
    ]);
    expect(stderr).toMatch(/revocations made after .* are undone.*refreshed.*sign in again/s);
  });

  test('a restore undoes revocations when told to or when the database is damaged', async () => {
    const { gateway, team, backUp, restore } = await setup();
    const token = await team.token('owner', { name: 'laptop' });
    const file = await backUp();
    await team.command('tokens.revoke', 'laptop');

    await restore(file, '--undo-revocations');
    expect(await statusOf(gateway, token)).toBe(200);

    await gateway.stop();
    writeFileSync(join(gateway.dataDir, 'gatehouse.db'), 'not a database'.repeat(100));
    expect((await restore(file)).stderr).toMatch(/could not be read.*are undone/);
    expect(await statusOf(gateway, token)).toBe(200);
  });
});
