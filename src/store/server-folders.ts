// A local server can have a folder in the data folder, for its home and its packages. A file in it names the server,
// so that a rename moves nothing: programs record their own paths.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createWholeFile, SERVERS_FOLDER } from './data-folder.js';

const NAME_FILE = 'server';
/** No server has this name. */
const REMOVED = '\0removed';

/** Returns the server's folder, which it creates if there is none. */
export function openServerFolder(dataDir: string, server: string): string {
  const [existing] = findFolders(dataDir, server);
  if (existing) return existing;
  // A renamed server may have kept the first folder of this name.
  for (let attempt = 0; ; attempt++) {
    const key = hash('sha256', `${attempt} ${server}`).slice(0, 8);
    const folder = join(dataDir, SERVERS_FOLDER, `${server.replace(/[^\w-]/g, '_').slice(0, 16)}-${key}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    createWholeFile(join(folder, NAME_FILE), server);
    if (readName(folder) === server) return folder;
  }
}

/** Gives each folder to its server's new name. What an earlier server of that name left counts as removed. */
export function renameServerFolders(
  dataDir: string,
  renames: readonly (readonly [from: string, to: string])[],
): void {
  const moves = renames.map(([from, to]) => ({ folders: findFolders(dataDir, from), to }));
  for (const { to } of moves) assign(findFolders(dataDir, to), REMOVED);
  for (const { folders, to } of moves) assign(folders, to);
}

export function markServerFolderRemoved(dataDir: string, server: string): void {
  assign(findFolders(dataDir, server), REMOVED);
}

/** Their servers must have stopped, since one that runs could swap a folder for a link while it is being deleted. */
export async function deleteRemovedServerFolders(dataDir: string): Promise<void> {
  for (const folder of findFolders(dataDir, REMOVED)) {
    // The name goes last, so that a deletion that fails is tried again.
    for (const entry of readdirSync(folder))
      if (entry !== NAME_FILE) await rm(join(folder, entry), { recursive: true, force: true });
    rmSync(folder, { recursive: true, force: true });
  }
}

function findFolders(dataDir: string, server: string): string[] {
  const parent = join(dataDir, SERVERS_FOLDER);
  const folders = existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : [];
  return folders.filter((folder) => readName(folder) === server);
}

function readName(folder: string): string | undefined {
  const file = join(folder, NAME_FILE);
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

function assign(folders: readonly string[], server: string): void {
  for (const folder of folders) writeFileSync(join(folder, NAME_FILE), server);
}
