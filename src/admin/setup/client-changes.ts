// This module changes clients' files for `gatehouse setup`, and undoes that. Each change has a private folder that
// holds the file as it was before and after. The folder is complete before the file changes, so an interruption
// loses nothing.
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { ImportCandidate } from '../../config/clients/import-candidates.js';
import { addGatewayEntry, type GatewayAddress, revertEntries } from '../../config/clients/switching.js';
import type { Config } from '../../config/config.js';
import { createDraft, removeEntry } from '../../config/edit/draft.js';
import { rewriteConfigFile } from '../../config/edit/file-editor.js';
import { decodeText, encodeTextLike } from '../../config/file/text.js';
import type { Environment } from '../../config/paths.js';
import { findValue } from '../../config/table.js';
import { makeFolder } from '../../platform/folders.js';
import { OperatorError } from '../../platform/operator-error.js';
import { CLIENT_BACKUPS_FOLDER, prepareDataFolder } from '../../store/data-folder.js';
import type { ClientFile } from './plan.js';

/** This file names the client's file, and exists while the change is in force. */
const TARGET = 'target';

interface Switch {
  /** This is the name of the client's entry for the gateway. */
  readonly entryName: string;
  readonly isNewEntry: boolean;
  readonly retired: readonly string[];
  /** There is none if the file needed no change. */
  readonly backup: string | undefined;
}

/** This comes before the servers start, because their sandboxes hide only what exists by then. */
export function createBackupFolder({ dataDir }: Config): void {
  prepareDataFolder(dataDir);
  makeFolder(join(dataDir, CLIENT_BACKUPS_FOLDER), 0o700);
}

/** Points a client at the gateway, and removes the entries that `replacements` gives a working server for. */
export async function switchClient(
  config: Config,
  { client, file, root }: ClientFile,
  replacements: ReadonlyMap<ImportCandidate, string>,
  { gateway, env }: { readonly gateway: GatewayAddress; readonly env: Environment },
): Promise<Switch> {
  let result: Switch = { entryName: '', isNewEntry: false, retired: [], backup: undefined };
  await rewriteConfigFile(file, (before) => {
    const draft = toDraft(file, before);
    const offers = [...replacements.keys()];
    if (offers.some(({ path }) => !isDeepStrictEqual(findValue(draft.root, path), findValue(root, path))))
      throw new OperatorError('its servers were edited meanwhile; run "gatehouse setup" again');
    const added = addGatewayEntry(
      draft,
      { client, servers: [...new Set(replacements.values())] },
      gateway,
      env,
    );
    const { text } = offers.reduce((next, { path }) => removeEntry(next, path), added.draft);
    const after = encodeTextLike(text, before);
    result = {
      entryName: added.name,
      isNewEntry: added.draft !== draft,
      retired: offers.map(({ name }) => name),
      backup: text === draft.text ? undefined : recordChange(config, file, before, after),
    };
    return after;
  });
  return result;
}

function recordChange({ dataDir }: Config, file: string, before: Buffer, after: Buffer): string {
  const parent = join(dataDir, CLIENT_BACKUPS_FOLDER);
  const number = Math.max(0, ...listFolders(parent).map((name) => Number.parseInt(name, 10))) + 1;
  const folder = join(parent, `${String(number).padStart(4, '0')}-${basename(file)}`);
  makeFolder(folder, 0o700);
  save(folder, 'before', before);
  save(folder, 'after', after);
  save(folder, TARGET, file);
  return join(folder, 'before');
}

/** Lists the changes that are in force, by file and with the latest first. */
export function listChanges({ dataDir }: Config): Map<string, string[]> {
  const parent = join(dataDir, CLIENT_BACKUPS_FOLDER);
  const changes = new Map<string, string[]>();
  for (const folder of listFolders(parent).map((name) => join(parent, name))) {
    if (!existsSync(join(folder, TARGET))) continue;
    const file = readFileSync(join(folder, TARGET), 'utf8');
    changes.set(file, [folder, ...(changes.get(file) ?? [])]);
  }
  return changes;
}

/** Takes back one change. Returns the names of the entries that later edits stand in the way of. */
export async function undoChange(file: string, folder: string): Promise<string[]> {
  const [before, after] = [readFileSync(join(folder, 'before')), readFileSync(join(folder, 'after'))];
  let conflicts: string[] = [];
  await rewriteConfigFile(file, (current) => {
    if (current.equals(after) || current.length === 0) return before;
    save(folder, 'before-undo', current);
    const reverted = revertEntries(toDraft(file, current), toDraft(file, before), toDraft(file, after));
    conflicts = reverted.conflicts;
    return encodeTextLike(reverted.draft.text, current);
  });
  renameSync(join(folder, TARGET), join(folder, 'undone'));
  return conflicts;
}

function toDraft(file: string, bytes: Buffer) {
  try {
    return createDraft(file, decodeText(bytes));
  } catch (error) {
    throw error instanceof TypeError
      ? new OperatorError(`${file} is not UTF-8 text; save it as UTF-8`)
      : error;
  }
}

function listFolders(parent: string): string[] {
  return existsSync(parent)
    ? readdirSync(parent)
        .filter((name) => /^\d+-/.test(name))
        .sort()
    : [];
}

function save(folder: string, name: string, content: string | Buffer): void {
  const draft = join(folder, `${name}.new`);
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  renameSync(draft, join(folder, name));
}
