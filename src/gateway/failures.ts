import { type Answer, failure, type MCPRequest } from '../mcp/request.js';
import { quote } from '../platform/text.js';
import type { TransportFailure } from '../upstreams/upstream.js';
import type { Entry } from './entries.js';

export function failAt({ server }: Entry, { method }: MCPRequest, code: string, what: string): Answer {
  return failure(method, code, `server ${quote(server)} ${what}.`);
}

/** `earlier` is how the first attempt ended, if this is a resend. */
export function failOffline(
  entry: Entry,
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
  entry: Entry,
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
