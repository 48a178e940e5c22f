// These are the long-lived streams on which a client hears of changed lists and resources.
import type { ClientRequest } from '../mcp/parse-message.js';
import { ERROR, FAMILIES, META } from '../mcp/protocol.js';
import {
  isRecord,
  type RawJSON,
  type ReadonlyMembers,
  readValue,
  toMembers,
  writeObject,
} from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';
import type { Answer, ClientProfile } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { writeNotification } from '../mcp/write-message.js';
import { type MCPEndpoint, onHangUp, type RequestContext } from './context.js';
import { TOKEN_ENDED } from './open-calls.js';
import { sessionIDOf } from './sessions.js';

export const MAX_FOLLOWED = 256;
const MAX_FILTER_LENGTH = 1024 * 1024;

/** Serves `subscriptions/listen`, the modern stream of changes. Its answer marks a graceful end. */
export async function listen(
  endpoint: MCPEndpoint,
  context: RequestContext,
  { id, params }: ClientRequest,
  client: ClientProfile,
): Promise<Answer> {
  const { gateway } = endpoint;
  const { grant, reply } = context;
  const { families, uris } = readFilter(params.get('notifications'));
  if (!reply.canStream) throw new Refusal(406, ERROR.invalidRequest, 'Accept text/event-stream to listen.');

  const tag = (members: ReadonlyMembers = new Map()): ReadonlyMembers =>
    new Map(members).set(
      '_meta',
      writeObject(splitObject(members.get('_meta') ?? '{}').set(META.subscriptionID, id)),
    );
  // Nothing may come before the acknowledgement.
  let held: string[] | undefined = [];
  function send(method: string, members?: ReadonlyMembers): void {
    const message = writeNotification(method, tag(members));
    if (held) held.push(message);
    else reply.send(message);
  }

  const ended = holdStream(endpoint, context, id);
  const stops = [
    gateway.watchLists(
      grant,
      (family) => families.includes(family) && send(`notifications/${family}/list_changed`),
    ),
  ];
  const followed: string[] = [];
  await Promise.all(
    [...new Set(uris)].map(async (uri) => {
      const following = await gateway.subscribeToResource(grant, { uri, client }, (update) =>
        send('notifications/resources/updated', update),
      );
      if (following.kind !== 'following') return;
      stops.push(following.stop);
      followed.push(uri);
    }),
  );

  const honoured = {
    ...Object.fromEntries(families.map((family) => [`${family}ListChanged`, true])),
    ...(followed.length > 0 && { resourceSubscriptions: uris.filter((uri) => followed.includes(uri)) }),
  };
  const early = held;
  held = undefined;
  send('notifications/subscriptions/acknowledged', new Map([['notifications', JSON.stringify(honoured)]]));
  for (const message of early) reply.send(message);
  const reason = await ended;
  for (const stop of stops) stop();
  // A result would tell the client not to listen again.
  return reason === TOKEN_ENDED ? { kind: 'cancelled' } : { kind: 'complete', result: tag() };
}

/** Takes only what is used, since a stream keeps it for hours. Throws a Refusal. */
function readFilter(raw: RawJSON = 'null') {
  const filter = raw.length <= MAX_FILTER_LENGTH ? readValue(raw) : undefined;
  const uris = isRecord(filter) ? (filter.resourceSubscriptions ?? []) : undefined;
  if (
    !isRecord(filter) ||
    !Array.isArray(uris) ||
    uris.length > MAX_FOLLOWED ||
    !uris.every((uri) => typeof uri === 'string')
  ) {
    throw new Refusal(
      400,
      ERROR.invalidParams,
      `"notifications" must be an object of at most 1 MiB, with at most ${MAX_FOLLOWED} resource URIs.`,
    );
  }
  return { families: FAMILIES.filter((family) => filter[`${family}ListChanged`] === true), uris };
}

/** Serves the legacy stream of changes, which a GET opens. */
export async function listenByGET(endpoint: MCPEndpoint, context: RequestContext): Promise<void> {
  const { grant, reply } = context;
  const ended = holdStream(endpoint, context, undefined);
  const state = endpoint.sessionStates.require(context);
  const { streams } = state;
  streams.add(reply);
  if (state.wasInterrupted) {
    state.wasInterrupted = false;
    for (const family of FAMILIES) reply.send(writeNotification(`notifications/${family}/list_changed`));
    for (const uri of state.following.keys())
      reply.send(writeNotification('notifications/resources/updated', toMembers({ uri })));
  }
  endpoint.sessionStore.attachStream(context, ended);
  const stopWatching = endpoint.gateway.watchLists(grant, (family) =>
    reply.send(writeNotification(`notifications/${family}/list_changed`)),
  );
  if ((await ended) === TOKEN_ENDED) state.wasInterrupted = true;
  stopWatching();
  streams.delete(reply);
  // Finding the state counts as a use, so that a client that reopens its stream still has its subscriptions.
  endpoint.sessionStates.find(context);
  reply.end();
}

/** Opens the stream, and resolves to the reason when the client, its token or the gateway ends it. Throws a Refusal. */
function holdStream(
  { openCalls }: MCPEndpoint,
  context: RequestContext,
  id: RawJSON | undefined,
): Promise<string> {
  const stream = openCalls.open(context.grant.id, sessionIDOf(context), id, context.token);
  context.reply.begin();
  onHangUp(context, () => stream.cancellation.cancel('the client hung up'));
  return new Promise((resolve) => {
    stream.cancellation.onCancel((reason) => {
      openCalls.close(stream);
      resolve(reason);
    });
  });
}
