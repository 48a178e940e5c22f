import { $RefParser } from '@apidevtools/json-schema-ref-parser';
import { isRecord } from '../../../mcp/raw-json.js';

export const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'] as const;

/**
 * Replaces references to path items, parameters and request bodies with their targets. Schemas keep theirs,
 * because they may be circular. One that leads nowhere, or out of the document, stays for the converter to
 * report with its operation.
 */
export async function inlineReferences(document: Record<string, unknown>): Promise<void> {
  // With no resolver, the library has no way to a file or a host.
  const references = await new $RefParser().resolve(document, {
    resolve: { external: false, file: false, http: false },
  });
  const targets = new Map<string, unknown>();

  function lookUp(pointer: string): unknown {
    try {
      return references.get(pointer);
    } catch {
      return undefined;
    }
  }

  function inline(node: unknown): unknown {
    if (!isRecord(node)) return node;
    const { $ref: pointer, ...siblings } = node;
    if (typeof pointer !== 'string' || !pointer.startsWith('#/')) return node;
    if (!targets.has(pointer)) targets.set(pointer, lookUp(pointer));
    const target = targets.get(pointer);
    return isRecord(target) && !('$ref' in target) ? { ...target, ...siblings } : node;
  }

  const { paths } = document;
  if (!isRecord(paths)) return;
  for (const path of Object.keys(paths)) {
    const item = inline(paths[path]);
    if (!isRecord(item)) continue;
    paths[path] = item;
    for (const holder of [item, ...METHODS.map((method) => item[method])].filter(isRecord)) {
      if (Array.isArray(holder.parameters)) holder.parameters = holder.parameters.map(inline);
      if (holder.requestBody) holder.requestBody = inline(holder.requestBody);
    }
  }
}
