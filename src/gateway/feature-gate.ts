// An upstream is sent only what its handshake says that it can do.
import { eraOf } from '../mcp/protocol.js';
import { type RawJSON, readValue } from '../mcp/raw-json.js';
import { type Answer, failure } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { TASK_VERSIONS } from '../mcp/tasks.js';
import type { Handshake, Needs, TransportFailure } from '../upstreams/upstream.js';
import type { AuthorizedCall } from './authorize.js';
import { findMissingFeature } from './catalog/supported-definitions.js';
import { failOutdated } from './client-result.js';

const SUPPORTED = { kind: 'supported' } as const;
const NO_COMPLETIONS: Answer = { kind: 'complete', result: new Map([['completion', '{"values":[]}']]) };

/** Checks a call against a handshake. `firstFailure` is how its first attempt ended, if this is a resend. */
export function checkFeatures(
  call: AuthorizedCall,
  handshake: Handshake,
  firstFailure: TransportFailure | undefined,
): typeof SUPPORTED | Answer {
  const { grant, request, entry } = call;
  if (request.method === 'completion/complete' && !handshake.features.includes('completions'))
    return NO_COMPLETIONS;
  if (entry.onlyAsTask && entry.onlyAsTask !== eraOf(request.client.version)) {
    const why = `this tool runs only as a task of MCP ${TASK_VERSIONS[entry.onlyAsTask]}, which this client does not speak, so the call was not sent.`;
    return failure(request.method, 'unsupported', why);
  }
  const remoteNeeds = grant.caller.kind === 'local' ? [] : (entry.needs.remoteCaller ?? []);
  const missing =
    findMissingFeature(remoteNeeds, handshake) ??
    findMissingFeature(listNeededFeatures(entry.needs, request.params.get('arguments')), handshake) ??
    findMissingFeature(firstFailure?.resend?.needs ?? [], handshake);
  return missing ? failOutdated(call, missing, firstFailure) : SUPPORTED;
}

function listNeededFeatures(needs: Needs, args: RawJSON | undefined): readonly string[] {
  if (!needs.arguments || args === undefined) return needs.tool;
  const given = splitObject(args);
  const used = needs.arguments.filter(
    ({ name, idle }) => given.has(name) && readValue(given.get(name)) !== idle,
  );
  return [...needs.tool, ...used.map(({ feature }) => feature)];
}
