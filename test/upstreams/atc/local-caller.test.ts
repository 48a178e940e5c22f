import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { startStdio } from '../../cli/stdio-setup.js';
import { featuresWithout } from '../../fixtures/atc-replies.js';
import { setupGateway } from '../../harness/gateway.js';
import { failure, setupAtc } from './setup-atc.js';

const INSIDE = { extraEnv: { ATC_SESSION_ID: 'home' } };
const GONE = { code: 'no_such_session', msg: 'gone' };

test('only a local caller acts as the owner inside their session', async () => {
  const { daemon, gateway, call } = await setupAtc({}, setupGateway);
  const stdio = startStdio(gateway, INSIDE);

  await stdio.call('atc_session_message', { session: 's1', text: 'hi', from: 'planner' });
  await stdio.call('atc_session_message', { session: 's1', text: 'hi' });
  await stdio.call('atc_session_spawn', { cwd: '/srv' });
  await stdio.call('atc_session_spawn', { cwd: '/srv', detached: true });
  await call('session_spawn', { cwd: '/srv' });

  expect(daemon.requests.map(({ as, p }) => [as, p.from, p.parent])).toEqual([
    [undefined, 'planner', undefined],
    [undefined, 'home', undefined],
    [undefined, undefined, 'home'],
    [undefined, undefined, undefined],
    ['token:ci', undefined, undefined],
  ]);
  expect(await call('session_spawn', { cwd: '/srv', parent: 'home' })).toMatchObject(failure('bad_args:'));
});

test('a daemon that cannot limit reach serves a local caller and no other', async () => {
  const { gateway, call, listTools } = await setupAtc({
    daemon: { features: featuresWithout('request.principal') },
  });
  const stdio = startStdio(gateway);

  expect(await stdio.listNames()).toHaveLength(15);
  expect((await stdio.call('atc_session_list')).result.isError).toBeUndefined();
  expect(await listTools()).toEqual({});
  expect(await call('session_list')).toMatchObject(failure('daemon_outdated:'));
});

test('a spawn whose parent has gone starts at the top level at most once', async () => {
  const { daemon, gateway } = await setupAtc();
  const stdio = startStdio(gateway, INSIDE);
  const spawn = (idempotencyKey) => stdio.call('atc_session_spawn', { cwd: '/srv', idempotencyKey });
  const topLevelKey = `top-level:${hash('sha256', 'k1')}`;

  daemon.intercept('session.spawn', ({ reply }) => reply({ err: GONE }));
  daemon.intercept('session.spawn', ({ run, socket }) => run() && socket.destroy());
  daemon.intercept('session.spawn', ({ reply }) => reply({ err: GONE }));
  expect((await spawn('k1')).result.structuredContent.id).toBe('s1');
  daemon.intercept('session.spawn', ({ reply }) => reply({ err: { ...GONE, data: { effectRef: 's7' } } }));
  expect((await spawn('k2')).result).toMatchObject(failure('no_such_session: gone'));

  expect(daemon.requests.map(({ p }) => [p.parent, p.idempotencyKey])).toEqual([
    ['home', 'k1'],
    [undefined, topLevelKey],
    ['home', 'k1'],
    [undefined, topLevelKey],
    ['home', 'k2'],
  ]);
  expect(daemon.effects).toHaveLength(1);
});

test('an unknown outcome names what to look for', async () => {
  const { daemon, call } = await setupAtc();
  const err = { code: 'outcome_unknown', msg: 'stopped midway', data: { effectRef: 's7' } };
  daemon.intercept('session.spawn', ({ reply }) => reply({ err }));

  expect(await call('session_spawn', { cwd: '/srv' })).toMatchObject(
    failure('outcome_unknown: stopped midway\neffectRef: s7'),
  );
});
