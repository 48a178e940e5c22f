// This module writes a backup of a SQLite store.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type SQLite from 'better-sqlite3';
import { codeOf, messageOf, OperatorError } from '../../platform/operator-error.js';
import { VERSION } from '../../platform/version.js';
import { DATABASE_FILE, explainStorageFault, KEY_FILE } from '../data-folder.js';
import { createKeyring } from '../keyring.js';
import { openSQLiteFile } from '../sqlite/driver.js';
import { appendManifest, type Manifest, planDraft } from './backup-file.js';

/**
 * Copies the database as of one moment, in whatever format it has, while others go on writing to it. The file is
 * private from its first byte.
 */
export function writeBackup(dataDir: string, path: string, config?: Manifest['config']): Manifest {
  const source = join(dataDir, DATABASE_FILE);
  const draft = planDraft(path);
  try {
    writeFileSync(draft.path, '', { flag: 'wx', mode: 0o600 });
    const createdAt = new Date().toISOString();
    // SQLite's backup API starts again after each write by another process, so under load it might never end.
    withDatabase(source, (sqlite) => sqlite.prepare('vacuum into ?').run(draft.path));
    const facts = withDatabase(draft.path, (copy) => describe(copy, dataDir));
    const manifest = { version: VERSION, createdAt, ...facts, config };
    appendManifest(draft.path, manifest);
    draft.publish();
    return manifest;
  } catch (error) {
    draft.discard();
    throw explainFault(error, source, path);
  }
}

function withDatabase<T>(path: string, task: (sqlite: SQLite.Database) => T): T {
  const sqlite = openSQLiteFile(path, { fileMustExist: true, timeout: 5000 });
  try {
    return task(sqlite);
  } finally {
    sqlite.close();
  }
}

function describe(
  copy: SQLite.Database,
  dataDir: string,
): Pick<Manifest, 'format' | 'origin' | 'key' | 'needsKey'> {
  const format = Number(copy.pragma('user_version', { simple: true }));
  const readSetting = (name: string, field: string) =>
    copy
      .prepare<[string, string], string>('select value ->> ? from settings where key = ?')
      .pluck()
      .get(field, name);
  const digest = readSetting('secretCheck', 'digest');
  const keyPath = join(dataDir, KEY_FILE);
  const key = existsSync(keyPath) ? readFileSync(keyPath, 'utf8').trim() : undefined;
  // A key file that GATEHOUSE_SECRET has since replaced would make the backup look complete.
  const fits = key !== undefined && createKeyring(key).key('check').toString('base64url') === digest;
  return {
    format,
    origin: readSetting('serving', 'origin'),
    key: fits ? key : undefined,
    needsKey: digest !== undefined,
  };
}

function explainFault(error: unknown, source: string, path: string): OperatorError {
  if (error instanceof OperatorError) return error;
  const code = codeOf(error) ?? '';
  if (/^SQLITE_(NOTADB|CORRUPT|BUSY)/.test(code)) return explainStorageFault(error, source);
  if (code === 'ENOSPC' || code === 'SQLITE_FULL') return explainStorageFault(error, path);
  return new OperatorError(
    `cannot copy ${source} to ${path} (${messageOf(error)}). ` +
      `Check that ${dirname(path)} exists and has room, and that this user may write to both folders.`,
  );
}
