// This module serves the JSON-RPC messages of an authenticated request, and hands each call to the gateway.
import type { Route } from '../gateway/gateway.js';
import {
  type ClientMessage,
  type ClientNotification,
  type ClientRequest,
  isID,
} from '../mcp/parse-message.js';
import { ERROR, eraOf, IMPLEMENTATION, LOG_LEVELS, META, SUPPORTED_VERSIONS } from '../mcp/protocol.js';
import { type Members, type ReadonlyMembers, readString, toMembers } from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';
import {
  type Answer,
  type ClientProfile,
  errorAnswer,
  errorCodeOf,
  type MCPRequest,
} from '../mcp/request.js';
import { writeNotification, writeResponse } from '../mcp/write-message.js';
import { SMALL_BYTES } from '../platform/byte-budget.js';
import { quote } from '../platform/text.js';
import { identifyClient } from './client-profile.js';
import { type MCPEndpoint, onHangUp, type RequestContext } from './context.js';
import { LEGACY_METHODS } from './legacy-methods.js';
import { answerQuestions } from './legacy-questions.js';
import { withholdAnswer } from './refusals.js';
import { listen } from './streams.js';

/** Serves one message from a client, and returns the response to send, if it has one. Throws a Refusal. */
export async function serveMessage(
  edge: MCPEndpoint,
  exchange: RequestContext,
  message: ClientMessage,
): Promise<string | undefined> {
  const { grant, session, request, reply } = exchange;
  if (message.kind === 'response') await edge.messageRouter.answer(exchange, message.envelope);
  if (message.kind === 'notification') await takeNotification(edge, exchange, message);
  if (message.kind !== 'request') return undefined;
  try {
    const client = identifyClient(message, request.headers, session?.client);
    const era = eraOf(client.version);
    const answer = await answerRequest(edge, exchange, message, client);
    if (answer.kind === 'error' && era === 'modern' && errorCodeOf(answer) === ERROR.missingCapability)
      reply.status = 400;
    return answer.kind === 'cancelled' ? undefined : writeResponse(message.id, answer, era);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    error.id = message.id;
    await edge.gateway.recordRefusal(grant, message, error.message);
    throw error;
  }
}

async function takeNotification(
  { messageRouter }: MCPEndpoint,
  exchange: RequestContext,
  { method, params }: ClientNotification,
): Promise<void> {
  const id = params.get('requestId');
  if (method === 'notifications/roots/list_changed') await messageRouter.changeRoots(exchange);
  if (method === 'notifications/cancelled' && id) {
    const reason = readString(params.get('reason')) ?? 'the client cancelled';
    await messageRouter.cancel(exchange, id, reason);
  }
}

function answerRequest(
  edge: MCPEndpoint,
  exchange: RequestContext,
  message: ClientRequest,
  client: ClientProfile,
): Answer | Promise<Answer> {
  const { method } = message;
  const route = edge.gateway.route(method);
  if (route) return relay(edge, exchange, message, client, route);

  const isModern = eraOf(client.version) === 'modern';
  const legacyMethod = isModern ? undefined : LEGACY_METHODS.get(method);
  if (legacyMethod) return legacyMethod(edge, exchange, message, client);
  if (isModern && method === 'server/discover') return discover(edge, exchange);
  if (isModern && method === 'subscriptions/listen') return listen(edge, exchange, message, client);
  // To a legacy client, 404 would mean that its session has gone.
  throw new Refusal(isModern ? 404 : 200, ERROR.methodNotFound, `Method not found: ${quote(method)}.`);
}

async function relay(
  edge: MCPEndpoint,
  exchange: RequestContext,
  { id, method, params, meta }: ClientRequest,
  client: ClientProfile,
  route: Route,
): Promise<Answer> {
  const { openCalls, sessionStore, messageRouter } = edge;
  const { grant, session, reply } = exchange;
  const { headers } = exchange.request;
  const isModern = eraOf(client.version) === 'modern';
  const ownLevel = takeLogLevel(meta);
  const token = meta.get(META.progressToken);
  meta.delete(META.progressToken);

  function notify(name: string, members: ReadonlyMembers): void {
    const message = writeNotification(name, members);
    // That a URL elicitation is complete is usually heard after its call has ended.
    if (reply.send(message) || name !== 'notifications/elicitation/complete') return;
    messageRouter.notify(exchange, message);
  }

  const call = openCalls.open(grant.id, session?.id, id);
  // Hanging up is how a modern client cancels. For a legacy one it means nothing, and its call runs on.
  if (isModern) onHangUp(exchange, () => call.cancellation.cancel('the client hung up'));
  reply.wait();
  try {
    // The call is open by now, so a cancellation finds it while the session's level is read.
    const level = isModern ? ownLevel : sessionStore.findLogLevel(exchange);
    const request: MCPRequest = {
      method,
      params,
      meta,
      // A legacy client is asked over the call's stream, so without one it can be asked nothing.
      client: isModern || reply.canStream ? client : { ...client, capabilities: '{}' },
      onProgress:
        token !== undefined && isID(token)
          ? (progress) =>
              notify('notifications/progress', new Map([[META.progressToken, token], ...progress]))
          : undefined,
      logLevel: level instanceof Promise ? await level : level,
      notify,
      cancellation: call.cancellation,
      bodyLength: exchange.bodyLength,
      headers: isModern && headers['mcp-protocol-version'] !== undefined ? headers : undefined,
    };
    let answer = await route(grant, request);
    if (answer.kind === 'input_required' && !isModern)
      answer = await answerQuestions(edge, exchange, route, request, answer);
    return openCalls.isRevoked(grant.id)
      ? errorAnswer(ERROR.internal, 'This grant was revoked during the call.')
      : answer;
  } finally {
    openCalls.close(call);
  }
}

function takeLogLevel(meta: Members): string | undefined {
  const raw = meta.get(META.logLevel);
  if (raw === undefined) return undefined;
  meta.delete(META.logLevel);
  const level = LOG_LEVELS.find((known) => known === readString(raw));
  if (!level)
    throw new Refusal(400, ERROR.invalidParams, `The log level must be one of ${LOG_LEVELS.join(', ')}.`);
  return level;
}

async function discover({ gateway }: MCPEndpoint, { grant }: RequestContext): Promise<Answer> {
  const result = toMembers({
    supportedVersions: SUPPORTED_VERSIONS,
    ...(await gateway.introduce(grant)),
    ttlMs: 0,
    cacheScope: 'private',
    _meta: { [META.serverInfo]: IMPLEMENTATION },
  });
  return { kind: 'complete', result };
}

/** A batch's answers wait in memory for the last, so together they get the room of one: `maxBytes`. */
export async function serveBatch(
  edge: MCPEndpoint,
  exchange: RequestContext,
  messages: readonly ClientMessage[],
  maxBytes: number,
): Promise<string | undefined> {
  const version = exchange.request.headers['mcp-protocol-version'] ?? exchange.session?.client.version;
  if (version !== undefined && version > '2025-03-26') {
    throw new Refusal(
      400,
      ERROR.invalidRequest,
      'MCP has had no batches since 2025-06-18. Send one message in each request.',
    );
  }

  let kept = 0;
  async function serve(message: ClientMessage): Promise<string | undefined> {
    try {
      const answer = await serveMessage(edge, exchange, message);
      if (answer === undefined || answer.length <= SMALL_BYTES) return answer;
      if ((kept > 0 && kept + answer.length > maxBytes) || !exchange.reply.reserve(answer.length))
        throw withholdAnswer(message);
      kept += answer.length;
      return answer;
    } catch (error) {
      if (error instanceof Refusal) return error.toResponse();
      throw error;
    }
  }

  const given = (await Promise.all(messages.map(serve))).filter((answer) => answer !== undefined);
  return given.length === 0 ? undefined : `[${given.join(',')}]`;
}
