// The endpoint sends these refusals when a request passes one of its limits.
import type { Limits } from '../config/schema/limits.js';
import type { ClientMessage } from '../mcp/parse-message.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';

const MAX_MEMBERS = 1000;

/**
 * The members of these objects are held one by one, at ten times their size on the wire, so that a few
 * requests within limits.requestBytesInFlight could fill the heap. Throws a Refusal.
 */
export function checkMemberCount(message: ClientMessage): void {
  const { size } = message.kind === 'response' ? message.envelope : message.params;
  if (size + (message.kind === 'request' ? message.meta.size : 0) <= MAX_MEMBERS) return;
  const fix = `"params" and "_meta" hold at most ${MAX_MEMBERS} members together. Put data in "arguments"`;
  const refusal = new Refusal(400, ERROR.invalidRequest, `Invalid request: ${fix}.`);
  if (message.kind === 'request') refusal.id = message.id;
  throw refusal;
}

export function refuseOversized({ requestBytes }: Limits): Refusal {
  const message = `The request is larger than ${requestBytes} bytes (limits.requestBytes).`;
  return new Refusal(413, ERROR.invalidRequest, message);
}

export function refuseCrowded({ requestBytesInFlight }: Limits): Refusal {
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

/** Not a 503, which would invite a client to repeat a call that has had its effect. */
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
