import { expect, test } from 'vitest';
import { connect, converse, setupFullInProcess } from '../harness/full.js';
import { ERAS } from '../harness/mcp.js';
import { signInOwner } from '../harness/owner.js';
import { manage } from '../users/setup-team.js';
import { setupDeclaring } from './setup-declaring.js';

const GREET = { name: 'full_greet', arguments: { who: 'Ada' } };
const COMPLETE = { ref: { type: 'ref/prompt', name: 'full_greet' }, argument: { name: 'who', value: '' } };

const idIn = (text) => /\/asks\/(\w+)/.exec(text)[1];
const promptsOf = async (client) =>
  (await client.request('prompts/list')).result.prompts.map(({ name }) => name);

async function setup(entry = {}) {
  const full = await setupFullInProcess('stdio modern', { entry });
  const team = manage(full.gateway);
  const as = async (options, user = 'owner') =>
    connect(full.gateway, await team.token(user, options), 'modern');
  return { ...full, team, as };
}

test('prompts come with the role prompts alone', async () => {
  const { as, team, received } = await setup();
  const reader = await as({ allow: ['full:read'] });
  expect(await promptsOf(reader)).toStrictEqual([]);
  expect((await reader.request('prompts/get', GREET)).error.code).toBe(-32602);
  expect((await reader.request('completion/complete', COMPLETE)).error.code).toBe(-32602);
  expect((await reader.request('resources/list')).result.resources).toHaveLength(2);
  expect(received('prompts/get')).toStrictEqual([]);

  await team.add('alice', { ceiling: ['full:prompts'] });
  for (const client of [await as({ allow: ['full:prompts'] }), await as({}, 'alice')]) {
    expect((await client.request('prompts/get', GREET)).text).toContain('full greets Ada');
    expect((await client.request('completion/complete', COMPLETE)).result.completion).toBeDefined();
    expect(await client.listNames()).toStrictEqual([]);
    expect((await client.request('resources/list')).result.resources).toStrictEqual([]);
  }
});

test("the config's own role named prompts replaces the built-in one", async () => {
  const { as } = await setup({ roles: { prompts: { tools: ['echo'], prompts: ['ask'] } } });
  const client = await as({ allow: ['full:prompts'] });
  expect([await client.listNames(), await promptsOf(client)]).toStrictEqual([['full_echo'], ['full_ask']]);
});

test('a service widens no grant by declaring roles for prompts', async () => {
  const { as, declare, waiting, accept } = await setupDeclaring();
  await declare({ viewer: ['list'] });
  const [holder, reader] = [await as(['svc:prompts']), await as(['svc:read'])];
  expect(await promptsOf(holder)).toContain('svc_draft');

  await declare({ prompts: ['wipe'], read: { prompts: ['draft'] } });
  await expect.poll(waiting).toHaveLength(2);
  expect([await holder.tools(), await promptsOf(reader)]).toStrictEqual([[], []]);
  await accept();
  await expect.poll(holder.tools).toStrictEqual(['wipe']);

  await declare({ read: { prompts: ['draft'] } });
  await expect.poll(waiting).toStrictEqual(['changed role prompts']);
  expect(await promptsOf(holder)).toStrictEqual([]);
  await accept();
  await expect.poll(() => promptsOf(holder)).toContain('svc_draft');
});

test.each([
  ["a server's ask", { ask: ['gre*'] }, []],
  ['@writes', { ask: ['@writes'] }, []],
  ["a grant's pattern", {}, ['full/greet']],
  ["a grant's role", {}, ['full:prompts']],
])('%s holds a prompt until it is approved', async (_, entry, ask) => {
  const { as, team, received } = await setup(entry);
  const client = await as({ ask });
  const { error } = await client.request('prompts/get', GREET);
  expect(error?.message).toMatch(/^approval_required: /);
  expect(received('prompts/get')).toStrictEqual([]);
  expect(await team.list('asks')).toMatchObject([{ kind: 'prompt', tool: 'greet' }]);

  await team.command('asks.approve', idIn(error.message));
  expect((await client.request('prompts/get', GREET)).text).toContain('full greets Ada');
  expect((await client.request('prompts/get', GREET)).error.message).toMatch(/^approval_required: /);
  expect(received('prompts/get')).toHaveLength(1);
});

test.each(ERAS)('a %s client is sent to the approval page of a held prompt', async (era) => {
  const { gateway, connect: connectAs } = await setup({ ask: ['greet'] });
  const owner = await signInOwner(gateway);
  let deciding: Promise<string> | undefined;
  const { text } = await converse(await connectAs(era), 'prompts/get', GREET, ({ params }) => {
    deciding = owner.get(params.url).then(async (page) => {
      await owner.post(params.url, { decision: 'approve' });
      return page.text;
    });
    return { result: { action: 'accept' } };
  });
  expect(await deciding).toMatch(/<dt>Prompt<\/dt>.*greet.*Ada.*repeat the prompt unasked/s);
  expect(text).toContain('full greets Ada');
});

test('no approval of a tool serves the prompt of the same name', async () => {
  const { as, team, received } = await setup({ ask: ['ask'] });
  const client = await as({});
  const params = { name: 'full_ask', arguments: {} };
  await team.command('asks.approve', idIn((await client.request('tools/call', params)).text), { hour: true });

  expect((await client.request('prompts/get', params)).error.message).toMatch(/^approval_required: /);
  expect(received('prompts/get')).toStrictEqual([]);
});
