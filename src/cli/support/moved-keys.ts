// This module tells the operator which keys a command has moved into the store.
import type { Config } from '../../config/config.js';
import type { Output } from '../../platform/output.js';
import { plural } from '../../platform/text.js';
import { describeDatabase } from '../../store/database-url.js';

export function sayMovedKeys(
  { dataDir, databaseUrl }: Config,
  names: readonly string[],
  output: Output,
): void {
  if (names.length === 0) return;
  const place = databaseUrl ? describeDatabase(databaseUrl) : dataDir;
  output.say(`Moved ${plural(names.length, 'key')} into the secret store in ${place}: ${names.join(', ')}.`);
}
