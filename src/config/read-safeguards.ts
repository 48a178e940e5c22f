import { escapeGlob } from '../platform/glob.js';
import type { CommonServerConfig } from './config.js';
import { fields, listOf, nonEmptyText, oneOf, validate } from './schema/values.js';
import { isTable, type KeyPath, type Table } from './table.js';

// Taken as a glob, a misspelt `@writes` would match nothing, and so hold nothing.
const askPattern = nonEmptyText.refine(
  (pattern) => !pattern.startsWith('@') || pattern === '@writes',
  'the only word after "@" is "@writes"; for a tool whose name starts with "@", put a backslash first',
);

const safeguards = fields({ ask: listOf(askPattern), pin: oneOf('keep', 'warn', 'hold', 'off') });

const approvalMode = oneOf('auto', 'prompt', 'writes', 'approve');
const codexEntry = fields({ default_tools_approval_mode: approvalMode });
const codexTool = fields({ approval_mode: approvalMode });

export const ASK_KEYS: readonly string[] = ['ask', 'default_tools_approval_mode'];

export function readSafeguards(entry: Table, path: KeyPath): Pick<CommonServerConfig, 'ask' | 'pin'> {
  const { ask = [], pin = 'keep' } = validate(safeguards, entry, path);
  return { ask: [...ask, ...readCodexApprovals(entry, path)], pin };
}

function readCodexApprovals(entry: Table, path: KeyPath): string[] {
  const mode = validate(codexEntry, entry, path).default_tools_approval_mode;
  const tools = entry.get('tools');
  const asked = [...(isTable(tools) ? tools : [])].flatMap(([name, settings]) => {
    const own = validate(codexTool, settings, [...path, 'tools', name]).approval_mode;
    return own === 'prompt' || own === 'writes' ? [escapeGlob(name)] : [];
  });
  return [...(mode === 'prompt' ? ['*'] : mode === 'writes' ? ['@writes'] : []), ...asked.sort()];
}
