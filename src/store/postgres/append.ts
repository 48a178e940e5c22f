// This module appends calls' audit entries in batches, without the writers' lock.
import { SerialQueue } from '../../platform/serial-queue.js';
import type { Append } from '../store.js';
import type { Connection } from './connection.js';
import { toStorable } from './dialect.js';
import type { Pool } from './pool.js';

type Row = readonly unknown[];

const COLUMN_TYPES = `select attname as name, format_type(atttypid, null) as type
  from pg_attribute where attrelid = $1::regclass`;

/**
 * An append takes no lock, so ids may commit out of order. Rows are sent as one JSON value, which costs this process
 * least, and those that come during a commit share the next.
 */
export function prepareAppend(pool: Pool, name: string, table: string, columns: readonly string[]): Append {
  let text: string | undefined;
  const unwritten: Row[] = [];

  async function compose(connection: Connection): Promise<string> {
    const { rows } = await connection.query({ text: COLUMN_TYPES, values: [`"${table}"`] });
    const types = new Map(rows.map((row) => [row.name, row.type]));
    const values = columns.map((column, index) => `(r->>${index})::${types.get(column)}`);
    return `insert into "${table}" (${columns.map((column) => `"${column}"`)})
      select ${values} from jsonb_array_elements($1) r`;
  }

  async function write(rows: Row[]): Promise<void> {
    const connection = await pool.borrow();
    try {
      text ??= await compose(connection);
      await connection.query({ name, text, values: [toJSON(rows)] });
    } finally {
      pool.giveBack(connection);
    }
  }

  const flush = new SerialQueue().coalesce(() => write(unwritten.splice(0)));
  return (rows) => {
    for (const row of rows) unwritten.push(row);
    return flush();
  };
}

function toJSON(rows: Row[]): string {
  const json = JSON.stringify(rows);
  // What PostgreSQL would refuse is always escaped.
  return json.includes('\\u') ? JSON.stringify(rows, (_key, value) => toStorable(value)) : json;
}
