// An entry's target is what it runs or calls. The gateway recognises a renamed server by its target.

import { isTable, type Table, toSortedJSON } from '../table.js';
import { HTTP_KEYS } from './http.js';
import { findSources } from './sources.js';
import { STDIO_KEYS } from './stdio.js';

/** What the file's entries run or call. A server is recognised by that when its name changes. */
export interface EntryTargets {
  /** The file, and the project of Claude Code's that is in force. Equal sources list the same servers. */
  readonly source: string;
  /** As written, so that processes with different variables agree. It may hold secrets, and is never shown. */
  readonly byName: ReadonlyMap<string, string>;
}

const TARGET_KEYS = [...STDIO_KEYS, ...HTTP_KEYS, 'spec', 'baseUrl', 'credentials', 'socket'];

export function readEntryTargets(root: Table, configPath: string, cwd: string): EntryTargets {
  const sources = findSources(root, configPath, cwd);
  const project = sources.find(({ path }) => path[0] === 'projects')?.projectDir;
  return {
    source: JSON.stringify([configPath, project]),
    byName: new Map(
      sources.flatMap(({ name, value }) => {
        const target = isTable(value) ? [...value].filter(isTargetKey) : [];
        return target.length > 0 ? [[name, toSortedJSON(new Map(target))]] : [];
      }),
    ),
  };
}

/** An empty list or table says the same as none, and clients add them when they rewrite their file. */
function isTargetKey([key, value]: readonly [string, unknown]): boolean {
  if (key === 'type') return value === 'atc';
  return TARGET_KEYS.includes(key) && !['[]', '{}', 'null'].includes(toSortedJSON(value));
}
