// The client's half of JSON-RPC, on raw text.
import type { Cancellation } from '../../mcp/cancellation.js';
import { type Envelope, EnvelopeSniffer } from '../../mcp/envelope-sniffer.js';
import type { MirroredParam } from '../../mcp/mirrored-headers.js';
import { ERROR, META } from '../../mcp/protocol.js';
import {
  appendMember,
  appendMembers,
  isRawObject,
  isRecord,
  type Members,
  type RawJSON,
  type ReadonlyMembers,
  readString,
  readValue,
  toMembers,
} from '../../mcp/raw-json.js';
import type { Answer } from '../../mcp/request.js';
import { LENIENT, type ScannedMessage, scanMessage } from '../../mcp/scan-json.js';
import { writeNotification } from '../../mcp/write-message.js';
import { InFlight } from '../../platform/in-flight.js';
import { quote } from '../../platform/text.js';
import { type TransportFailure, transportFailure } from '../upstream.js';
import type { MessageMask } from './message-mask.js';

export type Outcome = Answer | TransportFailure;

export interface Outgoing {
  readonly method: string;
  readonly params?: ReadonlyMembers | undefined;
  readonly meta?: ReadonlyMembers | undefined;
  readonly mirrored?: readonly MirroredParam[] | undefined;
  readonly onProgress?: ((params: ReadonlyMembers) => void) | undefined;
}

/** What carries a peer's messages. */
export interface PeerTransport {
  /** `request` is given if the message is one. Returns false if the server has stopped reading. */
  send(message: string, request?: Outgoing & { readonly id: number }): boolean;
  /** Stops waiting for a request. Returns true if that alone tells the server to cancel it. */
  abandon?(id: number): boolean;
  /** Each answer comes on its request's own stream. */
  readonly hasStreamPerRequest?: boolean;
  /** This is absent if the gateway has given the server no secret. */
  readonly mask?: MessageMask;
  /** Reports output that is not MCP. */
  onNoise(description: string, sample?: string): void;
}

/** A server's request or notification. `related` is our request on whose own stream it came, if there is such a stream. */
export interface Incoming {
  readonly id: RawJSON | undefined;
  readonly method: string;
  readonly params: Members;
  readonly rawParams: RawJSON | undefined;
  readonly related: number | undefined;
}

interface Pending {
  readonly method: string;
  settle(outcome: Outcome): void;
  readonly onProgress: Outgoing['onProgress'];
}

/**
 * The client's half of JSON-RPC on a connection that callers share. Every request goes out under an id and
 * a progress token of our own, so that no caller's can collide with another's.
 */
export class Peer {
  onMessage: (message: Incoming) => void = ({ id }) => {
    if (id !== undefined) this.refuse(id, ERROR.methodNotFound, 'Method not found');
  };
  /** The agreed protocol version, once the handshake is through. */
  version: string | undefined;
  /** Counts messages, to tell a busy server from a dead one. */
  received = 0;
  readonly #transport: PeerTransport;
  readonly #pending = new InFlight<number, Pending>();
  #nextID = 1;
  #lastAnsweredID = 0;
  /** An answer to this request, or to a later one, shows that the server has read our other messages too. */
  #readByID = 0;
  #closed: TransportFailure | undefined;

  constructor(transport: PeerTransport) {
    this.#transport = transport;
  }

  get isClosed(): boolean {
    return this.#closed !== undefined;
  }

  isPending(id: number): boolean {
    return this.#pending.get(id) !== undefined;
  }

  /** Sends a request and returns its id. `settle` runs once, and never before this has returned. */
  start(outgoing: Outgoing, settle: (outcome: Outcome) => void): number {
    const { method, params, meta, onProgress, mirrored } = outgoing;
    const id = this.#nextID++;
    let metaText = appendMembers('', meta);
    if (onProgress) metaText = appendMember(metaText, META.progressToken, `${id}`);
    let paramsText = appendMembers('', params);
    if (metaText) paramsText = appendMember(paramsText, '_meta', `{${metaText}}`);
    const message = `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":{${paramsText}}}`;
    this.#pending.set(id, { method, settle, onProgress });
    if (this.#closed || !this.#transport.send(message, { id, method, params, meta, mirrored })) {
      const why = this.#closed ? 'has stopped' : 'has stopped reading';
      queueMicrotask(() =>
        this.settle(id, transportFailure('unavailable', `the server ${why}, so the call was not sent`)),
      );
    }
    return id;
  }

  request(outgoing: Outgoing, cancellation?: Cancellation): Promise<Outcome> {
    return new Promise((resolve) => {
      const id = this.start(outgoing, resolve);
      cancellation?.onCancel((reason) => this.cancel(id, reason));
    });
  }

  cancel(id: number, reason: string): void {
    if (!this.settle(id, { kind: 'cancelled' }) || this.#transport.abandon?.(id)) return;
    this.notify('notifications/cancelled', toMembers({ requestId: id, reason }));
  }

  /** Stops waiting for a request, without a notification to a server that may never have understood it. */
  abandon(id: number): void {
    if (this.settle(id, { kind: 'cancelled' })) this.#transport.abandon?.(id);
  }

  /** Ends a request. Returns false if it had already ended. */
  settle(id: number, outcome: Outcome): boolean {
    const pending = this.#pending.take(id);
    pending?.settle(outcome);
    return pending !== undefined;
  }

  notify(method: string, params?: ReadonlyMembers): void {
    this.#sendOneWay(writeNotification(method, params));
  }

  respond(id: RawJSON, key: 'result' | 'error', value: RawJSON): void {
    this.#sendOneWay(`{"jsonrpc":"2.0","id":${id},"${key}":${value}}`);
  }

  refuse(id: RawJSON, code: number, message: string): void {
    this.respond(id, 'error', JSON.stringify({ code, message }));
  }

  receive(text: string, related?: number): void {
    const message = tryScan(text);
    if (!message) {
      this.#receiveNoise(text);
      return;
    }
    this.received++;
    const { envelope, body = new Map() } = message;
    const method = readString(envelope.get('method'));
    const id = envelope.get('id');
    const { mask } = this.#transport;
    if (mask?.mayBeIn(text)) mask.apply(message, method ?? this.#pending.get(toNumber(id ?? ''))?.method);
    if (method === 'ping' && id !== undefined) this.respond(id, 'result', '{}');
    else if (method === 'notifications/progress') this.#relayProgress(body);
    else if (method !== undefined)
      this.onMessage({ id, method, params: body, rawParams: envelope.get('params'), related });
    else if (id === undefined || id === 'null') {
      const unread = related ?? this.#findUnreadRequest();
      const isError = envelope.has('jsonrpc') && envelope.has('error');
      if (!(isError && unread && this.settle(unread, readAnswer(message)))) this.#receiveNoise(text);
    } else {
      const answered = toNumber(id);
      if (answered < this.#nextID) {
        this.#lastAnsweredID = Math.max(this.#lastAnsweredID, answered);
        this.settle(answered, readAnswer(message));
      } else this.#transport.onNoise('an answer to nothing that was asked, with the id', id);
    }
  }

  receiveOversized({ id, hasMethod }: Envelope, maxBytes: number, related?: number): void {
    const reason = `a message of more than ${maxBytes} bytes (limits.upstreamMessageBytes)`;
    this.#transport.onNoise(reason);
    if (hasMethod && id !== undefined)
      this.refuse(String(id), ERROR.invalidRequest, `Not read: it is ${reason}.`);
    const answered = id ?? related;
    if (answered !== undefined && !hasMethod)
      this.settle(answered, transportFailure('too_large', `the server answered with ${reason}`));
  }

  /** Fails every request in flight, and all later ones. */
  close(reason: string): void {
    this.#closed ??= transportFailure('unavailable', reason);
    for (const id of this.#pending.keys()) this.settle(id, this.#closed);
  }

  #sendOneWay(message: string): void {
    this.#readByID = this.#nextID;
    if (!this.#closed) this.#transport.send(message);
  }

  /**
   * A server names no id when it cannot read a message. After the handshake, a wrong guess would fail a call that
   * runs, or give it another caller's error, so the request must be the only message that the error can be about.
   */
  #findUnreadRequest(): number | undefined {
    if (this.#transport.hasStreamPerRequest) return undefined;
    const isOnlyOne = this.#pending.size === 1 && this.#lastAnsweredID >= this.#readByID;
    return this.version === undefined || isOnlyOne ? this.#pending.keys()[0] : undefined;
  }

  #receiveNoise(text: string): void {
    this.#transport.onNoise('a line that is not MCP:', text);
    if (!text.includes('"jsonrpc"')) return;
    // A mangled answer fails its call now, which would otherwise wait for its time-out.
    const sniffer = new EnvelopeSniffer();
    sniffer.feed(Buffer.from(text.slice(text.indexOf('{'))));
    const { id, hasMethod } = sniffer.envelope();
    if (id !== undefined && !hasMethod)
      this.settle(id, transportFailure('bad_reply', "the server's answer is not valid JSON"));
  }

  #relayProgress(params: Members): void {
    const pending = this.#pending.get(toNumber(params.get(META.progressToken) ?? ''));
    params.delete(META.progressToken);
    pending?.onProgress?.(params);
  }
}

export function tryScan(text: string): ScannedMessage | undefined {
  // This check comes first, so that a flood of plain text costs no exception for each line.
  if (text[0] !== '{' && !text.trimStart().startsWith('{')) return undefined;
  try {
    return scanMessage(text.trimStart(), LENIENT);
  } catch {
    return undefined;
  }
}

// Some servers hand a numeric id back as a string.
function toNumber(id: string): number {
  return Number(readString(id) ?? id);
}

export function readAnswer({ envelope, body }: ScannedMessage): Outcome {
  const error = envelope.get('error');
  if (error !== undefined && error !== 'null') {
    const value = readValue(error);
    return isRecord(value) && Number.isInteger(value.code) && typeof value.message === 'string'
      ? { kind: 'error', error }
      : transportFailure('bad_reply', 'the server answered with a malformed error');
  }
  if (!body || !isRawObject(envelope.get('result')))
    return transportFailure('bad_reply', "the server's result is not an object");
  const kind = readString(body.get('resultType')) ?? 'complete';
  if (kind === 'task') return { kind: 'complete', result: body };
  body.delete('resultType');
  return kind === 'complete' || kind === 'input_required'
    ? { kind, result: body }
    : transportFailure('bad_reply', `the server answered with the unknown result type ${quote(kind)}`);
}
