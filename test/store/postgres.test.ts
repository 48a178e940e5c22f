import { sql } from 'kysely';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { totalCalls } from '../../src/audit/call-totals.js';
import { systemClock } from '../../src/platform/clock.js';
import { openKeyring } from '../../src/store/keyring.js';
import { listMigrations } from '../../src/store/migrations.js';
import { openStore } from '../../src/store/open-store.js';
import { Channel } from '../../src/store/postgres/channel.js';
import { findSetting, saveSetting } from '../../src/store/settings.js';
import { createFolder } from '../harness/gateway.js';
import { createDatabase, POSTGRES_URL, psql } from '../harness/postgres.js';

async function open(url) {
  const store = await openStore(createFolder(), systemClock, url);
  onTestFinished(store.close);
  return store;
}

const openTwo = (url = createDatabase()) => Promise.all([open(url), open(url)]);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

test('both dialects have the same migrations', () => {
  const names = (dialect) => listMigrations(dialect).map((file) => file.split('.')[0]);
  expect(names('postgres')).toEqual(names('sqlite'));
});

test.each([
  'mysql://me:hunter2@db/gatehouse',
  'postgres://me:hunter2@db:port/gatehouse',
  'postgres://me:12/hunter2@db/gatehouse',
  'postgres://me:12#hunter2@db/gatehouse',
  'host=db password=hunter2',
])('%s is refused without being repeated', async (url) => {
  const { message, exitCode } = await open(url).catch((error) => error);
  expect([exitCode, message]).toEqual([2, expect.stringContaining('not a PostgreSQL URL')]);
  expect(message).not.toContain('hunter2');
});

describe.skipIf(!POSTGRES_URL)('on PostgreSQL', () => {
  test("replicas that start together set up one database with SQLite's columns", async () => {
    const url = createDatabase();
    const stores = await Promise.all([open(url), open(url), open(url)]);
    const sqlite = await open('');
    // Replicas have some more tables.
    const names = (await sqlite.db.introspection.getTables()).map(({ name }) => name);
    async function listColumns({ db }) {
      const tables = await db.introspection.getTables();
      return tables
        .filter(({ name }) => names.includes(name))
        .flatMap(({ name, columns }) => columns.map((column) => `${name}.${column.name}`))
        .sort();
    }
    expect(await listColumns(stores[0])).toEqual(await listColumns(sqlite));
    const byLocale = `select count(*) from information_schema.columns
      where table_schema = 'public' and data_type = 'text' and collation_name is null`;
    expect(psql(url, byLocale)).toBe('0');

    const keyrings = await Promise.allSettled(
      stores.map(({ db }, index) => openKeyring({ db, dataDir: '', secret: String(index).repeat(32) })),
    );
    expect(keyrings.flatMap((keyring) => ('reason' in keyring ? keyring.reason.message : []))).toEqual(
      Array(2).fill(expect.stringContaining('needs the same GATEHOUSE_SECRET')),
    );
  });

  test('a database that cannot be used is refused safely, with the fix', async () => {
    const url = createDatabase();
    async function explain(changes = {}) {
      const changed = Object.assign(new URL(url), changes);
      changed.password ||= 'hunter2';
      const { message } = await open(changed.href).catch((error) => error);
      expect(message).not.toContain('hunter2');
      return message;
    }
    expect(await explain({ pathname: 'absent' })).toMatch(/"absent" at .*createdb/);
    expect(await explain({ username: 'nobody' })).toMatch(/Check the user/);
    expect(await explain({ search: 'options=-c role=pg_monitor -c search_path=pg_catalog' })).toMatch(
      /owner to/,
    );
    expect(await explain({ search: 'options=-c default_transaction_read_only=on' })).toMatch(/read-only/);

    psql(url, 'create table "tunnels" ()');
    expect(await explain()).toMatch(/tables of another program/);
    expect(psql(url, `select tablename from pg_tables where schemaname = 'public'`)).toBe('tunnels');
    psql(url, 'create table "gatehouseFormat" as select 9999 as "format"');
    expect(await explain()).toMatch(/newer release \(format 9999/);
    expect(psql(url, 'table "gatehouseFormat"')).toBe('9999');
  });

  test('odd text and numbers are stored and compared, by a query and by an append', async () => {
    const { db, prepareAppend } = await open(createDatabase());
    const entry = { at: 2 ** 50, kind: 'call', outcome: 'ok', userId: 'owner', durationMs: 0.1 + 0.2 };
    const name = 'a\0b\ud800c\\u0000😀';
    await db
      .insertInto('auditEntries')
      .values({ ...entry, name })
      .execute();
    const append = prepareAppend('auditEntries', [...Object.keys(entry), 'name', 'detail']);
    await append([[...Object.values(entry), name, undefined]], false);

    const rows = db.selectFrom('auditEntries').selectAll().where('name', '=', name);
    expect(await rows.where('at', '>', 0.5).where('at', '<', Infinity).execute()).toMatchObject(
      Array(2).fill({ ...entry, name: 'a\ufffdb\ufffdc\\u0000😀', detail: null }),
    );
  });

  test('replicas take turns in transactions and under a lock', async () => {
    const stores = await openTwo();
    async function count(db) {
      await saveSetting(db, 'totalledID', ((await findSetting(db, 'totalledID')) ?? 0) + 1);
    }
    const many = Array.from({ length: 15 }, () => stores).flat();
    await Promise.all(many.map((store) => store.transact(({ db }) => count(db))));
    await Promise.all(many.map((store) => store.withLock('key', () => count(store.db))));
    // More tasks than connections, each of which queries under its lock.
    const seen = await Promise.all(
      many.map((store, index) => store.withLock(`${index}`, () => findSetting(store.db, 'totalledID'))),
    );
    expect(seen).toEqual(Array(30).fill(60));
  });

  test("only a write waits for another replica's transaction", async () => {
    const [one, other] = await openTwo();
    let write: Promise<void>;
    await one.transact(async ({ db }) => {
      write = saveSetting(other.db, 'totalledID', 1);
      await other.prepareAppend('settings', ['key', 'value'])([['appended', '1']], false);
      await pause(100);
      expect(await findSetting(other.db, 'totalledID')).toBeUndefined();
      await saveSetting(db, 'totalledID', 2);
    });
    await write;
    expect(await findSetting(one.db, 'totalledID')).toBe(1);
  });

  test('other replicas learn of exactly what was committed', async () => {
    const [one, other] = await openTwo();
    const heard = [];
    other.subscribe('grant-ended', (id) => heard.push(id));
    await expect.poll(async () => new Set([await other.revision(), await other.revision()]).size).toBe(1);
    const before = await Promise.all([one.revision(), other.revision()]);
    await saveSetting(one.db, 'totalledID', 1);
    expect(await one.revision()).not.toBe(before[0]);
    await expect.poll(other.revision).not.toBe(before[1]);

    const undone = one.transact(async ({ db, publish }) => {
      await publish('grant-ended', 'undone');
      await sql`select 1 / 0`.execute(db).catch(() => {});
    });
    await expect(undone).rejects.toThrow();
    await one.publish('grant-ended', 'x'.repeat(10_000));
    await expect.poll(() => heard).toEqual(['x'.repeat(10_000)]);
  });

  test('what was read while nobody listened is never taken as current', async () => {
    const url = createDatabase();
    await open(url);
    const channel = new Channel({ url, onEvent() {}, onReachability() {} });
    onTestFinished(() => channel.close(new Error('done')));
    await channel.open();
    channel.connect().cut(new Error('lost'));
    const connection = channel.connect();
    const unheard = channel.revision();
    channel.tick();
    // Queued behind each of the heartbeat's queries.
    for (let turn = 0; turn < 3; turn++) await connection.query('select');
    const revision = channel.revision();
    expect([revision === unheard, channel.revision()]).toEqual([false, revision]);
  });

  test('a call whose entry commits after a later one is still totalled', async () => {
    const url = createDatabase();
    const { db } = await open(url);
    const slow = new pg.Client(url).on('error', () => {});
    await slow.connect();
    onTestFinished(() => slow.end());
    const insert = `insert into "auditEntries" ("at", "kind", "outcome", "userId") values (${Date.now()}, 'call', 'ok', 'owner')`;
    await slow.query(`begin; ${insert}`);
    psql(url, insert);

    await Promise.all([totalCalls(db, Date.now()), pause(300).then(() => slow.query('commit'))]);
    await totalCalls(db, Date.now());

    expect(psql(url, 'select distinct "calls" from "callTotals"')).toBe('2');
  });
});
