// This module turns whatever stopped an MCP request into its HTTP answer, and words the refusals of the limits.

import type { ServerResponse } from 'node:http';
import { buildChallenge } from '../auth/oauth/metadata.js';
import type { Limits } from '../config/schema/limits.js';
import { findBearerToken } from '../http/guards.js';
import { ClientGone, NoRoom } from '../http/request-body.js';
import type { ClientMessage } from '../mcp/parse-message.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import { messageOf } from '../platform/operator-error.js';
import { describeFault } from '../store/outage.js';
import type { RouteOptions } from './context.js';
import { METHODS } from './cors.js';
import type { Reply } from './reply.js';

/** An error that is no Refusal is our own fault. The operator is told, and the client gets 503, never 401. */
export function sendRefusal(
  error: unknown,
  { response, reply, path }: { response: ServerResponse; reply: Reply; path: string },
  options: RouteOptions,
): void {
  if (error instanceof ClientGone) return;
  const refusal = toRefusal(error, path, options);
  const { status } = refusal;
  if (!response.headersSent) {
    const { host, authorization } = response.req.headers;
    const hadToken = findBearerToken(authorization) !== undefined;
    if (status === 401)
      response.setHeader('www-authenticate', buildChallenge(options.site, host, path, hadToken));
    if (status === 503 && options.endpoint.openCalls.isDraining) response.setHeader('connection', 'close');
    if (status === 405) response.setHeader('allow', METHODS);
    if (status === 429 || status === 503) response.setHeader('retry-after', refusal.retryAfter);
  }
  if (!reply.end(refusal.toResponse(), status)) response.destroy();
}

function toRefusal(error: unknown, path: string, { limits, hint }: RouteOptions): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof NoRoom) return refuseCrowded(limits);
  hint(`a request to ${path} failed: ${messageOf(error)}`);
  return new Refusal(503, ERROR.internal, describeFault(error));
}

export function refuseOversized({ requestBytes }: Limits): Refusal {
  const message = `The request is larger than ${requestBytes} bytes (limits.requestBytes).`;
  return new Refusal(413, ERROR.invalidRequest, message);
}

function refuseCrowded({ requestBytesInFlight }: Limits): Refusal {
  return new Refusal(
    503,
    ERROR.internal,
    `Large requests in flight share ${requestBytesInFlight} bytes (limits.requestBytesInFlight), and one grant ` +
      'may fill three quarters. This one did not fit and was not run. Try again in a moment.',
  );
}

export function refuseBusy(): Refusal {
  const message =
    'Too many calls and streams are open (limits.connections), so this one was not run. Try again when one ends.';
  return new Refusal(429, ERROR.internal, message);
}

/** This is not a 503, which would invite a client to repeat a call that has had its effect. */
export function withholdAnswer(message?: ClientMessage): Refusal {
  const refusal = new Refusal(
    200,
    ERROR.internal,
    'The call has run, but its answer is withheld: too many large answers wait to be read, and their room ' +
      'follows limits.upstreamMessageBytes. Read each answer as it comes, and ask for fewer at once.',
  );
  if (message?.kind === 'request') refusal.id = message.id;
  return refusal;
}
