import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ABLE, askTool, converse, FORM, setupFull, setupFullInProcess, textOf } from '../../harness/full.js';
import {
  fixture,
  isAlive,
  setupClockedGateway,
  setupGateway,
  setupInProcessGateway,
} from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';
import { execute } from '../../harness/store.js';

const ISOLATED = { isolation: 'grant' };
const ROOTED = { ...ABLE, roots: {} };
const ROOTS = { roots: [{ uri: 'file:///work' }] };
const pidOf = async (client) => Number(await client.callText('full_pid'));

test('each grant has a child of its own for as long as it lasts', async () => {
  const { gateway, connect } = await setupFull('stdio legacy', { entry: ISOLATED });
  const mine = await connect('legacy');
  const theirs = await connect('legacy', ABLE, await gateway.createToken(['*'], 'theirs'));
  const pids = [await pidOf(mine), await pidOf(theirs)];
  expect(pids[0]).not.toBe(pids[1]);
  expect(await pidOf(await connect('modern'))).toBe(pids[0]);

  await theirs.start('tools/call', {
    name: 'full_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });
  expect(textOf(await converse(mine, 'tools/call', askTool(FORM)))).toContain('Ada');

  await gateway.run('tokens', 'revoke', 'theirs');
  await expect.poll(() => pids.map(isAlive)).toStrictEqual([true, false]);
  await gateway.stop();
  expect(isAlive(pids[0])).toBe(false);
});

test('each grant gets its own session of a remote server', async () => {
  const { gateway, connect, received } = await setupFullInProcess('http legacy', { entry: ISOLATED });
  const clients = [await connect('modern'), await connect('modern', ABLE, await gateway.createToken())];
  for (const client of [...clients, ...clients]) await client.call('full_echo');
  const [a, b, ...again] = received('tools/call').map(({ headers }) => headers['mcp-session-id']);
  expect(a).not.toBe(b);
  expect(again).toStrictEqual([a, b]);
});

test.each(['stdio legacy', 'stdio modern', 'http legacy'])(
  'over %s, roots reach a server only if it is not shared',
  async (transport) => {
    for (const [entry, isAsked] of [
      [{}, false],
      [ISOLATED, true],
    ]) {
      const { connect, received } = await setupFullInProcess(transport, { entry });
      const done = await converse(
        await connect('modern', ROOTED),
        'tools/call',
        askTool({ method: 'roots/list' }),
        () => ({ result: ROOTS }),
      );
      expect([done.questions.length, done.text.includes('file:///work')]).toStrictEqual([
        Number(isAsked),
        isAsked,
      ]);
      expect(received().some(({ raw }) => raw.includes('"roots":{}'))).toBe(isAsked);
    }
  },
);

test('a child that asks for roots when it starts has them before its first call', async () => {
  const { connect, received } = await setupFullInProcess('stdio legacy', {
    entry: ISOLATED,
    options: { wantsRoots: true },
  });
  const client = await connect('legacy', ROOTED);
  expect(textOf(await converse(client, 'tools/call', { name: 'full_echo' }, () => ({ result: ROOTS })))).toBe(
    'full',
  );
  expect(received().filter(({ result, method }) => result?.roots || method === 'tools/call')).toMatchObject([
    { result: ROOTS },
    { method: 'tools/call' },
  ]);
});

test('at the cap a further grant is refused by name, until a child has long been idle', async () => {
  const { gateway, connect } = await setupFullInProcess('stdio legacy', {
    entry: ISOLATED,
    limits: { childrenPerServer: 1 },
    start: setupClockedGateway,
  });
  const first = await pidOf(await connect('modern'));
  const second = await connect('modern', ABLE, await gateway.createToken());

  expect(await second.callText('full_pid')).toMatch(/^unavailable: .*limits.childrenPerServer/);
  gateway.clock.advance(301_000);
  expect(await pidOf(second)).toBeGreaterThan(0);
  await expect.poll(() => isAlive(first)).toBe(false);
});

test.each([[{}], [ISOLATED]])('with %j a child is stopped only while it is idle', async (entry) => {
  const { gateway, connect } = await setupFullInProcess('stdio legacy', {
    entry: { ...entry, idleStopMs: 60_000 },
    start: setupClockedGateway,
  });
  const client = await connect('modern');
  const names = await client.listNames();
  const pid = await pidOf(client);
  const held = await client.start('tools/call', {
    name: 'full_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });

  gateway.clock.advance(61_000);
  await client.call('full_release', { key: 'k' });
  expect(textOf(await held.done)).toBe('k');
  gateway.clock.advance(59_000);
  expect(await pidOf(client)).toBe(pid);

  gateway.clock.advance(61_000);
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect(await client.listNames()).toStrictEqual(names);
  expect((await gateway.run('status')).stdout).toMatch(/^full +idle/m);
  expect([pid, Number.NaN]).not.toContain(await pidOf(client));
});

test('only its own grant learns what an isolated child adds to its lists', async () => {
  const { gateway, connect } = await setupFullInProcess('stdio legacy', {
    entry: { ...ISOLATED, pin: 'warn' },
  });
  const mine = await connect('legacy');
  const theirs = await connect('legacy', ABLE, await gateway.createToken());
  const streams = [await mine.listen(), await theirs.listen()];

  await mine.call('full_add', { family: 'resources', item: { uri: 'note://private', name: 'private' } });
  await mine.call('full_add', {
    family: 'tools',
    item: { name: 'private', inputSchema: { type: 'object' } },
  });

  await expect
    .poll(streams[0].methods)
    .toStrictEqual(['notifications/resources/list_changed', 'notifications/tools/list_changed']);
  expect(await mine.callText('full_private')).toBe('full');
  expect((await mine.request('resources/read', { uri: 'note://private' })).result).toBeDefined();
  for (const method of ['tools/list', 'resources/list'])
    expect((await theirs.request(method)).text).not.toContain('private');
  expect((await theirs.call('full_private')).error.code).toBe(-32602);
  expect(streams[1].messages).toStrictEqual([]);
});

test('no child is started for a revoked grant before the gateway has heard of the revocation', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({ waitFor: 'go' }, ISOLATED) } },
  });
  const client = createClient(gateway, await gateway.createToken());
  // The answer's headers arrive once the call has passed its token check.
  const call = await client.start('tools/call', { name: 'fx_echo' });
  execute(gateway, 'update "grants" set "endedAt" = 1');

  writeFileSync(join(gateway.dir, 'go'), '');
  expect((await call.done).error).toBeDefined();
  expect(gateway.received('server/discover')).toHaveLength(1);
});

test('no child is started for a grant that was revoked while its call waited for the lists', async () => {
  const mcpServers = { fx: fixture({ waitFor: 'go' }, ISOLATED) };
  const gateway = await setupGateway({ config: { mcpServers } });
  const client = createClient(gateway, await gateway.createToken(['*'], 'brief'));
  const [stream, call] = await Promise.all([
    client.listen(),
    client.start('tools/call', { name: 'fx_echo' }),
  ]);
  await gateway.run('tokens', 'revoke', 'brief');
  await stream.done;

  writeFileSync(join(gateway.dir, 'go'), '');
  await call.done;
  await gateway.stop();
  expect(gateway.received('server/discover')).toHaveLength(1);
});
