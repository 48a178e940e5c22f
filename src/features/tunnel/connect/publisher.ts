// The publisher answers a gateway's requests for the server that `gatehouse connect` runs.

import { TemporaryError } from '../../../client/errors.js';
import { ListenStreams, type ResourceSubscription } from '../../../client/listen-streams.js';
import type { GatewaySocket, GatewaySocketListener } from '../../../client/socket.js';
import { type ClientRequest, parsePost } from '../../../mcp/parse-message.js';
import { ERROR, FAMILIES, type Family, MODERN_VERSION } from '../../../mcp/protocol.js';
import { readString, readValue, toMembers } from '../../../mcp/raw-json.js';
import { Refusal } from '../../../mcp/refusal.js';
import { type Answer, EMPTY_RESULT, errorAnswer } from '../../../mcp/request.js';
import { LENIENT } from '../../../mcp/scan-json.js';
import { ALL_TASK_METHODS, findServerTasks, TASK_CAPABILITIES } from '../../../mcp/tasks.js';
import { writeNotification, writeResponse } from '../../../mcp/write-message.js';
import { type Clock, within } from '../../../platform/clock.js';
import { quote } from '../../../platform/text.js';
import type { Listing, Upstream } from '../../../upstreams/upstream.js';
import { ForwardedCalls } from './forwarded-calls.js';

const FORWARDED = ['tools/call', 'prompts/get', 'resources/read', 'completion/complete', ...ALL_TASK_METHODS];

/** Lists and subscriptions are requested for the gateway itself, and not for a caller. */
const GATEWAY = {
  grantID: 'gateway',
  client: { version: MODERN_VERSION, capabilities: '{}', info: undefined },
};

const CATCH_UP_MS = 1000;

/** Shows an upstream to a gateway as a 2026-07-28 server, over one connection after another. */
export class Publisher {
  readonly #upstream: Upstream;
  readonly #clock: Clock;
  #listing: Listing | undefined;
  #socket: GatewaySocket | undefined;

  constructor(upstream: Upstream, clock: Clock) {
    this.#upstream = upstream;
    this.#clock = clock;
    this.#listing = upstream.list();
    upstream.listen(() => this.#announceChanges());
  }

  attach(socket: GatewaySocket): GatewaySocketListener {
    const calls = new ForwardedCalls(this.#upstream, socket, this.#clock);
    const streams = new ListenStreams(socket, (uri) => this.#follow(uri, socket));
    const reply = (id: string, answer: Answer | undefined): void => {
      if (answer && answer.kind !== 'cancelled') socket.send(writeResponse(id, answer, 'modern'));
    };
    this.#socket = socket;
    return {
      onText: (text) => {
        const message = tryParse(text);
        if (message instanceof Refusal) {
          if (message.id) reply(message.id, errorAnswer(message.code, message.message));
        } else if (message?.kind === 'request') {
          void this.#answer(message, calls, streams).then((answer) => reply(message.id, answer));
        } else if (message?.kind === 'notification' && message.method === 'notifications/cancelled') {
          const id = message.params.get('requestId') ?? '';
          streams.cancel(id);
          calls.cancel(id, readString(message.params.get('reason')) ?? 'the client cancelled');
        }
      },
      onEnd: () => {
        this.#socket = undefined;
        streams.close();
        calls.close();
      },
    };
  }

  async #answer(
    request: ClientRequest,
    calls: ForwardedCalls,
    streams: ListenStreams,
  ): Promise<Answer | undefined> {
    const { id, method, params } = request;
    if (FORWARDED.includes(method)) {
      const answer = await calls.forward(request);
      await this.#catchUpOnResources();
      return answer;
    }
    if (method === 'server/discover') return answerDiscover(this.#listing);
    if (method === 'ping') return EMPTY_RESULT;
    if (method === 'subscriptions/listen') {
      await streams.open(id, readValue(params.get('notifications')));
      return undefined;
    }
    const list = LISTS.get(method);
    if (!list) return errorAnswer(ERROR.methodNotFound, `Method not found: ${quote(method)}.`);
    await this.#upstream.freshen?.(list.family, GATEWAY.grantID);
    return answerList(list, this.#upstream.list());
  }

  /** A result may link to a resource that its call made, so the gateway must hear of that first. */
  async #catchUpOnResources(): Promise<void> {
    if (!this.#listing?.handshake.features.includes('resources.listChanged')) return;
    const reading = this.#upstream.freshen?.('resources', GATEWAY.grantID);
    if (reading) await within(this.#clock, CATCH_UP_MS, reading);
  }

  #follow(uri: string, socket: GatewaySocket): ResourceSubscription {
    const subscription = this.#upstream.subscribe?.(GATEWAY, uri, (params) =>
      socket.send(writeNotification('notifications/resources/updated', params)),
    );
    return {
      accepted: Promise.resolve(subscription?.accepted).then((verdict) => verdict?.kind === 'complete'),
      stop: () => subscription?.stop(),
    };
  }

  #announceChanges(): void {
    const [before, after] = [this.#listing, this.#upstream.list()];
    if (before === after) return;
    this.#listing = after;
    const differs = (key: keyof Listing): boolean =>
      JSON.stringify(before?.[key]) !== JSON.stringify(after?.[key]);
    // A gateway asks what a service can do only when it registers.
    if (differs('handshake')) this.#socket?.drop(new TemporaryError('the server has changed what it can do'));
    for (const family of FAMILIES) {
      if (differs(family) || (family === 'resources' && differs('resourceTemplates')))
        this.#socket?.send(writeNotification(`notifications/${family}/list_changed`));
    }
  }
}

function tryParse(text: string) {
  try {
    const message = parsePost(text, LENIENT.maxDepth);
    return Array.isArray(message) ? undefined : message;
  } catch (error) {
    return error instanceof Refusal ? error : undefined;
  }
}

interface List {
  readonly family: Family;
  readonly key: Family | 'resourceTemplates';
}

const LISTS: ReadonlyMap<string, List> = new Map([
  ['tools/list', { family: 'tools', key: 'tools' }],
  ['prompts/list', { family: 'prompts', key: 'prompts' }],
  ['resources/list', { family: 'resources', key: 'resources' }],
  ['resources/templates/list', { family: 'resources', key: 'resourceTemplates' }],
]);

const RELAYED_CAPABILITIES = [...FAMILIES, 'completions', 'logging'];
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };

function answerDiscover(listing: Listing | undefined): Answer {
  const { features = [], instructions } = listing?.handshake ?? {};
  const flagsOf = (name: string): object =>
    Object.fromEntries(
      features.flatMap((feature) =>
        feature.startsWith(`${name}.`) ? [[feature.slice(name.length + 1), true]] : [],
      ),
    );
  const capabilities = Object.fromEntries(
    RELAYED_CAPABILITIES.filter((name) => features.includes(name)).map((name) => [name, flagsOf(name)]),
  );
  const tasks = listing && findServerTasks(listing.handshake);
  if (tasks) Object.assign(capabilities, TASK_CAPABILITIES[tasks]);
  const result = toMembers({ supportedVersions: [MODERN_VERSION], capabilities, instructions, ...UNCACHED });
  return { kind: 'complete', result };
}

function answerList({ key }: List, listing: Listing | undefined): Answer {
  const items = key === 'tools' ? listing?.tools.map(({ definition }) => definition) : listing?.[key];
  return { kind: 'complete', result: toMembers(UNCACHED).set(key, `[${items ?? []}]`) };
}
