import { randomUUID } from 'node:crypto';
import type { Clock, Timer } from '../platform/clock.js';
import type { Database, Store } from './store.js';

const POLL_MS = 200;
const KEEP_MS = 60_000;

/** Publish and subscribe over a table, because SQLite cannot notify another process. */
export async function createEventBus(
  db: Database,
  clock: Clock,
): Promise<Pick<Store, 'transact' | 'publish' | 'subscribe'> & { stop(): void }> {
  const sender = randomUUID();
  const listeners = new Set<{ topic: string; listener: (payload: string) => void }>();
  const latest = await db.selectFrom('events').select('id').orderBy('id', 'desc').limit(1).executeTakeFirst();
  let seen = latest?.id ?? 0;
  let poller: Timer | undefined;

  function deliver(topic: string, payload: string): void {
    for (const entry of listeners) if (entry.topic === topic) entry.listener(payload);
  }

  async function poll(): Promise<void> {
    for (const event of await db
      .selectFrom('events')
      .selectAll()
      .where('id', '>', seen)
      .orderBy('id')
      .execute()) {
      if (event.id <= seen) continue;
      seen = event.id;
      if (event.sender !== sender) deliver(event.topic, event.payload);
    }
  }

  async function record(into: Database, topic: string, payload: string): Promise<void> {
    const createdAt = clock.now();
    await into.insertInto('events').values({ topic, payload, sender, createdAt }).execute();
    await into
      .deleteFrom('events')
      .where('createdAt', '<', createdAt - KEEP_MS)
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
      // A failed poll loses nothing: the next one starts from the same row.
      poller ??= clock.every(POLL_MS, () => void poll().catch(() => {}));
      return () => void listeners.delete(entry);
    },
    stop: () => poller?.stop(),
  };
}
