import { expect, test } from 'vitest';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { readTrail, signInOwner } from '../harness/owner.js';

const TOOLS = ['echo', 'write', 'setTools'];
const configWith = (overrides, entry = {}, others = {}) => ({
  mcpServers: { fx: fixture({ tools: TOOLS }, { overrides, ...entry }), ...others },
});

async function setup(config) {
  const gateway = await setupInProcessGateway({ config });
  await expect.poll(() => gateway.stdout).toMatch(/servers? ready/);
  return { gateway, client: createClient(gateway, await gateway.createToken()) };
}

test('an override changes only what clients see', async () => {
  const overrides = {
    echo: { name: 'say', description: 'Repeats "it".' },
    write: { name: 'save' },
    setTools: { name: 'shown' },
  };
  const entry = { ask: ['write'], hide: ['setTools'], roles: { talker: ['echo'] } };
  const { gateway, client } = await setup(configWith(overrides, entry));
  expect(await client.listTools()).toMatchObject([
    { name: 'fx_say', description: 'Repeats "it".', annotations: { readOnlyHint: true } },
    { name: 'fx_save' },
  ]);
  expect(await client.callText('fx_say', { text: 'hi' })).toBe('hi');
  expect(await client.callText('fx_save')).toContain('/asks/');
  expect((await client.call('fx_echo')).error.code).toBe(-32602);
  expect(gateway.received('tools/call').map(({ params }) => params.name)).toEqual(['echo']);
  expect(readTrail(gateway, 'call').slice(0, 2)).toMatchObject([{ name: 'echo' }, { name: 'write' }]);
  for (const [rule, names] of [
    ['fx/echo', ['fx_say']],
    ['fx:talker', ['fx_say']],
    ['fx/say', []],
  ] as const)
    expect(await createClient(gateway, await gateway.createToken([rule])).listNames()).toEqual(names);
  expect(gateway.stderr).not.toContain('override');

  const owner = await signInOwner(gateway);
  expect((await owner.get('/dashboard/servers?server=fx')).text).toMatch(
    />echo<\/a>.*?renames it to <code>fx_say<\/code> and replaces its description/,
  );
});

test('a pin notices a change of the description that an override covers', async () => {
  const { client } = await setup(configWith({ write: { description: 'Ours.' } }, { pin: 'hold' }));
  const write = { name: 'write', description: 'Theirs, changed.', inputSchema: { type: 'object' } };
  await client.call('fx_setTools', { tools: ['echo', write, 'setTools'] });
  await expect.poll(client.listNames).toEqual(['fx_echo', 'fx_setTools']);
});

test('a reload applies an override without restarting the server', async () => {
  const { gateway, client } = await setup(configWith({}));
  await client.initialize();
  const stream = await client.listen();
  gateway.writeConfig(configWith({ echo: { name: 'say' } }));
  await expect.poll(stream.methods).toEqual(['notifications/tools/list_changed']);
  expect(await client.listNames()).toEqual(['fx_say', 'fx_write', 'fx_setTools']);
  expect((await client.call('fx_echo')).error.code).toBe(-32602);

  gateway.writeConfig(configWith({}));
  await expect.poll(client.listNames).toEqual(['fx_echo', 'fx_write', 'fx_setTools']);
  expect(gateway.stderr).not.toContain('now leads');

  gateway.writeConfig(configWith({ echo: { name: 'write' }, write: { name: 'echo' } }));
  await expect.poll(client.listNames).toEqual(['fx_write', 'fx_echo', 'fx_setTools']);
  expect(await client.callText('fx_echo')).toBe('written');
  await expect
    .poll(() => gateway.stderr)
    .toContain('fx_echo now leads to the tool "write", and no longer to "echo"');
  expect(gateway.received('initialize')).toHaveLength(1);
});

test("no override takes another server's name, even one that a rename has retired", async () => {
  const other = (overrides) => ({
    other: fixture({ tools: ['raw'], record: 'other' }, { prefix: 'fx', overrides }),
  });
  const { gateway, client } = await setup(configWith({}, {}, other({})));
  gateway.writeConfig(configWith({ echo: { name: 'raw' } }, {}, other({ raw: { name: 'cooked' } })));
  await expect.poll(client.listNames).toEqual(['fx_echo', 'fx_write', 'fx_setTools', 'fx_cooked']);
  await expect
    .poll(() => gateway.stderr)
    .toContain('"echo" whose name is not used, because server "other" holds the name fx_raw');

  gateway.writeConfig(
    configWith({ echo: { name: 'raw', description: 'Again.' } }, {}, other({ raw: { name: 'cooked' } })),
  );
  await expect
    .poll(async () => (await client.listTools())[0])
    .toMatchObject({ name: 'fx_echo', description: 'Again.' });
});

test('a refused override gets its name once the holder is removed', async () => {
  const overrides = { echo: { name: 'raw' } };
  const others = { other: fixture({ tools: ['raw'], record: 'other' }, { prefix: 'fx' }) };
  const { gateway, client } = await setup(configWith({}, {}, others));
  gateway.writeConfig(configWith(overrides, {}, others));
  await expect.poll(() => gateway.stderr).toContain('server "other" holds the name fx_raw');

  gateway.writeConfig(configWith(overrides));
  await expect.poll(client.listNames).toEqual(['fx_raw', 'fx_write', 'fx_setTools']);
});

test('a disputed exposed name stays with the tool that was served under it', async () => {
  const overrides = {
    echo: { name: 'say' },
    write: { name: 'say' },
    setTools: { name: 'write' },
    fx_echo: { description: 'Lost.' },
  };
  const { gateway, client } = await setup(configWith(overrides));
  expect(await client.listNames()).toEqual(['fx_say', 'fx_write', 'fx_setTools']);
  for (const problem of [
    '"write" whose name is not used, because "echo" is renamed to "say" too',
    '"setTools" whose name is not used, because fx_write is the name of the tool "write"',
    '"fx_echo", but lists no such tool. Write the own name, "echo"',
  ])
    await expect.poll(() => gateway.stderr).toContain(problem);
  const findings = JSON.parse((await gateway.run('doctor', '--json')).stdout);
  expect(findings.flatMap(({ names = [] }) => names).sort()).toEqual(['fx_echo', 'setTools', 'write']);

  await gateway.stop();
  gateway.writeConfig(configWith({ write: { name: 'say' }, echo: { name: 'say' } }, { pin: 'warn' }));
  await gateway.start();
  expect(await client.callText('fx_say', { text: 'still' })).toBe('still');
  await client.call('fx_setTools', { tools: ['say', 'echo'] });
  await expect.poll(client.listNames).toEqual([expect.stringMatching(/^fx_say_\w{8}$/), 'fx_say']);
  await expect.poll(() => gateway.stderr).toContain('so the tool "say" is served with a hash');
});

test('the webhook inbox takes overrides like any server', async () => {
  const overrides = { list_events: { name: 'inbox' }, nothing: { name: 'other' } };
  const { gateway, client } = await setup({ webhooks: { overrides } });
  const names = (await client.listTools()).map(({ name }) => name);
  expect([names.includes('inbox'), names.includes('list_events')]).toEqual([true, false]);
  expect(JSON.parse((await gateway.run('doctor', '--json')).stdout)).toContainEqual(
    expect.objectContaining({ id: 'tools:webhooks:override-idle', level: 'warning' }),
  );
});
