// The tool definition that one operation becomes.
import { isRecord } from '../../../mcp/raw-json.js';
import type { ConvertedTool } from '../operation.js';
import type { Budget } from './budget.js';
import { buildInput } from './input-schema.js';
import { readAccepted } from './media-types.js';
import type { ListedOperation } from './operations.js';
import { type IsReserved, readParameters } from './parameters.js';
import { readPath } from './path-template.js';
import { asText, type Node, type References } from './references.js';
import { readRequirements } from './security.js';

interface Context {
  readonly document: Node;
  readonly references: References;
  readonly isReserved: IsReserved;
}

const MAX_TITLE = 120;
const MAX_DEFINITION = 1024 * 1024;

/** Throws the reason why the operation cannot be a tool. */
export function convertOperation(
  listed: ListedOperation,
  name: string,
  context: Context,
  budget: Budget,
): ConvertedTool {
  const { method, pathItem } = listed;
  const { document, references, isReserved } = context;
  if (method === 'TRACE') throw new Error('a TRACE request is answered with its own credentials');
  const source = references.follow(listed.source, 'the operation');
  const template = readPath(listed.path);
  const declared = readParameters([pathItem.parameters, source.parameters], template, references, isReserved);
  const requestBody = isRecord(source.requestBody) ? references.follow(source.requestBody, 'the body') : {};
  const { schema, parameters, body, note } = buildInput(declared, requestBody, references, budget);

  const summary = asText(source.summary) ?? asText(pathItem.summary);
  const details = asText(source.description) ?? asText(pathItem.description);
  // Clients cut a long description, so the route comes early. Being here, a change to it is a changed pin.
  const route = `${listed.label}${source.deprecated === true ? ' (deprecated)' : ''}`;
  const paragraphs = summary ? [summary, route, note, details] : [details, route, note];
  const definition = JSON.stringify({
    name,
    ...(summary && summary.length <= MAX_TITLE && !summary.includes('\n') && { title: summary }),
    description: [...new Set(paragraphs)].filter(Boolean).join('\n\n'),
    inputSchema: schema,
    annotations: annotate(method),
  });
  if (definition.length > MAX_DEFINITION) throw new Error('its definition would be over 1 MiB');
  budget.spend(definition.length);
  const { path, fixedQuery } = template;
  return {
    name,
    definition,
    operation: {
      method,
      path,
      ...(fixedQuery && { fixedQuery }),
      parameters,
      ...(body && { body }),
      accept: readAccepted(source.responses, references),
      security: readRequirements(source, document),
    },
  };
}

/** A POST may do anything, so it does not claim to be harmless; left unsaid, it counts as destructive. */
function annotate(method: string): Record<string, boolean> {
  if (['GET', 'HEAD', 'OPTIONS', 'QUERY'].includes(method))
    return { readOnlyHint: true, destructiveHint: false, idempotentHint: true };
  if (method === 'POST') return { readOnlyHint: false, idempotentHint: false };
  return { readOnlyHint: false, destructiveHint: true, idempotentHint: method !== 'PATCH' };
}
