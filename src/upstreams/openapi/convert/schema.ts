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
export function listChildren(schema: Schema): Schema[] {
  return [
    ...Object.values(schema.properties ?? {}),
    ...Object.values(schema.patternProperties ?? {}),
    ...(schema.prefixItems ?? []),
    ...[schema.items, schema.additionalProperties, schema.contains, schema.propertyNames].filter(
      (child): child is Schema => typeof child === 'object',
    ),
  ];
}
