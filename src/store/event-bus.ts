import { randomUUID } from 'node:crypto';
import type { Clock, Timer } from '../platform/clock.js';
import type { Database, Store } from './store.js';

const POLL_MS = 200;
const KEEP_MS = 60_000;

type Bus = Pick<Store, 'transact' | 'publish' | 'subscribe'>;

interface Newsroom extends Bus {
  /** Takes a row of `events`, whoever wrote it. */
  receive(event: { topic: string; payload: string; sender: string }): void;
}

/** Publish and subscribe over a table that is polled, because SQLite cannot notify another process. */
export async function createEventBus(db: Database, clock: Clock): Promise<Bus & { stop(): void }> {
  const { receive, ...bus } = createNewsroom(db, clock, KEEP_MS);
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
    stop: () => poller?.stop(),
  };
}

/** Writes news to the `events` table, and hands it to this process's subscribers. */
export function createNewsroom(db: Database, clock: Clock, keepMs: number): Newsroom {
  const sender = randomUUID();
  const listeners = new Set<{ topic: string; listener: (payload: string) => void }>();

  function deliver(topic: string, payload: string): void {
    for (const entry of listeners) if (entry.topic === topic) entry.listener(payload);
  }

  async function record(into: Database, topic: string, payload: string): Promise<void> {
    const createdAt = clock.now();
    await into.insertInto('events').values({ topic, payload, sender, createdAt }).execute();
    await into
      .deleteFrom('events')
      .where('createdAt', '<', createdAt - keepMs)
      .execute();
  }

  return {
    async transact(task) {
      const news: [topic: string, payload: string][] = [];
      const result = await db.transaction().execute((transaction) =>
        task({
          db: transaction,
          publish(topic, payload) {
            news.push([topic, payload]);
            return record(transaction, topic, payload);
          },
        }),
      );
      for (const [topic, payload] of news) deliver(topic, payload);
      return result;
    },
    publish(topic, payload) {
      deliver(topic, payload);
      return db.transaction().execute((transaction) => record(transaction, topic, payload));
    },
    subscribe(topic, listener) {
      const entry = { topic, listener };
      listeners.add(entry);
      return () => void listeners.delete(entry);
    },
    receive(event) {
      try {
        if (event.sender !== sender) deliver(event.topic, event.payload);
      } catch {
        // A subscriber that fails must not stop later news.
      }
    },
  };
}
