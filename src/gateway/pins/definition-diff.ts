// The line diff between an accepted definition and a changed one.
import { diffArrays } from 'diff';
import type { RawJSON } from '../../mcp/raw-json.js';
import { showJSON } from '../../mcp/show-json.js';

export interface DiffLine {
  /** Added, removed or unchanged. A run of unchanged lines that is left out is one line whose text is `…`. */
  readonly mark: '+' | '-' | ' ';
  /** Indented JSON, in which every character can be seen. */
  readonly text: string;
}

const CONTEXT_LINES = 3;
/** The search takes the square of this, and a server chooses what is compared. */
const MAX_EDITS = 500;

/** No changed line is ever left out or cut, since that is where a server would hide its words. */
export function diffDefinitions(accepted: RawJSON | undefined, offered: RawJSON): DiffLine[] {
  const before = accepted === undefined ? [] : showJSON(accepted).split('\n');
  const after = showJSON(offered).split('\n');
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  if (!parts) return [...toLines('-', before), ...toLines('+', after)];
  return parts.flatMap(({ added, removed, value }) =>
    added || removed ? toLines(added ? '+' : '-', value) : toLines(' ', abridge(value)),
  );
}

function abridge(lines: readonly string[]): readonly string[] {
  return lines.length <= 2 * CONTEXT_LINES + 1
    ? lines
    : [...lines.slice(0, CONTEXT_LINES), '…', ...lines.slice(-CONTEXT_LINES)];
}

function toLines(mark: DiffLine['mark'], lines: readonly string[]): DiffLine[] {
  return lines.map((text) => ({ mark, text }));
}
