import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { listMigrations, readMigration } from '../../src/store/migrations.js';

test('an upgrade keeps the counts of calls whose entries were pruned', () => {
  const db = new SQLite(':memory:');
  const migrations = listMigrations('sqlite').map(readMigration);
  db.exec(migrations.slice(0, 17).join(';\n'));
  db.exec(`insert into "callTotals" values (60000, '', 0, 5, 2, 5, 50, 20), (60000, '', 60000, 1, 0, 1, 9, 9);
    insert into "auditEntries" ("at", "kind", "outcome", "userId") values (60001, 'call', 'ok', 'owner')`);
  db.exec(migrations.slice(17).join(';\n'));

  // The second minute still has its entry, from which the gateway counts it again.
  expect(
    db.prepare('select "start", "outcome", "calls" from "callTotals" order by "calls"').raw().all(),
  ).toEqual([
    [0, 'error', 2],
    [0, 'ok', 3],
  ]);
});
