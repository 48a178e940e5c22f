// This module serves the JSON-RPC messages of an authenticated request, and hands each call to the gateway.

import type { Route } from '../gateway/gateway.js';
import type { Labels } from '../http/request-log.js';
import {
  type ClientMessage,
  type ClientNotification,
  type ClientRequest,
  isID,
} from '../mcp/parse-message.js';
import {
  ERROR,
  eraOf,
  IMPLEMENTATION,
  LOG_LEVELS,
  META,
  MODERN_VERSION,
  SUPPORTED_VERSIONS,
} from '../mcp/protocol.js';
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
import { sessionIDOf } from './sessions.js';
import { listen } from './streams.js';

export async function answerMessage(
  endpoint: MCPEndpoint,
  context: RequestContext,
  message: ClientMessage,
): Promise<void> {
  const answer = await serveMessage(endpoint, context, message);
  if (message.kind !== 'request') context.response.writeHead(202).end();
  else if (!context.reply.end(answer)) throw withholdAnswer(message);
}

/** A batch's answers wait in memory for the last, so together they get the room of one: `maxBytes`. */
export async function answerBatch(
  endpoint: MCPEndpoint,
  context: RequestContext,
  messages: readonly ClientMessage[],
  maxBytes: number,
): Promise<void> {
  const version = context.request.headers['mcp-protocol-version'] ?? context.session?.client.version;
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
      const answer = await serveMessage(endpoint, context, message);
      if (answer === undefined || answer.length <= SMALL_BYTES) return answer;
      if ((kept > 0 && kept + answer.length > maxBytes) || !context.reply.reserve(answer.length))
        throw withholdAnswer(message);
      kept += answer.length;
      return answer;
    } catch (error) {
      if (error instanceof Refusal) return error.toResponse();
      throw error;
    }
  }

  const given = (await Promise.all(messages.map(serve))).filter((answer) => answer !== undefined);
  const answers = given.length === 0 ? undefined : `[${given.join(',')}]`;
  if (!context.reply.end(answers, 200)) throw withholdAnswer();
}

/** Notes the method and the tool for the request's log line. */
export function labelMessages(labels: Labels, posted: ClientMessage | ClientMessage[]): void {
  if (Array.isArray(posted)) labels.rpc = 'batch';
  else if (posted.kind !== 'response') {
    labels.rpc = posted.method;
    if (posted.kind === 'request' && posted.method === 'tools/call')
      labels.tool = readString(posted.params.get('name'));
  }
}

/** Serves one message from a client, and returns the response to send, if it has one. Throws a Refusal. */
async function serveMessage(
  endpoint: MCPEndpoint,
  context: RequestContext,
  message: ClientMessage,
): Promise<string | undefined> {
  const { grant, session, request, reply } = context;
  if (message.kind === 'response') await endpoint.messageRouter.answer(context, message.envelope);
  if (message.kind === 'notification') await takeNotification(endpoint, context, message);
  if (message.kind !== 'request') return undefined;
  try {
    const client = identifyClient(message, request.headers, session?.client);
    const era = eraOf(client.version);
    const answer = await answerRequest(endpoint, context, message, client);
    if (answer.kind === 'error' && era === 'modern' && errorCodeOf(answer) === ERROR.missingCapability)
      reply.status = 400;
    return answer.kind === 'cancelled' ? undefined : writeResponse(message.id, answer, era);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    error.id = message.id;
    await endpoint.gateway.recordRefusal(grant, message, error.message);
    throw error;
  }
}

async function takeNotification(
  { messageRouter }: MCPEndpoint,
  context: RequestContext,
  { method, params }: ClientNotification,
): Promise<void> {
  const id = params.get('requestId');
  if (method === 'notifications/cancelled' && id) {
    const reason = readString(params.get('reason')) ?? 'the client cancelled';
    await messageRouter.cancel(context, id, reason);
  }
}

function answerRequest(
  endpoint: MCPEndpoint,
  context: RequestContext,
  message: ClientRequest,
  client: ClientProfile,
): Answer | Promise<Answer> {
  const { method } = message;
  const route = endpoint.gateway.route(method);
  if (route) {
    const { tracer } = endpoint.gateway;
    if (!tracer) return relay(endpoint, context, message, client, route);
    const { request, grant, session } = context;
    const received = { message, headers: request.headers, client, grant, sessionID: session?.id };
    return tracer.traceRequest(received, (span) => relay(endpoint, context, message, client, route, span));
  }

  const isModern = eraOf(client.version) === 'modern';
  const legacyMethod = isModern ? undefined : LEGACY_METHODS.get(method);
  if (legacyMethod) return legacyMethod(endpoint, context, message, client);
  if (isModern && method === 'server/discover') return discover(endpoint, context);
  if (isModern && method === 'subscriptions/listen') return listen(endpoint, context, message, client);
  // To a legacy client, 404 would mean that its session has gone.
  throw new Refusal(isModern ? 404 : 200, ERROR.methodNotFound, `Method not found: ${quote(method)}.`);
}

async function relay(
  endpoint: MCPEndpoint,
  context: RequestContext,
  { id, method, params, meta }: ClientRequest,
  client: ClientProfile,
  route: Route,
  span?: object,
): Promise<Answer> {
  const { openCalls, sessionStore, messageRouter } = endpoint;
  const { grant, reply } = context;
  const { headers } = context.request;
  const isModern = eraOf(client.version) === 'modern';
  const ownLevel = takeLogLevel(meta);
  const token = meta.get(META.progressToken);
  meta.delete(META.progressToken);

  function notify(name: string, members: ReadonlyMembers): void {
    const message = writeNotification(name, members);
    // That a URL elicitation is complete is usually heard after its call has ended.
    if (reply.send(message) || name !== 'notifications/elicitation/complete') return;
    messageRouter.notify(context, message);
  }

  const call = openCalls.open(grant.id, sessionIDOf(context), id);
  // Hanging up is how a modern client cancels. For a legacy one it means nothing, and its call runs on.
  if (isModern) onHangUp(context, () => call.cancellation.cancel('the client hung up'));
  reply.wait();
  try {
    // The call is open by now, so a cancellation finds it while the session's level is read.
    const level = isModern ? ownLevel : sessionStore.findLogLevel(context);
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
      bodyLength: context.bodyLength,
      headers: isModern && headers['mcp-protocol-version'] !== undefined ? headers : undefined,
      span,
    };
    let answer = await route(grant, request);
    if (answer.kind === 'input_required' && !isModern)
      answer = await answerQuestions(endpoint, context, route, request, answer);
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
    ...(await gateway.introduce(grant, MODERN_VERSION)),
    ttlMs: 0,
    cacheScope: 'private',
    _meta: { [META.serverInfo]: IMPLEMENTATION },
  });
  return { kind: 'complete', result };
}
