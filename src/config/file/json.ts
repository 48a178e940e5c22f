// This module parses a JSON config into tables, and says how to mend a syntax error.
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { isTable, type Table } from '../table.js';

const FIXES: Readonly<Record<string, string>> = {
  InvalidSymbol: 'this is not JSON; put keys and text in straight double quotes, and use plain spaces',
  InvalidNumberFormat: 'this is not a number; correct it, or put it in double quotes',
  UnexpectedEndOfNumber: 'this number is cut short; complete it',
  PropertyNameExpected: 'a key in double quotes is missing; add it, or remove a stray comma',
  ValueExpected: 'a value is missing; add it, or remove a stray comma',
  ColonExpected: 'a colon is missing after the key; add it',
  CommaExpected: 'a comma is missing before this; add it',
  CloseBraceExpected: 'an object is never closed; add the missing }',
  CloseBracketExpected: 'a list is never closed; add the missing ]',
  EndOfFileExpected: 'text follows the end of the config; keep everything inside one { … }',
  UnexpectedEndOfComment: 'a comment is never closed; add the missing */',
  UnexpectedEndOfString: 'a string is never closed; add the missing " on this line',
  InvalidUnicode: 'this string has a bad \\u escape; write a backslash as \\\\',
  InvalidEscapeCharacter: 'this string has a bad escape; write a backslash as \\\\',
  InvalidCharacter: 'this string holds a control character; write a tab as \\t',
};

/** Parses JSON with comments and trailing commas. An empty file is an empty config. */
export function parseJSON(text: string, path: string): Table {
  function faultAt(offset: number, problem: string): OperatorError {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return new OperatorError(`${path}:${lines.length}:${(lines.at(-1) ?? '').length + 1}: ${problem}`, 2);
  }

  function toValue(node: Node): unknown {
    if (node.type === 'array') return node.children?.map(toValue);
    if (node.type !== 'object') return node.value;
    const table = new Map<string, unknown>();
    for (const property of node.children ?? []) {
      const [key, value] = property.children ?? [];
      if (!key || !value) continue;
      // Letting the last one win would silently drop a server or a restriction. Only "//" comments may repeat.
      if (table.has(key.value) && key.value !== '//')
        throw faultAt(key.offset, `the key ${quote(key.value)} appears twice; remove or rename one`);
      table.set(key.value, toValue(value));
    }
    return table;
  }

  try {
    const errors: ParseError[] = [];
    const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (first)
      throw faultAt(first.offset, FIXES[printParseErrorCode(first.error)] ?? 'correct the JSON here');
    const root = tree ? toValue(tree) : new Map();
    if (isTable(root)) return root;
    throw faultAt(tree?.offset ?? 0, 'the config must be an object, such as { "mcpServers": { … } }');
  } catch (error) {
    throw error instanceof RangeError ? faultAt(0, 'the JSON is nested too deeply; flatten it') : error;
  }
}
