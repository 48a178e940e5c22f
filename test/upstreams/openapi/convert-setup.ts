import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import { checkTool } from '../../../src/gateway/catalog/definition-checks.js';
import { convertDocument } from '../../../src/upstreams/openapi/convert/converter.js';

const ajv = new Ajv2020({ strictTypes: false, strictTuples: false, validateFormats: false });

export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
export const bodyOf = (schema, type = 'application/json', media = {}) => ({
  required: true,
  content: { [type]: { schema, ...media } },
});

export function convert(paths, { schemas = {}, options = {}, ...rest }: Record<string, object> = {}) {
  return convertDocument({ openapi: '3.0.3', paths, components: { schemas }, ...rest }, options);
}

/** The one tool of a document, which the gateway must take as it is and Ajv must compile. */
export function convertOne(operation, { path = '/things', method = 'post', ...rest } = {}) {
  const { tools, skipped } = convert({ [path]: { [method]: operation } }, rest);
  expect(skipped).toEqual([]);
  const [tool] = tools;
  const warnings = [];
  checkTool(tool.definition, (warning) => warnings.push(warning));
  expect(warnings).toEqual([]);
  const definition = JSON.parse(tool.definition);
  const schema = definition.inputSchema;
  return { ...tool.operation, definition, schema, properties: schema.properties, takes: ajv.compile(schema) };
}

export function convertBody(schema, schemas = {}) {
  return convertOne({ requestBody: bodyOf(schema) }, { schemas });
}
