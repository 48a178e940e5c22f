// This module reads the numbered migrations in `db/`. Each dialect applies them in its own folder.
import { readdirSync, readFileSync } from 'node:fs';
import { OperatorError } from '../platform/operator-error.js';
import type { Dialect } from './store.js';

const FOLDER = new URL('../../db/', import.meta.url);

/** A running gateway checks the format only at its start, and would go on writing the old one. */
export function explainOlderGateway(place: string): OperatorError {
  return new OperatorError(
    `${place} needs an upgrade, but a gateway of an older release is running on it. It was left untouched. ` +
      'Stop it, then try again.',
  );
}

/** `0002-name.sql` serves every dialect, and `0002-name.sqlite.sql` only that one. */
export function listMigrations(dialect: Dialect = 'sqlite'): string[] {
  const pattern = new RegExp(`^\\d{4}-[\\w-]+(\\.${dialect})?\\.sql$`);
  return readdirSync(FOLDER)
    .filter((file) => pattern.test(file))
    .sort();
}

export function readMigration(file: string): string {
  return readFileSync(new URL(file, FOLDER), 'utf8');
}
