// These functions edit TOML text and keep its comments and layout.
import { parse, stringify } from 'smol-toml';

const KEY = /"(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+/g;

/** Appends the value as a table of its own. `written` is that table's text, if it has been written before. */
export function insertTOML(
  text: string,
  path: readonly string[],
  value: unknown,
  eol: string,
  written?: string,
): string {
  const tables = written ?? stringify(path.reduceRight((inner, key) => ({ [key]: inner }), value));
  const gap = text.trim() === '' ? '' : eol + eol;
  return `${text.trimEnd()}${gap}${tables.trim().replace(/\r?\n/g, eol)}${eol}`;
}

/** Removes every header and assignment at or below the path. Comments on lines of their own stay. */
export function removeTOML(text: string, path: readonly string[], eol: string): string {
  let isAfterCut = false;
  let kept = '';
  for (const { statement, target } of locateStatements(text)) {
    if (isAtOrBelow(target, path)) isAfterCut = true;
    else if (!(isAfterCut && statement.trim() === '' && /(^|\n\r?\n)$/.test(kept))) {
      kept += statement;
      isAfterCut = false;
    }
  }
  // A running gateway takes a blank file for a save that went wrong.
  if (kept.trim() === '') return `[${path.slice(0, -1).join('.')}]${eol}`;
  return isAfterCut ? kept.trimEnd() + eol : kept;
}

/** Returns the statements that `removeTOML` removes, with their comments, if they start with a header of their own. */
export function sliceTOML(text: string, path: readonly string[]): string | undefined {
  const own = locateStatements(text).filter(({ target }) => isAtOrBelow(target, path));
  return own[0]?.isHeader ? own.map(({ statement }) => statement).join('') : undefined;
}

/** Replaces the path's last key in every header and assignment that spells it out. */
export function renameTOML(text: string, path: readonly string[], name: string): string {
  const spelling = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
  const statements = locateStatements(text).map(({ statement, target }) => {
    if (!isAtOrBelow(target, path)) return statement;
    const keysInHeader = target.length - findKeys(statement).length;
    let remaining = path.length - keysInHeader;
    return statement.replace(KEY, (key) => (--remaining === 0 ? spelling : key));
  });
  return statements.join('');
}

/** Gives each statement the keys that it sets from the top of the file. A comment or a blank line sets none. */
function locateStatements(
  text: string,
): { statement: string; isHeader: boolean; target: readonly string[] }[] {
  let header: readonly string[] = [];
  return splitStatements(text).map((statement) => {
    const isHeader = statement.trimStart().startsWith('[');
    const keys = findKeys(statement);
    if (isHeader) header = keys;
    return { statement, isHeader, target: isHeader || keys.length === 0 ? keys : [...header, ...keys] };
  });
}

function isAtOrBelow(target: readonly string[], path: readonly string[]): boolean {
  return path.every((key, index) => target[index] === key);
}

/** A statement is the fewest whole lines that parse, so a string or a list that spans lines stays together. */
function splitStatements(text: string): string[] {
  const statements: string[] = [];
  let pending = '';
  for (const line of text.split(/(?<=\n|\r(?!\n))/)) {
    pending += line;
    if (tryParse(pending) === undefined) continue;
    statements.push(pending);
    pending = '';
  }
  return [...statements, pending];
}

/** Returns the keys that all of a statement lies below: `a.b = 1` and `[a.b]` both give a and b, and a comment none. */
function findKeys(statement: string): string[] {
  const keys: string[] = [];
  let value: unknown = tryParse(statement);
  while (typeof value === 'object' && value !== null && !Array.isArray(value)) {
    const [first, second] = Object.entries(value);
    if (!first || second) break;
    keys.push(first[0]);
    value = first[1];
  }
  return keys;
}

function tryParse(text: string): object | undefined {
  try {
    return parse(text.trimEnd(), { integersAsBigInt: true });
  } catch {
    return undefined;
  }
}
