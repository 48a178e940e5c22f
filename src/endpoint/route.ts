// Every MCP request enters here. The route checks its origin and its token before it reads the body.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Grant, quotaKeyOf } from '../access/grants/grant.js';
import { findBearerToken } from '../auth/bearer.js';
import { buildChallenge } from '../auth/oauth/metadata.js';
import type { Limits } from '../config/schema/limits.js';
import type { Connections } from '../http/connections.js';
import type { Guards } from '../http/guards.js';
import { ClientGone, NoRoom, readBody } from '../http/request-body.js';
import type { Labels } from '../http/request-log.js';
import type { Site } from '../http/site.js';
import { parsePost } from '../mcp/parse-message.js';
import { ERROR } from '../mcp/protocol.js';
import { readString } from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';
import { ByteBudget, ByteReservation, SMALL_BYTES } from '../platform/byte-budget.js';
import type { Clock } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import { quote } from '../platform/text.js';
import { describeFault } from '../store/outage.js';
import type { MCPEndpoint, RequestContext } from './context.js';
import { serveBatch, serveMessage } from './messages.js';
import { checkMemberCount, refuseBusy, refuseCrowded, refuseOversized, withholdAnswer } from './refusals.js';
import { Reply } from './reply.js';
import { listenByGET } from './streams.js';

export interface MCPRouteOptions {
  readonly edge: MCPEndpoint;
  readonly site: Site;
  readonly guards: Guards;
  readonly connections: Connections;
  readonly limits: Limits;
  readonly clock: Clock;
  /** Tells the operator, but not once for every request. */
  hint(message: string): void;
}

export type MCPRoute = (
  request: IncomingMessage,
  response: ServerResponse,
  path: string,
  labels: Labels,
) => Promise<void>;

const SLOW_BODY_MS = 50;
/** Unread answers share the room of this many of the largest, and no less than `MIN_UNREAD_BYTES`. */
const UNREAD_ANSWERS = 4;
const MIN_UNREAD_BYTES = 16 * 1024 * 1024;
/** Small requests have a room of their own, so that no large one can crowd them out. Those up to `TINY_BYTES` are not counted. */
const SMALL_IN_FLIGHT_BYTES = 64 * 1024 * 1024;
const TINY_BYTES = 4096;
const METHODS = 'GET, POST, DELETE, OPTIONS';
const HEADERS =
  'Authorization, Content-Type, Accept, Last-Event-ID, MCP-Protocol-Version, Mcp-Session-Id, Mcp-Method, Mcp-Name';

/** `/mcp` and `/`, on Node's own request and response, because every tool call passes here. */
export function createMCPRoute(options: MCPRouteOptions): MCPRoute {
  const { edge, site, guards, connections, limits, clock, hint } = options;
  const { checkBearer } = edge;
  const inFlight = new ByteBudget(limits.requestBytesInFlight);
  const smallInFlight = new ByteBudget(SMALL_IN_FLIGHT_BYTES);
  const unread = new ByteBudget(Math.max(UNREAD_ANSWERS * limits.upstreamMessageBytes, MIN_UNREAD_BYTES));

  function checkOrigin(origin: string, response: ServerResponse): void {
    if (!guards.isAllowedOrigin(origin)) {
      hint(`refused a request from the origin ${quote(origin)}. If it is yours, add it to "allowedOrigins".`);
      throw new Refusal(
        403,
        ERROR.invalidRequest,
        'This origin is not allowed. The operator can add it to "allowedOrigins".',
      );
    }
    response.setHeader('access-control-allow-origin', origin);
    response.setHeader('access-control-expose-headers', 'WWW-Authenticate, Mcp-Session-Id, Retry-After');
    response.setHeader('vary', 'Origin');
  }

  async function requireGrant(token: string | undefined): Promise<Grant> {
    const grant = token === undefined ? undefined : await checkBearer(token);
    if (grant) return grant;
    const why =
      token === undefined ? 'Sign in, or send a bearer token.' : 'The token is unknown, expired or revoked.';
    throw new Refusal(401, ERROR.invalidRequest, why);
  }

  async function post(
    opened: RequestContext,
    labels: Labels,
    claim: ByteReservation | undefined,
    slots: ByteReservation,
  ): Promise<void> {
    const checkedAt = performance.now();
    const body = await readBody(opened.request, limits.requestBytes, claim);
    if (body === undefined) throw refuseOversized(limits);
    opened.bodyLength = body.length;
    // A client can hold its body back for minutes, and must not keep the grant's old terms that way.
    const exchange =
      performance.now() - checkedAt > SLOW_BODY_MS
        ? { ...opened, grant: await requireGrant(opened.token) }
        : opened;
    const posted = parsePost(body, limits.jsonDepth);
    if (body.length > SMALL_BYTES) [posted].flat().forEach(checkMemberCount);
    if (Array.isArray(posted)) {
      labels.rpc = 'batch';
      // Each call may need a connection to its server.
      if (!slots.growTo(posted.length)) throw refuseBusy();
      const answers = await serveBatch(edge, exchange, posted, limits.upstreamMessageBytes);
      if (!exchange.reply.end(answers, 200)) throw withholdAnswer();
      return;
    }
    if (posted.kind !== 'response') labels.rpc = posted.method;
    if (posted.kind === 'request' && posted.method === 'tools/call')
      labels.tool = readString(posted.params.get('name'));
    const answer = await serveMessage(edge, exchange, posted);
    if (posted.kind !== 'request') exchange.response.writeHead(202).end();
    else if (!exchange.reply.end(answer)) throw withholdAnswer(posted);
  }

  function toRefusal(error: unknown, path: string): Refusal {
    if (error instanceof Refusal) return error;
    if (error instanceof NoRoom) return refuseCrowded(limits);
    hint(`a request to ${path} failed: ${messageOf(error)}`);
    return new Refusal(503, ERROR.internal, describeFault(error));
  }

  return async (request, response, path, labels) => {
    const { headers, method } = request;
    const reply = new Reply(response, headers.accept, clock, unread);
    const token = findBearerToken(headers.authorization);
    let claim: ByteReservation | undefined;
    let slots: ByteReservation | undefined;
    try {
      if (headers.origin !== undefined) checkOrigin(headers.origin, response);
      if (method === 'OPTIONS' && headers['access-control-request-method'] !== undefined) {
        answerPreflight(request, response);
        return;
      }
      const grant = await requireGrant(token);
      const share = quotaKeyOf(grant);
      reply.holder = share;
      slots = connections.admit(response, share);
      if (!slots) {
        hint(
          `refused a request of ${quote(grant.caller.name)}, because too many are open (limits.connections).`,
        );
        throw refuseBusy();
      }
      // A body stays in memory until its call ends, so that is how long it counts.
      const declared = Number(headers['content-length']);
      if (!(declared <= SMALL_BYTES)) claim = new ByteReservation(inFlight, share);
      else if (declared > TINY_BYTES) {
        claim = new ByteReservation(smallInFlight, share);
        if (!claim.growTo(declared)) throw refuseBusy();
      }
      const session = edge.sessions.find(headers['mcp-session-id'], grant.id);
      const exchange = { request, response, reply, grant, session, token: token ?? '', bodyLength: 0 };
      if (method === 'POST') await post(exchange, labels, claim, slots);
      else if (method === 'GET' && reply.canStream) await listenByGET(edge, exchange);
      else if (method === 'DELETE') {
        if (session) await edge.sessionStore.end(exchange);
        response.writeHead(204).end();
      } else throw new Refusal(405, ERROR.invalidRequest, 'POST JSON-RPC here, or GET an event stream.');
    } catch (error) {
      if (error instanceof ClientGone) return;
      const refusal = toRefusal(error, path);
      const { status } = refusal;
      if (!response.headersSent) {
        if (status === 401)
          response.setHeader(
            'www-authenticate',
            buildChallenge(site, headers.host, path, token !== undefined),
          );
        if (status === 503 && edge.openCalls.isDraining) response.setHeader('connection', 'close');
        if (status === 405) response.setHeader('allow', METHODS);
        if (status === 429 || status === 503) response.setHeader('retry-after', refusal.retryAfter);
      }
      if (!reply.end(refusal.toResponse(), status)) response.destroy();
    } finally {
      claim?.release();
      slots?.release();
    }
  };
}

function answerPreflight({ headers }: IncomingMessage, response: ServerResponse): void {
  response
    .writeHead(204, {
      'access-control-allow-methods': METHODS,
      // Tools name their own Mcp-Param-* headers, so what is asked for is allowed too.
      'access-control-allow-headers': [HEADERS, headers['access-control-request-headers'] ?? []]
        .flat()
        .join(', '),
      'access-control-max-age': '600',
    })
    .end();
}
