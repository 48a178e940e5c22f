// This module rewrites an entry's relative paths, so that the entry can move to a config in another folder.
import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { isTable, mapStrings, type Table } from '../table.js';

const PATH_KEYS = ['cwd', 'envFile', 'socket', 'spec'];

/**
 * A copy whose relative paths lead to the same places from any config. Arguments are left as they are, since
 * only the server knows which of them are paths; it is given `folder` to run in instead.
 */
export function anchorPaths(
  entry: Table,
  folder: string,
  options: { readonly alwaysRunsThere: boolean },
): Table {
  const anchored = new Map(entry);
  for (const key of PATH_KEYS) {
    const value = entry.get(key);
    if (typeof value === 'string' && isRelative(value)) anchored.set(key, resolve(folder, value));
  }
  if (entry.has('sandbox')) anchored.set('sandbox', anchorSandbox(entry.get('sandbox'), folder));
  const needsFolder = entry.has('command') && !entry.get('cwd');
  if (needsFolder && (options.alwaysRunsThere || namesRelativePath(entry, folder)))
    anchored.set('cwd', folder);
  return anchored;
}

function anchorSandbox(rules: unknown, folder: string): unknown {
  if (!isTable(rules)) return rules;
  const anchor = (path: string) => (isRelative(path) ? resolve(folder, path) : path);
  return new Map(
    [...rules].map(([key, value]) => [
      key,
      /^(network|denyHosts)$/.test(key) ? value : mapStrings(value, anchor),
    ]),
  );
}

function isRelative(path: string): boolean {
  return path !== '' && !isAbsolute(path) && !/^(~|\$\{|\w+:\/\/)/.test(path);
}

/** Checks whether the entry plainly names a path that starts from the folder in which it is run. */
export function startsFromWorkingFolder(entry: Table): boolean {
  const { program, words } = listRelativeWords(entry);
  const cwd = entry.get('cwd');
  if (typeof cwd === 'string' && cwd !== '') return isRelative(cwd);
  return (
    (isRelative(program) && /[\\/]/.test(program)) || words.some((word) => /^\.\.?($|[\\/:])/.test(word))
  );
}

function namesRelativePath(entry: Table, folder: string): boolean {
  return (
    startsFromWorkingFolder(entry) ||
    listRelativeWords(entry).words.some((word) => existsSync(resolve(folder, word)))
  );
}

function listRelativeWords(entry: Table): { program: string; words: string[] } {
  const [program = '', ...inlineArgs] = String(entry.get('command')).split(' ');
  const env = entry.get('env');
  const words = [inlineArgs, entry.get('args'), env instanceof Map ? [...env.values()] : []]
    .flat()
    .flatMap((word) => (typeof word === 'string' ? [word.replace(/^[\w-]+=/, '')] : []))
    .filter(isRelative);
  return { program, words };
}
