// This is the interface of the store, which SQLite and PostgreSQL both implement.
import { type Compilable, type Kysely, PostgresAdapter } from 'kysely';
import type { Tables } from './tables.js';

export type Database = Kysely<Tables>;

export type Dialect = 'sqlite' | 'postgres';

type Topic =
  | 'ask-decided'
  /** Carries the ids of the grants, with spaces between them. */
  | 'grant-edited'
  | 'grant-ended'
  /** Carries the server's name and the destination, as a JSON object. */
  | 'host-removed'
  | 'pins-changed'
  /** Carries the secret's name. */
  | 'secret-changed'
  /** A command's request to the running gateways, and each one's sealed reply. */
  | 'server-asked'
  | 'server-replied'
  | 'tunnels-changed'
  | 'upstream-signed-in'
  /** Carries the user's id and the server's name, as a JSON pair. */
  | 'upstream-account-changed'
  /** A URL has new events. Like the next two, it carries a WebhookNews as JSON. */
  | 'webhook-received'
  /** An attempt was recorded, whether or not it completed the event, or the event was skipped. */
  | 'webhook-settled'
  /** A URL was made, changed or deleted, or its lease changed hands. */
  | 'webhook-url-changed';

/** A transaction, and the way to tell subscribers of it if and when it commits. */
export interface Change {
  readonly db: Database;
  publish(topic: Topic, payload: string): Promise<void>;
}

/** `failIfLocked` gives up at once if another process has the database locked. */
export type Append = (rows: readonly (readonly unknown[])[], failIfLocked: boolean) => Promise<void>;

/** The present time by the slowest and by the fastest of the clocks that may be right. */
export interface TimeBounds {
  /** Whatever is deleted or ended because of its age goes by this, never by `clock.now()`. */
  readonly earliest: number;
  /** A stored time that is later than this was written under a wrong clock. */
  readonly latest: number;
  /** How long gateways have run. It measures a short time between two requests, whichever process took them. */
  readonly uptime: number;
}

/** All state that outlives a process or is shared between processes. */
export interface Store {
  readonly dialect: Dialect;
  /** One transaction or write runs at a time, among all processes. A 'read only' transaction is a snapshot. */
  readonly db: Database;
  /** Compiles a one-row query once, for the hot path. Its one bound value is replaced at each run. */
  prepare<Row>(query: Compilable<Row>): (value: string) => Promise<Row | undefined>;
  /** Prepares the hot path's one write: rows that go in together, and outlast kill -9 but perhaps not a power cut. */
  prepareAppend<Table extends keyof Tables>(
    table: Table,
    columns: readonly (keyof Tables[Table] & string)[],
  ): Append;
  /**
   * Differs from its last value if anything may have been committed since: at once for this process, and on
   * PostgreSQL within a second for the others. Appended rows do not count.
   */
  revision(): Promise<number>;
  /** Why the store cannot be used just now: its server is out of reach, or its files were deleted or replaced. */
  findOutage(): Error | undefined;
  /** The time as far as a wrong clock cannot move it. It runs a transaction, so do not call it inside one. */
  readTimeBounds(): Promise<TimeBounds>;
  /** Commits a change and its events together, or neither. */
  transact<T>(task: (change: Change) => Promise<T>): Promise<T>;
  /** Reaches this process's subscribers at once, and those of other processes within a second. */
  publish(topic: Topic, payload: string): Promise<void>;
  /** Returns the way to stop. */
  subscribe(topic: Topic, listener: (payload: string) => void): () => void;
  /** Runs one task at a time for each key, among all requests that are served from this store, and if asked among commands too. */
  withLock<T>(key: string, task: () => Promise<T>, options?: { includingCommands: boolean }): Promise<T>;
  close(): Promise<void>;
}

/** This serves code that has a database or a transaction, and no store. */
export function dialectOf(db: Database): Dialect {
  return db.getExecutor().adapter instanceof PostgresAdapter ? 'postgres' : 'sqlite';
}
