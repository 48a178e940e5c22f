// The schema keywords that hold no other schema.
import { asList, asText, type Node } from './references.js';
import { type Schema, typesOf, withNote } from './schema.js';

const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties'];
const FLAGS = ['uniqueItems', 'deprecated', 'readOnly', 'writeOnly'];
const STANDARD_FORMAT =
  /^(date-time|date|time|duration|email|hostname|ipv[46]|uri|uri-reference|uri-template|uuid|regex|json-pointer)$/;
/** These tell a model nothing that the type does not. */
const IDLE_FORMAT = /^(u?int\d*|integer|float|double|number|string|boolean)$/;

/**
 * The keywords of one schema that hold no other schema, in their 2020-12 form. Only known and well-formed
 * ones are kept, so examples, extensions and mistakes stay behind.
 */
export function readKeywords(source: Node): Schema {
  const schema: Schema = {};
  const given = [source.type].flat().map((type) => (type === null ? 'null' : String(type).toLowerCase()));
  const types = TYPES.filter((type) => given.includes(type) || (type === 'string' && given.includes('file')));
  if (types.length > 0) schema.type = types.length === 1 ? types[0] : types;
  const description = asText(source.description) ?? asText(source.title);
  if (description) schema.description = description;
  const values = source.const === undefined ? asList(source.enum) : [source.const];
  if (values.length > 0) schema.enum = readEnum(values, schema);
  if (source.default !== undefined && source.default !== null) schema.default = source.default;
  for (const flag of FLAGS) if (source[flag] === true) schema[flag] = true;
  for (const count of COUNTS)
    if (Number.isSafeInteger(source[count]) && Number(source[count]) >= 0) schema[count] = source[count];
  readBound(source, schema, 'minimum', 'exclusiveMinimum');
  readBound(source, schema, 'maximum', 'exclusiveMaximum');
  const required = readNames(source.required);
  if (required.length > 0) schema.required = required;
  if (asText(source.contentMediaType)) schema.contentMediaType = source.contentMediaType;
  if (asText(source.contentEncoding)) schema.contentEncoding = source.contentEncoding;

  const notes = [
    readFormat(given.includes('file') ? 'binary' : asText(source.format), schema),
    readPattern(source.pattern, schema),
    readMultiple(source.multipleOf, schema),
  ].filter((note) => note !== undefined);
  return notes.reduce(withNote, schema);
}

export function readNames(value: unknown): string[] {
  return [...new Set(asList(value).filter((name) => typeof name === 'string'))];
}

/** The pattern as a Unicode regular expression, which is how validators compile it, if it can be one. */
export function repairPattern(pattern: string): string | undefined {
  // Other dialects let any punctuation be escaped.
  const unescaped = pattern.replace(/\\(.)/gs, (whole, character: string) => {
    if (character === '-') return '\\x2d';
    return /[A-Za-z0-9^$\\.*+?()[\]{}|/]/.test(character) ? whole : character;
  });
  return [pattern, unescaped].find((candidate) => {
    try {
      return Boolean(new RegExp(candidate, 'u'));
    } catch {
      return false;
    }
  });
}

function readEnum(values: readonly unknown[], schema: Schema): unknown[] {
  // YAML reads an unquoted 1 or true as what it looks like, which no string could equal.
  const isText = typesOf(schema).join() === 'string';
  const typed = values.map((value) => (isText && typeof value !== 'object' ? String(value) : value));
  return [...new Map(typed.map((value) => [JSON.stringify(value), value])).values()];
}

/** Before 3.1, the exclusive keyword is a flag on the inclusive one. */
function readBound(source: Node, schema: Schema, inclusive: string, exclusive: string): void {
  if (Number.isFinite(source[inclusive]))
    schema[source[exclusive] === true ? exclusive : inclusive] = source[inclusive];
  if (Number.isFinite(source[exclusive])) schema[exclusive] = source[exclusive];
}

/** Strict validators and some clients refuse a format that they do not know, so it becomes a note. */
function readFormat(format: string | undefined, schema: Schema): string | undefined {
  if (format === undefined || IDLE_FORMAT.test(format)) return undefined;
  if (format === 'password') schema.writeOnly = true;
  else if (format === 'binary') schema.contentMediaType ??= 'application/octet-stream';
  else if (format === 'byte' || format === 'base64') schema.contentEncoding = 'base64';
  else if (STANDARD_FORMAT.test(format)) schema.format = format;
  else return `Format: ${format}.`;
  return undefined;
}

function readPattern(pattern: unknown, schema: Schema): string | undefined {
  if (typeof pattern !== 'string' || pattern === '') return undefined;
  // Some generators write a JavaScript or Ruby literal, which as it stands would match nothing.
  const isLiteral = /^\/(\^|\\A).*\/[a-z]*$/s.test(pattern);
  const repaired = isLiteral ? undefined : repairPattern(pattern);
  if (repaired === undefined) return `Must match ${pattern}`;
  schema.pattern = repaired;
  return undefined;
}

/** Validators divide in binary, where 0.07 is no multiple of 0.01. */
function readMultiple(multiple: unknown, schema: Schema): string | undefined {
  if (typeof multiple !== 'number' || !(multiple > 0)) return undefined;
  if (!Number.isInteger(multiple)) return `A multiple of ${multiple}.`;
  schema.multipleOf = multiple;
  return undefined;
}
