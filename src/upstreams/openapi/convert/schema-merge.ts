// The merging of the parts of an allOf into one schema.
import { isDeepStrictEqual } from 'node:util';
import { ANNOTATIONS, type Schema, typesOf } from './schema.js';

/**
 * One schema for an `allOf`. Members are pooled, as authors mean them to be, even where a part closes its
 * own. The later annotation wins, and what cannot be joined stays in an `allOf`.
 */
export function mergeSchemas(first: Schema, second: Schema): Schema {
  const merged = { ...first };
  const apart = [...(first.allOf ?? []), ...(second.allOf ?? [])];
  for (const [keyword, value] of Object.entries(second)) {
    if (keyword === 'allOf') continue;
    const joined = keyword in first && !ANNOTATIONS.has(keyword) ? join(keyword, first, second) : value;
    if (joined === undefined) apart.push({ [keyword]: value });
    else merged[keyword] = joined;
  }
  if (apart.length > 0) merged.allOf = apart;
  // The members behind a reference are not pooled, and would count as additional.
  if (merged.$ref) delete merged.additionalProperties;
  return merged;
}

/**
 * Where an object's members are split between a schema and its alternatives, a part that is closed would
 * refuse those of the others, and no value could pass. Such a part is opened, in place.
 */
export function openSplitObject(schema: Schema): void {
  const listParts = (part: Schema): Schema[] =>
    [...(part.allOf ?? []), ...(part.anyOf ?? [])].flatMap((branch) => [branch, ...listParts(branch)]);
  const addsTo = (part: Schema, other: Schema) =>
    other.$ref !== undefined ||
    Object.keys(other.properties ?? {}).some((name) => !Object.hasOwn(part.properties ?? {}, name));
  if (!schema.properties && !schema.allOf && schema.additionalProperties !== false) return;
  for (const part of listParts(schema)) {
    if (schema.additionalProperties === false && addsTo(schema, part)) delete schema.additionalProperties;
    if (part.additionalProperties === false && (schema.allOf || addsTo(part, schema)))
      delete part.additionalProperties;
  }
}

/** OpenAPI 3.0's `nullable`. */
export function allowNull(schema: Schema): Schema {
  if (schema.$ref || schema.allOf || schema.not) {
    const entries = Object.entries(schema);
    const rules = Object.fromEntries(entries.filter(([keyword]) => !ANNOTATIONS.has(keyword)));
    const annotations = Object.fromEntries(entries.filter(([keyword]) => ANNOTATIONS.has(keyword)));
    return { ...annotations, anyOf: [rules, { type: 'null' }] };
  }
  const widened = { ...schema };
  if (schema.type) widened.type = [...new Set([...typesOf(schema), 'null'])];
  if (schema.enum && !schema.enum.includes(null)) widened.enum = [...schema.enum, null];
  if (schema.anyOf && !schema.anyOf.some(({ type }) => type === 'null'))
    widened.anyOf = [...schema.anyOf, { type: 'null' }];
  return widened;
}

function join(keyword: string, first: Schema, second: Schema): unknown {
  const [a, b] = [first[keyword], second[keyword]];
  if (isDeepStrictEqual(a, b)) return a;
  if (/^(min|exclusiveMin)/.test(keyword)) return Math.max(Number(a), Number(b));
  if (/^(max|exclusiveMax)/.test(keyword)) return Math.min(Number(a), Number(b));
  switch (keyword) {
    case 'required':
      return [...new Set([...(a as string[]), ...(b as string[])])];
    case 'type':
      return joinTypes(typesOf(first), typesOf(second));
    case 'enum': {
      const allowed = new Set(second.enum?.map((value) => JSON.stringify(value)));
      const common = first.enum?.filter((value) => allowed.has(JSON.stringify(value)));
      return common?.length ? common : b;
    }
    case 'items':
      return mergeSchemas(a as Schema, b as Schema);
    case 'additionalProperties':
      if (typeof a === 'object' && typeof b === 'object') return mergeSchemas(a as Schema, b as Schema);
      return a === false || b === true ? a : b;
    case 'properties':
    case 'patternProperties': {
      const members = new Map(Object.entries(first[keyword] ?? {}));
      for (const [name, member] of Object.entries(second[keyword] ?? {}))
        members.set(name, mergeSchemas(members.get(name) ?? {}, member));
      return Object.fromEntries(members);
    }
    default:
      return undefined;
  }
}

/** Where parts contradict each other, the later one was meant to override. */
function joinTypes(first: readonly string[], second: readonly string[]): string | string[] | undefined {
  const allows = (types: readonly string[], type: string) =>
    types.includes(type) || (type === 'integer' && types.includes('number'));
  const common = [...new Set([...first, ...second])].filter(
    (type) => allows(first, type) && allows(second, type),
  );
  const types = common.length > 0 ? common : [...second];
  return types.length === 1 ? types[0] : types;
}
