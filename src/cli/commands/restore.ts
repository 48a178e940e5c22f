// `gatehouse restore` puts a backup in place.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type CarryOutcome, carryRevocations } from '../../admin/restored-access.js';
import { rewriteConfigFile } from '../../config/edit/file-editor.js';
import { isTOML, parseConfigText, readConfigFile } from '../../config/file/config-file.js';
import { decodeText, explainUnreadable } from '../../config/file/text.js';
import {
  type ConfigFlags,
  type LoadConfigOptions,
  locateConfig,
  locateDataDir,
} from '../../config/loader.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createOutput, type Output } from '../../platform/output.js';
import { type Backup, explainNewerBackup, readBackup } from '../../store/backup/backup-file.js';
import { KEEP_COPIES_DAYS } from '../../store/backup/old-copies.js';
import { restoreData } from '../../store/backup/restore.js';
import { DATABASE_FILE, isDataFolderHeld } from '../../store/data-folder.js';
import { listMigrations } from '../../store/migrate.js';
import { formatTime } from '../support/print.js';
import { listContents, refusePostgres } from './backup.js';

/** Leaves the database in the backup's format, so that the release that wrote it can serve it again. */
export async function restore(
  file: string,
  flags: ConfigFlags & { undoRevocations?: boolean },
): Promise<void> {
  refusePostgres(
    process.env.GATEHOUSE_DATABASE_URL,
    'Use pg_restore. For a file from "gatehouse backup", unset the variable, restore it, and run "gatehouse migrate-store".',
  );
  const options = { flags, env: process.env, cwd: process.cwd() };
  const { configPath } = locateConfig(options);
  const backup = openBackup(resolve(file));
  const config = readSavedConfig(backup, configPath);
  const findCurrentDataDir = () => locateDataDir(options, readConfigFile(configPath, { required: false }));
  // The restored config may name a data folder of its own, and that is where `serve` will look.
  const dataDir = config
    ? locateDataDir(options, parseConfigText(decodeText(config), configPath))
    : findCurrentDataDir();
  requireStopped(dataDir);
  // A gateway on the present config's folder would take up the restored config at once.
  requireStopped(unlessFaulty(findCurrentDataDir) ?? dataDir);

  let carried: CarryOutcome = { kind: 'impossible', reason: 'you gave --undo-revocations' };
  let replacedConfig: string | undefined;
  const keptDir = await restoreData(backup, dataDir, async ({ stagedDatabase, keptDir: folder }) => {
    if (!flags.undoRevocations) carried = carryRevocations(stagedDatabase, join(dataDir, DATABASE_FILE));
    // It may be mounted read-only, or belong to another user.
    if (!config || holds(configPath, config)) return;
    await rewriteConfigFile(configPath, (before) => {
      if (before.length === 0 || before.equals(config)) return config;
      replacedConfig = join(folder, basename(configPath));
      writeFileSync(replacedConfig, before, { mode: 0o600, flush: true });
      return config;
    });
  });

  const output = createOutput(process, 'text');
  output.say(`Restored ${listContents(backup)} as of ${formatTime(backup.createdAt)}.`);
  output.say(`The data is in ${dataDir}${config ? `, and the config at ${configPath}` : ''}.`);
  if (keptDir)
    output.say(`What it replaced is in ${keptDir}, which is deleted after ${KEEP_COPIES_DAYS} days.`);
  reportAccess(backup, carried, output);
  if (replacedConfig)
    output.warn(
      `warning: the config had been edited since the backup. Before you start the gateway, copy any "hide", "ask" or other restriction that you still want from ${replacedConfig}.`,
    );
  if (backup.format < listMigrations().length)
    output.say(
      'The next command will upgrade this database. To go back, install the older release before that.',
    );
  for (const warning of listWarnings(backup, options)) output.warn(`warning: ${warning}`);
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

function openBackup(path: string): Backup {
  try {
    if (!statSync(path).isFile())
      throw new OperatorError(`${path} is not a file. Name one from "gatehouse backup".`);
    const backup = readBackup(path);
    if (backup.format > listMigrations().length) throw explainNewerBackup(path);
    return backup;
  } catch (error) {
    throw error instanceof OperatorError ? error : new OperatorError(`${path} ${explainUnreadable(error)}`);
  }
}

function readSavedConfig({ config }: Backup, configPath: string): Buffer | undefined {
  if (!config) return undefined;
  if (isTOML(config.path) === isTOML(configPath)) return Buffer.from(config.base64, 'base64');
  throw new OperatorError(
    `the backup's config is ${isTOML(config.path) ? 'TOML' : 'JSON'}, so it cannot become ${configPath}. ` +
      `Nothing was changed. Add --config ${basename(config.path)}, or another name with that ending.`,
    2,
  );
}

function holds(path: string, content: Buffer): boolean {
  try {
    return readFileSync(path).equals(content);
  } catch {
    return false;
  }
}

function requireStopped(dataDir: string): void {
  if (!isDataFolderHeld(dataDir)) return;
  throw new OperatorError(
    `a gateway is running on the data folder ${dataDir}. Nothing was changed. Stop it, then restore again.`,
  );
}

function unlessFaulty(find: () => string): string | undefined {
  try {
    return find();
  } catch (error) {
    if (error instanceof OperatorError) return undefined;
    throw error;
  }
}

function listWarnings({ key, needsKey, config }: Backup, options: LoadConfigOptions): string[] {
  const secret = options.env.GATEHOUSE_SECRET;
  const warnings: string[] = [];
  if (needsKey && !key)
    warnings.push('the backup has no key. Set GATEHOUSE_SECRET to the value that it had then.');
  if (key && secret && secret !== key)
    warnings.push('GATEHOUSE_SECRET differs from the restored key. Unset it.');
  if (config && dirname(config.path) !== dirname(locateConfig(options).configPath))
    warnings.push(
      `the config came from ${config.path}. Bring the files that it names, then run "gatehouse check".`,
    );
  return warnings;
}
