// Every MCP request enters here. The route checks its origin and its token before it reads the body.
//
// From token to server, a call passes auth/bearer.ts, which finds its grant, and then gateway/call.ts, which asks
// gateway/authorize.ts whether the grant covers it. In between, messages.ts and gateway/gateway.ts only choose
// the handler for the request's method.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { fitsAudience, type Grant } from '../access/grants/grant.js';
import { findBearerToken } from '../http/guards.js';
import type { Router } from '../http/listener.js';
import type { Labels } from '../http/request-log.js';
import { findPathName } from '../http/site.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import type { RequestContext, RouteOptions } from './context.js';
import { answerPreflight, checkOrigin, isPreflight } from './cors.js';
import { endSession } from './legacy-methods.js';
import { answerBatch, answerMessage, labelMessages } from './messages.js';
import { sendRefusal } from './refusals.js';
import { Reply } from './reply.js';
import type { RequestLimits, Reservation } from './request-limits.js';
import { listenByGET } from './streams.js';

const REWRITTEN_HOST =
  'a token for the public URL was refused at the local URL. If a proxy sent it, have it pass Host on, or set "localUrl": false.';

/** The route runs on Node's own request and response, because every tool call passes here. */
export function createMCPRoute(options: RouteOptions, limits: RequestLimits): Router {
  const { endpoint, site } = options;
  const { checkBearer } = endpoint;

  async function serve(request: IncomingMessage, response: ServerResponse, path: string, labels: Labels) {
    const { headers, method } = request;
    const reply = new Reply(response, headers.accept, endpoint.clock, limits.unreadAnswers);
    let reservation: Reservation | undefined;
    try {
      checkOrigin(request, response, options);
      if (isPreflight(request)) return answerPreflight(request, response);

      const token = findBearerToken(headers.authorization);
      if (token === undefined)
        throw new Refusal(401, ERROR.invalidRequest, 'Sign in, or send a bearer token.');
      const grant = requireGrant(await checkBearer(token), findPathName(path));
      // Each grant has a share of the connections and the memory, which a request holds until it ends.
      reservation = limits.reserve(grant, response, reply);

      // A session gives no access. It only remembers what a legacy client said of itself.
      const session = endpoint.sessions.find(headers['mcp-session-id'], grant);
      const context = { request, response, reply, grant, session, token, bodyLength: 0 };
      if (method === 'POST') await servePost(context, reservation, labels);
      else if (method === 'GET' && reply.canStream) await listenByGET(endpoint, context);
      else if (method === 'DELETE') await endSession(endpoint, context);
      else throw new Refusal(405, ERROR.invalidRequest, 'POST JSON-RPC here, or GET an event stream.');
    } catch (error) {
      sendRefusal(error, { response, reply, path }, options);
    } finally {
      if (reservation) limits.release(reservation);
    }
  }

  /** Takes what the check in auth/bearer.ts has found. At `/mcp/NAME` the grant is narrowed to that `path`. */
  function requireGrant(grant: Grant | undefined, path: string | undefined): Grant {
    if (!grant) throw new Refusal(401, ERROR.invalidRequest, 'The token is unknown, expired or revoked.');
    if (!fitsAudience(grant, site.audience)) {
      if (site.isLoopback) options.hint(REWRITTEN_HOST);
      throw new Refusal(
        401,
        ERROR.invalidRequest,
        "The token is for the gateway's other URL. Sign in at this one.",
      );
    }
    if (grant.path === path) return grant;
    if (grant.path === undefined) return { ...grant, path };
    throw new Refusal(401, ERROR.invalidRequest, `The token is only for /mcp/${grant.path}.`);
  }

  async function servePost(context: RequestContext, reservation: Reservation, labels: Labels): Promise<void> {
    const isLate = !context.request.complete;
    const body = await limits.readBody(context.request, reservation);
    // A client can hold its body back for minutes, so the token is checked again after any wait for one.
    const grant = isLate ? requireGrant(await checkBearer(context.token), context.grant.path) : context.grant;
    const posted = limits.parse(body);
    labelMessages(labels, posted); // The labels are for the request log.
    const checked = { ...context, grant, bodyLength: body.length };
    if (!Array.isArray(posted)) await answerMessage(endpoint, checked, posted);
    else {
      limits.reserveBatch(reservation, posted.length);
      await answerBatch(endpoint, checked, posted, options.limits.upstreamMessageBytes);
    }
  }

  return serve;
}
