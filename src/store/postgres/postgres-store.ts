// This module puts the PostgreSQL store together from the parts in this folder.
import { Kysely } from 'kysely';
import { type Clock, systemClock, within } from '../../platform/clock.js';
import { describeDatabase, explainDatabaseFault } from '../database-url.js';
import { createEventBus } from '../event-bus.js';
import type { Store } from '../store.js';
import type { Tables } from '../tables.js';
import { trackTimeBounds } from '../time-bounds.js';
import { prepareAppend } from './append.js';
import { Channel } from './channel.js';
import { TICK_MS } from './connection.js';
import { createDialect, createInOrder, toStorable } from './dialect.js';
import { createLocks } from './locks.js';
import { migrate } from './migrate.js';
import { Pool } from './pool.js';
import { createWriters } from './writers.js';

const READERS = 5;
const LAST_WRITES_MS = 2000;

/** A replica that was cut off for less than this misses no event. */
const KEEP_EVENTS_MS = 24 * 3600_000;

export async function openPostgres(url: string, clock: Clock): Promise<Store> {
  const place = describeDatabase(url);
  await migrate(url, place).catch((error) => {
    throw explainDatabaseFault(error, url);
  });

  // The pools are separate, so that no kind of work can starve another.
  const pools = [new Pool(url, READERS), new Pool(url, 1), new Pool(url, 1)] as const;
  const [readers, writing, appending] = pools;
  const channel: Channel = new Channel({
    url,
    onEvent: (event) => receive(event),
    onReachability(fault) {
      for (const pool of pools) pool.setFault(fault);
    },
  });
  const { withLock, checkFence } = createLocks(channel);
  const writers = createWriters({ pool: writing, checkFence, onCommit: () => channel.noteChange() });
  const db = new Kysely<Tables>({ dialect: createDialect(readers, writers) });
  const { receive, ...events } = createEventBus(db, clock, KEEP_EVENTS_MS);
  // This timer runs on real time, because it measures the network.
  const ticker = systemClock.every(TICK_MS, () => {
    for (const part of [channel, ...pools]) part.tick();
  });
  const inOrder = createInOrder();
  let statements = 0;

  async function close(): Promise<void> {
    await within(systemClock, LAST_WRITES_MS, writers.settled());
    ticker.stop();
    const fault = new Error('the store is closed');
    channel.close(fault);
    for (const pool of pools) pool.setFault(fault);
  }

  await channel.open().catch(async (error) => {
    await close();
    throw explainDatabaseFault(error, url);
  });
  return {
    dialect: 'postgres',
    db,
    prepare<Row>(query: Parameters<Store['prepare']>[0]) {
      const statement = { name: `read ${++statements}`, text: query.compile().sql };
      return async (value: string) => {
        const values = [toStorable(value)];
        const result = readers.use((connection) => connection.query({ ...statement, values }));
        return (await inOrder(statement.text, result)).rows[0] as Row | undefined;
      };
    },
    prepareAppend: (table, columns) => prepareAppend(appending, `append ${++statements}`, table, columns),
    revision: async () => channel.revision(),
    findOutage: () => channel.fault,
    readTimeBounds: trackTimeBounds(db, clock),
    ...events,
    withLock,
    close,
  };
}
