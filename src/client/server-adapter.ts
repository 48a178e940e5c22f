// The adapter between the gateway's protocol and an official SDK's server.
import { IMPLEMENTATION, LATEST_LEGACY_VERSION, META, MODERN_VERSION } from '../mcp/protocol.js';
import { isRecord, tryParseObject } from '../mcp/raw-json.js';
import type { Clock } from '../platform/clock.js';
import { ListenStreams, type ResourceSubscription } from './listen-streams.js';
import { asRecord, type Message, ServedCalls, writeMessage } from './served-calls.js';
import type { GatewaySocket, GatewaySocketListener } from './socket.js';

/** What some caller may be able to answer. Each question is checked against its own caller. */
const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} } };
const CHANGE = /^notifications\/(\w+\/list_changed|resources\/updated)$/;

/** Shows a server one client of the `initialize` era that never goes away, and the gateway a 2026-07-28 server. */
export class ServerAdapter {
  readonly #deliver: (message: Message) => void;
  readonly #calls: ServedCalls;
  /** Our own requests. Their ids are strings, and those of calls are numbers. */
  readonly #pending = new Map<unknown, (answer: Message) => void>();
  #requestCount = 0;
  #initialized: Promise<Message> | undefined;
  #socket: GatewaySocket | undefined;

  constructor(deliver: (message: Message) => void, clock: Clock) {
    this.#deliver = deliver;
    this.#calls = new ServedCalls(deliver, clock);
  }

  /** Serves one connection. */
  attach(socket: GatewaySocket): GatewaySocketListener {
    const streams = new ListenStreams(socket, (uri) => this.#follow(uri));
    this.#socket = socket;
    this.#initialized ??= this.#initialize();
    return {
      onText: (text) => this.#fromGateway(tryParseObject(text) ?? {}, socket, streams),
      onEnd: () => {
        this.#socket = undefined;
        streams.close();
        this.#calls.abortAll();
      },
    };
  }

  fromServer(message: Message, related: unknown): void {
    const { id, method, params } = message;
    if (method === undefined) {
      this.#pending.get(id)?.(message);
      if (!this.#pending.delete(id)) this.#calls.finish(message);
    } else if (method === 'ping') this.#deliver({ id, result: {} });
    else if (id !== undefined) this.#calls.ask(message, related);
    else if (method === 'notifications/progress') this.#calls.progress(message);
    else if (method === 'notifications/message') this.#calls.log(message, related);
    else if (method === 'notifications/cancelled') this.#calls.withdraw(asRecord(params).requestId);
    else if (CHANGE.test(String(method))) this.#socket?.send(writeMessage(message));
  }

  #fromGateway(message: Message, socket: GatewaySocket, streams: ListenStreams): void {
    const { id, method } = message;
    const params = asRecord(message.params);
    if (method === 'notifications/cancelled') {
      streams.cancel(JSON.stringify(params.requestId));
      this.#calls.cancel(params.requestId, params.reason);
    }
    if (id === undefined || typeof method !== 'string') return;
    if (method === 'server/discover') void this.#discover(message, socket);
    else if (method === 'subscriptions/listen') void streams.open(JSON.stringify(id), params.notifications);
    else this.#calls.start(message, socket);
  }

  async #initialize(): Promise<Message> {
    const answer = await this.#request('initialize', {
      protocolVersion: LATEST_LEGACY_VERSION,
      capabilities: CAPABILITIES,
      clientInfo: IMPLEMENTATION,
    });
    if (answer.result) this.#deliver({ method: 'notifications/initialized' });
    return answer;
  }

  async #discover(request: Message, socket: GatewaySocket): Promise<void> {
    const greeting = (await this.#initialized)?.result;
    if (this.#socket !== socket) return;
    if (!isRecord(greeting)) {
      this.#calls.start(request, socket);
      return;
    }
    const result = {
      resultType: 'complete',
      supportedVersions: [MODERN_VERSION],
      capabilities: asRecord(greeting.capabilities),
      instructions: greeting.instructions,
      ttlMs: 0,
      cacheScope: 'private',
      _meta: { [META.serverInfo]: greeting.serverInfo },
    };
    socket.send(writeMessage({ id: request.id, result }));
  }

  #follow(uri: string): ResourceSubscription {
    return {
      accepted: this.#request('resources/subscribe', { uri }).then(({ error }) => error === undefined),
      stop: () => void this.#request('resources/unsubscribe', { uri }),
    };
  }

  #request(method: string, params: object): Promise<Message> {
    const id = `gatehouse-${++this.#requestCount}`;
    return new Promise((resolve) => {
      this.#pending.set(id, resolve);
      this.#deliver({ id, method, params });
    });
  }
}
