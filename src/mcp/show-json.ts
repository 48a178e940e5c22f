// This module formats JSON for a person who has to judge it, so that nothing in it can hide.
import { readTokens } from './json-tokens.js';
import type { RawJSON } from './raw-json.js';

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
    else yield token === ':' ? ': ' : token;
  }
}

/** Joins the brackets of an empty object or array, which is shown on one line. */
function* splitTokens(raw: RawJSON): Generator<string> {
  let opened = '';
  for (const token of readTokens(raw)) {
    const closes = token === '}' || token === ']';
    if (opened && !closes) yield opened;
    if (token !== '{' && token !== '[') yield closes ? opened + token : token;
    opened = token === '{' || token === '[' ? token : '';
  }
  if (opened) yield opened;
}

/** Splits a text so that the parts at odd positions are its invisible characters, one in each. */
export function splitAtInvisible(text: string): string[] {
  return text.split(new RegExp(`(${INVISIBLE.source})`, 'u'));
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
