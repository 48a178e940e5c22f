// The sniffer finds the id of a message that cannot be parsed, so that its call can fail at once.

export interface Envelope {
  /** The top-level `id`, if it is a whole number, as ours are. */
  readonly id: number | undefined;
  /** Whether it names a method, which makes the id the sender's own. */
  readonly hasMethod: boolean;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
/** This is enough for "method" with every letter escaped. */
const TOKEN_LENGTH = 40;

/**
 * Finds out whose answer a message is without holding it, for one that is too large or too broken to read.
 * It keeps only the start of the top-level key or value that it is in.
 */
export class EnvelopeSniffer {
  #depth = 0;
  #inString = false;
  #escaped = false;
  #token = '';
  #inID = false;
  #rawID = '';
  #hasMethod = false;

  feed(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (this.#inString) {
        this.#inString = this.#escaped || byte !== QUOTE;
        this.#escaped = !this.#escaped && byte === BACKSLASH;
        this.#keep(byte);
      } else if (byte > 0x20) this.#feedOutsideString(byte);
    }
  }

  envelope(): Envelope {
    const hasMethod = this.#hasMethod;
    const value = tryParse(this.#inID ? this.#token : this.#rawID);
    // Some servers hand a numeric id back as a string.
    const id = !hasMethod && typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
    const isWhole = typeof id === 'number' && Number.isSafeInteger(id) && id >= 0;
    return { id: isWhole ? Math.abs(id) : undefined, hasMethod };
  }

  #feedOutsideString(byte: number): void {
    if (byte === 0x7b || byte === 0x5b) this.#depth++;
    else if (byte === 0x7d || byte === 0x5d) this.#depth--;
    else if (this.#depth === 1 && (byte === COLON || byte === COMMA)) this.#endToken(byte === COLON);
    else {
      this.#inString = byte === QUOTE;
      this.#keep(byte);
    }
  }

  #endToken(isKey: boolean): void {
    const token = this.#token;
    const key = isKey && token.includes('\\') ? unescapeLetters(token) : token;
    if (this.#inID) this.#rawID = token;
    this.#inID = isKey && key === '"id"';
    this.#hasMethod ||= isKey && key === '"method"';
    this.#token = '';
  }

  #keep(byte: number): void {
    if (this.#depth === 1 && this.#token.length < TOKEN_LENGTH) this.#token += String.fromCharCode(byte);
  }
}

function unescapeLetters(key: string): string {
  return key.replace(/\\u(00[67][\da-fA-F])/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

function tryParse(token: string): unknown {
  try {
    return token === '' ? undefined : JSON.parse(token);
  } catch {
    return undefined;
  }
}
