import { expect, test } from 'vitest';
import { SessionStates } from '../../src/endpoint/session-states.js';
import { systemClock } from '../../src/platform/clock.js';

const exchangeOf = (grantID, id) => ({ grant: { id: grantID }, session: { id } });

test("a grant's abandoned sessions push out only its own idle ones", async () => {
  const states = new SessionStates(systemClock);
  const [theirs, streaming, oldest] = [exchangeOf('b', 'b'), exchangeOf('a', 's'), exchangeOf('a', 'o')];
  let isStopped = false;
  const stop = () => {
    isStopped = true;
  };
  states.require(theirs);
  states.require(streaming).streams.add({});
  states.require(oldest).following.set('note://a', Promise.resolve({ kind: 'following', stop }));

  for (let index = 0; index < 10_001; index++) states.require(exchangeOf('a', `a${index}`));

  expect([theirs, streaming, oldest].map((exchange) => Boolean(states.find(exchange)))).toStrictEqual([
    true,
    true,
    false,
  ]);
  await expect.poll(() => isStopped).toBe(true);
});
