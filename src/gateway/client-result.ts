// Turns the outcome of a call into the answer that the client receives.

import { ERROR, eraOf } from '../mcp/protocol.js';
import { type RawJSON, writeObject } from '../mcp/raw-json.js';
import { type Answer, failure, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { quote } from '../platform/text.js';
import type { TransportFailure } from '../upstreams/upstream.js';
import type { CatalogEntry } from './catalog/entries.js';

export function failAt({ server }: CatalogEntry, { method }: MCPRequest, code: string, what: string): Answer {
  return failure(method, code, `server ${quote(server)} ${what}.`);
}

/** `earlier` is how the first attempt ended, if this is a resend. */
export function failOffline(
  entry: CatalogEntry,
  request: MCPRequest,
  earlier: TransportFailure | undefined,
): Answer {
  const fate = explainFate(earlier);
  return entry.source.upstream.status().needsSignIn
    ? failAt(
        entry,
        request,
        'sign_in_required',
        `asks the gateway to sign in, ${fate}. "gatehouse status" says how`,
      )
    : failAt(entry, request, 'unavailable', `is offline, ${fate}. "gatehouse status" says why`);
}

export function failOutdated(
  entry: CatalogEntry,
  request: MCPRequest,
  feature: string,
  earlier: TransportFailure | undefined,
): Answer {
  const what = `lacks the feature "${feature}", ${explainFate(earlier)}${earlier ? '' : '. Upgrade that server'}`;
  return failAt(entry, request, entry.source.upstream.outdatedCode, what);
}

/** A model that takes a lost call for an unsent one would repeat its effect. */
function explainFate(earlier: TransportFailure | undefined): string {
  return earlier && !earlier.unsent
    ? 'so this call, which may have run before the connection dropped, was not sent again'
    : 'so this call was not sent';
}

/** An upstream's final answer, changed only where the client's era would misread it. */
export function adaptAnswer(answer: Answer, request: MCPRequest): Answer {
  if (answer.kind === 'error') return adaptError(answer.error, request);
  if (answer.kind !== 'complete' || request.method !== 'resources/read') return answer;
  const result = new Map(answer.result);
  if (eraOf(request.client.version) === 'modern') {
    // What a grant may read is its own, whatever the upstream thinks of sharing it.
    result.set('cacheScope', '"private"');
    if (!/^\d+$/.test(result.get('ttlMs') ?? '')) result.set('ttlMs', '0');
  } else {
    result.delete('cacheScope');
    result.delete('ttlMs');
  }
  return { kind: 'complete', result };
}

function adaptError(error: RawJSON, { method, client }: MCPRequest): Answer {
  const { code, message, data } = JSON.parse(error);
  const isModern = eraOf(client.version) === 'modern';
  const recode = (next: number): Answer => ({
    kind: 'error',
    error: writeObject(splitObject(error).set('code', String(next))),
  });

  if (code === ERROR.missingCapability && !isModern) return failure(method, 'unsupported', message);
  // These are about our own request, and would send the client off to mend its own.
  if (code === ERROR.headerMismatch || code === ERROR.unsupportedVersion) return recode(ERROR.internal);
  if (isModern && code === ERROR.resourceNotFound) return recode(ERROR.invalidParams);
  if (isModern && code === ERROR.urlElicitationRequired) return recode(ERROR.internal);
  if (!isModern && code === ERROR.invalidParams && method === 'resources/read' && data?.uri)
    return recode(ERROR.resourceNotFound);
  return { kind: 'error', error };
}
