import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect, fullFixture, textOf } from '../harness/full.js';
import { fixture, isAlive, setupClockedGateway, setupGateway } from '../harness/gateway.js';

const server = (entry = {}) => fixture({ tools: ['about', 'echo'] }, entry);

async function setup(mcpServers) {
  const gateway = await setupGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(), 'legacy');
  const pidOf = async (prefix) => JSON.parse(await client.callText(`${prefix}_about`)).pid;
  return { gateway, client, pidOf };
}

test('a save touches only the servers that changed', async () => {
  const { gateway, client, pidOf } = await setup({
    same: server(),
    filtered: server(),
    changed: server(),
    gone: server(),
  });
  const [same, filtered, changed, gone] = await Promise.all(
    ['same', 'filtered', 'changed', 'gone'].map(pidOf),
  );
  const stream = await client.listen();

  const next = server({ env: { KEY: 'hunter2-hunter2' } });
  const mcpServers = {
    same: server(),
    filtered: server({ hide: ['echo'], prefix: 'f' }),
    changed: { ...next, args: [...next.args, '--new'] },
    added: server(),
  };
  gateway.writeConfig({ mcpServers, allowedHosts: ['new.example'] });

  await expect
    .poll(client.listNames)
    .toStrictEqual([
      'same_about',
      'same_echo',
      'f_about',
      'changed_about',
      'changed_echo',
      'added_about',
      'added_echo',
    ]);
  expect([await pidOf('same'), await pidOf('f')]).toStrictEqual([same, filtered]);
  expect(await pidOf('changed')).not.toBe(changed);
  expect([changed, gone].filter(isAlive)).toStrictEqual([]);
  expect((await client.call('filtered_echo')).error.code).toBe(-32602);
  expect(stream.methods()).toContain('notifications/tools/list_changed');
  for (const line of [
    /"filtered" was updated \(changed: prefix, hide\)/,
    /"changed" was restarted .*--new/,
    /"added" was started/,
    /"gone" was removed/,
    /restart the gateway.*allowedHosts/,
  ]) {
    await expect.poll(() => gateway.stdout).toMatch(line);
  }
  expect(gateway.stdout).not.toMatch(/hunter2|"same"/);
  await expect.poll(() => gateway.stdout).toMatch(/"added" is ready, 2 tools.*If it is new.*edit its grant/);
  expect(gateway.stdout.match(/ is ready/g)).toHaveLength(1);
});

test('a broken save leaves the servers running until a good one comes', async () => {
  const { gateway, client, pidOf } = await setup({ fx: server() });
  const pid = await pidOf('fx');

  writeFileSync(join(gateway.dir, 'gatehouse.json'), '{ "mcpServers": {');
  await expect.poll(() => gateway.stdout).toMatch(/not applied.*gatehouse.json:1:/);
  gateway.writeConfig({ mcpServers: { fx: server({ env: { KEY: '${NOT_SET}' } }) } });
  await expect.poll(() => gateway.stdout).toMatch(/"fx" keeps running as it was.*NOT_SET/);
  expect(await pidOf('fx')).toBe(pid);

  gateway.writeConfig({ mcpServers: { fx: server({ disabled: true }) } });
  await expect.poll(client.listNames).toStrictEqual([]);
  expect(isAlive(pid)).toBe(false);
});

test('a withheld name passes on once its holder is removed', async () => {
  const bare = (record) => fixture({ record, tools: ['send'] }, { prefix: '' });
  const { gateway, client } = await setup({ holder: bare('holder') });
  gateway.writeConfig({ mcpServers: { late: bare('late'), holder: bare('holder') } });
  await expect.poll(() => gateway.stderr).toContain('is withheld');
  expect(await client.callText('send')).toBe('holder ran send');

  gateway.writeConfig({ mcpServers: { late: bare('late') } });
  await expect.poll(() => client.callText('send')).toBe('late ran send');
});

test("a subscription follows its server's restart by a reload", async () => {
  const { gateway, client } = await setup({ full: fullFixture() });
  const stream = await client.listen();
  await client.request('resources/subscribe', { uri: 'note://shared' });

  gateway.writeConfig({ mcpServers: { full: fullFixture({}, { env: { NEW: '1' } }) } });
  await expect.poll(() => gateway.received('resources/subscribe', 'full')).toHaveLength(2);
  await client.call('full_touch', { uri: 'note://shared' });
  await expect.poll(stream.methods).toContain('notifications/resources/updated');
});

test.each([[{}], [{ isolation: 'grant' }]])(
  'with %j, a call that comes while a reload stops its server goes to the new one',
  async (entry) => {
    const mcpServers = { fx: fixture({ stubborn: true }, entry) };
    const gateway = await setupClockedGateway({ config: { mcpServers } });
    const client = await connect(gateway, await gateway.createToken(), 'modern');
    const old = await client.callText('fx_about');

    gateway.writeConfig({ mcpServers: { fx: fixture({}, entry) } });
    let call = null;
    await expect
      .poll(async () => {
        call = await client.start('tools/call', { name: 'fx_about' });
        return call.headers['content-type'] === 'text/event-stream' || textOf(await call.done) !== old;
      })
      .toBe(true);
    await expect.poll(() => gateway.clock.advance(1000) ?? gateway.stdout).toContain('was restarted');

    expect([old, await client.callText('fx_about')]).toContain(textOf(await call.done));
  },
);
