import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Backoff } from '../../src/platform/backoff.js';
import { sleep } from '../../src/platform/clock.js';
import { KeyedQueue, SerialQueue } from '../../src/platform/serial-queue.js';
import { createTestClock } from '../harness/clock.js';

test('a queue starts a task only when the one before has ended, even by failing', async () => {
  const queue = new SerialQueue();
  const steps = [];
  const failed = queue.run(async () => {
    await nextTurn();
    steps.push('first');
    throw new Error('broken');
  });
  void queue.run(() => steps.push('second'));

  await queue.idle();

  expect(steps).toStrictEqual(['first', 'second']);
  await expect(failed).rejects.toThrow('broken');
});

test('callers share a coalesced task until it has begun', async () => {
  const queue = new SerialQueue();
  let runs = 0;
  let during: Promise<number>;
  const request = queue.coalesce(() => {
    during ??= request();
    return ++runs;
  });

  expect(await Promise.all([request(), request()])).toStrictEqual([1, 1]);
  expect(await during).toBe(2);
});

test('an acquired turn holds the queue until it is released', async () => {
  const queue = new SerialQueue();
  const release = await queue.acquire();
  const next = queue.run(() => 'ran');

  expect(await Promise.race([next, nextTurn('waiting')])).toBe('waiting');
  release();
  expect(await next).toBe('ran');
});

test('a task waits only for those with its own key', async () => {
  const queues = new KeyedQueue();
  void queues.run('a', () => new Promise(() => {}));

  expect(await Promise.race([queues.run('a', () => 'a'), queues.run('b', () => 'b')])).toBe('b');
});

test('a backoff doubles up to its longest delay until a connection is stable', () => {
  const backoff = new Backoff({ firstMs: 250, longestMs: 900 });

  expect([backoff.next(), backoff.next(), backoff.next()]).toStrictEqual([250, 500, 900]);
  backoff.resetIfStable(9999);
  expect(backoff.next()).toBe(900);
  backoff.resetIfStable(10_000);
  expect(backoff.next()).toBe(250);
});

test('a sleep ends when its time is up or its signal aborts', async () => {
  const clock = createTestClock();
  const abort = new AbortController();
  const sleeps = [sleep(clock, 60_000), sleep(clock, 600_000, abort.signal)];

  clock.advance(60_000);
  abort.abort();

  await expect(Promise.all([...sleeps, sleep(clock, 600_000, abort.signal)])).resolves.toHaveLength(3);
});
