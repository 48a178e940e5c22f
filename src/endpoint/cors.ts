// This module lets pages of the allowed origins call the MCP route, and refuses every other origin.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Guards } from '../http/guards.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import { quote } from '../platform/text.js';

export const METHODS = 'GET, POST, DELETE, OPTIONS';
const HEADERS =
  'Authorization, Content-Type, Accept, Last-Event-ID, MCP-Protocol-Version, Mcp-Session-Id, Mcp-Method, Mcp-Name';

/** Throws a Refusal for an origin that is not allowed. Only browsers send one, so a request without one passes. */
export function checkOrigin(
  { headers: { origin } }: IncomingMessage,
  response: ServerResponse,
  { guards, hint }: { readonly guards: Guards; hint(message: string): void },
): void {
  if (origin === undefined) return;
  if (!guards.isAllowedOrigin(origin)) {
    hint(`refused a request from the origin ${quote(origin)}. If it is yours, add it to "allowedOrigins".`);
    const message = 'This origin is not allowed. The operator can add it to "allowedOrigins".';
    throw new Refusal(403, ERROR.invalidRequest, message);
  }
  response.setHeader('access-control-allow-origin', origin);
  response.setHeader('access-control-expose-headers', 'WWW-Authenticate, Mcp-Session-Id, Retry-After');
  response.setHeader('vary', 'Origin');
}

export function isPreflight({ method, headers }: IncomingMessage): boolean {
  return method === 'OPTIONS' && headers['access-control-request-method'] !== undefined;
}

export function answerPreflight({ headers }: IncomingMessage, response: ServerResponse): void {
  // Tools name their own Mcp-Param-* headers, so whatever the browser asks for is allowed too.
  const allowed = [HEADERS, headers['access-control-request-headers'] ?? []].flat().join(', ');
  response
    .writeHead(204, {
      'access-control-allow-methods': METHODS,
      'access-control-allow-headers': allowed,
      'access-control-max-age': '600',
    })
    .end();
}
