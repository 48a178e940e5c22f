import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../harness/full.js';
import { fixture, setupInProcessGateway } from '../../harness/gateway.js';
import { setupDaemon, setupUpstream } from './setup-upstream.js';

const STATE_DIR = '.local/state/atc';

async function writeRecord(home: string, text: string): Promise<void> {
  await mkdir(join(home, STATE_DIR), { recursive: true });
  await writeFile(join(home, STATE_DIR, 'daemon.json'), text);
}

test('it finds the socket in XDG_RUNTIME_DIR before the recorded one', async () => {
  const daemon = await setupDaemon();
  const recorded = await setupDaemon();
  await writeRecord(daemon.dir, JSON.stringify({ socketPath: recorded.socketPath }));

  const { upstream } = setupUpstream({ env: { XDG_RUNTIME_DIR: daemon.dir, HOME: daemon.dir } });
  await upstream.connect();

  expect(daemon.hellos).toMatchObject([{ v: 4, id: 1, p: { auth: { scheme: 'none' } } }]);
  expect(recorded.hellos).toEqual([]);
});

test('it finds the socket in the state folder when XDG_RUNTIME_DIR is unset', async () => {
  const daemon = await setupDaemon({ socketName: `${STATE_DIR}/atc-daemon.sock` });

  const { upstream } = setupUpstream({
    env: { HOME: daemon.dir, XDG_STATE_HOME: join(daemon.dir, 'other') },
  });

  expect(await upstream.connect()).toBeDefined();
});

test('it falls back on the recorded socket when the usual one is a leftover', async () => {
  const daemon = await setupDaemon({ socketName: 'moved.sock' });
  await writeFile(join(daemon.dir, 'atc-daemon.sock'), '');
  await writeRecord(daemon.dir, JSON.stringify({ pid: 1, socketPath: daemon.socketPath }));

  const { upstream } = setupUpstream({ env: { XDG_RUNTIME_DIR: daemon.dir, HOME: daemon.dir } });

  expect(await upstream.connect()).toBeDefined();
});

test.each(['{"socketPath":', 'null', '{"socketPath":8080}', '{"socketPath":"8080"}'])(
  'it falls back to the default socket on the record %s',
  async (record) => {
    const { dir } = await setupDaemon({ socketName: 'moved.sock' });
    await writeRecord(dir, record);

    const { upstream } = setupUpstream({ env: { XDG_RUNTIME_DIR: dir, HOME: dir } });

    expect(await upstream.connect()).toBeUndefined();
    expect(upstream.status().cause).toContain(`at ${join(dir, 'atc-daemon.sock')} (ENOENT). Start atc`);
  },
);

test('it dials nothing but a configured socket', async () => {
  const daemon = await setupDaemon();

  const { upstream } = setupUpstream({
    socket: join(daemon.dir, 'missing.sock'),
    env: { XDG_RUNTIME_DIR: daemon.dir, HOME: daemon.dir },
  });

  expect(await upstream.connect()).toBeUndefined();
  expect(daemon.hellos).toEqual([]);
});

test('it asks for "socket" when the environment gives no place to look', async () => {
  const { upstream } = setupUpstream({ env: {} });

  expect(await upstream.connect()).toBeUndefined();
  expect(upstream.status().cause).toContain('Set "socket"');
});

/** A daemon that closes on the hello, as those of the newer wire do. */
async function dialNewerDaemon(record: object) {
  const daemon = await setupDaemon();
  daemon.intercept('daemon.hello', ({ socket }) => socket.destroy());
  await writeRecord(daemon.dir, JSON.stringify({ socketPath: daemon.socketPath, ...record }));
  const { upstream } = setupUpstream({ socket: daemon.socketPath, env: { HOME: daemon.dir } });
  await upstream.connect();
  return upstream.status().cause;
}

test.each([
  [{ protocol: 15, major: 9 }, 'speaks protocol 15'],
  [{ major: 10 }, 'is of atc 10'],
  [{ protocol: 15, socketPath: '/other.sock' }, 'closed the connection before answering the hello'],
])('a daemon that closes on the hello is described by its own record, %j', async (record, fact) => {
  const cause = await dialNewerDaemon(record);

  expect(cause).toContain(fact);
  expect(cause).toMatch(/protocols up to 4.*"hide".*gives up principals/);
});

test('a record that has outlived a newer daemon does not keep an older one from being served', async () => {
  const daemon = await setupDaemon();
  await writeRecord(daemon.dir, JSON.stringify({ socketPath: daemon.socketPath, protocol: 15 }));

  expect(await setupUpstream({ env: { HOME: daemon.dir } }).upstream.connect()).toBeDefined();
});

test("the entry that is printed for a newer daemon serves atc's own tools under the same roles", async () => {
  const { command, args, ...entry } = JSON.parse(/\{.*\}/.exec(await dialNewerDaemon({ protocol: 15 }))[0]);
  const tools = ['atc_message_send', 'atc_session_spawn', 'atc_session_stop'];
  const mcpServers = { atc: { ...entry, ...fixture({ tools }) } };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(['atc:message', 'atc:kill']), 'modern');

  expect([command, ...args]).toStrictEqual(['atc', 'mcp']);
  expect(await client.listNames()).toStrictEqual(['atc_message_send', 'atc_session_stop']);
});
