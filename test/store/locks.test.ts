import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder } from '../harness/gateway.js';

test('a lock that includes commands passes from store to store, even after failures', async () => {
  const folder = createFolder();
  const stores = [await openStore(folder, systemClock), await openStore(folder, systemClock)];
  for (const store of stores) onTestFinished(store.close);
  const events = [];
  async function task() {
    events.push('in');
    await new Promise(setImmediate);
    events.push('out');
    throw new Error('failed');
  }

  await Promise.allSettled(
    [...stores, ...stores].map((store) => store.withLock('key', task, { includingCommands: true })),
  );

  expect(events.join(' ')).toBe('in out in out in out in out');
});
