// The diff between an accepted definition and a changed one, by lines and by words.
import { diffArrays } from 'diff';
import type { RawJSON } from '../../mcp/raw-json.js';
import { showJSON } from '../../mcp/show-json.js';

export interface DiffLine {
  /** Added, removed or unchanged. A run of unchanged lines that is left out is one line whose text is `…`. */
  readonly mark: '+' | '-' | ' ';
  /** Indented JSON, in which every character can be seen. */
  readonly text: string;
}

export interface MarkedLine extends Pick<DiffLine, 'mark'> {
  readonly parts: readonly { readonly text: string; readonly isChanged: boolean }[];
}

const CONTEXT_LINES = 3;
/** The search takes the square of this, and a server chooses what is compared. */
const MAX_EDITS = 500;
const WORD_END = /([\s"]+)/;
const MAX_MARKED_LENGTH = 50_000;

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

/** Splits the lines of a diff into the words that have changed and those that have not. */
export function markChangedWords(diff: readonly DiffLine[]): MarkedLine[] {
  const runs: DiffLine[][] = [];
  for (const [index, line] of diff.entries()) {
    if (index === 0 || (line.mark === ' ') !== (diff[index - 1]?.mark === ' ')) runs.push([]);
    runs.at(-1)?.push(line);
  }
  return runs.flatMap(
    (run) => markRun(run) ?? run.map(({ mark, text }) => ({ mark, parts: [{ text, isChanged: false }] })),
  );
}

/** Marks lines that replace others. It gives nothing if they replace none, or differ too much to compare. */
function markRun(run: readonly DiffLine[]): MarkedLine[] | undefined {
  const join = (side: DiffLine['mark']) =>
    run.flatMap(({ mark, text }) => (mark === side ? text : [])).join('\n');
  const [before, after] = [join('-'), join('+')];
  if (!before || !after || before.length + after.length > MAX_MARKED_LENGTH) return undefined;
  const words = diffArrays(before.split(WORD_END), after.split(WORD_END), { maxEditLength: MAX_EDITS });
  if (!words) return undefined;
  return (['-', '+'] as const).flatMap((mark) => {
    const lines: MarkedLine['parts'][number][][] = [[]];
    for (const { value, added, removed } of words) {
      if (mark === '-' ? added : removed) continue;
      for (const [index, text] of value.join('').split('\n').entries()) {
        if (index > 0) lines.push([]);
        if (text) lines.at(-1)?.push({ text, isChanged: added || removed });
      }
    }
    return lines.map((parts) => ({ mark, parts }));
  });
}

function abridge(lines: readonly string[]): readonly string[] {
  return lines.length <= 2 * CONTEXT_LINES + 1
    ? lines
    : [...lines.slice(0, CONTEXT_LINES), '…', ...lines.slice(-CONTEXT_LINES)];
}

function toLines(mark: DiffLine['mark'], lines: readonly string[]): DiffLine[] {
  return lines.map((text) => ({ mark, text }));
}
