// This module turns the body of a request or an answer into text that is safe to show.

interface ShownBody {
  readonly kind: 'text' | 'json' | 'binary';
  readonly text: string;
  /** This says how much of the body `text` stands for. */
  readonly bytes: number;
}

const TEXT_BYTES = 64 * 1024;
const BINARY_BYTES = 256;
const BYTES_PER_LINE = 8;
/** Past this, indenting would multiply the size of the page. */
const DEEPEST_INDENT = 12;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|[[{]\s*[\]}]|[[\]{},:]|\s+/g;
const HIDDEN = /(?![\t\n]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Turns the start of an untrusted body into text for a page. */
export function showBody(body: Buffer): ShownBody {
  const start = body.subarray(0, TEXT_BYTES);
  const isWhole = start.length === body.length;
  const text = tryDecode(start, isWhole);
  if (text === undefined || text.includes('\0')) {
    const dumped = body.subarray(0, BINARY_BYTES);
    return { kind: 'binary', text: dump(dumped), bytes: dumped.length };
  }
  const isJSON = isWhole && parses(text);
  return { kind: isJSON ? 'json' : 'text', text: reveal(isJSON ? indent(text) : text), bytes: start.length };
}

/** Writes out the characters that are invisible, or that would reorder the text around them. */
export function reveal(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function showSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const [count, unit] = bytes < 1024 ** 2 ? [bytes / 1024, 'KiB'] : [bytes / 1024 ** 2, 'MiB'];
  return `${Number(count.toFixed(1))} ${unit}`;
}

function tryDecode(bytes: Buffer, isWhole: boolean): string | undefined {
  try {
    // The bytes are decoded as a stream, so that a cut through a character does not make the text binary.
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: !isWhole });
  } catch {
    return undefined;
  }
}

function parses(text: string): boolean {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

/** Only white space changes. Parsing and printing would round large numbers and drop repeated keys. */
function indent(json: string): string {
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return json.replace(JSON_TOKEN, (token) => {
    if (token === ':') return ': ';
    if (token === ',') return token + newLine();
    if (token === '{' || token === '[') {
      depth++;
      return token + newLine();
    }
    if (token !== '}' && token !== ']') return token.trim();
    depth--;
    return newLine() + token;
  });
}

function dump(bytes: Buffer): string {
  const lines: string[] = [];
  for (let at = 0; at < bytes.length; at += BYTES_PER_LINE) {
    const line = bytes.subarray(at, at + BYTES_PER_LINE);
    const hex = line.toString('hex').replace(/../g, '$& ');
    lines.push(`${hex.padEnd(BYTES_PER_LINE * 3)} ${line.toString('latin1').replace(/[^ -~]/g, '.')}`);
  }
  return lines.join('\n');
}
