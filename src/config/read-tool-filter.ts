import { escapeGlob } from '../platform/glob.js';
import type { CommonServerConfig } from './config.js';
import { ConfigFault } from './faults.js';
import { listOf, nonEmptyText, validate } from './schema/values.js';
import { findValue, isTable, type KeyPath, type Table } from './table.js';

const DENY_KEYS = ['excludeTools', 'disabledTools', 'disabled_tools', 'disallowedTools', 'blockedTools'];
const ALLOW_KEYS = ['includeTools', 'enabledTools', 'enabled_tools', 'allowedTools', 'tools'];

export const TOOL_FILTER_KEYS: readonly string[] = ['hide', 'only', ...DENY_KEYS, ...ALLOW_KEYS];

/** Merges our globs with other programs' lists, which hold exact names. */
export function readToolFilter(entry: Table, path: KeyPath): Pick<CommonServerConfig, 'hide' | 'only'> {
  function readGlobs(key: string): string[] {
    const names = validate(listOf(nonEmptyText), entry.get(key) ?? [], [...path, key]);
    if (key === 'hide' || key === 'only') return names;
    // In Copilot's `tools`, a lone star stands for every tool.
    return names.map((name) => (key === 'tools' && name === '*' ? name : escapeGlob(name)));
  }

  // In Codex, `tools` is not a list but a table of settings for each tool.
  const tools = entry.get('tools');
  const switchedOff = [...(isTable(tools) ? tools : [])]
    .filter(([, settings]) => findValue(settings, ['enabled']) === false)
    .map(([name]) => escapeGlob(name))
    .sort();

  const [allowKey, secondKey] = findAllowKeys(entry);
  if (secondKey !== undefined)
    throw new ConfigFault(
      [...path, secondKey],
      `"${allowKey}" also lists the allowed tools; keep one of them`,
    );

  return {
    hide: [...['hide', ...DENY_KEYS].flatMap(readGlobs), ...switchedOff],
    only: allowKey === undefined ? undefined : readGlobs(allowKey),
  };
}

/** The entry's keys that list the allowed tools. */
export function findAllowKeys(entry: Table): string[] {
  return ['only', ...ALLOW_KEYS].filter(
    (key) => findValue(entry, [key]) !== undefined && !(key === 'tools' && isTable(entry.get(key))),
  );
}
