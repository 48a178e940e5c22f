import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect } from 'vitest';
import { fixture, setupClockedGateway } from '../harness/gateway.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A config with room for a loop of sign-ins from one address. */
export function roomyConfig({ limits = {}, ...rest }: Record<string, unknown> & { limits?: object } = {}) {
  return {
    mcpServers: { fx: fixture({ tools: ['echo', 'write'] }) },
    limits: { signInsPerMinute: 1000, registrationsPerMinute: 1000, ...limits },
    ...rest,
  };
}

export async function setupAuth(config = {}) {
  const gateway = await setupClockedGateway({ config: roomyConfig(config) });
  // A server's first list writes to the store, which these tests compare before and after.
  await expect.poll(() => gateway.stdout, { interval: 10 }).toMatch(/servers? ready|no servers/);
  return gateway;
}

/** Runs SQL whenever the gateway adds a row to a table, to stage a fault at one exact step. Returns the undo. */
export function onInsert(gateway, table, sql) {
  function execute(statement) {
    const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'));
    db.exec(statement);
    db.close();
  }
  execute(`create trigger staged after insert on "${table}" begin ${sql}; end`);
  return () => execute('drop trigger staged');
}

export function failInserts(gateway, table) {
  return onInsert(gateway, table, "select raise(abort, 'the disk failed')");
}
