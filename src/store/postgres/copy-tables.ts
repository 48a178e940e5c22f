// This module copies the rows of every SQLite table into PostgreSQL, and checks their counts.
import type SQLite from 'better-sqlite3';
import { sql } from 'kysely';
import { OperatorError } from '../../platform/operator-error.js';
import type { Database } from '../store.js';
import { toStorable } from './dialect.js';

/** Events are for the processes that are running, and none is. */
const LEFT_BEHIND = ['events'];
const BATCH_CHARACTERS = 2 ** 20;

/** Copies every table into an unused PostgreSQL store of the same format. Call it in a transaction of each. */
export async function copyTables(source: SQLite.Database, target: Database): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  // The migrations made an owner, and the source has its own.
  await target.deleteFrom('user').execute();
  for (const table of listParentsFirst(source)) {
    const name = sql.id(table);
    // What the triggers keep is copied too.
    await sql`alter table ${name} disable trigger user`.execute(target);
    const columns = sql.join(listColumns(source, table).map((column) => sql.id(column)));
    for (const batch of readBatches(source, table)) {
      await sql`insert into ${name} (${columns})
        select ${columns} from json_populate_recordset(null::${name}, ${batch})`.execute(target);
    }
    await sql`alter table ${name} enable trigger user`.execute(target);
    counts.set(table, await countBoth(source, target, table));
    await continueNumbering(source, target, table);
  }
  return counts;
}

function listParentsFirst(source: SQLite.Database): string[] {
  const list = (query: string, ...values: string[]) => source.prepare(query).pluck().all(values) as string[];
  const ordered = new Set<string>();
  function add(table: string): void {
    for (const parent of list('select "table" from pragma_foreign_key_list(?)', table))
      if (parent !== table) add(parent);
    ordered.add(table);
  }
  list(`select name from sqlite_schema where type = 'table' and name not like 'sqlite%'`).forEach(add);
  return [...ordered].filter((table) => !LEFT_BEHIND.includes(table));
}

function listColumns(source: SQLite.Database, table: string): string[] {
  return source.prepare<[string], string>('select name from pragma_table_info(?)').pluck().all(table);
}

/** Each is a JSON array of rows. */
function* readBatches(source: SQLite.Database, table: string): Generator<string> {
  let batch = '';
  for (const row of source.prepare<[], object>(`select * from "${table}"`).iterate()) {
    const values = Object.entries(row).map(([column, value]) => [
      column,
      Buffer.isBuffer(value) ? `\\x${value.toString('hex')}` : toStorable(value),
    ]);
    batch += `${batch && ','}${JSON.stringify(Object.fromEntries(values))}`;
    if (batch.length < BATCH_CHARACTERS) continue;
    yield `[${batch}]`;
    batch = '';
  }
  if (batch) yield `[${batch}]`;
}

async function countBoth(source: SQLite.Database, target: Database, table: string): Promise<number> {
  const had = source.prepare<[], number>(`select count(*) from "${table}"`).pluck().get();
  const { rows } = await sql<{ count: number }>`select count(*) from ${sql.id(table)}`.execute(target);
  if (had !== undefined && rows[0]?.count === had) return had;
  throw new OperatorError(
    `the table "${table}" has ${had} rows, but its copy has ${rows[0]?.count}. Nothing was moved. Name an empty database.`,
  );
}

/** Also past the numbers of rows that have been deleted, which a client's cursor may still hold. */
async function continueNumbering(source: SQLite.Database, target: Database, table: string): Promise<void> {
  const { rows } = await sql<{ attname: string }>`select attname from pg_attribute
    where attrelid = ${`"${table}"`}::regclass and attidentity <> ''`.execute(target);
  for (const { attname } of rows) {
    const highest = source
      .prepare<[string], number | null>(
        `select max(n) from (select max("${attname}") as n from "${table}" union select seq from sqlite_sequence where name = ?)`,
      )
      .pluck()
      .get(table);
    if (highest)
      await sql`select setval(pg_get_serial_sequence(${`"${table}"`}, ${attname}), ${highest})`.execute(
        target,
      );
  }
}
