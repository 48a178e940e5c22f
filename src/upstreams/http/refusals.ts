// The interpretation of a 4xx response, which is either an answer or a sign that the server lost the session.
import { ERROR, MODERN_VERSION } from '../../mcp/protocol.js';
import { errorCodeOf } from '../../mcp/request.js';
import type { HTTPResponse } from '../../platform/http-response.js';
import { type Outcome, readAnswer, tryScan } from '../mcp/peer.js';
import { transportFailure, unsentFailure } from '../upstream.js';
import type { Endpoint } from './endpoint.js';

const ERROR_BYTES = 1024 * 1024;

/** What a handler fails with. Some servers give these an HTTP status too, after the call has run. */
const HANDLER_ERRORS: readonly unknown[] = [
  ERROR.methodNotFound,
  ERROR.invalidParams,
  ERROR.internal,
  ERROR.resourceNotFound,
];

/** A 4xx is the server's answer to this request, or else a sign that it has restarted or changed its era. */
export async function readRefusal(
  endpoint: Endpoint,
  response: HTTPResponse,
  id: number,
  version: string | undefined,
): Promise<Outcome> {
  const status = response.statusCode;
  const text = (await response.text(ERROR_BYTES)) ?? '';
  const message = tryScan(text);
  if (message) endpoint.mask.apply(message);
  const answer = message?.envelope.has('error') ? readAnswer(message) : undefined;
  const code = answer?.kind === 'error' ? errorCodeOf(answer) : undefined;
  const isOurs = message?.envelope.get('id') === String(id);

  function isForgotten(): boolean {
    if (version === MODERN_VERSION) return status <= 405 && (!isOurs || code === ERROR.unsupportedVersion);
    if (isOurs && HANDLER_ERRORS.includes(code))
      return status === 404 ? /session/i.test(text) : /mcp-session-id|protocolVersion/i.test(text);
    if (status !== 400) return status === 404;
    return (
      /session|initializ|protocolVersion/i.test(text) ||
      code === ERROR.unsupportedVersion ||
      code === ERROR.headerMismatch
    );
  }

  const reason = endpoint.quoteReason(text);
  if (version !== undefined && isForgotten()) {
    return unsentFailure(`the server no longer knows this connection (HTTP ${status})${reason}`);
  }
  // A server of the HTTP+SSE transport may turn the handshake away in JSON-RPC's form, without having read it.
  const isUnread = version === undefined && !isOurs && status <= 405 && code !== ERROR.unsupportedVersion;
  if (answer?.kind === 'error' && !isUnread) return answer;
  return { ...transportFailure('bad_reply', `the server answered HTTP ${status}${reason}`), status };
}
