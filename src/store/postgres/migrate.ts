// This module checks a PostgreSQL server, and applies the migrations to its database.
import { systemClock } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { explainOlderGateway, listMigrations, readMigration } from '../migrations.js';
import { FROM_PRESENT_REPLICAS } from '../presence.js';
import { Connection, TICK_MS } from './connection.js';
import { WRITERS_LOCK } from './writers.js';

const OLDEST_SERVER = 14;
const MIGRATION_MS = 10 * 60_000;

const DESCRIBE = `select current_setting('server_version_num')::int / 10000 as version,
  current_setting('server_encoding') as encoding, current_setting('transaction_read_only') = 'on' as "isReadOnly"`;

// Not to_regclass, whose cache may not know yet of a table that was made while we waited for the lock.
const HAS_FORMAT = `select from pg_tables where tablename = 'gatehouseFormat' and schemaname = any(current_schemas(false))`;

/** Checks the server, then applies the migrations that the database lacks, all or none. */
export async function migrate(url: string, place: string): Promise<void> {
  const dial = () => new Connection({ url, setup: 'select', silenceMs: MIGRATION_MS, onEnd() {} });
  const [connection, other] = [dial(), dial()];
  const ticker = systemClock.every(TICK_MS, () => {
    connection.tick();
    other.tick();
  });
  const files = listMigrations('postgres');

  async function readFormat(): Promise<number> {
    if ((await connection.query(HAS_FORMAT)).rowCount === 0) return 0;
    const format = (await connection.query('select "format" from "gatehouseFormat"')).rows[0]?.format;
    if (format <= files.length) return format;
    throw new OperatorError(
      `${place} was written by a newer release (format ${format}; this one reads up to ${files.length}). ` +
        'It was left untouched. Upgrade Gatehouse, or name another database in GATEHOUSE_DATABASE_URL.',
    );
  }

  try {
    await checkServer(connection, place);
    await requireOwnSessions(connection, other, place);
    if ((await readFormat()) === files.length) return;
    await connection.query(`begin isolation level read committed; set local statement_timeout = ${MIGRATION_MS};
      set local idle_in_transaction_session_timeout = 15000; select pg_advisory_xact_lock(${WRITERS_LOCK})`);
    // Asked again under the lock, since another replica may have just done it.
    const format = await readFormat();
    if (format < files.length && (await connection.query(`select ${FROM_PRESENT_REPLICAS}`)).rowCount)
      throw explainOlderGateway(place);
    if (format === 0) await connection.query('create table "gatehouseFormat" as select 0 as "format"');
    for (const file of files.slice(format)) await connection.query(sortByBytes(readMigration(file)));
    await connection.query(`update "gatehouseFormat" set "format" = ${files.length}; commit`);
  } finally {
    ticker.stop();
    for (const each of [connection, other]) each.cut(new Error('done'));
  }
}

async function checkServer(connection: Connection, place: string): Promise<void> {
  const { version, encoding, isReadOnly } = (await connection.query(DESCRIBE)).rows[0] ?? {};
  if (version < OLDEST_SERVER)
    throw new OperatorError(`${place} runs on version ${version}. Upgrade it to ${OLDEST_SERVER} or later.`);
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new OperatorError(
      `${place} has the encoding ${encoding}, which cannot hold all text. ` +
        'Make one with "createdb --encoding UTF8 --template template0 NAME".',
    );
  }
  if (isReadOnly)
    throw new OperatorError(`${place} is read-only. Name the primary server in GATEHOUSE_DATABASE_URL.`);
}

/** Locks and notifications belong to a session. A pooler in transaction mode shares sessions out, or rotates them. */
async function requireOwnSessions(one: Connection, other: Connection, place: string): Promise<void> {
  const findSession = async (connection: Connection) =>
    (await connection.query('select pg_backend_pid() as pid')).rows[0]?.pid;
  const others = await findSession(other);
  const own = await findSession(one);
  if (own !== others && own === (await findSession(one)) && others === (await findSession(other))) return;
  throw new OperatorError(
    `${place} is behind a pooler in transaction mode, which breaks locks and notifications. ` +
      "Name the server's direct address in GATEHOUSE_DATABASE_URL, or a pooler in session mode.",
  );
}

/** Text columns compare as they do in SQLite, whatever the database's locale, in the portable files too. */
function sortByBytes(migration: string): string {
  return migration.replace(/" text\b/g, '$& collate "C"');
}
