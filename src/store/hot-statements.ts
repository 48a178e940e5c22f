import type SQLite from 'better-sqlite3';
import type { Compilable } from 'kysely';
import type { Store } from './store.js';

/** The statements that every call runs, prepared once and run without Kysely. */
export function createHotStatements(sqlite: SQLite.Database): Pick<Store, 'prepare' | 'prepareAppend'> {
  return {
    prepare<Row>(query: Compilable<Row>) {
      const statement = sqlite.prepare<[string], Row>(query.compile().sql);
      return async (value: string) => statement.get(value);
    },
    prepareAppend(table, columns) {
      const names = columns.map((column) => `"${column}"`);
      const insert = sqlite.prepare(`insert into "${table}" (${names}) values (${columns.map(() => '?')})`);
      const insertAll = sqlite.transaction((rows: readonly (readonly unknown[])[]) => {
        for (const row of rows) insert.run(row);
      });
      return async (rows) => {
        // Inside another's transaction, these rows would be rolled back with it.
        while (sqlite.inTransaction) await new Promise(setImmediate);
        sqlite.exec('pragma synchronous = normal');
        try {
          insertAll.immediate(rows);
        } finally {
          sqlite.exec('pragma synchronous = full');
        }
      };
    },
  };
}
