import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { connect } from '../harness/full.js';
import { createFolder, fixture, setupClockedGateway } from '../harness/gateway.js';

const WAITING = /once the file has been stable/g;
const server = (entry = {}) => fixture({ tools: ['about', 'echo', 'write'] }, entry);

async function setup(name: string, files: Record<string, string>) {
  const dir = createFolder();
  const save = (text: string, file = name) => writeFileSync(join(dir, file), text);
  for (const [file, text] of Object.entries(files)) save(text, file);
  const gateway = await setupClockedGateway({ env: { GATEHOUSE_CONFIG: join(dir, name) } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  /** Saves, and resolves once the gateway has read the file and left some of it for later. */
  async function saveAndStall(text: string, file = name) {
    const before = gateway.stdout.match(WAITING)?.length ?? 0;
    save(text, file);
    await expect.poll(() => gateway.stdout.match(WAITING)?.length, { timeout: 4000 }).toBe(before + 1);
  }
  return { gateway, client, save, saveAndStall };
}

test('a TOML save that stalls half-way loosens nothing for a running server', async () => {
  const text = stringify({ mcp_servers: { a: server({ hide: ['write'] }), b: server({ only: ['echo'] }) } });
  const { gateway, client, saveAndStall } = await setup('gatehouse.toml', { 'gatehouse.toml': text });
  expect(await client.listNames()).toStrictEqual(['a_about', 'a_echo', 'b_echo']);

  await saveAndStall(text.slice(0, text.indexOf('hide')));
  gateway.clock.advance(2000);
  expect(await client.listNames()).toStrictEqual(['a_about', 'a_echo']);
  await saveAndStall(text);
  gateway.clock.advance(5000);

  await expect.poll(client.listNames).toStrictEqual(['a_about', 'a_echo', 'b_echo']);
  expect(gateway.stdout).not.toMatch(/"a" was|was (removed|restarted|started)/);
});

test('a new TOML entry is not started until the file is stable', async () => {
  const first = stringify({ mcp_servers: { a: server({ only: ['echo'] }) } });
  const text = `${first}\n${stringify({ mcp_servers: { b: server({ hide: ['write', 'about'] }) } })}`;
  const { gateway, client, saveAndStall } = await setup('gatehouse.toml', { 'gatehouse.toml': first });
  const head = text.slice(0, text.indexOf('hide'));

  await saveAndStall(head);
  gateway.clock.advance(3000);
  await saveAndStall(`${head}# more to come\n`);
  gateway.clock.advance(2500);
  expect(await client.listNames()).toStrictEqual(['a_echo']);
  await saveAndStall(text);
  gateway.clock.advance(5000);

  await expect.poll(client.listNames).toStrictEqual(['a_echo', 'b_echo']);
  expect(gateway.stdout).not.toContain('"b" was updated');
});

test('what waits is dropped when the next save does not load', async () => {
  const text = stringify({ mcp_servers: { a: server({ hide: ['write'] }) } });
  const { gateway, client, save, saveAndStall } = await setup('gatehouse.toml', { 'gatehouse.toml': text });

  await saveAndStall(text.slice(0, text.indexOf('hide')));
  save(text.slice(0, text.indexOf('hide') + 8));
  await expect.poll(() => gateway.stdout).toContain('was not applied');
  gateway.clock.advance(5000);
  gateway.clock.advance(5000);

  await gateway.run('status');
  expect(await client.listNames()).toStrictEqual(['a_about', 'a_echo']);
});

test('a save tightens at once but loosens only once the file is stable', async () => {
  const write = (entry: object) => JSON.stringify({ mcpServers: { a: server(entry) } });
  const { gateway, client, saveAndStall } = await setup('gatehouse.json', {
    'gatehouse.json': write({ hide: ['write'] }),
  });

  await saveAndStall(write({ hide: ['about'], ask: ['echo'] }));
  expect(await client.listNames()).toStrictEqual(['a_echo']);
  expect(await client.callText('a_echo')).toMatch(/^approval_required:/);

  gateway.clock.advance(5000);
  await expect.poll(client.listNames, { timeout: 2000 }).toStrictEqual(['a_echo', 'a_write']);
});

test.each([
  [{ ask: ['write'] }, {}],
  [{ only: ['echo'] }, { only: ['echo', 'write'] }],
  [{ pin: 'hold' }, { pin: 'off' }],
  [{ isolation: 'grant' }, {}],
  [{ roles: { read: ['echo'] } }, {}],
  [{ disabled: true }, {}],
])('a save from %j to %j waits', async (before, after) => {
  const write = (entry: object) => JSON.stringify({ mcpServers: { a: server(entry) } });
  const { gateway, saveAndStall } = await setup('gatehouse.json', { 'gatehouse.json': write(before) });

  await saveAndStall(write(after));
  expect(gateway.stdout).not.toContain('"a" was');
  gateway.clock.advance(5000);

  await expect.poll(() => gateway.stdout, { timeout: 2000 }).toContain('"a" was');
});

test('a save of the inbox tightens at once but loosens only later', async () => {
  const write = (webhooks: object) => JSON.stringify({ webhooks });
  const { client, saveAndStall } = await setup('gatehouse.json', { 'gatehouse.json': write({}) });

  await saveAndStall(write({ urlsPerUser: 1, forwardPorts: [3000] }));

  expect((await client.call('create_webhook_url', { port: 3000 })).result.isError).toBeFalsy();
  expect((await client.call('create_webhook_url', { port: 3001 })).result.isError).toBe(true);
});

test('an env file that is saved half-way restarts no server without its variables', async () => {
  const { gateway, client, saveAndStall } = await setup('gatehouse.json', {
    'gatehouse.json': JSON.stringify({ mcpServers: { a: server({ envFile: '.env' }) } }),
    '.env': 'KEY=1\nREAD_ONLY=1\n',
  });
  const readEnv = async () => JSON.parse(await client.callText('a_about')).env;

  await saveAndStall('KEY=2\n', '.env');
  expect(await readEnv()).toMatchObject({ KEY: '1', READ_ONLY: '1' });
  await saveAndStall('KEY=2\nREAD_ONLY=1\n', '.env');
  gateway.clock.advance(5000);

  await expect.poll(() => gateway.stdout).toContain('was restarted');
  expect(await readEnv()).toMatchObject({ KEY: '2', READ_ONLY: '1' });
});

test('a JSON save that only adds or drops a server does not wait', async () => {
  const { gateway, client, save } = await setup('gatehouse.json', {
    'gatehouse.json': JSON.stringify({ mcpServers: { a: server() } }),
  });
  const { command, args } = server();

  await gateway.run('servers', 'add', 'b', '--', command, ...args);
  await expect.poll(() => gateway.stdout).toContain('"b" was started');
  save('{ "mcpServers": {} }');
  await expect.poll(client.listNames).toStrictEqual([]);

  expect(gateway.stdout).not.toMatch(WAITING);
});
