// This module appends calls' audit entries in batches, without the writers' lock.
import type { Append } from '../store.js';
import type { Connection } from './connection.js';
import { toStorable } from './dialect.js';
import type { Pool } from './pool.js';

interface Batch {
  readonly rows: (readonly unknown[])[];
  readonly written: Promise<void>;
}

const COLUMN_TYPES = `select attname as name, format_type(atttypid, null) as type
  from pg_attribute where attrelid = $1::regclass`;

/**
 * Takes no lock, so ids may commit out of order. The rows travel as one JSON value, which costs this process
 * least, and those that come during a commit share the next.
 */
export function prepareAppend(pool: Pool, name: string, table: string, columns: readonly string[]): Append {
  let text: string | undefined;
  let next: Batch | undefined;
  let last: Promise<unknown> = Promise.resolve();

  async function compose(connection: Connection): Promise<string> {
    const { rows } = await connection.query({ text: COLUMN_TYPES, values: [`"${table}"`] });
    const types = new Map(rows.map((row) => [row.name, row.type]));
    const values = columns.map((column, index) => `(r->>${index})::${types.get(column)}`);
    return `insert into "${table}" (${columns.map((column) => `"${column}"`)})
      select ${values} from jsonb_array_elements($1) r`;
  }

  async function write(rows: Batch['rows']): Promise<void> {
    next = undefined;
    const connection = await pool.borrow();
    try {
      text ??= await compose(connection);
      await connection.query({ name, text, values: [toJSON(rows)] });
    } finally {
      pool.giveBack(connection);
    }
  }

  return (rows) => {
    if (!next) {
      const gathered: Batch['rows'] = [];
      const run = () => write(gathered);
      next = { rows: gathered, written: last.then(run, run) };
      last = next.written;
    }
    for (const row of rows) next.rows.push(row);
    return next.written;
  };
}

function toJSON(rows: Batch['rows']): string {
  const json = JSON.stringify(rows);
  // What PostgreSQL would refuse is always escaped.
  return json.includes('\\u') ? JSON.stringify(rows, (_key, value) => toStorable(value)) : json;
}
