// This rate counter also counts the uses that the other replicas have allowed.
import type { Clock } from '../platform/clock.js';
import { createRateCounter } from '../platform/rate-counter.js';
import { Mailbox } from './bus/mailbox.js';
import type { Replicas } from './bus/replicas.js';

/** A busy replica tells the others this often, so a burst can pass a limit by what fits in this time. */
const GAP_MS = 100;

/**
 * A minute counter that also counts what the other replicas have let through. No use waits for the database.
 * `name` is one word, and the same on each replica.
 */
export function createSharedCounter(
  clock: Clock,
  maxKeys: number,
  replicas: Replicas | undefined,
  name: string,
): ReturnType<typeof createRateCounter> {
  const count = createRateCounter(clock, maxKeys);
  if (!replicas) return count;
  const mailbox = new Mailbox<[key: string, times: number][]>(replicas, `count-${name}`);
  const untold = new Map<string, number>();
  let isResting = false;

  mailbox.receive((uses) => {
    for (const [key, times] of uses) for (let use = 0; use < times; use++) count(key, Infinity);
  });

  function tell(): void {
    isResting = untold.size > 0;
    if (!isResting) return;
    // While the database is out of reach, each replica still keeps the limit by itself.
    mailbox.broadcast([...untold]);
    untold.clear();
    clock.after(GAP_MS, tell);
  }

  return (key, limit) => {
    const seconds = count(key, limit);
    if (seconds > 0) return seconds;
    untold.set(key, (untold.get(key) ?? 0) + 1);
    if (!isResting) tell();
    return 0;
  };
}
