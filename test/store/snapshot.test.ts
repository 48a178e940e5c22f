import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { listMigrations } from '../../src/store/migrations.js';
import { openStore } from '../../src/store/open-store.js';
import { ROOT, setupClockedGateway, setupFolder } from '../harness/gateway.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';
import { select } from '../harness/store.js';

/** A data folder as a release with three migrations left it. */
function setupOldFolder() {
  const folder = setupFolder({ config: {} });
  mkdirSync(folder.dataDir);
  const path = join(folder.dataDir, 'gatehouse.db');
  const old = new SQLite(path);
  old.pragma('journal_mode = wal');
  for (const file of listMigrations().slice(0, 3)) old.exec(readFileSync(join(ROOT, 'db', file), 'utf8'));
  old.exec(`insert into settings values ('note', '"kept"'); pragma user_version = 3`).close();

  function inspect() {
    const database = new SQLite(path);
    const state = {
      format: database.pragma('user_version', { simple: true }),
      schema: database.prepare('select sql from sqlite_master order by name').pluck().all(),
      settings: database.prepare('select * from settings').all(),
    };
    database.close();
    return state;
  }
  return { ...folder, inspect, snapshot: join(folder.dataDir, 'format-3.backup') };
}

const open = async (dataDir) => (await openStore(dataDir, systemClock)).close();

test.skipIf(IS_ON_POSTGRES)('the snapshot that a migration leaves restores the older format', async () => {
  const { dataDir, inspect, snapshot, run } = setupOldFolder();
  const before = inspect();

  await open(dataDir);

  expect(inspect().format).toBe(listMigrations().length);
  expect(statSync(snapshot).mode & 0o777).toBe(0o600);
  expect(await run('restore', snapshot)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('install the older release before'),
  });
  expect(inspect()).toStrictEqual(before);
});

test.skipIf(IS_ON_POSTGRES)('without a snapshot nothing is migrated', async () => {
  const { dataDir, inspect, snapshot } = setupOldFolder();
  mkdirSync(snapshot);

  await expect(open(dataDir)).rejects.toThrow(/not upgraded, because its snapshot failed/);

  expect(inspect().format).toBe(3);
  rmSync(snapshot, { recursive: true });
  expect(readdirSync(dataDir)).toStrictEqual(['gatehouse.db']);
});

test.skipIf(IS_ON_POSTGRES)('a new or up-to-date database gets no snapshot', async () => {
  const { dataDir } = setupFolder();
  await open(dataDir);
  await open(dataDir);
  expect(readdirSync(dataDir).filter((name) => name.includes('backup'))).toStrictEqual([]);
});

/** Lets a minute pass before each look, since an upkeep that is still running skips its turn. */
const pollByMinutes = ({ clock }, look) =>
  expect.poll(() => {
    clock.advance(60_000);
    return look();
  });

const awaitSeen = (gateway, count) =>
  pollByMinutes(gateway, () =>
    select(gateway, `select "key" from "settings" where "key" like 'copySeenAt%'`),
  ).toHaveLength(count);

test('automatic copies go after 14 real days, however the clock jumps', async () => {
  const DAY = 86_400_000;
  const gateway = await setupClockedGateway({ config: {} });
  const { dataDir, clock } = gateway;
  const copies = ['format-3.backup', 'replaced-2026-01-31-Ab12Cd/secret.key'].map((name) =>
    join(dataDir, name),
  );
  const own = join(dataDir, 'monday.backup');
  mkdirSync(join(copies[1], '..'), { recursive: true });
  for (const path of [...copies, own]) writeFileSync(path, 'a copy');
  const letUpkeepRun = async (ms) => {
    clock.advance(ms);
    await setTimeout(200);
  };

  await awaitSeen(gateway, 2);
  await letUpkeepRun(13 * DAY);
  clock.step(365 * DAY);
  await letUpkeepRun(60_000);
  expect(copies.map(existsSync)).toStrictEqual([true, true]);

  clock.step(-365 * DAY);
  clock.advance(2 * DAY);
  await pollByMinutes(gateway, () => copies.map(existsSync)).toStrictEqual([false, false]);
  expect(existsSync(own)).toBe(true);
});

test.each([-365, 365])(
  'a snapshot that a wrong clock dated %i days off is kept for 14 days',
  async (days) => {
    const DAY = 86_400_000;
    const gateway = await setupClockedGateway({ config: {} });
    const { dataDir, clock } = gateway;
    const snapshot = join(dataDir, 'format-3.backup');
    const date = new Date(clock.now() + days * DAY);
    writeFileSync(snapshot, 'a copy');
    utimesSync(snapshot, date, date);

    await awaitSeen(gateway, 1);
    clock.advance(13 * DAY);
    await setTimeout(200);
    expect(existsSync(snapshot)).toBe(true);

    clock.advance(2 * DAY);
    await pollByMinutes(gateway, () => existsSync(snapshot)).toBe(false);
  },
);
