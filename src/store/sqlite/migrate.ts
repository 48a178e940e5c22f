// This module brings a SQLite database up to this release's format.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type SQLite from 'better-sqlite3';
import { messageOf, OperatorError } from '../../platform/operator-error.js';
import { writeBackup } from '../backup/backup.js';
import { isDataFolderHeldByAnother } from '../data-folder.js';
import { explainOlderGateway, listMigrations, readMigration } from '../migrations.js';

/**
 * Applies the migrations that the database lacks, all or none, after a snapshot of it. Its `user_version`, or
 * format, counts those that it has.
 */
export function migrate(sqlite: SQLite.Database, path: string): void {
  const files = listMigrations();

  function readFormat(): number {
    const format = Number(sqlite.pragma('user_version', { simple: true }));
    if (format <= files.length) return format;
    const snapshot = locateSnapshot(path, files.length);
    throw new OperatorError(
      `${path} was written by a newer release (format ${format}; this one reads up to ${files.length}). ` +
        'It was left untouched. Upgrade Gatehouse, or choose another folder with --data-dir.' +
        (existsSync(snapshot)
          ? ` To go back to before the upgrade, run "gatehouse restore" on ${snapshot}.`
          : ''),
    );
  }

  if (readFormat() === files.length) return;
  sqlite
    .transaction(() => {
      // Asked again under the write lock, since another process may have just done it.
      const format = readFormat();
      if (format > 0 && format < files.length) {
        if (isDataFolderHeldByAnother(dirname(path))) throw explainOlderGateway(path);
        takeSnapshot(path, format);
      }
      for (const file of files.slice(format)) sqlite.exec(readMigration(file));
      sqlite.pragma(`user_version = ${files.length}`);
    })
    .immediate();
}

function takeSnapshot(path: string, format: number): void {
  try {
    writeBackup(dirname(path), locateSnapshot(path, format));
  } catch (error) {
    throw new OperatorError(
      `the database was not upgraded, because its snapshot failed: ${messageOf(error)}`,
    );
  }
}

function locateSnapshot(path: string, format: number): string {
  return join(dirname(path), `format-${format}.backup`);
}
