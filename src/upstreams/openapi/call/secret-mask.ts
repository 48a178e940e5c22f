// The mask for credentials that a REST API repeats in its responses.

/** The longest spelling of one byte, as in `\u0026`. */
const MAX_SPELLING = 6;
const ENTITIES: Readonly<Record<string, string>> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot' };

/** Hides the credentials that an API echoes, as they are or escaped for JSON, a URL or HTML. */
export class SecretMask {
  /** How far past a cut a secret that starts before it can reach, in bytes. */
  readonly reach: number;
  readonly #secrets: readonly string[];
  readonly #pattern: RegExp | undefined;

  constructor(secrets: readonly string[]) {
    this.#secrets = [...secrets].sort((a, b) => b.length - a.length);
    this.reach = MAX_SPELLING * Math.max(0, ...this.#secrets.map((secret) => Buffer.byteLength(secret)));
    const source = this.#secrets.map((secret) => [...secret].map(spell).join('')).join('|');
    this.#pattern = source ? new RegExp(source, 'g') : undefined;
  }

  /** The text up to `end`, with no half of a secret left at the cut. */
  hide(text: string, end = text.length): string {
    let [shown, from] = ['', 0];
    for (const { 0: found, index } of this.#pattern ? text.matchAll(this.#pattern) : []) {
      if (index >= end) break;
      shown += `${text.slice(from, index)}***`;
      from = index + found.length;
    }
    return shown + text.slice(from, end);
  }

  isIn(bytes: Buffer): boolean {
    return this.#secrets.some((secret) => bytes.includes(secret));
  }
}

function spell(character: string): string {
  if (/[A-Za-z\d]/.test(character)) return character;
  const hex = (code: number, width: number): string =>
    code
      .toString(16)
      .padStart(width, '0')
      .replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
  const units = character.split('').map((unit) => unit.charCodeAt(0));
  const literal = units.map((unit) => `\\u${unit.toString(16).padStart(4, '0')}`).join('');
  const code = character.codePointAt(0) ?? 0;
  const spellings = [
    units.map((unit) => `\\\\u${hex(unit, 4)}`).join(''),
    [...Buffer.from(character)].map((byte) => `%(?:25)?${hex(byte, 2)}`).join(''),
    `&(?:#${code}|#x${hex(code, 2)}${ENTITIES[character] ? `|${ENTITIES[character]}` : ''});`,
    `\\\\?${literal}`,
    ...(character === ' ' ? ['\\+'] : []),
  ];
  return `(?:${spellings.join('|')})`;
}
