// The event bus tells every process on a store of a change. An event is written in the same transaction as the change
// that it reports.
import { randomUUID } from 'node:crypto';
import type { Clock, Timer } from '../platform/clock.js';
import { codeOf } from '../platform/operator-error.js';
import { UNREACHABLE } from './outage.js';
import type { Database, Store } from './store.js';

const POLL_MS = 200;
const KEEP_MS = 60_000;

/** These stay whatever their age, so that a step of the clock drops none that another process has yet to read. */
const KEPT_EVENTS = 200;

type PubSub = Pick<Store, 'transact' | 'publish' | 'subscribe'>;

interface EventBus extends PubSub {
  /** Takes a row of `events`, whoever wrote it. */
  receive(event: { topic: string; payload: string; sender: string }): void;
}

/** This bus polls the table, because SQLite cannot notify another process. */
export async function createPolledEventBus(
  db: Database,
  clock: Clock,
): Promise<PubSub & { stopPolling(): void }> {
  const { receive, ...bus } = createEventBus(db, clock, KEEP_MS);
  const latest = await db.selectFrom('events').select('id').orderBy('id', 'desc').limit(1).executeTakeFirst();
  let seen = latest?.id ?? 0;
  let poller: Timer | undefined;

  async function poll(): Promise<void> {
    const events = await db.selectFrom('events').selectAll().where('id', '>', seen).orderBy('id').execute();
    for (const event of events) {
      if (event.id <= seen) continue;
      seen = event.id;
      receive(event);
    }
  }

  return {
    ...bus,
    subscribe(topic, listener) {
      // A failed poll loses nothing: the next one starts from the same row.
      poller ??= clock.every(POLL_MS, () => void poll().catch(() => {}));
      return bus.subscribe(topic, listener);
    },
    stopPolling: () => poller?.stop(),
  };
}

/** Writes events to the `events` table, and hands them to this process's subscribers. */
export function createEventBus(db: Database, clock: Clock, keepMs: number): EventBus {
  const ownID = randomUUID();
  /** The events of each change. A commit whose answer was lost may have happened, and then its rows deliver them. */
  const undelivered = new Map<string, [topic: string, payload: string][]>();
  let changes = 0;
  const listeners = new Set<{ topic: string; listener: (payload: string) => void }>();

  function deliver(topic: string, payload: string): void {
    for (const entry of listeners) if (entry.topic === topic) entry.listener(payload);
  }

  function deliverChange(change: string): void {
    const events = undelivered.get(change) ?? [];
    undelivered.delete(change);
    for (const [topic, payload] of events) deliver(topic, payload);
  }

  async function record(into: Database, topic: string, payload: string, sender: string): Promise<void> {
    const createdAt = clock.now();
    const insert = into.insertInto('events').values({ topic, payload, sender, createdAt });
    const { id } = await insert.returning('id').executeTakeFirstOrThrow();
    await into
      .deleteFrom('events')
      .where('createdAt', '<', createdAt - keepMs)
      .where('id', '<=', id - KEPT_EVENTS)
      .execute();
  }

  return {
    async transact(task) {
      const change = `${ownID} ${++changes}`;
      const events: [topic: string, payload: string][] = [];
      const result = await db
        .transaction()
        .execute(async (transaction) => {
          const outcome = await task({
            db: transaction,
            publish(topic, payload) {
              events.push([topic, payload]);
              return record(transaction, topic, payload, change);
            },
          });
          if (events.length > 0) undelivered.set(change, events);
          return outcome;
        })
        .catch((error) => {
          if (codeOf(error) !== UNREACHABLE) undelivered.delete(change);
          throw error;
        });
      deliverChange(change);
      return result;
    },
    publish(topic, payload) {
      deliver(topic, payload);
      return db.transaction().execute((transaction) => record(transaction, topic, payload, ownID));
    },
    subscribe(topic, listener) {
      const entry = { topic, listener };
      listeners.add(entry);
      return () => void listeners.delete(entry);
    },
    receive(event) {
      try {
        if (event.sender.startsWith(ownID)) deliverChange(event.sender);
        else deliver(event.topic, event.payload);
      } catch {
        // A subscriber that fails must not stop later events.
      }
    },
  };
}
