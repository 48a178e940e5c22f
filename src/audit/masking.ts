// Masks the secrets in a call's arguments and result before they are stored or shown.
import { readTokens } from '../mcp/json-tokens.js';
import { isRecord, type RawJSON, readString, writeObject } from '../mcp/raw-json.js';
import { JSONError, splitArray, splitObject } from '../mcp/scan-json.js';
import { type Schema, SecretMarks } from './secret-marks.js';

export const REDACTED = '"‹redacted›"';

const SIDES = ['inputSchema', 'outputSchema'] as const;

type Side = (typeof SIDES)[number];

/** Each level scans its text again, so below this one whatever could hold a secret is masked whole. */
const MAX_DEPTH = 32;

/** A shorter secret would be found inside most text, so it counts only as a whole value. */
const MIN_SOUGHT_LENGTH = 4;
/** Each is sought in the whole result, so past this many the result is masked whole. */
const MAX_SOUGHT = 100;

/** A token that starts like this is a string or a number. */
const SCALAR = /^["\d-]/;

const knownMarks = new WeakMap<readonly RawJSON[], { side: Side; marks: SecretMarks }[]>();

/**
 * A tool's arguments or structured result, with every value that any of its definitions marks `writeOnly`
 * replaced. Undefined if the marks cannot be followed, and then none of it may be stored or shown.
 */
export function maskBody(
  definitions: readonly RawJSON[],
  side: Side,
  value: RawJSON,
  onSecret: (secret: RawJSON) => void = () => {},
): RawJSON | undefined {
  const all = readMarks(definitions);
  if (all.some(({ marks }) => !marks.isSound)) return undefined;
  const relevant = all.filter((entry) => entry.side === side && entry.marks.hasAny);
  return relevant.reduce((masked, { marks }) => mask({ marks, onSecret }, [marks.root], masked, 0), value);
}

/** A structured result, masked also where it repeats a secret argument, which output schemas seldom mark. */
export function maskResult(
  definitions: readonly RawJSON[],
  args: RawJSON,
  structured: RawJSON,
): RawJSON | undefined {
  const masked = maskBody(definitions, 'outputSchema', structured);
  const secrets = listSecrets(definitions, args);
  if (masked === undefined || secrets.length === 0) return masked;
  if (secrets.length > MAX_SOUGHT) return REDACTED;
  const maskToken = (token: string): string => {
    if (!SCALAR.test(token)) return token;
    const text = readString(token) ?? token;
    const repeats = (secret: string): boolean =>
      secret.length < MIN_SOUGHT_LENGTH ? text === secret : text.includes(secret);
    return secrets.some(repeats) ? REDACTED : token;
  };
  return Array.from(readTokens(masked), maskToken).join('');
}

/** The strings and numbers in a call's secret arguments. If the marks cannot be followed, those in all of them. */
export function listSecrets(definitions: readonly RawJSON[], args: RawJSON): string[] {
  if (!hasSecrets(definitions)) return [];
  const values: RawJSON[] = [];
  if (maskBody(definitions, 'inputSchema', args, (secret) => values.push(secret)) === undefined)
    values.push(args);
  const texts = values
    .flatMap((value) => [...readTokens(value)])
    .filter((token, at, tokens) => SCALAR.test(token) && tokens[at + 1] !== ':')
    .map((token) => readString(token) ?? token);
  return [...new Set(texts)].filter((text) => text !== '');
}

/** A webhook URL is a credential, and is meant to be passed on, as an argument of any server's tool. */
export function hideWebhookURLs(json: RawJSON): RawJSON {
  return json.replace(/(hooks(?:\\*\/|%2f))[0-9a-f]{32}/gi, '$1***');
}

/** Whether the tool has a secret on either side, or may have. Its free text could then repeat one. */
export function hasSecrets(definitions: readonly RawJSON[]): boolean {
  return readMarks(definitions).some(({ marks }) => marks.hasAny || !marks.isSound);
}

function readMarks(definitions: readonly RawJSON[]): { side: Side; marks: SecretMarks }[] {
  let found = knownMarks.get(definitions);
  if (!found) {
    found = definitions.flatMap((raw) => {
      const definition = JSON.parse(raw);
      return SIDES.flatMap((side) =>
        isRecord(definition[side]) ? [{ side, marks: new SecretMarks(definition[side]) }] : [],
      );
    });
    knownMarks.set(definitions, found);
  }
  return found;
}

interface Walk {
  readonly marks: SecretMarks;
  onSecret(secret: RawJSON): void;
}

function mask(walk: Walk, given: readonly Schema[], value: RawJSON, depth: number): RawJSON {
  if (given.length === 0) return value;
  const { marks } = walk;
  const schemas = marks.expand(given);
  if (depth > MAX_DEPTH || schemas.some((schema) => schema.writeOnly === true)) {
    walk.onSecret(value);
    return REDACTED;
  }
  if (value[0] === '"') return maskJSONText(walk, given, value, depth);
  if (value[0] === '[') {
    const ofItems = marks.ofItems(schemas);
    return `[${splitArray(value).map((item) => mask(walk, ofItems, item, depth + 1))}]`;
  }
  if (value[0] !== '{') return value;
  const members = [...splitObject(value)].map(
    ([key, held]) => [key, mask(walk, marks.ofKey(schemas, key), held, depth + 1)] as const,
  );
  return writeObject(new Map(members));
}

/** Models often send an object or an array as JSON text. Text that holds no secret keeps its spelling. */
function maskJSONText(walk: Walk, given: readonly Schema[], value: RawJSON, depth: number): RawJSON {
  const text = (readString(value) ?? '').trim();
  if (text[0] !== '{' && text[0] !== '[') return value;
  let hasSecret = false;
  function onSecret(secret: RawJSON): void {
    hasSecret = true;
    walk.onSecret(secret);
  }
  try {
    // With a repeated key, the masked text would leave out a value that the server may read.
    (text[0] === '{' ? splitObject : splitArray)(text, { maxDepth: 2000, uniqueKeys: true });
    const masked = mask({ marks: walk.marks, onSecret }, given, text, depth + 1);
    return hasSecret ? JSON.stringify(masked) : value;
  } catch (error) {
    if (error instanceof JSONError) return value;
    throw error;
  }
}
