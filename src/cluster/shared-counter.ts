// This rate counter also counts the uses that the other replicas have allowed.
import { createRateCounter, type RateCounter } from '../platform/rate-counter.js';
import { Mailbox } from './bus/mailbox.js';
import type { ClusterContext } from './bus/replicas.js';

/** A busy replica reports to the others this often, so a burst can pass a limit by what fits in this time. */
const GAP_MS = 100;

/** No use waits for the database. `name` is one word, and the same on each replica. */
export function createSharedCounter(
  { replicas, clock }: ClusterContext,
  name: string,
  maxKeys: number,
): RateCounter {
  const count = createRateCounter(clock, maxKeys);
  const mailbox = new Mailbox<[key: string, times: number][]>(replicas, `count-${name}`);
  const unsent = new Map<string, number>();
  let isWaiting = false;

  mailbox.receive((uses) => {
    for (const [key, times] of uses) for (let use = 0; use < times; use++) count(key, Infinity);
  });

  function broadcast(): void {
    isWaiting = unsent.size > 0;
    if (!isWaiting) return;
    // While the database is out of reach, each replica still keeps the limit by itself.
    mailbox.broadcast([...unsent]);
    unsent.clear();
    clock.after(GAP_MS, broadcast);
  }

  return (key, limit) => {
    const seconds = count(key, limit);
    if (seconds > 0) return seconds;
    unsent.set(key, (unsent.get(key) ?? 0) + 1);
    if (!isWaiting) broadcast();
    return 0;
  };
}
