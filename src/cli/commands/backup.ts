// `gatehouse backup` copies the database, the key and the config into one file, and `gatehouse restore` puts them back.
import { createBackup, restoreBackup } from '../../admin/backups.js';
import type { CarryOutcome } from '../../admin/restored-access.js';
import type { Config } from '../../config/config.js';
import { explainUnreadable, readText } from '../../config/file/text.js';
import type { ConfigFlags } from '../../config/loader.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createOutput, type Output } from '../../platform/output.js';
import type { Backup, Manifest } from '../../store/backup/backup-file.js';
import { KEEP_COPIES_DAYS } from '../../store/backup/old-copies.js';
import { readHiddenInput } from '../support/hidden-input.js';
import { formatTime, sayCreated } from '../support/print.js';

const SHORTEST_PASSPHRASE = 12;

export async function backup(
  config: Config,
  options: { passphrase?: boolean; recipient?: string[]; json?: boolean },
  output: Output,
  file: string,
): Promise<void> {
  const encryption = options.passphrase
    ? { passphrase: await readNewPassphrase() }
    : options.recipient && { recipients: options.recipient };
  const { path, manifest, warnings } = await createBackup(config, file, encryption);
  const advice = encryption
    ? `It cannot be restored without the ${options.passphrase ? 'passphrase' : 'private key'}.`
    : 'It is not encrypted, so keep it private, or add --passphrase.';
  sayCreated(
    output,
    options,
    { path, encrypted: Boolean(encryption) },
    `Saved ${listContents(manifest)} to ${path}. ${advice}`,
  );
  for (const warning of warnings) output.warn(`warning: ${warning}`);
}

async function readNewPassphrase(): Promise<string> {
  const passphrase = await readHiddenInput('Passphrase');
  if (passphrase.length < SHORTEST_PASSPHRASE || passphrase.includes('\n')) {
    throw new OperatorError(
      `the passphrase must be one line of ${SHORTEST_PASSPHRASE} characters or more. Type it, or pipe it in.`,
      2,
    );
  }
  if (process.stdin.isTTY && (await readHiddenInput('The same again')) !== passphrase)
    throw new OperatorError('the two passphrases differ. Nothing was saved. Try again.', 2);
  return passphrase;
}

export async function restore(
  file: string,
  flags: ConfigFlags & { undoRevocations?: boolean; identity?: string },
): Promise<void> {
  const restored = await restoreBackup(
    file,
    { flags, env: process.env, cwd: process.cwd() },
    {
      undoRevocations: flags.undoRevocations ?? false,
      readKey: async (kind) =>
        kind === 'passphrase'
          ? { passphrase: await readHiddenInput('Passphrase') }
          : { identities: readIdentities(file, flags.identity) },
    },
  );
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

function readIdentities(file: string, path: string | undefined): string[] {
  if (path === undefined)
    throw new OperatorError(
      `${file} is encrypted to a recipient. Name the private key's file with --identity.`,
      2,
    );
  try {
    const lines = readText(path)
      .split('\n')
      .map((line) => line.trim());
    return lines.filter((line) => line !== '' && !line.startsWith('#'));
  } catch (error) {
    // The value is not repeated, because a common mistake is to give the key in place of its file.
    throw new OperatorError(`the file that --identity names ${explainUnreadable(error)}.`, 2);
  }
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
  return new Intl.ListFormat('en-GB').format(parts);
}
