// This module backs up and restores an installation on SQLite: its database, its key and its config.
import {
  closeSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Config } from '../config/config.js';
import { rewriteConfigFile } from '../config/edit/file-editor.js';
import { isTOML, parseConfigText, readConfigFile } from '../config/file/config-file.js';
import { decodeText, explainUnreadable } from '../config/file/text.js';
import { type LoadConfigOptions, locateConfig, locateDataDir } from '../config/loader.js';
import { OperatorError } from '../platform/operator-error.js';
import { writeBackup } from '../store/backup/backup.js';
import {
  type Backup,
  explainNewerBackup,
  findEncryption,
  looksLikeBackup,
  type Manifest,
  readBackup,
} from '../store/backup/backup-file.js';
import {
  type Decryption,
  decryptFile,
  type Encryption,
  isEncryptedBackup,
  prepareEncryption,
} from '../store/backup/encryption.js';
import { restoreData } from '../store/backup/restore.js';
import { DATABASE_FILE, isDataFolderHeld, KEY_FILE, requireUnmoved } from '../store/data-folder.js';
import { listMigrations } from '../store/migrations.js';
import { type CarryOutcome, carryRevocations } from './restored-access.js';

interface Restoration {
  readonly backup: Backup;
  readonly dataDir: string;
  /** Where the config was put, if the backup has one. */
  readonly configPath: string | undefined;
  /** Where the files that were replaced are kept, if there were any. */
  readonly keptDir: string | undefined;
  /** The config that was replaced is kept here, if it had been edited since the backup. */
  readonly replacedConfig: string | undefined;
  readonly carried: CarryOutcome;
  readonly needsUpgrade: boolean;
  readonly warnings: readonly string[];
}

/** It opens no store, since that would migrate the database, or create an empty one in a mistaken folder. */
export async function createBackup(
  config: Config,
  file: string,
  encryption?: Encryption,
): Promise<{ path: string; manifest: Manifest; warnings: string[] }> {
  refusePostgres(
    config.databaseUrl,
    'Back it up with pg_dump, and keep the secret and the config beside that.',
  );
  requireUnmoved(config.dataDir);
  if (!statSync(join(config.dataDir, DATABASE_FILE), { throwIfNoEntry: false })?.size) {
    throw new OperatorError(
      `there is no database in ${config.dataDir}. Give the same --config or --data-dir as "gatehouse serve" has.`,
    );
  }
  const path = await chooseTarget(resolve(file), encryption);
  const encrypt = encryption && prepareEncryption(encryption);
  const saved = config.exists
    ? { path: config.path, base64: readFileSync(config.path, 'base64') }
    : undefined;
  // The target folder may be synchronised to another machine, so the plain copy stays in the data folder.
  const manifest = encrypt
    ? await withScratchFile(config.dataDir, async (plain) => {
        const written = writeBackup(config.dataDir, plain, saved);
        await encrypt(plain, path);
        return written;
      })
    : writeBackup(config.dataDir, path, saved);
  return { path, manifest, warnings: listGaps(config, manifest) };
}

interface RestoreChoices {
  readonly undoRevocations: boolean;
  /** Asked only for an encrypted backup. */
  readKey(kind: 'passphrase' | 'recipients'): Promise<Decryption>;
}

/** It leaves the database in the backup's format, so that the release that wrote it can serve it again. */
export async function restoreBackup(
  file: string,
  options: LoadConfigOptions,
  { undoRevocations, readKey }: RestoreChoices,
): Promise<Restoration> {
  refusePostgres(
    options.env.GATEHOUSE_DATABASE_URL,
    'Use pg_restore. For a file from "gatehouse backup", unset the variable, restore it, and run "gatehouse migrate-store".',
  );
  const path = resolve(file);
  const kind = inspectBackup(path);
  const plain = kind ? await decryptFile(path, await readKey(kind)) : openSync(path, 'r');
  try {
    return await putInPlace(readBackup(plain, path), path, options, undoRevocations);
  } finally {
    closeSync(plain);
  }
}

async function putInPlace(
  backup: Backup,
  name: string,
  options: LoadConfigOptions,
  undoRevocations: boolean,
): Promise<Restoration> {
  if (backup.format > listMigrations().length) throw explainNewerBackup(name);
  const { configPath } = locateConfig(options);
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
    if (!undoRevocations) carried = carryRevocations(stagedDatabase, join(dataDir, DATABASE_FILE));
    // The config may be mounted read-only, or belong to another user.
    if (!config || holds(configPath, config)) return;
    await rewriteConfigFile(configPath, (before) => {
      if (before.length === 0 || before.equals(config)) return config;
      replacedConfig = join(folder, basename(configPath));
      writeFileSync(replacedConfig, before, { mode: 0o600, flush: true });
      return config;
    });
  });
  return {
    backup,
    dataDir,
    configPath: config && configPath,
    keptDir,
    replacedConfig,
    carried,
    needsUpgrade: backup.format < listMigrations().length,
    warnings: listWarnings(backup, options),
  };
}

/** Runs a task with a path in a private folder, which is deleted afterwards. */
async function withScratchFile<T>(parent: string, task: (path: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(parent, 'unencrypted-'));
  try {
    return await task(join(folder, 'backup'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function refusePostgres(databaseUrl: string | undefined, advice: string): void {
  if (!databaseUrl) return;
  throw new OperatorError(
    `this command is for SQLite, and GATEHOUSE_DATABASE_URL puts the store in PostgreSQL. ${advice}`,
    2,
  );
}

/** A slip of the hand must not replace the config or the database. An empty file is what `mktemp` leaves. */
async function chooseTarget(path: string, encryption: Encryption | undefined): Promise<string> {
  const existing = statSync(path, { throwIfNoEntry: false });
  const wasEncrypted = existing?.isFile() && findEncryption(path) !== undefined;
  if (!encryption && (wasEncrypted || path.endsWith('.age'))) {
    throw new OperatorError(
      `${path} names an encrypted file, and this backup would not be one. Add --passphrase or --recipient, or name another file.`,
      2,
    );
  }
  if (!existing) return path;
  if (wasEncrypted && encryption) {
    // The name vouches for a scheduled backup whose key has changed, or that has no mark.
    if (path.endsWith('.backup') || (await isEncryptedBackup(path, encryption))) return realpathSync(path);
    throw new OperatorError(
      `${path} is encrypted and may not be a backup, so it was left alone. Name a new file, or delete that one.`,
      2,
    );
  }
  if (existing.isFile() && (existing.size === 0 || looksLikeBackup(path))) return realpathSync(path);
  throw new OperatorError(`${path} exists and is not a backup, so it was left alone. Name a new file.`, 2);
}

/** Lists what a restored gateway needs and the backup lacks. */
function listGaps(config: Config, { key, needsKey }: Manifest): string[] {
  const gaps: string[] = [];
  if (needsKey && !key) {
    gaps.push(
      `the backup has no key, because ${join(config.dataDir, KEY_FILE)} does not hold the one in use. ` +
        'Keep the value of GATEHOUSE_SECRET safe, and set it again after a restore.',
    );
  }
  if (!config.exists)
    gaps.push(`there is no config at ${config.path}. If you have one, name it with --config.`);
  for (const file of config.files.keys())
    if (file !== config.path)
      gaps.push(`${file} is not in the backup, and the config reads it. Copy it too.`);
  for (const server of config.servers) {
    const values = server.kind === 'stdio' ? [...server.args, ...Object.values(server.env), server.cwd] : [];
    if (values.some((value) => value.includes(config.dataDir)))
      gaps.push(
        `the files that server "${server.name}" keeps in ${config.dataDir} are not in the backup. Copy them too.`,
      );
  }
  return gaps;
}

/** Checks that the file can be read, and says what it is encrypted to, if anything. */
function inspectBackup(path: string): ReturnType<typeof findEncryption> {
  try {
    if (!statSync(path).isFile())
      throw new OperatorError(`${path} is not a file. Name one from "gatehouse backup".`);
    return findEncryption(path);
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
