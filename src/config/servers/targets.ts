// An entry's target is what it runs or calls. The gateway recognises a renamed server by its target.

import type { EntryTargets } from '../config.js';
import { ENTRY } from '../schema/entry.js';
import { keysMarked } from '../schema/keys.js';
import { isTable, type Table, toSortedJSON } from '../table.js';
import { findSources } from './sources.js';

const TARGET_KEYS = keysMarked(ENTRY, 'isTarget');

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
