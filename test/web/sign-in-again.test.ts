import { expect, test } from 'vitest';
import { DAY, setupAuth } from '../auth/setup-auth.js';
import { fillForm, wordsOf } from '../harness/forms.js';
import { fixture } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, postToken, reachConsent, register, revoke, signIn } from '../harness/oauth.js';
import { execute, select } from '../harness/store.js';
import { manage } from '../users/setup-team.js';

const CODEX = { client_name: 'Codex' };
const RESTRICTED = { ask: ['fx/write'], callsPerMinute: '30', label: 'Laptop', verifyOnDevice: true };

async function setup() {
  const gateway = await setupAuth({ mcpServers: { fx: fixture({ tools: ['echo', 'write', 'move'] }) } });
  const team = manage(gateway);
  const latest = async () => (await team.list('grants')).at(-1);

  /** Opens the consent page. `approve` sends it as it came, but for `changes`. */
  async function open(client) {
    const { url, verifier, redirectURI } = buildAuthorization(client);
    const consent = await reachConsent(gateway, url);
    const html = await consent.page();
    const submit = (changes = {}, page = html) =>
      consent.submit(fillForm(page, 'decision', { ...changes, decision: 'approve' }));
    async function approve(changes?, page?) {
      const { status, headers } = await submit(changes, page);
      expect(status).toBe(303);
      const code = new URL(headers.location).searchParams.get('code');
      const form = {
        grant_type: 'authorization_code',
        code,
        code_verifier: verifier,
        redirect_uri: redirectURI,
      };
      return (await postToken(gateway, client, form)).json.access_token;
    }
    const replaceable = [...html.matchAll(/name="replace" value="(\w+)"/g)].map(([, id]) => id);
    return { words: wordsOf(html), replaceable, submit, approve };
  }

  return {
    gateway,
    team,
    latest,
    open,
    openAnew: async (metadata = CODEX) => open(await register(gateway, metadata)),
    async connect(edit, metadata = CODEX) {
      const tokens = await signIn(gateway, { metadata });
      const { id } = await latest();
      await team.command('grants.edit', id, edit);
      return { ...tokens, id };
    },
  };
}

test("a client that signs in again keeps all of its grant's settings", async () => {
  const { gateway, connect, open, latest } = await setup();
  const first = await connect({ ...RESTRICTED, allow: ['fx/wr*', 'fx/echo'] });

  const consent = await open(first.client);
  for (const shown of ['fx/write', '30 calls a minute', 'Laptop', 'device key', 'fx/wr*', 'the app 2 tools'])
    expect(consent.words).toContain(shown);
  const client = createClient(gateway, await consent.approve({ replace: first.id }));

  expect(await client.listNames()).toStrictEqual(['fx_echo', 'fx_write']);
  expect(await client.callText('fx_write')).toMatch(/^approval_required:/);
  expect(await latest()).toMatchObject({
    rules: ['fx/wr*', 'fx/echo'],
    ask: ['fx/write'],
    callsPerMinute: 30,
    label: 'Laptop',
    verifyOnDevice: true,
  });
});

test('look-alike grants that are replaced pass on only their restrictions', async () => {
  const { gateway, connect, openAnew, team } = await setup();
  const first = await connect(RESTRICTED);
  const second = await connect({ ask: ['fx/move'], callsPerMinute: '50' });
  const other = await connect({ ask: ['fx/echo'], callsPerMinute: '1' }, { client_name: 'Other' });
  await team.token('owner', { name: 'Codex', ask: ['*'] });

  const consent = await openAnew();
  expect(consent.replaceable).toStrictEqual([second.id, first.id]);
  await consent.approve({ replace: [first.id, second.id, other.id] });

  const statuses = [first, second, other].map(({ access_token }) => statusOf(gateway, access_token));
  expect(await Promise.all(statuses)).toStrictEqual([401, 401, 200]);
  expect((await team.list('grants')).at(-1)).toMatchObject({
    rules: ['fx:read'],
    ask: ['fx/move', 'fx/write'],
    callsPerMinute: 30,
    label: 'Laptop',
    verifyOnDevice: false,
  });
});

test('a look-alike that stays passes on its restrictions without its label', async () => {
  const { gateway, connect, openAnew, latest } = await setup();
  const first = await connect(RESTRICTED);
  await (await openAnew()).approve();
  expect(await statusOf(gateway, first.access_token)).toBe(200);
  expect(await latest()).toMatchObject({ ask: ['fx/write'], callsPerMinute: 30, label: null });
});

test.each([
  ['was signed out', ({ gateway }, first) => revoke(gateway, first.client, first.refresh_token)],
  ['was revoked', ({ team }, first) => team.command('grants.revoke', first.id)],
  ['has expired', ({ gateway }) => gateway.clock.advance(400 * DAY)],
  [
    'was for another public URL',
    ({ gateway }) => execute(gateway, `update grants set audience = 'https://old.example/mcp'`),
  ],
])('a grant that %s still passes on its restrictions', async (_, end) => {
  const world = await setup();
  await end(world, await world.connect(RESTRICTED));
  await (await world.openAnew()).approve();
  expect(await world.latest()).toMatchObject({ rules: ['fx:read'], ask: ['fx/write'], callsPerMinute: 30 });
});

test('a restriction that the owner has lifted does not come back from an ended grant', async () => {
  const { connect, openAnew, latest, team } = await setup();
  const first = await connect(RESTRICTED);
  await (await openAnew()).approve({ replace: first.id });
  await team.command('grants.edit', (await latest()).id, { ask: false, callsPerMinute: false });

  await (await openAnew()).approve();
  expect(await latest()).toMatchObject({ ask: [], callsPerMinute: null });
});

test("consent ignores another user's grant", async () => {
  const { gateway, connect, open, latest, team } = await setup();
  const hers = await connect(RESTRICTED);
  await team.add('alice', { ceiling: ['*'] });
  execute(gateway, `update grants set "userId" = 'alice'`);

  const consent = await open(hers.client);
  expect(consent.words).not.toContain('Laptop');
  await consent.approve({ replace: hers.id });
  expect(await latest()).toMatchObject({ ask: [], callsPerMinute: null, label: null });
  expect(select(gateway, 'select id from grants where "endedAt" is null')).toHaveLength(2);
});

test('a consent page from before its grant was narrowed cannot widen it again', async () => {
  const { gateway, connect, open, team } = await setup();
  const first = await connect({ allow: ['fx:all'] });
  const consent = await open(first.client);
  await team.command('grants.edit', first.id, { allow: ['fx/echo'] });

  const refused = await consent.submit({ replace: first.id });
  expect(refused.status).toBe(409);
  expect(wordsOf(refused.text)).toMatch(/changed since.*fx\/echo.*fx:all/);
  expect(await team.list('grants')).toHaveLength(1);
  const client = createClient(gateway, await consent.approve({}, refused.text));
  expect(await client.listNames()).toStrictEqual(['fx_echo']);
});
