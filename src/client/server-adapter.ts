import { IMPLEMENTATION, LATEST_LEGACY_VERSION, META, MODERN_VERSION } from '../mcp/protocol.js';
import { isRecord, tryParseObject } from '../mcp/raw-json.js';
import type { Clock } from '../platform/clock.js';
import type { Line, LineListener } from './dial.js';
import { type Following, ListenStreams } from './listen-streams.js';
import { asRecord, type Message, writeMessage } from './message.js';
import { ServedCalls } from './served-calls.js';

/** What some caller may be able to answer. Each question is checked against its own caller. */
const OFFER = { elicitation: { form: {}, url: {} }, sampling: { tools: {} } };
const CHANGE = /^notifications\/(\w+\/list_changed|resources\/updated)$/;

/** Shows a server one client of the `initialize` era that never goes away, and the gateway a 2026-07-28 server. */
export class ServerAdapter {
  readonly #deliver: (message: Message) => void;
  readonly #calls: ServedCalls;
  /** Our own requests. Their ids are strings, and those of calls are numbers. */
  readonly #asked = new Map<unknown, (answer: Message) => void>();
  #askedCount = 0;
  #greeting: Promise<Message> | undefined;
  #line: Line | undefined;

  constructor(deliver: (message: Message) => void, clock: Clock) {
    this.#deliver = deliver;
    this.#calls = new ServedCalls(deliver, clock);
  }

  /** Serves one connection. */
  attach(line: Line): LineListener {
    const streams = new ListenStreams(line, (uri) => this.#follow(uri));
    this.#line = line;
    this.#greeting ??= this.#greet();
    return {
      onText: (text) => this.#fromGateway(tryParseObject(text) ?? {}, line, streams),
      onEnd: () => {
        this.#line = undefined;
        streams.close();
        this.#calls.abortAll();
      },
    };
  }

  fromServer(message: Message, related: unknown): void {
    const { id, method, params } = message;
    if (method === undefined) {
      this.#asked.get(id)?.(message);
      if (!this.#asked.delete(id)) this.#calls.finish(message);
    } else if (method === 'ping') this.#deliver({ id, result: {} });
    else if (id !== undefined) this.#calls.ask(message, related);
    else if (method === 'notifications/progress') this.#calls.progress(message);
    else if (method === 'notifications/message') this.#calls.log(message, related);
    else if (method === 'notifications/cancelled') this.#calls.withdraw(asRecord(params).requestId);
    else if (CHANGE.test(String(method))) this.#line?.send(writeMessage(message));
  }

  #fromGateway(message: Message, line: Line, streams: ListenStreams): void {
    const { id, method } = message;
    const params = asRecord(message.params);
    if (method === 'notifications/cancelled') {
      streams.cancel(JSON.stringify(params.requestId));
      this.#calls.cancel(params.requestId, params.reason);
    }
    if (id === undefined || typeof method !== 'string') return;
    if (method === 'server/discover') void this.#discover(message, line);
    else if (method === 'subscriptions/listen') void streams.open(JSON.stringify(id), params.notifications);
    else this.#calls.start(message, line);
  }

  async #greet(): Promise<Message> {
    const answer = await this.#ask('initialize', {
      protocolVersion: LATEST_LEGACY_VERSION,
      capabilities: OFFER,
      clientInfo: IMPLEMENTATION,
    });
    if (answer.result) this.#deliver({ method: 'notifications/initialized' });
    return answer;
  }

  async #discover(request: Message, line: Line): Promise<void> {
    const greeting = (await this.#greeting)?.result;
    if (this.#line !== line) return;
    if (!isRecord(greeting)) {
      this.#calls.start(request, line);
      return;
    }
    const { tasks: _unrouted, ...capabilities } = asRecord(greeting.capabilities);
    const result = {
      resultType: 'complete',
      supportedVersions: [MODERN_VERSION],
      capabilities,
      instructions: greeting.instructions,
      ttlMs: 0,
      cacheScope: 'private',
      _meta: { [META.serverInfo]: greeting.serverInfo },
    };
    line.send(writeMessage({ id: request.id, result }));
  }

  #follow(uri: string): Following {
    return {
      accepted: this.#ask('resources/subscribe', { uri }).then(({ error }) => error === undefined),
      stop: () => void this.#ask('resources/unsubscribe', { uri }),
    };
  }

  #ask(method: string, params: object): Promise<Message> {
    const id = `gatehouse-${++this.#askedCount}`;
    return new Promise((resolve) => {
      this.#asked.set(id, resolve);
      this.#deliver({ id, method, params });
    });
  }
}
