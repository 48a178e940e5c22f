import { expect, test } from 'vitest';
import { featuresWithout } from '../../fixtures/atc-replies.js';
import { buildCall, setupDaemon, setupUpstream } from './setup-upstream.js';

test('callers share one dial that ends only after listeners have the new list', async () => {
  const daemon = await setupDaemon();
  const { upstream } = setupUpstream({ socket: daemon.socketPath });
  await upstream.connect();
  daemon.restart({ features: featuresWithout('agents.list') });
  await expect.poll(() => upstream.status().state).toBe('offline');
  const heard: unknown[] = [];
  upstream.listen(() => heard.push(upstream.list()?.handshake.features.includes('agents.list')));

  const [first, second] = await Promise.all([upstream.connect(), upstream.connect()]);

  expect(first).toBe(second);
  expect(heard).toEqual([false]);
  expect(daemon.hellos).toHaveLength(2);
});

test('it redials with a doubling delay until the daemon is back', async () => {
  const daemon = await setupDaemon();
  const { upstream, warnings, advance, delays } = setupUpstream({ socket: daemon.socketPath });
  await upstream.connect();
  await daemon.stop();

  for (const delay of [250, 500, 1000, 2000, 4000, 8000, 10_000]) {
    await expect.poll(delays).toEqual([delay]);
    advance(delay);
  }
  await expect.poll(delays).toEqual([10_000]);
  expect(upstream.list()?.tools).toHaveLength(15);
  await daemon.start();
  advance(10_000);

  await expect.poll(() => upstream.status().state).toBe('ready');
  expect(warnings).toEqual([
    expect.stringContaining('atc: lost the atc daemon'),
    expect.stringContaining('atc: cannot reach the atc daemon'),
    'atc: connected to the atc daemon.',
  ]);
});

test('the delay starts afresh only after a connection that lasted', async () => {
  const daemon = await setupDaemon();
  const { upstream, advance, delays } = setupUpstream({ socket: daemon.socketPath });

  for (const [lasted, delay] of [
    [0, 250],
    [0, 500],
    [10_000, 250],
  ] as const) {
    await upstream.connect();
    advance(lasted);
    daemon.restart();
    await expect.poll(delays).toEqual([delay]);
  }
});

test('a hello that gets no answer does not block the next dial', async () => {
  const daemon = await setupDaemon();
  daemon.intercept('daemon.hello', ({ socket }) => socket.write('220 mail ready\n'));
  const { upstream, advance, warnings } = setupUpstream({ socket: daemon.socketPath });
  const waiting = upstream.connect();
  await expect.poll(() => daemon.hellos).toHaveLength(1);

  advance(5000);

  expect(await waiting).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining('did not answer within 5 s')]);
  await expect.poll(daemon.openConnections).toBe(0);
  expect(await upstream.connect()).toBeDefined();
});

test('it does not guess at a newer protocol', async () => {
  const daemon = await setupDaemon({ version: 5 });
  const { upstream } = setupUpstream({ socket: daemon.socketPath });

  expect(await upstream.connect()).toBeUndefined();
  expect(upstream.status().cause).toMatch(/protocol 5.*protocols up to 4.*"args":\["mcp"\]/);
  expect(daemon.hellos).toHaveLength(1);
});

test('it tells the operator why the daemon refused the hello', async () => {
  const daemon = await setupDaemon();
  daemon.intercept('daemon.hello', ({ reply }) => reply({ err: { code: 'unauthorized', msg: 'go away' } }));
  const { upstream } = setupUpstream({ socket: daemon.socketPath });

  expect(await upstream.connect()).toBeUndefined();
  expect(upstream.status().cause).toContain('refused the hello with "unauthorized: go away"');
});

test('a call on a connection that has already dropped may be sent again', async () => {
  const daemon = await setupDaemon();
  const { upstream } = setupUpstream({ socket: daemon.socketPath });
  const stale = await upstream.connect();
  daemon.restart();
  await expect.poll(() => upstream.status().state).toBe('offline');
  const call = buildCall('session_kill', { session: 's1' });

  expect(await stale?.call(call)).toMatchObject({ kind: 'lost', resend: { call } });
  expect(daemon.requests).toEqual([]);
});

test.each(['connected', 'dialling', 'offline'])(
  'closing while %s leaves no timer or socket',
  async (state) => {
    const daemon = await setupDaemon();
    if (state === 'dialling') daemon.intercept('daemon.hello', () => {});
    if (state === 'offline') await daemon.stop();
    const { upstream, delays } = setupUpstream({ socket: daemon.socketPath });
    if (state === 'dialling') await expect.poll(() => daemon.hellos).toHaveLength(1);
    else await upstream.connect();

    await upstream.close();

    expect(await upstream.connect()).toBeUndefined();
    expect(delays()).toEqual([]);
    await expect.poll(daemon.openConnections).toBe(0);
  },
);

test('a restart makes a new connection', async () => {
  const daemon = await setupDaemon();
  const { upstream } = setupUpstream({ socket: daemon.socketPath });
  const first = await upstream.connect();

  upstream.restart();

  await expect.poll(() => daemon.hellos).toHaveLength(2);
  expect(await upstream.connect()).not.toBe(first);
  expect(upstream.status().state).toBe('ready');
  expect(upstream.lastError()).toBeUndefined();
});
