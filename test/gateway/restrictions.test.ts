import { expect, test } from 'vitest';
import { connect, fullFixture } from '../harness/full.js';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { signInOwner } from '../harness/owner.js';
import { convert } from '../upstreams/openapi/convert-setup.js';

const tools = ['echo', 'write', 'wipe_table'];

async function setup(entry: object, { allow = '*', ask = [] as string[] } = {}) {
  const gateway = await setupInProcessGateway({ config: { mcpServers: { db: fixture({ tools }, entry) } } });
  await expect.poll(() => gateway.stdout).toContain('server ready');
  const created =
    ask.length > 0
      ? await gateway.run('tokens', 'create', 'a', '--allow', allow, '--ask', ...ask)
      : undefined;
  const token = created?.stdout.trim() ?? (await gateway.createToken([allow]));
  return { gateway, created, client: await connect(gateway, token, 'modern') };
}

test('ask and hide match the names that clients show', async () => {
  const { gateway, client } = await setup({ ask: ['db_write'], disabledTools: ['db_wipe_table'] });

  expect(await client.listNames()).toStrictEqual(['db_echo', 'db_write']);
  expect(await client.callText('db_write')).toMatch(/^approval_required:/);
  expect((await client.call('db_wipe_table')).error.code).toBe(-32602);
  expect(gateway.received('tools/call')).toStrictEqual([]);
  expect(gateway.stderr).not.toContain('matches nothing');
});

test('they match a renamed tool, a hashed name and a prompt too', async () => {
  const entry = { overrides: { write: { name: 'save' } }, hide: ['db_save', 'db_a_b_bcf7f73f'] };
  const mcpServers = {
    db: fixture({ tools: ['write', 'a_b', 'a.b'] }, entry),
    full: fullFixture({}, { hide: ['full_*'] }),
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');

  expect(await client.listNames()).toStrictEqual(['db_a_b']);
  expect((await client.request('prompts/list')).result.prompts).toStrictEqual([]);
});

test("a grant's ask rule holds by the exposed name, by a near miss and through a role", async () => {
  const ask = ['db/db_write', 'db/wipe_tabel', 'db:talk'];
  const { gateway, created, client } = await setup({ roles: { talk: ['db_echo'] } }, { ask });

  for (const tool of tools) expect(await client.callText(`db_${tool}`)).toMatch(/^approval_required:/);
  expect(gateway.received('tools/call')).toStrictEqual([]);
  expect(created.stderr).toMatch(/"db\/wipe_tabel" matches nothing.*close to "wipe_table"/);
  expect(created.stderr).not.toContain('db_write');
});

test.each([
  [{}, 'db/db_write'],
  [{}, 'db/wirte'],
  [{ roles: { edit: ['db_write'] } }, 'db:edit'],
  [{ only: ['db_write'] }, '*'],
])('with %j, the permission %s gains nothing by another name', async (entry, allow) => {
  const { client } = await setup(entry, { allow });

  expect(await client.listNames()).toStrictEqual([]);
});

test.each([
  'wipe_tabel',
  'WipeTable',
  'wpie_*',
  'db/wipe_table',
  'mcp__gatehouse__db_wipe_table',
  'old_wipe*',
])('the near miss %s holds that tool and no other', async (name) => {
  const { client } = await setup({ ask: [name] });

  expect(await client.callText('db_wipe_table')).toMatch(/^approval_required:/);
  expect(await client.callText('db_write')).toBe('written');
});

test('a name that matches a tool holds none that is like it', async () => {
  const mcpServers = { db: fixture({ tools: ['write', 'writes'] }, { hide: ['writes'] }) };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });

  expect(await (await connect(gateway, await gateway.createToken(), 'modern')).listNames()).toStrictEqual([
    'db_write',
  ]);
});

test('hide covers a near miss as well as a tool that appears later', async () => {
  const entry = (hide: string[]) => fixture({ tools: ['setTools', 'write'] }, { hide, pin: 'off' });
  const gateway = await setupInProcessGateway({ config: { mcpServers: { db: entry(['wirte', 'drop']) } } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  expect(await client.listNames()).toStrictEqual(['db_setTools']);

  await client.call('db_setTools', { tools: ['write', 'drop', 'echo'] });
  await expect.poll(client.listNames).toStrictEqual(['db_echo']);
  gateway.writeConfig({ mcpServers: { db: entry(['drop']) } });
  await expect.poll(client.listNames).toStrictEqual(['db_write', 'db_echo']);
});

test("a REST API's exclusion applies by the exposed name and by a near miss", () => {
  const paths = Object.fromEntries(
    ['list', 'wipe', 'purge'].map((name) => [`/${name}`, { post: { operationId: name } }]),
  );
  const { tools } = convert(paths, { options: { exclude: { operations: ['api_wipe', 'pugre'] } } });

  expect(tools.map(({ operation }) => operation.path)).toStrictEqual(['/list']);
});

test("status and the server's page report a name that matches nothing", async () => {
  const { gateway } = await setup({ ask: ['wirte'] });
  const owner = await signInOwner(gateway);
  const report = /wirte.* matches nothing that it lists\. It is close to .*write/;

  expect((await gateway.run('status')).stderr).toMatch(report);
  expect((await owner.get('/dashboard/servers?server=db')).text).toMatch(report);
});
