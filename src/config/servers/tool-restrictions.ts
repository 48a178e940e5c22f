// This module reads which tools an entry hides or holds for approval, in our spelling and in other programs'.
import { escapeGlob } from '../../platform/glob.js';
import { ConfigFault } from '../faults.js';
import { readSection } from '../schema/keys.js';
import {
  CODEX_TOOL,
  OTHER_ALLOW_LISTS,
  OTHER_APPROVALS,
  OTHER_DENY_LISTS,
} from '../schema/other-programs.js';
import { COMMON } from '../schema/server.js';
import { fields, names, validate } from '../schema/values.js';
import { findValue, isTable, type KeyPath, type Table } from '../table.js';

/** Each list holds globs over tools' own names. */
export interface ToolRestrictions {
  readonly hide: readonly string[];
  /** Every tool is allowed when this is unset. */
  readonly only: readonly string[] | undefined;
  readonly ask: readonly string[];
}

const codexTool = fields(CODEX_TOOL);

/** Reads the restrictions of an entry whose other keys do not matter. */
export function readRestrictions(written: Table, path: KeyPath): ToolRestrictions {
  const { hide, only, ask, pin } = COMMON;
  const added = translateRestrictions(written, path);
  return joinRestrictions(readSection({ hide, only, ask, pin }, written, path), added);
}

export function joinRestrictions(own: ToolRestrictions, added: ToolRestrictions): ToolRestrictions {
  return {
    hide: [...own.hide, ...added.hide],
    only: own.only ?? added.only,
    ask: [...own.ask, ...added.ask],
  };
}

/** Turns other programs' lists, which hold exact names, into globs. */
export function translateRestrictions(written: Table, path: KeyPath): ToolRestrictions {
  const only = translateAllowList(written, path);
  const denied = Object.values(readSection(OTHER_DENY_LISTS, written, path)).flatMap((list) => list ?? []);
  const mode = readSection(OTHER_APPROVALS, written, path).default_tools_approval_mode;

  // In Codex, `tools` is not a list but a table of settings for each tool.
  const tools = written.get('tools');
  const switchedOff: string[] = [];
  const held: string[] = [];
  for (const [name, settings] of isTable(tools) ? tools : []) {
    const ownMode = validate(codexTool, settings, [...path, 'tools', name]).approval_mode;
    if (findValue(settings, ['enabled']) === false) switchedOff.push(escapeGlob(name));
    if (ownMode === 'prompt' || ownMode === 'writes') held.push(escapeGlob(name));
  }

  return {
    hide: [...denied.map(escapeGlob), ...switchedOff.sort()],
    only,
    ask: [...(mode === 'prompt' ? ['*'] : mode === 'writes' ? ['@writes'] : []), ...held.sort()],
  };
}

/** Returns the entry's keys that list the allowed tools. */
export function findAllowKeys(written: Table): string[] {
  return ['only', ...Object.keys(OTHER_ALLOW_LISTS)].filter(
    (key) => findValue(written, [key]) !== undefined && !(key === 'tools' && isTable(written.get(key))),
  );
}

function translateAllowList(written: Table, path: KeyPath): string[] | undefined {
  const [key, secondKey] = findAllowKeys(written);
  if (secondKey !== undefined)
    throw new ConfigFault([...path, secondKey], `"${key}" also lists the allowed tools; keep one of them`);
  if (key === undefined || key === 'only') return undefined;
  // In Copilot's `tools`, a lone star stands for every tool.
  return validate(names, written.get(key), [...path, key]).map((name) =>
    key === 'tools' && name === '*' ? name : escapeGlob(name),
  );
}
