// `gatehouse migrate-store` moves everything from SQLite to PostgreSQL.
import { join } from 'node:path';
import { inspectSecret } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import { systemClock } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural } from '../../platform/text.js';
import { KEY_FILE } from '../../store/data-folder.js';
import { describeDatabase } from '../../store/database-url.js';
import { moveStore } from '../../store/postgres/move-from-sqlite.js';

export async function migrateStore(config: Config, { to }: { to?: string }, output: Output): Promise<void> {
  const url = to ?? config.databaseUrl;
  if (url === undefined)
    throw new OperatorError('name the database with --to URL, or in GATEHOUSE_DATABASE_URL.', 2);
  const counts = await moveStore(config.dataDir, url, systemClock).catch((error) => {
    if (to === undefined || !(error instanceof OperatorError) || error.message.includes(' was moved to '))
      throw error;
    throw new OperatorError(error.message.replaceAll('GATEHOUSE_DATABASE_URL', '--to'), error.exitCode);
  });
  const rows = [...counts.values()].reduce((sum, count) => sum + count, 0);
  output.say(
    `Moved ${plural(rows, 'row')}, ${plural(counts.get('grants') ?? 0, 'grant')} among them, to ${describeDatabase(url)}.`,
  );
  output.say(
    'Set GATEHOUSE_DATABASE_URL to it for "gatehouse serve" and every other command. Tokens stay valid.',
  );
  await adviseOnSecret(config.dataDir, url, output);
}

/** The advice goes by what the store was written under, since this shell may have a new secret, or none. */
async function adviseOnSecret(dataDir: string, url: string, output: Output): Promise<void> {
  const { source, differsHere } = await inspectSecret(dataDir, url);
  if (source === 'none') return output.say('Give every replica the same GATEHOUSE_SECRET.');
  const value =
    source === 'file' ? `the text in ${join(dataDir, KEY_FILE)}` : 'the value that "gatehouse serve" had';
  output.say(`Keep the secret: on every replica, set GATEHOUSE_SECRET to ${value}.`);
  if (differsHere)
    output.warn(
      'warning: GATEHOUSE_SECRET has another value here, with which "gatehouse serve" will not start.',
    );
}
