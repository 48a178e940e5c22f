// This module turns the config's zod schemas into a JSON Schema. zod converts the plain values. Objects are converted
// here, because the config holds them as Maps, which zod cannot describe.
import { z } from 'zod';
import { ENTRY } from '../../src/config/schema/entry.ts';
import { FILE_ONLY, SETTINGS } from '../../src/config/schema/top-level.ts';
import { SERVER_SECTIONS } from '../../src/config/servers/sources.ts';

export function buildJSONSchema() {
  const serverSections = SERVER_SECTIONS.filter((key) => !key.includes('.'));
  const fileOnly = convertSection(FILE_ONLY).properties;
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $comment: '"npm run generate" writes this file from src/config/schema/. Edit that.',
    title: 'Gatehouse configuration',
    type: 'object',
    allowComments: true,
    allowTrailingCommas: true,
    properties: {
      ...Object.fromEntries(serverSections.map((key) => [key, { $ref: '#/definitions/servers' }])),
      ...allowVariables(convertSection(SETTINGS)).properties,
      ...fileOnly,
      tls: allowVariables(fileOnly.tls),
      sso: allowVariables(fileOnly.sso),
    },
    definitions: {
      variable: { type: 'string', pattern: '\\$\\{.+\\}' },
      servers: {
        description: 'It lists the servers to offer, by name.',
        type: 'object',
        additionalProperties: { $ref: '#/definitions/server' },
      },
      server: convertSection(ENTRY),
    },
  };
}

/** Returns the JSON Schema of one key or value. */
export function convert(schema) {
  if (!(schema instanceof z.ZodType)) return schema;
  const { description, examples, minProperties, accepts, alsoAccepts, section, isClosed } =
    schema.meta() ?? {};
  const own = section ? convertSection(section, isClosed) : accepts ? convert(accepts) : convertType(schema);
  const type = alsoAccepts ? { anyOf: [own, convert(alsoAccepts)] } : own;
  const fallback = schema instanceof z.ZodDefault ? schema.parse(undefined) : undefined;
  // An empty list or object says no more than a key that is left out.
  const shownDefault = typeof fallback === 'object' ? undefined : fallback;
  return withoutUnset({ description, ...type, minProperties, default: shownDefault, examples });
}

function convertSection(section, isClosed) {
  const keys = Object.entries(section);
  const [undescribed] = keys.find(([, schema]) => !schema.description) ?? [];
  if (undescribed) throw new Error(`The config key "${undescribed}" needs a description.`);
  const required = keys.filter(([, schema]) => schema.meta().isRequired).map(([key]) => key);
  return withoutUnset({
    type: 'object',
    properties: Object.fromEntries(keys.map(([key, schema]) => [key, convert(schema)])),
    required: required.length > 0 ? required : undefined,
    additionalProperties: isClosed ? false : undefined,
  });
}

function convertType(schema) {
  switch (schema.type) {
    case 'default':
      return convert(schema.unwrap());
    case 'nullable':
      return { anyOf: [convert(schema.unwrap()), { type: 'null' }] };
    case 'pipe':
      return convert(schema.in.type === 'transform' ? schema.out : schema.in);
    case 'union':
      return { anyOf: schema.options.map(convert) };
    case 'array':
      return { type: 'array', items: convert(schema.element) };
    case 'map': {
      const names = convert(schema.keyType);
      const propertyNames = Object.keys(names).length > 1 ? names : undefined;
      return withoutUnset({ type: 'object', propertyNames, additionalProperties: convert(schema.valueType) });
    }
    default: {
      const { $schema: _version, ...json } = z.toJSONSchema(schema, { metadata: z.registry() });
      return json;
    }
  }
}

/** Lets `${NAME}` stand for each value that plain text would not fit. */
function allowVariables(json) {
  if (json.properties) {
    const properties = Object.entries(json.properties).map(([key, value]) => [key, allowVariables(value)]);
    return { ...json, properties: Object.fromEntries(properties) };
  }
  if (json.items) return { ...json, items: allowVariables(json.items) };
  if ([json.type].flat().includes('string') && !json.enum && !json.pattern) return json;
  const { description, default: fallback, ...type } = json;
  return withoutUnset({ description, anyOf: [type, { $ref: '#/definitions/variable' }], default: fallback });
}

function withoutUnset(object) {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
}
