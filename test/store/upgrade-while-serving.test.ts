import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { tryLockFile } from '../../src/store/file-lock.js';
import { listMigrations, readMigration } from '../../src/store/migrations.js';
import { openStore } from '../../src/store/open-store.js';
import { PRESENCE } from '../../src/store/presence.js';
import { createFolder, setupFolder } from '../harness/gateway.js';
import { createDatabase, IS_ON_POSTGRES, POSTGRES_URL, psql } from '../harness/postgres.js';

const OLD_FORMAT = 17;
const readOldSchema = (dialect) =>
  listMigrations(dialect).slice(0, OLD_FORMAT).map(readMigration).join(';\n');

test.skipIf(IS_ON_POSTGRES)('a command does not migrate the database of a running gateway', async () => {
  const { dataDir, run } = setupFolder({ config: {} });
  mkdirSync(dataDir);
  const database = new SQLite(join(dataDir, 'gatehouse.db'));
  onTestFinished(() => void database.close());
  database.pragma('journal_mode = wal');
  database.exec(`${readOldSchema('sqlite')}; pragma user_version = ${OLD_FORMAT}`);
  const oldGateway = tryLockFile(join(dataDir, 'serve.lock'), 0);

  const refused = await run('grants', 'list');
  oldGateway.release();

  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/older release.*Stop it/) });
  expect(database.pragma('user_version', { simple: true })).toBe(OLD_FORMAT);
  expect((await run('grants', 'list')).code).toBe(0);
});

test.skipIf(!POSTGRES_URL)('PostgreSQL is not migrated while an older replica runs', async () => {
  const url = createDatabase();
  const oldReplica = new pg.Client(url);
  await oldReplica.connect();
  onTestFinished(() => oldReplica.end());
  await oldReplica.query(`${readOldSchema('postgres')};
    create table "gatehouseFormat" as select ${OLD_FORMAT} as "format"; select pg_advisory_lock(${PRESENCE}, 1)`);
  const open = async () => (await openStore(createFolder(), systemClock, url)).close();

  await expect(open()).rejects.toThrow(/older release.*Stop it/);

  expect(psql(url, 'table "gatehouseFormat"')).toBe(String(OLD_FORMAT));
  await oldReplica.query('select pg_advisory_unlock_all()');
  await open();
  expect(psql(url, 'table "gatehouseFormat"')).toBe(String(listMigrations('postgres').length));
});
