// `gatehouse backup` copies the database, the key and the config into one file, and `gatehouse restore` puts them back.
import { createBackup, restoreBackup } from '../../admin/backups.js';
import type { CarryOutcome } from '../../admin/restored-access.js';
import type { Config } from '../../config/config.js';
import type { ConfigFlags } from '../../config/loader.js';
import { createOutput, type Output } from '../../platform/output.js';
import type { Backup, Manifest } from '../../store/backup/backup-file.js';
import { KEEP_COPIES_DAYS } from '../../store/backup/old-copies.js';
import { formatTime } from '../support/print.js';

export function backup(config: Config, _options: unknown, output: Output, file: string): void {
  const { path, manifest, warnings } = createBackup(config, file);
  output.say(`Saved ${listContents(manifest)} to ${path}. It is not encrypted, so keep it private.`);
  for (const warning of warnings) output.warn(`warning: ${warning}`);
}

export async function restore(
  file: string,
  flags: ConfigFlags & { undoRevocations?: boolean },
): Promise<void> {
  const restored = await restoreBackup(file, { flags, env: process.env, cwd: process.cwd() }, flags);
  const { backup: saved, dataDir, configPath, keptDir } = restored;
  const output = createOutput(process, 'text');
  output.say(`Restored ${listContents(saved)} as of ${formatTime(saved.createdAt)}.`);
  output.say(`The data is in ${dataDir}${configPath ? `, and the config at ${configPath}` : ''}.`);
  if (keptDir)
    output.say(`What it replaced is in ${keptDir}, which is deleted after ${KEEP_COPIES_DAYS} days.`);
  reportAccess(saved, restored.carried, output);
  if (restored.replacedConfig)
    output.warn(
      `warning: the config had been edited since the backup. Before you start the gateway, copy any "hide", "ask" or other restriction that you still want from ${restored.replacedConfig}.`,
    );
  if (restored.needsUpgrade)
    output.say(
      'The next command will upgrade this database. To go back, install the older release before that.',
    );
  for (const warning of restored.warnings) output.warn(`warning: ${warning}`);
  output.flush();
}

function reportAccess({ createdAt, origin }: Backup, carried: CarryOutcome, output: Output): void {
  if (origin) output.say(`Sign-ins are bound to the public URL ${origin}, so keep that.`);
  if (carried.kind === 'impossible') {
    output.warn(
      `warning: ${carried.reason}, so revocations made after ${formatTime(createdAt)} are undone, and those tokens work again. ` +
        'Review "gatehouse grants list", "tokens list" and "users list" before you start the gateway. ' +
        'Clients that have refreshed their token or signed in since then must sign in again.',
    );
    return;
  }
  output.say('Clients stay signed in, except those whose sign-in is newer than the backup.');
  if (carried.kept.length > 0)
    output.say(
      `What was taken away since the backup stays so: ${carried.kept.join(', ')}. ` +
        'To bring that back too, restore again with --undo-revocations.',
    );
}

function listContents({ key, config }: Manifest): string {
  const parts = ['the database', ...(key ? ['the key'] : []), ...(config ? ['the config'] : [])];
  return parts.join(', ').replace(/, (?!.*, )/, ' and ');
}
