import { expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { fillForm, wordsOf } from '../harness/forms.js';
import { fixture } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { readTrail, signInOwner } from '../harness/owner.js';
import { manage } from '../users/setup-team.js';

async function setup(config = {}) {
  const gateway = await setupAuth(config);
  const owner = await signInOwner(gateway);

  /** `send` posts the form as this page had it, but for `changes`. */
  const toPage = ({ status, text }) => ({
    status,
    words: wordsOf(text),
    send: async (action, changes = {}, mark = `action="${action}"`) =>
      toPage(await owner.post(action, fillForm(text, mark, changes))),
  });
  return { gateway, owner, team: manage(gateway), open: async (path) => toPage(await owner.get(path)) };
}

async function setupGrant(terms) {
  const world = await setup();
  const client = createClient(world.gateway, await world.team.token('owner', terms));
  const [{ id }] = await world.team.list('grants');
  return { ...world, client, id, path: `/dashboard/clients/${id}` };
}

test('a form from before a grant was narrowed cannot widen it again', async () => {
  const { team, open, client, id, path } = await setupGrant({ allow: ['fx:all'] });
  const page = await open(path);
  await team.command('grants.edit', id, { allow: ['fx/echo'], ask: ['fx/echo'] });

  const mistaken = await page.send(path, { label: 'Typed', callsPerMinute: '0' });
  expect(mistaken.status).toBe(400);
  const refused = await mistaken.send(path, { callsPerMinute: '' });
  expect(refused.status).toBe(409);
  expect(refused.words).toMatch(/changed since.*Typed.*fx\/echo.*fx:all/);
  expect(await client.listNames()).toStrictEqual(['fx_echo']);

  expect((await refused.send(path, { label: 'Typed' })).status).toBe(303);
  expect(await team.list('grants')).toMatchObject([{ label: 'Typed', rules: ['fx/echo'], ask: ['fx/echo'] }]);
});

test('a form is not refused because its client has made a call, or because it was sent twice', async () => {
  const { open, client, path } = await setupGrant({ allow: ['fx:all'] });
  const page = await open(path);
  await client.call('fx_echo');
  for (const _ of [1, 2]) expect((await page.send(path, { label: 'Typed' })).status).toBe(303);
});

test('"Nothing" ends a server\'s ticked tools and its further rules', async () => {
  const { open, client, path } = await setupGrant({ allow: ['fx/write', 'fx/ec*'] });
  expect((await (await open(path)).send(path)).status).toBe(303);
  expect(await client.listNames()).toStrictEqual(['fx_echo', 'fx_write']);

  await (await open(path)).send(path, { 'server:fx': 'none' });
  expect(await client.listNames()).toStrictEqual([]);

  const refused = await (await open(path)).send(path, { further: 'fx/wr*' });
  expect([refused.status, refused.words]).toEqual([400, expect.stringContaining('is set to “Nothing”')]);
  expect(await client.listNames()).toStrictEqual([]);
});

test('saving a form keeps a profile that stands beside "*"', async () => {
  const { team, open } = await setup({ profiles: { strict: { allow: [], ask: ['fx/write'] } } });
  await team.token('owner', { allow: ['*', '@strict'] });
  const [{ id }] = await team.list('grants');
  const path = `/dashboard/clients/${id}`;

  expect((await (await open(path)).send(path, { label: 'Typed' })).status).toBe(303);
  expect(await team.list('grants')).toMatchObject([{ label: 'Typed', rules: ['*', '@strict'] }]);
});

test('"Read on all" gives no server that the page did not show', async () => {
  const { gateway, team, open } = await setup();
  await team.token('owner');
  const [{ id }] = await team.list('grants');
  const path = `/dashboard/clients/${id}`;
  const page = await open(path);
  expect((await gateway.run('tunnels', 'create', 'later')).code).toBe(0);
  await expect.poll(async () => (await open(path)).words).toContain('later offline');

  await page.send(path, { access: 'read' });
  expect(await team.list('grants')).toMatchObject([{ rules: ['fx:read'] }]);
});

test('a form that was opened before a level was lowered does not raise it again', async () => {
  const { team, open } = await setup();
  await team.add('ada', { level: 'admin' });
  const path = '/dashboard/users/ada';
  const page = await open(path);
  await team.setLevel('ada', 'viewer');

  const refused = await page.send(path, { groups: 'ops' });
  expect([refused.status, refused.words]).toEqual([409, expect.stringMatching(/viewer.*admin.*ops/)]);
  await refused.send(path, { groups: 'ops' });
  expect((await team.list('users')).at(-1)).toMatchObject({ level: 'viewer', groups: ['ops'] });
});

test("no form replaces a group's ceiling that it did not show", async () => {
  const { team, open } = await setup();
  await team.setGroupCeiling('eng', 'fx:all');
  const [page, unset] = [
    await open('/dashboard/groups?group=eng'),
    await open('/dashboard/groups?group=ops'),
  ];
  await team.setGroupCeiling('eng', 'fx/echo');
  await team.setGroupCeiling('ops', 'fx/echo');
  const listCeilings = async () => (await team.list('groups')).slice(-2).map(({ ceiling }) => ceiling);

  const stale = await page.send('/dashboard/groups?group=eng', {});
  const another = await unset.send('/dashboard/groups?group=ops', { access: '*' });
  expect([stale.status, another.status]).toStrictEqual([409, 409]);
  expect(another.words).toMatch(/ops already has a ceiling.*fx\/echo.*\*/);
  expect(await listCeilings()).toStrictEqual([['fx/echo'], ['fx/echo']]);

  await another.send('/dashboard/groups?group=ops', { access: 'read' });
  expect(await listCeilings()).toStrictEqual([['fx/echo'], ['fx:read']]);
});

test("no form replaces a webhook URL's settings, label or secret that it did not show", async () => {
  const { owner, open } = await setup({ mcpServers: { fx: fixture() }, webhooks: {} });
  const url = (await owner.post('/dashboard/webhooks/urls', { port: '3000', label: 'shop' })).headers
    .location;
  const page = await open(`${url}/settings`);
  await owner.post(`${url}/settings`, { allowedPaths: '/checkout' });
  await owner.post(`${url}/secret`, { secret: 'the-first' });

  const refused = await page.send(`${url}/settings`, { orderBy: '$.typed' });
  expect([refused.status, refused.words]).toEqual([409, expect.stringMatching(/\/checkout.*\$\.typed/)]);
  const secret = await page.send(`${url}/settings`, { secret: 'the-second', allowedPaths: '/checkout' });
  expect([secret.status, secret.words.includes('the-second')]).toStrictEqual([409, false]);
  expect(secret.words).toContain('The secret that you typed was not saved');
  await owner.post('/dashboard/webhooks/urls', { port: '3000', label: 'other' });

  const settings = Object.fromEntries(fillForm((await owner.get(`${url}/settings`)).text, 'allowedPaths'));
  expect(settings).toMatchObject({ label: 'shop', allowedPaths: '/checkout', orderBy: '' });
});

test('of two posts of one form at once, only one is carried out', async () => {
  const { gateway, owner, open } = await setup();
  await owner.post('/dashboard/tunnels', { name: 'nas' });
  const page = await open('/dashboard/tunnels/nas');
  expect(page.words).toContain('GATEHOUSE_TOKEN=TOKEN gatehouse connect');

  const answers = await Promise.all([1, 2].map(() => page.send('/dashboard/tunnels/nas/rotate')));
  expect(answers.map(({ status }) => status).sort()).toStrictEqual([200, 303]);
  expect(readTrail(gateway).filter(({ outcome }) => outcome === 'tunnel rotated')).toHaveLength(1);
});

test('a reload of a new token’s page says that the token was created', async () => {
  const { owner } = await setup();
  const path = '/dashboard/agents/new';
  const fields = fillForm((await owner.get(path)).text, path, { name: 'ci', lifetime: '1' });
  await owner.post(path, fields);

  const { text } = await owner.follow(await owner.post(path, fields));
  expect(wordsOf(text)).toMatch(/already sent.*The token ci was created/);
  expect(text).not.toContain('gth_agent_');
});

test('a form that was refused can be sent again', async () => {
  const { owner, open } = await setup();
  await owner.post('/dashboard/tunnels', { name: 'nas' });
  const page = await open('/dashboard/tunnels');
  expect((await page.send('/dashboard/tunnels', { name: 'nas' })).status).toBe(400);
  await owner.post('/dashboard/tunnels/nas/revoke');

  expect((await page.send('/dashboard/tunnels', { name: 'nas' })).words).toContain('The tunnel was created');
});

test('an old page revokes no new tunnel of the same name', async () => {
  const { gateway, owner, open } = await setup();
  await owner.post('/dashboard/tunnels', { name: 'nas' });
  const page = await open('/dashboard/tunnels/nas');
  await owner.post('/dashboard/tunnels/nas/revoke');
  await gateway.clock.advance(1000);
  await owner.post('/dashboard/tunnels', { name: 'nas' });

  expect((await page.send('/dashboard/tunnels/nas/revoke')).status).toBe(409);
  expect((await (await open('/dashboard/tunnels/nas')).send('/dashboard/tunnels/nas/revoke')).status).toBe(
    303,
  );
});
