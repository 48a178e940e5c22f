// The mask for a server's own secrets, where the server repeats them.
import { unescape as percentDecode } from 'node:querystring';
import { longestFirst, MIN_LENGTH_IN_RESULTS, type NamedSecret } from '../config/secrets.js';

interface Occurrence {
  readonly start: number;
  readonly end: number;
  readonly name: string;
}

interface Encoding {
  readonly escapes: RegExp;
  decode(escaped: string): string;
}

const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

const BACKSLASHES: Encoding = {
  escapes: /\\(?:u[\da-fA-F]{4}|.)/gs,
  decode: (escaped) =>
    escaped.length > 2
      ? String.fromCharCode(Number.parseInt(escaped.slice(2), 16))
      : (CONTROLS[escaped.slice(1)] ?? escaped.slice(1)),
};
const PERCENT: Encoding = {
  escapes: /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi,
  decode: percentDecode,
};
const HTML: Encoding = {
  escapes: /&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[\da-fA-F]{1,5});/g,
  decode: (escaped) =>
    ENTITIES[escaped.slice(1, -1)] ?? String.fromCodePoint(Number(escaped.slice(2, -1).replace('x', '0x'))),
};

/** JSON may sit in a string of other JSON, this many times over. */
const MAX_NESTING = 4;
const MAX_RUNS = 8;
const ESCAPED_LETTER_OR_DIGIT = /u00(?:3\d|[46][1-9a-fA-F]|[57][\daA])/;
/** The longest spelling of one byte, as in `\u0026`. */
const MAX_SPELLING = 6;

/** Replaces each secret with a marker that names it, whether it is plain or escaped for JSON, a URL or HTML. */
export class SecretMask {
  /** How far past a cut a secret that starts before it can reach, in bytes. */
  readonly reach: number;
  /** This mask leaves out the short secrets, which may be ordinary words of a result. */
  readonly forResults: SecretMask;
  readonly #secrets: readonly NamedSecret[];
  /** These are each secret's longest runs of letters and digits, which escaping leaves as they are. */
  readonly #stems: readonly (readonly string[])[];

  constructor(secrets: readonly NamedSecret[]) {
    this.#secrets = secrets.flatMap(({ name, value }) =>
      // A form spells a space as a plus.
      [...new Set([value, value.replaceAll(' ', '+')])].map((spelling) => ({ name, value: spelling })),
    );
    this.#stems = secrets.map(({ value }) => listLongestRuns(value));
    this.reach = MAX_SPELLING * Math.max(0, ...secrets.map(({ value }) => Buffer.byteLength(value)));
    const long = secrets.filter(({ value }) => value.length >= MIN_LENGTH_IN_RESULTS);
    this.forResults = long.length === secrets.length ? this : new SecretMask(long);
  }

  get isEmpty(): boolean {
    return this.#stems.length === 0;
  }

  /** Rules out nearly every text without decoding it, so that it can run on each message. */
  mayBeIn(text: string): boolean {
    for (const runs of this.#stems) if (runs.every((run) => text.includes(run))) return true;
    return !this.isEmpty && ESCAPED_LETTER_OR_DIGIT.test(text);
  }

  /** Returns the text up to `end`, with no half of a secret left at the cut. */
  hide(text: string, end = text.length): string {
    const found = this.mayBeIn(text) ? this.#find(text, MAX_NESTING) : [];
    let [shown, from] = ['', 0];
    for (const occurrence of found.sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (occurrence.start >= end) break;
      if (occurrence.start >= from)
        shown += `${text.slice(from, occurrence.start)}[secret:${occurrence.name}]`;
      from = Math.max(from, occurrence.end);
    }
    return shown + text.slice(from, end);
  }

  isIn(bytes: Buffer): boolean {
    return this.#secrets.some(({ value }) => bytes.includes(value));
  }

  #find(text: string, nesting: number): Occurrence[] {
    const findPlain = (within: string) => this.#secrets.flatMap((secret) => locate(within, secret));
    return [
      ...findPlain(text),
      // A URL may be a parameter of another URL.
      ...findDecoded(text, PERCENT, (once) => [...findPlain(once), ...findDecoded(once, PERCENT, findPlain)]),
      ...findDecoded(text, HTML, findPlain),
      ...(nesting > 0 ? findDecoded(text, BACKSLASHES, (inner) => this.#find(inner, nesting - 1)) : []),
    ];
  }
}

function listLongestRuns(value: string): string[] {
  return longestFirst(value.split(/[^A-Za-z\d]+/)).slice(0, MAX_RUNS);
}

function locate(text: string, { name, value }: NamedSecret): Occurrence[] {
  const found: Occurrence[] = [];
  for (let start = text.indexOf(value); start !== -1; start = text.indexOf(value, start + value.length))
    found.push({ start, end: start + value.length, name });
  return found;
}

/** Searches the decoded text, and returns the places in the encoded one. */
function findDecoded(
  text: string,
  { escapes, decode }: Encoding,
  find: (decoded: string) => Occurrence[],
): Occurrence[] {
  const decoded = text.replace(escapes, (escaped) => decode(escaped));
  const found = decoded === text ? [] : find(decoded);
  if (found.length === 0) return found;
  const sources = new Uint32Array(decoded.length + 1);
  let [from, to] = [0, 0];
  for (const { 0: escaped, index } of text.matchAll(escapes)) {
    while (from < index) sources[to++] = from++;
    const { length } = decode(escaped);
    sources.fill(from, to, to + length);
    from += escaped.length;
    to += length;
  }
  while (to < sources.length) sources[to++] = from++;
  return found.map(({ start, end, name }) => ({ start: sources[start] ?? 0, end: sources[end] ?? 0, name }));
}
