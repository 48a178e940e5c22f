import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { describeFault } from '../../src/store/outage.js';
import { createFolder } from '../harness/gateway.js';

test("a 503 names the database's fault in the gateway's own words", () => {
  const path = join(createFolder(), 'a.db');
  const [db, other] = [new SQLite(path, { timeout: 0 }), new SQLite(path)];
  onTestFinished(() => void [db.close(), other.close()]);
  function explain(sql) {
    try {
      db.exec(sql);
    } catch (error) {
      return describeFault(error);
    }
  }

  expect(explain('select private')).toBe('The gateway could not serve this. Its log says why.');
  expect(explain('pragma max_page_count = 1; create table a (b)')).toMatch(/disk is full.*Try again/);
  other.exec('begin exclusive');
  expect(explain('create table a (b)')).toMatch(/database is locked.*Try again/);
  other.exec('rollback');
  expect(explain('pragma query_only = 1; create table a (b)')).toMatch(/cannot be opened for writing/);
});
