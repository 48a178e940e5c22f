// A tool is listed with only the parts that its server's handshake supports.
import { type ReadonlyMembers, writeObject } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import type { Handshake, Needs } from '../../upstreams/upstream.js';

export function findMissingFeature(needed: readonly string[], handshake: Handshake): string | undefined {
  return needed.find((feature) => !handshake.features.includes(feature));
}

/** Leaves out the arguments and output schema that are not supported, and returns nothing if the tool is not. */
export function gateDefinition(
  definition: ReadonlyMembers,
  needs: Needs,
  handshake: Handshake,
): ReadonlyMembers | undefined {
  if (findMissingFeature(needs.tool, handshake)) return undefined;
  const gated = new Map(definition);
  if (findMissingFeature(needs.outputSchema ?? [], handshake)) gated.delete('outputSchema');

  const unsupported = needs.arguments?.filter(({ feature }) => !handshake.features.includes(feature)) ?? [];
  if (unsupported.length > 0) {
    const schema = splitObject(definition.get('inputSchema') ?? '{}');
    const properties = splitObject(schema.get('properties') ?? '{}');
    for (const { name } of unsupported) properties.delete(name);
    gated.set('inputSchema', writeObject(schema.set('properties', writeObject(properties))));
  }
  return gated;
}
