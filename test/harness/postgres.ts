import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';

/** A PostgreSQL server on loopback whose user may create databases. Without one, the tests that need it are skipped. */
export const POSTGRES_URL = process.env.GATEHOUSE_TEST_POSTGRES;

/** Puts every gateway and store of the tests on PostgreSQL. Tests of SQLite itself are then skipped. */
export const IS_ON_POSTGRES = process.env.GATEHOUSE_TEST_STORE === 'postgres';
if (IS_ON_POSTGRES && !POSTGRES_URL)
  throw new Error('GATEHOUSE_TEST_STORE=postgres needs GATEHOUSE_TEST_POSTGRES');

const databases = new Map<string, string>();

/** The database that stands in for a data folder's SQLite file, under IS_ON_POSTGRES. */
export function findDatabaseUrl(dataDir) {
  if (IS_ON_POSTGRES && !databases.has(dataDir)) databases.set(dataDir, createDatabase());
  return databases.get(dataDir);
}

export function psql(url, statement) {
  return execFileSync('psql', ['-XqAt', '-v', 'ON_ERROR_STOP=1', '-c', statement, url], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    stdio: 'pipe',
  }).trim();
}

/** The URL of an empty database, which is dropped when the test ends. */
export function createDatabase(server = POSTGRES_URL) {
  const name = `test_${randomBytes(8).toString('hex')}`;
  psql(server, `create database ${name}`);
  onTestFinished(() => void psql(server, `drop database ${name} with (force)`));
  return Object.assign(new URL(server), { pathname: name }).href;
}

/** What each replica of one gateway has in its environment. */
export function createReplicaEnv(server = POSTGRES_URL) {
  return {
    GATEHOUSE_DATABASE_URL: createDatabase(server),
    GATEHOUSE_SECRET: randomBytes(32).toString('hex'),
  };
}
