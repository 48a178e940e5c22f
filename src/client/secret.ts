// The helpers that mark a schema's fields as secret, so that the gateway masks their values.
import { isRecord } from '../mcp/raw-json.js';

/** As much of a zod 4 schema as is used here. */
interface Zod {
  readonly def: Record<string, unknown>;
  clone(def: object): Zod;
  meta(): Record<string, unknown> | undefined;
  meta(meta: object): Zod;
}

/** Where zod and JSON Schema keep the schemas that a path passes through without naming them. */
const ZOD_INNER = ['innerType', 'element', 'options', 'left', 'right'];
const JSON_INNER = ['items', 'allOf', 'anyOf', 'oneOf'];

/** A copy of a zod 4 or JSON Schema, marked `writeOnly`, so that the gateway masks its value. */
export function secret<Schema extends object>(schema: Schema): Schema {
  if (isZod(schema)) return schema.meta({ writeOnly: true }) as Schema;
  if (isShape(schema))
    throw new TypeError('secret() takes one schema. For the fields of a shape, use sensitive().');
  return { ...requirePlain(schema), writeOnly: true } as Schema;
}

/**
 * A copy of an object's schema, or of a zod shape, with these fields marked. A path such as `login.password`
 * passes through arrays and unions. One that leads nowhere throws, since its value would go unmasked.
 */
export function sensitive<Schema extends object>(schema: Schema, paths: readonly string[]): Schema {
  return paths.reduce((rest, path) => {
    const keys = path.split('.');
    const marked = isShape(rest) ? markField(rest, keys) : mark(rest, keys);
    if (marked) return marked as Schema;
    throw new TypeError(
      `sensitive(): the schema has no field "${path}". Correct the path, or use secret() where the field is defined.`,
    );
  }, schema);
}

/** Returns undefined if the path leads nowhere. */
function mark(schema: unknown, keys: readonly string[]): object | undefined {
  if (Array.isArray(schema)) {
    const branches = schema.map((branch) => mark(branch, keys));
    return branches.some(Boolean) ? branches.map((branch, index) => branch ?? schema[index]) : undefined;
  }
  if (!isRecord(schema)) return undefined;
  if (keys.length === 0) return secret(schema);
  if (!isZod(schema)) return markParts(requirePlain(schema), 'properties', JSON_INNER, keys);
  const def = markParts(schema.def, 'shape', ZOD_INNER, keys);
  // An id belongs to one schema, and the original keeps it.
  const { id: _id, ...meta } = schema.meta() ?? {};
  return def && schema.clone(def).meta(meta);
}

function markParts(
  parts: Record<string, unknown>,
  fieldsKey: string,
  innerKeys: readonly string[],
  keys: readonly string[],
): object | undefined {
  const changed = [
    [fieldsKey, markField(parts[fieldsKey], keys)],
    ...innerKeys.map((key) => [key, mark(parts[key], keys)]),
  ].filter(([, part]) => part);
  return changed.length > 0 ? { ...parts, ...Object.fromEntries(changed) } : undefined;
}

function markField(fields: unknown, [key = '', ...rest]: readonly string[]): object | undefined {
  if (!isRecord(fields) || !Object.hasOwn(fields, key)) return undefined;
  const marked = mark(fields[key], rest);
  return marked && { ...fields, [key]: marked };
}

function isZod(schema: unknown): schema is Zod {
  return isRecord(schema) && isRecord(schema.def) && typeof schema.meta === 'function';
}

function isShape(schema: object): boolean {
  return !isZod(schema) && Object.values(requirePlain(schema)).some(isZod);
}

/** A mark on any other library's schema would never reach the gateway. */
function requirePlain(schema: unknown): Record<string, unknown> {
  const isPlain = isRecord(schema) && [Object.prototype, null].includes(Object.getPrototypeOf(schema));
  if (isPlain && !Object.keys(schema).includes('~standard')) return schema;
  throw new TypeError(
    'only a zod 4 schema or a JSON Schema can be marked as secret. With zod 3.25, import from "zod/v4"; ' +
      'otherwise make its JSON Schema say "writeOnly": true.',
  );
}
