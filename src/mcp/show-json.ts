// This module formats JSON for a person who has to judge it, so that nothing in it can hide.
import type { RawJSON } from './raw-json.js';

/** A string matches by its opening quote alone. A pattern for all of it overflows the stack on millions of escapes. */
const TOKEN = /"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;
const MAX_INDENT = 16;

/** Characters that show as nothing, as an ordinary space, or that reorder what is around them. */
const INVISIBLE = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const PIECE_LENGTH = 256 * 1024;
const STRING_PART = new RegExp(`[^]{1,${PIECE_LENGTH / 16}}`, 'gu');

/** Indents the value, keeps numbers as they are spelled, and escapes whatever cannot be seen. */
export function showJSON(raw: RawJSON): string {
  return [...showInPieces(raw)].join('');
}

/** Does the same in pieces, for a large value, whose text can be twenty times as long. */
export function* showInPieces(raw: RawJSON): Generator<string, undefined> {
  let text = '';
  for (const part of showTokens(raw)) {
    if (text.length >= PIECE_LENGTH) {
      yield text;
      text = '';
    }
    text += part;
  }
  yield text;
}

function* showTokens(raw: RawJSON): Generator<string> {
  let depth = 0;
  const newline = (): string => `\n${'  '.repeat(Math.min(depth, MAX_INDENT))}`;
  for (const token of splitTokens(raw)) {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token[0] === '"') {
      // Read and written again, so that no escape can disguise a letter.
      for (const [part] of JSON.stringify(JSON.parse(token)).matchAll(STRING_PART))
        yield revealInvisible(part);
    } else if (token === '{' || token === '[' || token === ',') yield token + newline();
    else if (token === '}' || token === ']') yield newline() + token;
    else yield token === ':' ? ': ' : token.replace(/\s/g, '');
  }
}

function* splitTokens(raw: RawJSON): Generator<string> {
  const pattern = new RegExp(TOKEN);
  for (let found = pattern.exec(raw); found; found = pattern.exec(raw)) {
    if (found[0] === '"') {
      let end = pattern.lastIndex;
      while (end < raw.length && raw[end] !== '"') end += raw[end] === '\\' ? 2 : 1;
      pattern.lastIndex = end + 1;
    }
    yield raw.slice(found.index, pattern.lastIndex);
  }
}

/** Writes each invisible character as a `\uXXXX` escape. */
export function revealInvisible(text: string): string {
  return text.replace(INVISIBLE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}
