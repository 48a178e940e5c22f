// The bridge reads each message from the client, and decides how it is relayed to the gateway.
import type { Limits } from '../../config/schema/limits.js';
import { Cancellation } from '../../mcp/cancellation.js';
import { type ClientMessage, type ClientRequest, parsePost } from '../../mcp/parse-message.js';
import { type RawJSON, readString } from '../../mcp/raw-json.js';
import { Refusal } from '../../mcp/refusal.js';
import { INPUT_MS } from '../../mcp/request.js';
import type { Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { BridgedCall } from './bridged-call.js';
import type { ClientPipe } from './client-pipe.js';
import type { BridgeContext } from './context.js';
import { GatewayLink } from './gateway-link.js';
import type { Gateways } from './gateways.js';
import { LegacySession } from './legacy-session.js';
import { keepSubscription } from './streams.js';

interface BridgeOptions {
  readonly pipe: ClientPipe;
  readonly gateways: Gateways;
  readonly limits: Limits;
  readonly clock: Clock;
  readonly output: Output;
}

/** Carries a client's lines to a gateway's HTTP route and the answers back. It reads them, and rewrites none. */
export class Bridge {
  readonly #context: BridgeContext;
  readonly #output: Output;
  readonly #session: LegacySession;
  readonly #calls = new Map<BridgedCall, Promise<unknown>>();
  readonly #subscriptions = new Map<Cancellation, RawJSON>();
  /** A client may write without waiting, and HTTP requests do not keep their order. */
  #setUp: Promise<unknown> = Promise.resolve();
  /** Each question that a modern client has yet to answer expires at one of these times. Its call may be parked in the gateway. */
  #questions: number[] = [];

  constructor({ pipe, gateways, limits, clock, output }: BridgeOptions) {
    const link = new GatewayLink({
      gateways,
      clock,
      output,
      prepare: (endpoint) => this.#session.restore(endpoint),
      isIdle: () => this.#calls.size === 0 && this.#questions.every((expiry) => expiry < clock.monotonic()),
    });
    this.#context = { pipe, link, limits, clock };
    this.#output = output;
    this.#session = new LegacySession(this.#context);
  }

  /** Rejects if no gateway can be had. */
  async start(): Promise<void> {
    const { pipe, link } = this.#context;
    pipe.read((line) =>
      this.#take(line).catch((error) => {
        if (error instanceof Refusal) pipe.write(error.toResponse());
        else this.#output.warn(`a message could not be relayed: ${messageOf(error)}`);
      }),
    );
    await link.start();
  }

  /** Resolves when the calls so far have ended. */
  async settled(): Promise<undefined> {
    await Promise.all(this.#calls.values());
  }

  close(why: string): Promise<void> {
    for (const call of this.#calls.keys()) call.fail(`unavailable: ${why}`);
    for (const stop of this.#subscriptions.keys()) stop.cancel(why);
    this.#session.close();
    return this.#context.link.close(why);
  }

  async #take(line: string): Promise<unknown> {
    const message = parsePost(line, this.#context.limits.jsonDepth);
    if (Array.isArray(message)) return this.#callBatch(message, line);
    if (message.kind === 'request')
      return message.method === 'subscriptions/listen'
        ? this.#subscribe(message.id, line)
        : this.#call(message, line);
    if (message.kind === 'notification' && message.method === 'notifications/cancelled')
      return this.#cancel(message.params.get('requestId') ?? '', line);
    // An answer or a notice means nothing to a gateway that has only just started, so it waits for none.
    await this.#setUp;
    return this.#context.link.current?.post(line);
  }

  #call(request: ClientRequest, line: string): Promise<void> {
    if (request.params.has('requestState')) this.#questions.shift();
    const call = new BridgedCall(this.#context, [request.id], false);
    const sent = this.#setUp.then(() => call.send(line));
    const done = this.#follow(call, sent, () => this.#session.record(request, line));
    if (LegacySession.isSetUpBy(request)) this.#setUp = done;
    return sent;
  }

  #callBatch(messages: readonly ClientMessage[], line: string): Promise<void> {
    const ids = messages.flatMap((message) => (message.kind === 'request' ? [message.id] : []));
    const call = new BridgedCall(this.#context, ids, true);
    const sent = this.#setUp.then(() => call.send(line));
    void this.#follow(call, sent);
    return sent;
  }

  #follow(call: BridgedCall, sent: Promise<void>, onResult?: () => Promise<void>): Promise<void> {
    const done = sent
      .then(async () => {
        const result = (await call.receive())?.envelope.get('result');
        if (result?.startsWith('{"resultType":"input_required"')) this.#noteQuestion();
        if (result !== undefined) await onResult?.();
      })
      .finally(() => this.#calls.delete(call));
    this.#calls.set(call, done);
    return done;
  }

  #noteQuestion(): void {
    const now = this.#context.clock.monotonic();
    this.#questions = [...this.#questions.filter((expiry) => expiry >= now), now + INPUT_MS];
  }

  #subscribe(id: RawJSON, line: string): void {
    const stop = new Cancellation();
    this.#subscriptions.set(stop, id);
    void keepSubscription(this.#context, { id, line }, stop).finally(() => this.#subscriptions.delete(stop));
  }

  async #cancel(id: RawJSON, line: string): Promise<void> {
    const isNamed = (other: RawJSON): boolean =>
      other === id || (readString(id) !== undefined && readString(other) === readString(id));
    for (const [stop, own] of this.#subscriptions) if (isNamed(own)) stop.cancel('the client cancelled');
    // As in the gateway, cancelling the wrong call is worse than cancelling none.
    const [call, ...others] = [...this.#calls.keys()].filter(({ ids }) => ids.some(isNamed));
    if (others.length === 0) await call?.cancel(line);
  }
}
