// A restore compares the backup with the database that it replaces. This module gives it queries across the two.
import type SQLite from 'better-sqlite3';

/**
 * A backup's database, as `main`, with the one that it replaces attached as `present`. The backup keeps its format,
 * so that the release that wrote it can open it. Work on the two is therefore in plain SQL, on the tables and
 * columns that both have.
 */
export class DatabasePair {
  readonly #sqlite: SQLite.Database;

  constructor(sqlite: SQLite.Database) {
    this.#sqlite = sqlite;
  }

  /** Returns how many rows changed. */
  run(sql: string, ...values: unknown[]): number {
    return this.#sqlite.prepare(sql).run(...values).changes;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#sqlite.prepare<unknown[], Row>(sql).all(...values);
  }

  /** The columns that the table has in both. */
  listColumns(table: string): string[] {
    const inSchema = (schema: string): string =>
      `select name from pragma_table_info('${table}', '${schema}')`;
    return this.all<{ name: string }>(`${inSchema('main')} intersect ${inSchema('present')}`).map(
      ({ name }) => name,
    );
  }

  has(table: string, column?: string): boolean {
    return this.listColumns(table).some((name) => column === undefined || name === column);
  }

  /** Copies the present database's matching rows into the backup. */
  upsert(table: string, condition: string, leftOut: readonly string[] = []): void {
    const columns = this.listColumns(table).filter((column) => !leftOut.includes(column));
    this.run(`insert into main.${table} (${quoteAll(columns)}) select ${quoteAll(columns)} from present.${table}
      where ${condition} on conflict do update set ${columns.map((column) => `"${column}" = excluded."${column}"`)}`);
  }

  /** Deletes the backup's rows that the present database lacks, or has otherwise. */
  keepUnchanged(table: string): void {
    const columns = quoteAll(this.listColumns(table));
    this.run(
      `delete from main.${table} where not exists (select ${columns} intersect select ${columns} from present.${table})`,
    );
  }

  /** The owner's row is stamped, to the millisecond, when a database is first made. */
  isOneGateway(): boolean {
    return this.#isSame("createdAt from SCHEMA.user where id = 'owner'");
  }

  hasOneSecret(): boolean {
    return this.#isSame("value ->> 'digest' from SCHEMA.settings where key = 'secretCheck'");
  }

  /**
   * When the backup's history parts from the present database's: the time of its first change that the other never
   * saw. It is Infinity unless the present database is itself an older copy.
   */
  findFork(): number {
    if (!this.has('auditEntries')) return Infinity;
    const [first] = this.all<{ at: number | null }>(`select min(own.at) as at
      from main.auditEntries as own left join present.auditEntries as now using (id)
      where own.kind <> 'call' and own.outcome <> 'refused'
      and (now.at <> own.at or id > (select coalesce(max(id), 0) from present.auditEntries))`);
    return first?.at ?? Infinity;
  }

  #isSame(selection: string): boolean {
    const inSchema = (schema: string): string => `select ${selection.replace('SCHEMA', schema)}`;
    return this.all(`${inSchema('main')} intersect ${inSchema('present')}`).length > 0;
  }
}

function quoteAll(columns: readonly string[]): string {
  return columns.map((column) => `"${column}"`).join();
}
