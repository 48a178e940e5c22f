// This module parses a TOML config into tables, and says how to mend a syntax error.
import { parse, TomlError } from 'smol-toml';
import { OperatorError } from '../../platform/operator-error.js';
import { isTable, type Table } from '../table.js';

export function parseTOML(saved: string, path: string): Table {
  // TOML forbids a lone carriage return everywhere, so one can only have been meant as a line end.
  const text = saved.replace(/\r(?!\n)/g, '\n');
  try {
    const root = toTable(parse(text, { integersAsBigInt: 'asNeeded' }));
    for (const [key, value] of root) {
      if (isTable(value)) root.set(key, inFileOrder(value, key, text));
    }
    return root;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, secrets included.
    const [problem] = error.message.split('\n');
    const fix = findLookalikeFix(text.split('\n')[error.line - 1] ?? '') ?? 'correct the TOML there';
    throw new OperatorError(`${path}:${error.line}:${error.column}: ${problem}; ${fix}`, 2);
  }
}

/** Text that was pasted from a web page can look right and still not parse. */
function findLookalikeFix(line: string): string | undefined {
  if (/[\u00a0\u2000-\u200b\u202f\u3000]/.test(line))
    return 'this line has a no-break or other special space; use plain spaces';
  return /[‘’“”]/.test(line) ? 'this line has curly quotes; use straight ones' : undefined;
}

function toTable(object: object): Map<string, unknown> {
  return new Map(Object.entries(object).map(([key, value]) => [key, toValue(value)]));
}

function toValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toValue);
  return typeof value === 'object' && value !== null && !(value instanceof Date) ? toTable(value) : value;
}

// The parser's objects put names such as "2" first. Parsing ever more lines shows when each name appears.
function inFileOrder(table: Table, key: string, text: string): Table {
  if (![...table.keys()].some((name) => /^\d+$/.test(name))) return table;
  const ordered = new Map<string, unknown>();
  let head = '';
  for (const line of text.split('\n')) {
    head += `${line}\n`;
    try {
      for (const name of Object.keys(parse(head, { integersAsBigInt: true })[key] ?? {}))
        ordered.set(name, table.get(name));
    } catch {
      // The head ends inside a value that spans lines.
    }
  }
  return ordered;
}
