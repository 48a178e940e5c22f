import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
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
