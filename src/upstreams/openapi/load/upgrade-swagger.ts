import { upgradeFromTwoToThree } from '@scalar/openapi-upgrader/2.0-to-3.0';
import { isRecord } from '../../../mcp/raw-json.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { SkippedOperation } from '../operation.js';
import { METHODS } from './inline-references.js';

type Node = Record<string, unknown>;

const STYLES = new Map([
  ['ssv', 'spaceDelimited'],
  ['tsv', 'tabDelimited'],
  ['pipes', 'pipeDelimited'],
]);

/**
 * Swagger 2.0 as OpenAPI 3.0, once its parameters are inlined. Each operation is upgraded by itself, because
 * the library throws at the first that is malformed.
 */
export function upgradeSwagger(swagger: Node): { document: Node; skipped: SkippedOperation[] } {
  const { paths, parameters: _inlined, ...rest } = swagger;
  const document = upgrade(rest);
  // Without `schemes`, the API is on the scheme that the document came by.
  if (swagger.host && !swagger.schemes)
    document.servers = [{ url: `//${swagger.host}${swagger.basePath ?? ''}` }];

  const skipped: SkippedOperation[] = [];
  const items = Object.entries(isRecord(paths) ? paths : {}).map(([path, item]) => {
    if (!isRecord(item)) return [path, item];
    const { parameters: shared, ...upgraded } = item;
    for (const method of METHODS) {
      const operation = item[method];
      try {
        if (isRecord(operation)) upgraded[method] = upgradeOperation(operation, shared, swagger);
      } catch (error) {
        delete upgraded[method];
        const reason = `it is not valid Swagger 2.0 (${messageOf(error)})`;
        skipped.push({ operation: `${method.toUpperCase()} ${path}`, reason });
      }
    }
    return [path, upgraded];
  });
  return { document: { ...document, paths: Object.fromEntries(items) }, skipped };
}

/** The library rewrites the references into a section only if that section is there. */
function upgrade(parts: Node): Node {
  return upgradeFromTwoToThree({ definitions: {}, responses: {}, ...parts, swagger: '2.0' }) as Node;
}

function upgradeOperation(operation: Node, shared: unknown, swagger: Node): Node {
  const all = [shared ?? [], operation.parameters ?? []].flat();
  if (!all.every(isRecord)) throw new Error('a parameter is not an object');
  const identify = ({ in: place, name, $ref }: Node) =>
    $ref ?? (place === 'body' ? place : `${place} ${name}`);
  const parameters = [...new Map(all.map((parameter) => [identify(parameter), parameter])).values()];
  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  const consumes = listTypes(operation.consumes) ?? listTypes(swagger.consumes);
  const produces = listTypes(operation.produces) ?? listTypes(swagger.produces);

  // The library would drop a form field's items and bounds, so fields go through it as query parameters.
  const others = parameters.filter((parameter) => parameter.in !== 'formData');
  const ordered = [...others, ...fields.map((field) => ({ ...field, in: 'query' }))];
  const responses = Object.entries(isRecord(operation.responses) ? operation.responses : {});
  const post = {
    ...operation,
    consumes,
    parameters: ordered,
    responses: Object.fromEntries(responses.filter(([, response]) => isRecord(response))),
  };
  const { paths } = upgrade({ produces, paths: { '/': { post } } }) as { paths: { '/': { post: Node } } };
  const upgraded = paths['/'].post;

  const written = ordered.filter((parameter) => parameter.in !== 'body');
  const converted = ((upgraded.parameters ?? []) as Node[]).map((parameter, index) => {
    const style = STYLES.get(String((written[index] as Node).collectionFormat));
    return style ? { ...parameter, style, explode: false } : parameter;
  });
  const form = converted.splice(converted.length - fields.length);
  return {
    ...upgraded,
    parameters: converted,
    ...(form.length > 0 && { requestBody: buildFormBody(form, consumes ?? []) }),
  };
}

function listTypes(types: unknown): string[] | undefined {
  const list = [types].flat().filter((type) => typeof type === 'string');
  return list.length > 0 ? list : undefined;
}

function buildFormBody(fields: readonly Node[], consumes: readonly string[]): Node {
  const schemas = fields.map(({ name, schema, description }) => [name, { ...(schema as Node), description }]);
  const hasFile = schemas.some(([, schema]) => /"format":"binary"/.test(JSON.stringify(schema)));
  const takes = (type: string) => consumes.some((consumed) => consumed.startsWith(type));
  const [plain, multipart] = ['application/x-www-form-urlencoded', 'multipart/form-data'] as const;
  const required = fields.filter((field) => field.required === true).map(({ name }) => name);
  const styles = fields
    .filter(({ style }) => style)
    .map(({ name, style, explode }) => [name, { style, explode }]);
  return {
    required: required.length > 0,
    content: {
      [hasFile || (takes(multipart) && !takes(plain)) ? multipart : plain]: {
        schema: { type: 'object', properties: Object.fromEntries(schemas), required },
        encoding: Object.fromEntries(styles),
      },
    },
  };
}
