// The endpoint answers these methods itself, for clients of the revisions before 2026-07-28.
import type { ClientRequest } from '../mcp/parse-message.js';
import {
  ERROR,
  IMPLEMENTATION,
  LATEST_LEGACY_VERSION,
  LEGACY_VERSIONS,
  LOG_LEVELS,
} from '../mcp/protocol.js';
import { isRawObject, readString, readValue, toMembers } from '../mcp/raw-json.js';
import { type Answer, type ClientProfile, EMPTY_RESULT, errorAnswer } from '../mcp/request.js';
import type { MCPEndpoint, RequestContext } from './context.js';
import { MAX_FOLLOWED } from './streams.js';

const MAX_URI_LENGTH = 8192;

type LegacyMethod = (
  endpoint: MCPEndpoint,
  context: RequestContext,
  message: ClientRequest,
  client: ClientProfile,
) => Answer | Promise<Answer>;

/** These methods set up what a modern client says in each request. */
export const LEGACY_METHODS: ReadonlyMap<string, LegacyMethod> = new Map<string, LegacyMethod>([
  ['initialize', initialize],
  ['ping', () => EMPTY_RESULT],
  ['logging/setLevel', setLevel],
  ['resources/subscribe', subscribe],
  ['resources/unsubscribe', unsubscribe],
]);

async function initialize(
  { gateway, sessions }: MCPEndpoint,
  { grant, response }: RequestContext,
  { params }: ClientRequest,
): Promise<Answer> {
  const asked = readString(params.get('protocolVersion'));
  const version = LEGACY_VERSIONS.find((known) => known === asked) ?? LATEST_LEGACY_VERSION;
  const [capabilities = '{}', info] = [params.get('capabilities'), params.get('clientInfo')].map((value) =>
    isRawObject(value) ? value : undefined,
  );
  if (!response.headersSent)
    response.setHeader('mcp-session-id', sessions.start(grant, { version, capabilities, info }));
  const result = toMembers({
    protocolVersion: version,
    serverInfo: IMPLEMENTATION,
    ...(await gateway.introduce(grant, version)),
  });
  return { kind: 'complete', result };
}

async function setLevel(
  { sessionStore }: MCPEndpoint,
  context: RequestContext,
  { params }: ClientRequest,
): Promise<Answer> {
  const level = LOG_LEVELS.find((known) => known === readString(params.get('level')));
  if (!level) return errorAnswer(ERROR.invalidParams, `"level" must be one of ${LOG_LEVELS.join(', ')}.`);
  await sessionStore.setLogLevel(context, level);
  return EMPTY_RESULT;
}

async function subscribe(
  { gateway, sessionStates, sessionStore }: MCPEndpoint,
  context: RequestContext,
  { params }: ClientRequest,
  client: ClientProfile,
): Promise<Answer> {
  const raw = params.get('uri') ?? 'null';
  // The URI is parsed into a string of its own, because a slice would keep its whole request in memory.
  const uri = raw.length <= MAX_URI_LENGTH + 2 ? readValue(raw) : undefined;
  if (typeof uri !== 'string') {
    return errorAnswer(
      ERROR.invalidParams,
      `resources/subscribe needs a string "uri" of at most ${MAX_URI_LENGTH} characters.`,
    );
  }
  const state = sessionStates.require(context);
  if (!state.following.has(uri) && state.following.size >= MAX_FOLLOWED) return refuseMore();
  const outcome = await state.follow(gateway, context.grant, { uri, client });
  if (outcome.kind !== 'following') return outcome;
  return (await sessionStore.addSubscription(context, uri)) ? EMPTY_RESULT : refuseMore();
}

function refuseMore(): Answer {
  return errorAnswer(
    ERROR.invalidParams,
    `A session follows at most ${MAX_FOLLOWED} resources. Unsubscribe from one.`,
  );
}

async function unsubscribe(
  { sessionStore }: MCPEndpoint,
  context: RequestContext,
  { params }: ClientRequest,
): Promise<Answer> {
  await sessionStore.removeSubscription(context, readString(params.get('uri')) ?? '');
  return EMPTY_RESULT;
}

/** Answers the DELETE with which a client ends its session. */
export async function endSession(endpoint: MCPEndpoint, context: RequestContext): Promise<void> {
  if (context.session) await endpoint.sessionStore.end(context);
  context.response.writeHead(204).end();
}
