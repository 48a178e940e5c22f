import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { openStore as openAnyStore } from '../../src/store/open-store.js';
import { findDatabaseUrl, psql } from './postgres.js';

/** Under GATEHOUSE_TEST_STORE=postgres, vitest.config.js gives tests this in place of the store's own. */
export function openStore(dataDir, clock, databaseUrl = findDatabaseUrl(dataDir)) {
  return openAnyStore(dataDir, clock, databaseUrl);
}

const urlOf = ({ dataDir, env }) => env?.GATEHOUSE_DATABASE_URL ?? findDatabaseUrl(dataDir);

function withSQLite(gateway, task) {
  const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'));
  try {
    return task(db);
  } finally {
    db.close();
  }
}

/** Runs SQL behind the gateway's back, in whichever store it has. */
export function execute(gateway, sql) {
  const url = urlOf(gateway);
  if (url) psql(url, `${sql}; notify gatehouse_changes`);
  else withSQLite(gateway, (db) => db.exec(sql));
}

export function select(gateway, sql): Record<string, string>[] {
  const url = urlOf(gateway);
  if (url) return JSON.parse(psql(url, `select coalesce(json_agg(found), '[]') from (${sql}) found`));
  return withSQLite(gateway, (db) => db.prepare(sql).all());
}

/** Runs SQL whenever the gateway adds a row to a table, to stage a fault at one exact step. Returns the undo. */
export function onInsert(gateway, table, sql) {
  const isPostgres = urlOf(gateway) !== undefined;
  execute(
    gateway,
    isPostgres
      ? `create function staged() returns trigger language plpgsql as $$ begin ${sql}; return null; end $$;
        create trigger staged after insert on "${table}" for each row execute function staged()`
      : `create trigger staged after insert on "${table}" begin ${sql}; end`,
  );
  return () => execute(gateway, isPostgres ? 'drop function staged cascade' : 'drop trigger staged');
}

export function failInserts(gateway, table, message = 'the disk failed') {
  return onInsert(
    gateway,
    table,
    urlOf(gateway) ? `raise '${message}'` : `select raise(abort, '${message}')`,
  );
}
