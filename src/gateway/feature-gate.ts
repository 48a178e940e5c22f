// An upstream is sent only what its handshake says that it can do.
import { type RawJSON, type ReadonlyMembers, readValue, writeObject } from '../mcp/raw-json.js';
import { splitObject } from '../mcp/scan-json.js';
import type { Caller, Handshake, Needs, TransportFailure } from '../upstreams/upstream.js';

/** What a tool needs to serve anyone but the owner's own client. */
function toRemoteNeeds(needs: Needs): Needs {
  return needs.remoteCaller ? { ...needs, tool: [...needs.remoteCaller, ...needs.tool] } : needs;
}

/** The features that a call needs. `earlier` is how its first attempt ended, if this is a resend. */
export function listCallNeeds(
  needs: Needs,
  caller: Caller,
  args: RawJSON | undefined,
  earlier: TransportFailure | undefined,
): readonly string[] {
  const needed = listNeededFeatures(caller.kind === 'local' ? needs : toRemoteNeeds(needs), args);
  return earlier?.resend ? [...needed, ...earlier.resend.needs] : needed;
}

function listNeededFeatures(needs: Needs, args: RawJSON | undefined): readonly string[] {
  if (!needs.arguments || args === undefined) return needs.tool;
  const given = splitObject(args);
  const used = needs.arguments.filter(
    ({ name, idle }) => given.has(name) && readValue(given.get(name)) !== idle,
  );
  return [...needs.tool, ...used.map(({ feature }) => feature)];
}

export function findMissingFeature(needed: readonly string[], handshake: Handshake): string | undefined {
  return needed.find((feature) => !handshake.features.includes(feature));
}

/** The definition with only what the handshake supports, or undefined if that is not the tool itself. */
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
