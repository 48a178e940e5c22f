// The Streamable HTTP transport, in both protocol eras.

import { Cancellation } from '../../mcp/cancellation.js';
import { encodeHeaderValue, NAMED_BY, readMirroredValues } from '../../mcp/mirrored-headers.js';
import { eraOf, META, MODERN_VERSION } from '../../mcp/protocol.js';
import { readString } from '../../mcp/raw-json.js';
import { createSSEReader } from '../../mcp/sse-reader.js';
import { backoffDelay } from '../../platform/backoff.js';
import { type ByteBudget, ByteReservation, SMALL_BYTES } from '../../platform/byte-budget.js';
import { type Clock, type Timer, within } from '../../platform/clock.js';
import { type HTTPResponse, OverexpandedBody } from '../../platform/http-response.js';
import { InFlight } from '../../platform/in-flight.js';
import type { Channel } from '../mcp/dialer.js';
import { type Outcome, type Outgoing, Peer } from '../mcp/peer.js';
import type { ServerLog } from '../mcp/server-log.js';
import { explainRequestError } from '../request-errors.js';
import { type TransportFailure, transportFailure } from '../upstream.js';
import type { Endpoint } from './endpoint.js';
import { Outbox } from './outbox.js';
import { readRefusal } from './refusals.js';

export interface ChannelOptions {
  readonly endpoint: Endpoint;
  readonly clock: Clock;
  readonly log: ServerLog;
  readonly maxMessageBytes: number;
  /** For the large answers that are still arriving from this server. */
  readonly arriving: ByteBudget;
}

type Request = Outgoing & { readonly id: number };

/** Where a dropped stream can be taken up again. */
interface Position {
  lastEventID: string | undefined;
  retryMs: number;
}

const RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;
const CLOSE_GRACE_MS = 1000;
const STREAM_WAIT_MS = 500;
/** Our requests' ids start at 1. */
const NO_REQUEST = 0;
const NO_ROOM = transportFailure(
  'too_large',
  'the call has run, but its answer was dropped, because too many large ones were arriving at once (limits.upstreamMessageBytes)',
);
const ACCEPT = 'application/json, text/event-stream';

/** Streamable HTTP in either era: a POST for each message, and for a legacy server a session and a GET stream. */
export class StreamableChannel implements Channel {
  readonly peer: Peer;
  readonly ended: Promise<string>;
  readonly #options: ChannelOptions;
  readonly #requests = new InFlight<
    number,
    { cancellation: Cancellation; done: Promise<void>; isStream: boolean }
  >();
  readonly #outbox: Outbox;
  /** Ends the legacy stream of changes. */
  readonly #stream = new Cancellation();
  #end: (how: string) => void = () => {};
  #session: string | undefined;
  /** `notifications/initialized` must have arrived before anything else does. */
  #initialized: Promise<unknown> | undefined;
  #stopping: Promise<void> | undefined;

  constructor(options: ChannelOptions) {
    this.#options = options;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#outbox = new Outbox(
      (message, cancellation) => this.#post(message, this.#legacyHeaders(), cancellation),
      options.clock,
    );
    this.peer = new Peer({
      send: (message, request) => this.#send(message, request),
      abandon: (id) => {
        this.#requests.get(id)?.cancellation.cancel('the call was cancelled');
        return this.peer.version === MODERN_VERSION;
      },
      hasStreamPerRequest: true,
      onNoise: (description, sample) => options.log.noise(description, sample),
      mask: options.log.ownSecrets,
    });
  }

  /** A lost session does not stop the server from answering what it has already taken. */
  retire = async (): Promise<void> => {
    await Promise.all(this.#requests.values().map(({ done, isStream }) => isStream || done));
    await this.stop();
  };

  stop = (): Promise<void> => (this.#stopping ??= this.#stop());

  async #stop(): Promise<void> {
    const { endpoint, clock } = this.#options;
    this.#end('it was stopped');
    this.peer.close('the connection ended during the call, which may or may not have run');
    for (const { cancellation } of this.#requests.values()) cancellation.cancel('it was stopped');
    this.#outbox.close();
    this.#stream.cancel('it was stopped');
    if (this.#session === undefined) return;
    const closing = new Cancellation();
    await within(
      clock,
      CLOSE_GRACE_MS,
      endpoint.send({ method: 'DELETE', headers: this.#legacyHeaders(), cancellation: closing }),
    );
    closing.cancel('timed out');
  }

  #send(message: string, request: Request | undefined): boolean {
    if (request) {
      const cancellation = new Cancellation();
      const done = this.#request(message, request, cancellation).then(
        () => void this.#requests.take(request.id),
        (error) => {
          this.#requests.take(request.id);
          this.peer.settle(request.id, explainRequestError(error));
        },
      );
      this.#requests.set(request.id, {
        cancellation,
        done,
        isStream: request.method === 'subscriptions/listen',
      });
    } else {
      const posted = this.#outbox.send(message);
      if (!this.#initialized && eraOf(this.peer.version ?? '') === 'legacy')
        this.#initialized = posted.then(() => this.#openStream());
    }
    return true;
  }

  #post(
    body: string,
    headers: Record<string, string | undefined>,
    cancellation: Cancellation,
    isProbe = false,
  ): Promise<HTTPResponse | TransportFailure> {
    headers['content-type'] = 'application/json';
    headers.accept = ACCEPT;
    return this.#options.endpoint.send({ method: 'POST', headers, body, cancellation, isProbe });
  }

  async #request(message: string, request: Request, cancellation: Cancellation): Promise<void> {
    const { id, method, meta } = request;
    const { endpoint } = this.#options;
    await this.#initialized;
    // An earlier try may have been refused with a session.
    if (method === 'initialize') this.#session = undefined;
    const response = await this.#post(
      message,
      meta?.has(META.version) ? buildModernHeaders(request) : this.#legacyHeaders(),
      cancellation,
      this.peer.version === undefined && method === 'server/discover',
    );
    if ('kind' in response || response.statusCode >= 400) {
      this.#fail(
        id,
        'kind' in response ? response : await readRefusal(endpoint, response, id, this.peer.version),
      );
      return;
    }
    if (method === 'initialize') this.#session = response.headers['mcp-session-id']?.toString();

    if (response.isEventStream) {
      await this.#followAnswer(response, id, cancellation);
    } else {
      const { maxMessageBytes } = this.#options;
      const reservation = new ByteReservation(this.#options.arriving, '');
      const text = await response
        .text(maxMessageBytes, (size) => this.#reserve(reservation, size, id))
        .finally(() => reservation.release());
      if (!this.peer.isPending(id) && text === undefined) return;
      if (text === undefined) this.peer.receiveOversized({ id, hasMethod: false }, maxMessageBytes);
      else if (/^\s*\{/.test(text)) this.peer.receive(text, id);
      if (this.peer.isPending(id))
        this.peer.settle(
          id,
          transportFailure(
            'bad_reply',
            `the server's answer (HTTP ${response.statusCode}) is not MCP${endpoint.quoteReason(text ?? '')}`,
          ),
        );
    }
  }

  /** Ends the channel first if the server has forgotten it, so that the resend finds a new one. */
  #fail(id: number, outcome: Outcome): void {
    if (outcome.kind === 'lost' && outcome.unsent) {
      this.#session = undefined;
      this.#end(outcome.reason);
    }
    this.peer.settle(id, outcome);
  }

  /** A legacy server may close a request's stream early, for the client to take it up again by GET. */
  async #followAnswer(first: HTTPResponse, id: number, cancellation: Cancellation): Promise<void> {
    const position: Position = { lastEventID: undefined, retryMs: RETRY_MS };
    let response: HTTPResponse | TransportFailure = first;
    while (!('kind' in response) && response.isEventStream) {
      await this.#readEvents(response, position, id);
      if (
        !this.peer.isPending(id) ||
        position.lastEventID === undefined ||
        this.peer.version === MODERN_VERSION
      )
        break;
      if (!(await this.#pause(position.retryMs))) break;
      response = await this.#get(position, cancellation);
    }
    if (!('kind' in response)) response.destroy();
    this.peer.settle(
      id,
      transportFailure(
        'unavailable',
        'the server ended the stream without an answer, so the call may or may not have run',
      ),
    );
  }

  /** Resolves once the legacy stream of changes has been asked for, so that no early change is missed. */
  #openStream(): Promise<unknown> {
    const position: Position = { lastEventID: undefined, retryMs: RETRY_MS };
    const first = this.#get(position, this.#stream);
    void first.then((response) => this.#keepStream(response, position));
    return within(this.#options.clock, STREAM_WAIT_MS, first);
  }

  async #keepStream(first: HTTPResponse | TransportFailure, position: Position): Promise<void> {
    let hasOpened = false;
    for (let response = first, failures = 0; ; response = await this.#get(position, this.#stream)) {
      if ('kind' in response) {
        if (response.unsent) this.#end(response.reason);
        failures++;
      } else if (response.isEventStream) {
        hasOpened = true;
        failures = 0;
        await this.#readEvents(response, position, undefined);
      } else {
        response.destroy();
        // The server offers no such stream.
        if (!hasOpened) return;
        // 409: it has not yet noticed that the last one broke.
        if (response.statusCode !== 409) this.#end('the server no longer knows this connection');
        failures++;
      }
      // The server may change the first delay at any time, with an event's `retry` field.
      const delayMs = backoffDelay(failures, { firstMs: position.retryMs, longestMs: LONGEST_RETRY_MS });
      if (!(await this.#pause(delayMs))) return;
    }
  }

  #get({ lastEventID }: Position, cancellation: Cancellation): Promise<HTTPResponse | TransportFailure> {
    const headers = { ...this.#legacyHeaders(), accept: 'text/event-stream', 'last-event-id': lastEventID };
    return this.#options.endpoint.send({ method: 'GET', headers, cancellation });
  }

  /** Reads until the stream ends or breaks, or the request that it belongs to has its answer. */
  async #readEvents(response: HTTPResponse, position: Position, related: number | undefined): Promise<void> {
    const { maxMessageBytes: maxBytes, clock } = this.#options;
    // Without a session, the server's own stream is shared with its other clients, such as other replicas.
    const owner = related ?? (this.#session === undefined ? NO_REQUEST : undefined);
    const reservation = new ByteReservation(this.#options.arriving, '');
    let eventBytes = 0;
    const feed = createSSEReader({
      maxBytes,
      onEvent: ({ type, data, id, retry }) => {
        eventBytes = 0;
        if (reservation.bytes > 0) reservation.release();
        position.lastEventID = id ?? position.lastEventID;
        position.retryMs = Math.min(Math.max(retry ?? position.retryMs, 100), LONGEST_RETRY_MS);
        if (type === 'message' && data !== '') this.peer.receive(data, owner);
      },
      onOversized: (envelope) => this.peer.receiveOversized(envelope, maxBytes, related),
    });
    let closing: Timer | undefined;
    const error = await response.read((chunk) => {
      // The reader keeps no more than `maxBytes` of an event.
      eventBytes = Math.min(eventBytes + chunk.length, maxBytes);
      if (related !== undefined && !this.#reserve(reservation, eventBytes, related))
        return response.destroy();
      feed(chunk);
      // Given the time to end by itself, the stream leaves its connection fit for reuse.
      if (related !== undefined && !response.isOver && !this.peer.isPending(related))
        closing ??= clock.after(CLOSE_GRACE_MS, response.destroy);
    }, maxBytes);
    if (error instanceof OverexpandedBody)
      this.peer.receiveOversized({ id: related, hasMethod: false }, maxBytes);
    closing?.stop();
    reservation.release();
  }

  /** Fails the request if its answer, at this size, finds no room. */
  #reserve(reservation: ByteReservation, bytes: number, id: number): boolean {
    if (bytes <= SMALL_BYTES || reservation.growTo(bytes)) return true;
    this.peer.settle(id, NO_ROOM);
    return false;
  }

  /** Waits and returns true. It returns false as soon as the channel has ended. */
  async #pause(ms: number): Promise<boolean> {
    return (await within(this.#options.clock, ms, this.ended)) === undefined;
  }

  #legacyHeaders(): Record<string, string | undefined> {
    return { 'mcp-protocol-version': this.peer.version, 'mcp-session-id': this.#session };
  }
}

/** The headers are built from the body that we send, and never copied from the client's. */
function buildModernHeaders({ method, params, mirrored = [] }: Request): Record<string, string | undefined> {
  const namedBy = NAMED_BY.get(method);
  const name = namedBy && readString(params?.get(namedBy));
  const headers: Record<string, string | undefined> = {
    'mcp-protocol-version': MODERN_VERSION,
    'mcp-method': method,
    'mcp-name': name && encodeHeaderValue(name),
  };
  for (const [header, value] of readMirroredValues(mirrored, params?.get('arguments')))
    headers[header] = value && encodeHeaderValue(value);
  return headers;
}
