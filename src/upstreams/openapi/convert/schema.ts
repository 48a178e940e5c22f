// The JSON Schema that the converter writes, and the functions that walk and prune it.
import { EXPLOSION } from './budget.js';

/** JSON Schema 2020-12 as we write it: never a boolean, and every keyword well formed. */
export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  prefixItems?: Schema[];
  allOf?: Schema[];
  anyOf?: Schema[];
  not?: Schema;
  $ref?: string;
  [keyword: string]: unknown;
}

/** The keywords that describe a value and refuse none. */
export const ANNOTATIONS: ReadonlySet<string> = new Set([
  'description',
  'default',
  'deprecated',
  'readOnly',
  'writeOnly',
  'format',
  'contentEncoding',
  'contentMediaType',
]);

export const DEFS = '#/$defs/';

export function typesOf(schema: Schema): string[] {
  return schema.type === undefined ? [] : [schema.type].flat();
}

export function withNote(schema: Schema, note: string): Schema {
  const { description } = schema;
  if (!description) return { ...schema, description: note };
  return { ...schema, description: `${description}${/[.!?]$/.test(description) ? '' : '.'} ${note}` };
}

/** The schemas that apply to the same value. */
export function listBranches(schema: Schema): Schema[] {
  const single = [schema.not, schema.if, schema.then, schema.else] as (Schema | undefined)[];
  return [...(schema.allOf ?? []), ...(schema.anyOf ?? []), ...single.filter((one) => one !== undefined)];
}

/** The schemas that apply to the value's members or items. */
function listChildren(schema: Schema): Schema[] {
  return [
    ...Object.values(schema.properties ?? {}),
    ...Object.values(schema.patternProperties ?? {}),
    ...(schema.prefixItems ?? []),
    ...[schema.items, schema.additionalProperties, schema.contains, schema.propertyNames].filter(
      (child): child is Schema => typeof child === 'object',
    ),
  ];
}

const MAX_EXPANDED_SCHEMAS = 1_000_000;

/** Removes, in place, the members that only the server writes, and every demand for them. */
export function dropReadOnly(schema: Schema, inherited: readonly string[] = []): void {
  const members = Object.entries(schema.properties ?? {});
  const dropped = [...inherited, ...members.filter(([, member]) => member.readOnly).map(([name]) => name)];
  if (dropped.length > 0) {
    if (schema.properties)
      schema.properties = Object.fromEntries(members.filter(([name]) => !dropped.includes(name)));
    if (schema.required) schema.required = schema.required.filter((name) => !dropped.includes(name));
    if (schema.required?.length === 0) delete schema.required;
  }
  for (const branch of [...(schema.allOf ?? []), ...(schema.anyOf ?? [])]) dropReadOnly(branch, dropped);
  for (const child of listChildren(schema)) dropReadOnly(child);
}

/**
 * The definitions that `root` needs. Throws if they stand for so many schemas that a validator, or a client
 * that writes them out, would not finish. A circle costs only as much as the value is deep.
 */
export function pickDefinitions(
  root: Schema,
  definitions: ReadonlyMap<string, Schema>,
  circular: ReadonlySet<string>,
): Record<string, Schema> {
  const reached = new Set<string>();
  const sizes = new Map<string, number>();

  function measure(schema: Schema, isMember: boolean): number {
    let size = 1;
    const name = schema.$ref?.slice(DEFS.length);
    if (name !== undefined) {
      reached.add(name);
      if (!(isMember && circular.has(name))) size += measureDefinition(name);
    }
    for (const branch of listBranches(schema)) size += measure(branch, isMember);
    for (const child of listChildren(schema)) size += measure(child, true);
    if (size > MAX_EXPANDED_SCHEMAS) throw new Error(EXPLOSION);
    return size;
  }

  function measureDefinition(name: string): number {
    if (!sizes.has(name)) {
      sizes.set(name, 1);
      sizes.set(name, measure(definitions.get(name) ?? {}, false));
    }
    return sizes.get(name) ?? 1;
  }

  measure(root, false);
  for (const name of reached) measureDefinition(name);
  return Object.fromEntries([...definitions].filter(([name]) => reached.has(name)));
}
