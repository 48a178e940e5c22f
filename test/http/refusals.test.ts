import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { explainFault } from '../../src/http/refusals.js';
import { createFolder } from '../harness/gateway.js';

test("a 503 blames the database when it is full or locked, and never repeats an error's own words", () => {
  const path = join(createFolder(), 'a.db');
  const [db, other] = [new SQLite(path, { timeout: 0 }), new SQLite(path)];
  onTestFinished(() => void [db.close(), other.close()]);
  function explain(sql) {
    try {
      db.exec(sql);
    } catch (error) {
      const { status, message } = explainFault(error);
      return `${status} ${message}`;
    }
  }

  expect(explain('select private')).toBe('503 The gateway could not serve this. Its log says why.');
  const unavailable = /^503 The gateway's database is unavailable.*Try again/;
  expect(explain('pragma max_page_count = 1; create table a (b)')).toMatch(unavailable);
  other.exec('begin exclusive');
  expect(explain('create table a (b)')).toMatch(unavailable);
});
