import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';

/** A PostgreSQL server on loopback whose user may create databases. Without one, the tests that need it are skipped. */
export const POSTGRES_URL = process.env.GATEHOUSE_TEST_POSTGRES;

export function psql(url, statement) {
  return execFileSync('psql', ['-XqAt', '-v', 'ON_ERROR_STOP=1', '-c', statement, url], {
    encoding: 'utf8',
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
