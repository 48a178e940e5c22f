// `gatehouse backup` copies the database, the key and the config into one file.
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { writeBackup } from '../../store/backup/backup.js';
import { looksLikeBackup, type Manifest } from '../../store/backup/backup-file.js';
import { DATABASE_FILE, KEY_FILE, requireUnmoved } from '../../store/data-folder.js';

/** Opens no store, since that would migrate the database, or create an empty one in a mistaken folder. */
export function backup(config: Config, _options: unknown, output: Output, file: string): void {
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
  const path = chooseTarget(resolve(file));
  const saved = config.exists
    ? { path: config.path, base64: readFileSync(config.path, 'base64') }
    : undefined;
  const manifest = writeBackup(config.dataDir, path, saved);
  output.say(`Saved ${listContents(manifest)} to ${path}. It is not encrypted, so keep it private.`);
  for (const gap of listGaps(config, manifest)) output.warn(`warning: ${gap}`);
}

export function refusePostgres(databaseUrl: string | undefined, advice: string): void {
  if (!databaseUrl) return;
  throw new OperatorError(
    `this command is for SQLite, and GATEHOUSE_DATABASE_URL puts the store in PostgreSQL. ${advice}`,
    2,
  );
}

export function listContents({ key, config }: Manifest): string {
  const parts = ['the database', ...(key ? ['the key'] : []), ...(config ? ['the config'] : [])];
  return parts.join(', ').replace(/, (?!.*, )/, ' and ');
}

/** A slip of the hand must not replace the config or the database. An empty file is what `mktemp` leaves. */
function chooseTarget(path: string): string {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (!existing) return path;
  if (existing.isFile() && (existing.size === 0 || looksLikeBackup(path))) return realpathSync(path);
  throw new OperatorError(`${path} exists and is not a backup, so it was left alone. Name a new file.`, 2);
}

/** What a restored gateway needs, and the backup lacks. */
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
    if (file !== config.path) gaps.push(`the env file ${file} is not in the backup. Copy it too.`);
  for (const server of config.servers) {
    const values = server.kind === 'stdio' ? [...server.args, ...Object.values(server.env), server.cwd] : [];
    if (values.some((value) => value.includes(config.dataDir)))
      gaps.push(
        `the files that server "${server.name}" keeps in ${config.dataDir} are not in the backup. Copy them too.`,
      );
  }
  return gaps;
}
