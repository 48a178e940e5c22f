// The upgrade of a Swagger 2.0 document to OpenAPI 3.0.
import { upgradeFromTwoToThree } from '@scalar/openapi-upgrader/2.0-to-3.0';
import { isRecord } from '../../../mcp/raw-json.js';
import { messageOf } from '../../../platform/operator-error.js';
import { listOperations } from '../convert/operations.js';
import { asNode, createReferences, type Node } from '../convert/references.js';

const STYLES = new Map([
  ['ssv', 'spaceDelimited'],
  ['tsv', 'tabDelimited'],
  ['pipes', 'pipeDelimited'],
]);

/**
 * Swagger 2.0 as OpenAPI 3.0. Each operation is upgraded by itself, because the library throws at the first
 * that is malformed. Such a one is left so that the converter skips it, and `faults` has the reason by its label.
 */
export function upgradeSwagger(swagger: Node): { document: Node; faults: Map<string, string> } {
  const { paths: given, parameters: _inlined, responses, ...rest } = swagger;
  const document = upgrade({ ...rest, responses: keepObjects(responses) });
  // Without `schemes`, the API is on the scheme that the document came by.
  if (swagger.host && !swagger.schemes)
    document.servers = [{ url: `//${swagger.host}${swagger.basePath ?? ''}` }];

  const references = createReferences(swagger);
  const faults = new Map<string, string>();
  const items = new Map<string, Node>();
  for (const { method, path, label, id, tags, source, pathItem } of listOperations(swagger, references)
    .operations) {
    const item = items.get(path) ?? {};
    items.set(path, item);
    try {
      const operation = references.follow(source, 'the operation');
      const parameters = [pathItem.parameters ?? [], operation.parameters ?? []]
        .flat()
        .map((parameter) => references.follow(parameter, 'a parameter'));
      item[method.toLowerCase()] = upgradeOperation(operation, parameters, swagger);
    } catch (error) {
      item[method.toLowerCase()] = { operationId: id, tags, parameters: [{ $ref: 'unreadable' }] };
      faults.set(label, messageOf(error));
    }
  }
  return { document: { ...document, paths: { ...asNode(given), ...Object.fromEntries(items) } }, faults };
}

function keepObjects(map: unknown): Node {
  return Object.fromEntries(Object.entries(asNode(map)).filter(([, value]) => isRecord(value)));
}

/** The library rewrites the references into a section only if that section is there. */
function upgrade(parts: Node): Node {
  return upgradeFromTwoToThree({ definitions: {}, responses: {}, ...parts, swagger: '2.0' }) as Node;
}

function upgradeOperation(operation: Node, all: readonly Node[], swagger: Node): Node {
  // The operation's own parameters come later, and replace those of its path.
  const identify = ({ in: place, name }: Node) => (place === 'body' ? place : `${place} ${name}`);
  const parameters = [...new Map(all.map((parameter) => [identify(parameter), parameter])).values()];
  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  const consumes = listTypes(operation.consumes) ?? listTypes(swagger.consumes);
  const produces = listTypes(operation.produces) ?? listTypes(swagger.produces);

  // The library would drop a form field's items and bounds, so fields go through it as query parameters.
  const others = parameters.filter((parameter) => parameter.in !== 'formData');
  const ordered = [...others, ...fields.map((field) => ({ ...field, in: 'query' }))];
  const post = {
    ...operation,
    consumes,
    parameters: ordered,
    responses: keepObjects(operation.responses),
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
