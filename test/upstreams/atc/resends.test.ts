import { expect, test } from 'vitest';
import type { AtcDaemon, DaemonBuild } from '../../fixtures/atc-daemon.js';
import { featuresWithout } from '../../fixtures/atc-replies.js';
import { failure, setupAtc } from './setup-atc.js';

const session = 's1';

const KEYED = [
  {
    tool: 'session_spawn',
    method: 'session.spawn',
    feature: 'spawn.idempotency',
    args: { cwd: '/srv/shop' },
  },
  {
    tool: 'session_message',
    method: 'session.message',
    feature: 'message.idempotency',
    args: { session, text: 'hi' },
  },
];

/** The daemon carries out the next such request, and then restarts before it can answer. */
function crashAfter(daemon: AtcDaemon, method: string, next?: DaemonBuild): void {
  daemon.intercept(method, ({ run }) => {
    run();
    daemon.restart(next);
  });
}

function keysOf(daemon: AtcDaemon): unknown[] {
  return daemon.requests.map(({ p }) => p?.idempotencyKey);
}

test('a read is resent once after a drop', async () => {
  const { daemon, call } = await setupAtc();

  crashAfter(daemon, 'session.list');
  expect(await call('session_list')).not.toHaveProperty('isError');
  expect(daemon.requests.splice(0)).toHaveLength(2);

  crashAfter(daemon, 'session.list');
  crashAfter(daemon, 'session.list');
  expect(await call('session_list')).toEqual(failure('unavailable: '));
  expect(daemon.requests).toHaveLength(2);
});

test('a read is not resent to a daemon that would drop its filter', async () => {
  const { daemon, call } = await setupAtc();
  crashAfter(daemon, 'events.read', { features: featuresWithout('events.session') });

  expect(await call('events_read', { session })).toEqual(failure('daemon_outdated: '));
  expect(daemon.requests).toHaveLength(1);
});

test('input, update, kill and ack are never resent', async () => {
  const { daemon, call } = await setupAtc();

  for (const [verb, args] of Object.entries({
    input: { text: 'y' },
    update: { pinned: true },
    kill: {},
    ack: {},
  })) {
    crashAfter(daemon, `session.${verb}`);
    expect(await call(`session_${verb}`, { session, ...args })).toEqual(failure('unavailable: '));
    expect(daemon.requests.splice(0)).toHaveLength(1);
  }
});

test.each(KEYED)('$tool takes effect once when it is resent', async (row) => {
  const { daemon, call } = await setupAtc();

  for (const idempotencyKey of [undefined, undefined, 'mine']) {
    crashAfter(daemon, row.method);
    expect(await call(row.tool, { ...row.args, idempotencyKey })).not.toHaveProperty('isError');
  }

  const [first, , second] = keysOf(daemon);
  expect(keysOf(daemon)).toEqual([first, first, second, second, 'mine', 'mine']);
  expect(daemon.effects).toHaveLength(3);
});

test.each(KEYED)('$tool is not resent when the first connection lacks $feature', async (row) => {
  const { daemon, call } = await setupAtc({ daemon: { features: featuresWithout(row.feature) } });
  crashAfter(daemon, row.method);

  expect(await call(row.tool, row.args)).toEqual(failure('unavailable: '));
  expect(keysOf(daemon)).toEqual([undefined]);
});

test.each(KEYED)('$tool is not resent when the second connection lacks $feature', async (row) => {
  const { daemon, call } = await setupAtc();
  crashAfter(daemon, row.method, { features: featuresWithout(row.feature) });

  expect(await call(row.tool, row.args)).toEqual(failure('daemon_outdated: '));
  expect(daemon.requests).toHaveLength(1);
});

test.each([
  { change: 'gains', first: featuresWithout('request.principal'), second: featuresWithout() },
  { change: 'loses', first: featuresWithout(), second: featuresWithout('request.principal') },
])('a spawn is not resent when the daemon $change principals, since keys are per principal', async (row) => {
  const { daemon, call } = await setupAtc({ daemon: { features: row.first }, server: { ownerReach: true } });
  crashAfter(daemon, 'session.spawn', { features: row.second });

  expect(await call('session_spawn', { cwd: '/srv/shop' })).toEqual(failure('daemon_outdated: '));
  expect(daemon.effects).toHaveLength(1);
});

test("a caller's own idempotency key has one effect at most", async () => {
  const { daemon, call } = await setupAtc();
  const args = { session, text: 'hi', idempotencyKey: 'k'.repeat(180) };

  const first = await call('session_message', args);

  expect(await call('session_message', args)).toEqual(first);
  expect(await call('session_message', { ...args, text: 'bye' })).toEqual(failure('idempotency_conflict: '));
  expect(daemon.effects).toHaveLength(1);
});

test('an outage of the daemon fails only the calls made during it', async () => {
  const { daemon, call, listTools } = await setupAtc();
  await listTools();

  await daemon.stop();
  expect(await call('session_list')).toEqual(failure('unavailable: '));
  expect(Object.keys(await listTools())).toHaveLength(15);

  await daemon.start();
  expect(await call('session_kill', { session })).not.toHaveProperty('isError');
});
