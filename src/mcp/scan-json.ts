// The scanner validates JSON and splits it into members, without parsing their values.
import type { Members, RawJSON } from './raw-json.js';

export interface ScanRules {
  readonly maxDepth: number;
  /** Refuses an object that repeats a key, because parsers disagree on which value counts. */
  readonly uniqueKeys: boolean;
}

export interface ScannedMessage {
  readonly envelope: Members;
  /** The members of `params` if the message names a method, and else of `result`, if that is an object. */
  readonly body: Members | undefined;
  /** The members of `_meta` in `params`, if that is an object. */
  readonly meta?: Members | undefined;
}

export class JSONError extends Error {
  readonly kind: 'syntax' | 'depth' | 'duplicate';
  /** The position in the text at which the fault was found. */
  readonly offset: number;

  constructor(kind: JSONError['kind'], message: string, offset: number) {
    super(message);
    this.kind = kind;
    this.offset = offset;
  }
}

/** These rules go as deep as the call stack safely allows. */
export const LENIENT: ScanRules = { maxDepth: 2000, uniqueKeys: false };

/** Checks a whole JSON-RPC message and splits its top two levels, in one pass. Throws a JSONError. */
export function scanMessage(text: string, rules: ScanRules): ScannedMessage {
  const envelope: Members = new Map();
  const scanner = new Scanner(text, rules, envelope);
  scanner.readRoot(OPEN_BRACE, () => scanner.readObject(1, envelope));
  const { params, result, meta } = scanner;
  return { envelope, body: envelope.get('method')?.[0] === '"' ? params : result, meta };
}

export function splitObject(text: string, rules = LENIENT): Members {
  const scanner = new Scanner(text, rules);
  const members: Members = new Map();
  scanner.readRoot(OPEN_BRACE, () => scanner.readObject(1, members));
  return members;
}

export function splitArray(text: string, rules = LENIENT): RawJSON[] {
  const scanner = new Scanner(text, rules);
  const items: RawJSON[] = [];
  scanner.readRoot(OPEN_BRACKET, () => scanner.readArray(1, items));
  return items;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

// The repeat count is bounded because the engine keeps a backtracking entry for each.
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these in a string
const STRING_RUN = /(?:[^"\\\x00-\x1f]+|\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})){0,1024}/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const LINE_BREAKS = /[\r\n]/g;

/** A loop beats the start-up cost of a regular expression up to about this length. */
const SHORT_STRING = 48;

class Scanner {
  params: Members | undefined;
  result: Members | undefined;
  meta: Members | undefined;
  readonly #envelope: Members | undefined;
  readonly #text: string;
  readonly #rules: ScanRules;
  #at = 0;
  #sawLineBreak = false;

  constructor(text: string, rules: ScanRules, envelope?: Members) {
    this.#envelope = envelope;
    this.#text = text;
    this.#rules = rules;
  }

  readRoot(opener: number, read: () => void): void {
    if (this.#peek() !== opener) this.#fail(opener === OPEN_BRACE ? 'an object' : 'an array');
    read();
    this.#peek();
    if (this.#at < this.#text.length) this.#fail('the end of the text');
  }

  readObject(depth: number, into: Members | undefined): void {
    if (this.#enter(depth, CLOSE_BRACE)) return;
    const { uniqueKeys } = this.#rules;
    // Most nested objects have one key or none, and need no set.
    let seen: Set<string> | undefined;
    let key: string | undefined;
    do {
      if (this.#peek() !== QUOTE) this.#fail('a key in double quotes');
      const keyStart = this.#at;
      this.#skipString();
      if (uniqueKeys && !into && key !== undefined) seen = (seen ?? new Set<string>()).add(key);
      key = into || uniqueKeys ? this.#keyFrom(keyStart) : '';
      if (uniqueKeys && (into ?? seen)?.has(key)) {
        throw new JSONError(
          'duplicate',
          `the key ${JSON.stringify(key.slice(0, 64))} appears twice in one object`,
          keyStart,
        );
      }
      if (this.#peek() !== COLON) this.#fail('":"');
      this.#at++;
      const first = this.#peek();
      const start = this.#at;
      if (into && first === OPEN_BRACE) this.readObject(depth + 1, this.#startMembers(into, key));
      else this.#skipValue(first, depth);
      into?.set(key, this.#rawFrom(start));
    } while (this.#continues(CLOSE_BRACE));
  }

  readArray(depth: number, into: RawJSON[] | undefined): void {
    if (this.#enter(depth, CLOSE_BRACKET)) return;
    do {
      const first = this.#peek();
      const start = this.#at;
      this.#skipValue(first, depth);
      into?.push(this.#rawFrom(start));
    } while (this.#continues(CLOSE_BRACKET));
  }

  /** Returns the map for an object's members, if it is a part of a message that is split in the same pass. */
  #startMembers(parent: Members, key: string): Members | undefined {
    const isBody = parent === this.#envelope && (key === 'params' || key === 'result');
    if (!isBody && !(parent === this.params && key === '_meta')) return undefined;
    const members: Members = new Map();
    if (key === 'params') this.params = members;
    else if (key === 'result') this.result = members;
    else this.meta = members;
    return members;
  }

  /** Steps into a container, and says whether it was empty. */
  #enter(depth: number, closer: number): boolean {
    if (depth > this.#rules.maxDepth) {
      throw new JSONError('depth', `it is nested more than ${this.#rules.maxDepth} levels deep`, this.#at);
    }
    this.#at++;
    if (this.#peek() !== closer) return false;
    this.#at++;
    return true;
  }

  #continues(closer: number): boolean {
    const next = this.#peek();
    if (next !== COMMA && next !== closer) this.#fail(`"," or "${String.fromCharCode(closer)}"`);
    this.#at++;
    return next === COMMA;
  }

  #skipValue(first: number, depth: number): void {
    if (first === QUOTE) this.#skipString();
    else if (first === OPEN_BRACE) this.readObject(depth + 1, undefined);
    else if (first === OPEN_BRACKET) this.readArray(depth + 1, undefined);
    else {
      SCALAR.lastIndex = this.#at;
      if (!SCALAR.test(this.#text)) this.#fail('a value');
      this.#at = SCALAR.lastIndex;
    }
  }

  #skipString(): void {
    const text = this.#text;
    let at = this.#at + 1;
    for (const end = Math.min(at + SHORT_STRING, text.length); at < end; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE || code === BACKSLASH || code < 0x20) break;
    }
    while (text.charCodeAt(at) !== QUOTE) {
      STRING_RUN.lastIndex = at;
      STRING_RUN.test(text);
      if (STRING_RUN.lastIndex === at) {
        this.#at = at;
        this.#fail('a closing quote, a printable character or a valid escape');
      }
      at = STRING_RUN.lastIndex;
    }
    this.#at = at + 1;
  }

  #keyFrom(start: number): string {
    const key = this.#text.slice(start + 1, this.#at - 1);
    return key.includes('\\') ? JSON.parse(`"${key}"`) : key;
  }

  // In valid JSON a line break is only ever spacing, and both stdio and SSE frame by line.
  #rawFrom(start: number): RawJSON {
    const raw = this.#text.slice(start, this.#at);
    return this.#sawLineBreak ? raw.replace(LINE_BREAKS, '') : raw;
  }

  /** Skips spacing and returns the next character's code, or -1 at the end. */
  #peek(): number {
    for (; this.#at < this.#text.length; this.#at++) {
      const code = this.#text.charCodeAt(this.#at);
      if (code === 0x0a || code === 0x0d) this.#sawLineBreak = true;
      else if (code !== 0x20 && code !== 0x09) return code;
    }
    return -1;
  }

  #fail(expected: string): never {
    const place = this.#at < this.#text.length ? `at position ${this.#at}` : 'but the text ends';
    throw new JSONError('syntax', `expected ${expected} ${place}`, this.#at);
  }
}
