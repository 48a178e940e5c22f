// This module turns a tool's input schema into the fields of the try-out form, and the posted form into arguments.
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import { readTokens } from '../../../mcp/json-tokens.js';
import { isRecord, type RawJSON, readValue, writeObject } from '../../../mcp/raw-json.js';
import { JSONError, type ScanRules, splitArray, splitObject } from '../../../mcp/scan-json.js';

export interface ArgumentField {
  /** The form's name for the field is the argument's name as JSON, which no other field can have. */
  readonly key: string;
  readonly name: string;
  /** Text is sent as a string. The other kinds are typed or chosen as JSON. */
  readonly kind: 'text' | 'number' | 'choice' | 'json';
  readonly choices: readonly unknown[];
  readonly isRequired: boolean;
  readonly schema: Readonly<Record<string, unknown>>;
}

/** A mistake in what was typed. `offset` is its place in the field that `key` names. */
export class ArgumentMistake extends Error {
  readonly key: string;
  readonly offset: number;

  constructor(key: string, offset: number, message: string) {
    super(message);
    this.key = key;
    this.offset = offset;
  }
}

/** This field holds all the arguments as one JSON object, in place of the others. */
export const JSON_KEY = 'arguments';

export function listArgumentFields({ listed }: CatalogEntry): ArgumentField[] {
  const input = readValue(splitObject(listed?.modern ?? '{}').get('inputSchema'));
  if (!isRecord(input) || !isRecord(input.properties)) return [];
  return Object.entries(input.properties).map(([name, property]) => {
    const schema = withoutNull(isRecord(property) ? property : {});
    const choices = schema.type === 'boolean' ? [true, false] : Array.isArray(schema.enum) ? schema.enum : [];
    const isRequired = Array.isArray(input.required) && input.required.includes(name);
    const kind = choices.length > 0 ? 'choice' : (KINDS.get(schema.type) ?? 'json');
    return { key: JSON.stringify(name), name, kind, choices, isRequired, schema };
  });
}

const KINDS = new Map<unknown, ArgumentField['kind']>([
  ['string', 'text'],
  ['number', 'number'],
  ['integer', 'number'],
]);

/** Many generators write an optional argument as "this type or null", and an empty field already leaves it out. */
function withoutNull(schema: Record<string, unknown>): Record<string, unknown> {
  const { type, anyOf } = schema;
  const options = Array.isArray(type) ? type.map((name) => ({ type: name })) : anyOf;
  const [only, ...others] = Array.isArray(options) ? options.filter((option) => option?.type !== 'null') : [];
  return isRecord(only) && others.length === 0 ? { ...schema, ...only } : schema;
}

/** Returns the arguments as they will be sent, with numbers as they are spelled. Throws an ArgumentMistake. */
export function readArguments(form: URLSearchParams, tool: CatalogEntry, maxDepth: number): RawJSON {
  const rules = { maxDepth, uniqueKeys: true };
  if (form.has(JSON_KEY)) {
    const text = readTyped(form, JSON_KEY).trimEnd() || '{}';
    locateMistake(JSON_KEY, 0, () => splitObject(text, rules));
    return compact(text);
  }
  const fields = new Map(listArgumentFields(tool).map((field) => [field.key, field]));
  const members = [...form.keys()].flatMap((key): [string, RawJSON][] => {
    if (!key.startsWith('"')) return [];
    const field = fields.get(key);
    if (!field) throw new ArgumentMistake(key, 0, 'The tool no longer has this argument, so reload the page');
    const value = readField(field, readTyped(form, key), rules);
    return value === undefined ? [] : [[field.name, value]];
  });
  return writeObject(new Map(members));
}

/** A browser posts each line break as CRLF, which nobody typed. */
export function readTyped(form: URLSearchParams, key: string): string {
  return (form.get(key) ?? '').replaceAll('\r\n', '\n');
}

function readField(
  { key, kind, isRequired }: ArgumentField,
  text: string,
  rules: ScanRules,
): RawJSON | undefined {
  if (kind === 'text') return text !== '' || isRequired ? JSON.stringify(text) : undefined;
  if (text.trim() === '') return undefined;
  if (kind === 'number' && !/^\s*-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?\s*$/i.test(text))
    throw new ArgumentMistake(key, 0, 'Expected a number, such as 12 or 0.5');
  // The scanner reads only objects and arrays, so the value is wrapped in one.
  const values = locateMistake(key, 1, () => splitArray(`[${text}]`, rules));
  if (values.length > 1) throw new ArgumentMistake(key, 0, 'Expected one value. A list goes in [ and ]');
  return compact(text);
}

/** The scanner's own words for a repeated key would quote it, and it may be a secret. */
function locateMistake<Result>(key: string, shift: number, scan: () => Result): Result {
  try {
    return scan();
  } catch (error) {
    if (!(error instanceof JSONError)) throw error;
    const message = {
      syntax: error.message.replace(/^e/, 'E').replace(/ at position \d+$/, ''),
      duplicate: 'The arguments repeat a key',
      depth: 'The arguments are nested too deeply (limits.jsonDepth)',
    }[error.kind];
    throw new ArgumentMistake(key, error.offset - shift, message);
  }
}

/** White space is removed, so that an approved call is still the same call when it is typed again. */
function compact(json: string): RawJSON {
  return [...readTokens(json)].join('');
}
