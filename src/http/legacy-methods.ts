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
import { writeNotification } from '../mcp/write-message.js';
import type { Edge, Exchange } from './exchange.js';
import { MAX_FOLLOWED } from './listen.js';

const MAX_URI_LENGTH = 8192;

type LegacyMethod = (
  edge: Edge,
  exchange: Exchange,
  message: ClientRequest,
  client: ClientProfile,
) => Answer | Promise<Answer>;

/** The methods that only the legacy era has. They set up what a modern client says in each request. */
export const LEGACY_METHODS: ReadonlyMap<string, LegacyMethod> = new Map<string, LegacyMethod>([
  ['initialize', initialize],
  ['ping', () => EMPTY_RESULT],
  ['logging/setLevel', setLevel],
  ['resources/subscribe', subscribe],
  ['resources/unsubscribe', unsubscribe],
]);

async function initialize(
  { gateway, sessions }: Edge,
  { grant, response }: Exchange,
  { params }: ClientRequest,
): Promise<Answer> {
  const asked = readString(params.get('protocolVersion'));
  const version = LEGACY_VERSIONS.find((known) => known === asked) ?? LATEST_LEGACY_VERSION;
  const [capabilities = '{}', info] = [params.get('capabilities'), params.get('clientInfo')].map((value) =>
    isRawObject(value) ? value : undefined,
  );
  if (!response.headersSent)
    response.setHeader('mcp-session-id', sessions.start(grant.id, { version, capabilities, info }));
  const result = toMembers({
    protocolVersion: version,
    serverInfo: IMPLEMENTATION,
    ...(await gateway.introduce(grant)),
  });
  return { kind: 'complete', result };
}

function setLevel({ sessionStates }: Edge, exchange: Exchange, { params }: ClientRequest): Answer {
  const level = LOG_LEVELS.find((known) => known === readString(params.get('level')));
  if (!level) return errorAnswer(ERROR.invalidParams, `"level" must be one of ${LOG_LEVELS.join(', ')}.`);
  sessionStates.require(exchange).logLevel = level;
  return EMPTY_RESULT;
}

async function subscribe(
  { gateway, sessionStates }: Edge,
  exchange: Exchange,
  { params }: ClientRequest,
  client: ClientProfile,
): Promise<Answer> {
  const raw = params.get('uri') ?? 'null';
  // Parsed into a string of its own: a slice would keep its whole request in memory for as long as the session.
  const uri = raw.length <= MAX_URI_LENGTH + 2 ? readValue(raw) : undefined;
  if (typeof uri !== 'string') {
    return errorAnswer(
      ERROR.invalidParams,
      `resources/subscribe needs a string "uri" of at most ${MAX_URI_LENGTH} characters.`,
    );
  }
  const state = sessionStates.require(exchange);
  if (!state.following.has(uri) && state.following.size >= MAX_FOLLOWED) {
    return errorAnswer(
      ERROR.invalidParams,
      `A session follows at most ${MAX_FOLLOWED} resources. Unsubscribe from one.`,
    );
  }
  const following =
    state.following.get(uri) ??
    gateway.followResource(exchange.grant, { uri, client }, (update) =>
      state.send(writeNotification('notifications/resources/updated', update)),
    );
  state.following.set(uri, following);
  const outcome = await following;
  if (outcome.kind === 'following') return EMPTY_RESULT;
  if (state.following.get(uri) === following) state.following.delete(uri);
  return outcome;
}

function unsubscribe({ sessionStates }: Edge, exchange: Exchange, { params }: ClientRequest): Answer {
  sessionStates.find(exchange)?.unfollow(readString(params.get('uri')) ?? '');
  return EMPTY_RESULT;
}
