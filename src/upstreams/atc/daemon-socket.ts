// The atc daemon's line protocol on one socket.
import type { Socket } from 'node:net';
import { Cancellation } from '../../mcp/cancellation.js';
import { EnvelopeSniffer } from '../../mcp/envelope-sniffer.js';
import { createLineReader } from '../../mcp/line-reader.js';
import { isRecord, tryParseObject } from '../../mcp/raw-json.js';
import { quote } from '../../platform/text.js';

interface DaemonSocketOptions {
  readonly version: number;
  readonly maxBytes: number;
  /** Hears of each kind of misbehaviour once. */
  onFault(message: string): void;
}

interface DaemonRequest {
  readonly method: string;
  readonly params: Readonly<Record<string, unknown>>;
  readonly principal?: string;
  readonly cancellation?: Cancellation;
}

export type Reply =
  | { readonly kind: 'ok'; readonly value: Readonly<Record<string, unknown>> }
  | {
      readonly kind: 'error';
      readonly code: string;
      readonly message: string;
      readonly version?: number;
      /** The session or message that a keyed request has made, or may have. */
      readonly effectRef?: string;
    }
  | { readonly kind: 'cancelled' }
  // The request was written, and may have run.
  | { readonly kind: 'dropped' | 'oversized' | 'unreadable' }
  // The request was not written.
  | { readonly kind: 'closed' | 'too_long' | 'congested' };

const HELLO_ID = 1;
/** The id under which the daemon refuses a line that it could not read, just before it closes. */
const NO_ID = 0;
/** Calls that time out leave their bytes queued, so a daemon that has stopped reading would fill our memory. */
const MAX_UNWRITTEN = 16 * 1024 * 1024;

/** The daemon's line protocol on one socket: writes requests, matches replies by id, and discards events. */
export class DaemonSocket {
  /** Counts lines, to tell a busy daemon from a stopped one. */
  received = 0;
  readonly #socket: Socket;
  readonly #options: DaemonSocketOptions;
  readonly #pending = new Map<number, (reply: Reply) => void>();
  readonly #closing = new Cancellation();
  readonly #faults = new Set<string>();
  #nextID = HELLO_ID;

  constructor(socket: Socket, options: DaemonSocketOptions) {
    this.#socket = socket;
    this.#options = options;
    const read = createLineReader({
      maxBytes: options.maxBytes,
      onLine: (line) => this.#receive(line),
      onOversized: ({ id }) => {
        this.#fault(`skipped a line of over ${options.maxBytes} bytes (limits.upstreamMessageBytes).`);
        this.#settle(id, { kind: 'oversized' });
      },
    });
    socket.on('data', read);
    for (const event of ['end', 'error', 'close']) {
      socket.on(event, () => this.close('it closed the connection'));
    }
  }

  /** Never rejects. A line over `maxLine` is not written, since it would end the connection for every caller. */
  async request(request: DaemonRequest, maxLine: number): Promise<Reply> {
    const { method, params, principal, cancellation } = request;
    if (cancellation?.cancelled) return { kind: 'cancelled' };
    if (this.#closing.cancelled) return { kind: 'closed' };
    if (this.#socket.writableLength > MAX_UNWRITTEN) return { kind: 'congested' };
    const id = this.#nextID++;
    const line = `${JSON.stringify({ v: this.#options.version, id, m: method, p: params, as: principal })}\n`;
    if (line.length > maxLine) return { kind: 'too_long' };
    return new Promise((resolve) => {
      this.#pending.set(id, resolve);
      // The protocol has no way to cancel, so the reply is only ignored when it comes.
      cancellation?.onCancel(() => this.#settle(id, { kind: 'cancelled' }));
      this.#socket.write(line);
    });
  }

  /** Runs the listener once the socket is closed, and before any request hears of it. */
  onClose(listener: (why: string) => void): void {
    this.#closing.onCancel(listener);
  }

  close(why: string): void {
    this.#socket.destroy();
    this.#closing.cancel(why);
    for (const id of this.#pending.keys()) this.#settle(id, { kind: 'dropped' });
  }

  #receive(line: string): void {
    this.received++;
    if (line.trim() === '') return;
    const message = tryParseObject(line);
    if (typeof message?.ev === 'string') return;
    if (typeof message?.id !== 'number') {
      this.#fault('skipped a line that is neither a reply nor an event.');
      this.#settle(sniffID(line), { kind: 'unreadable' });
      return;
    }
    const reply = readReply(message);
    if (message.id !== NO_ID) this.#settle(message.id, reply);
    else if (this.#pending.has(HELLO_ID)) this.#settle(HELLO_ID, reply);
    else if (reply.kind === 'error') this.close(`it refused a line with ${quote(reply.message, 200)}`);
  }

  #settle(id: number | undefined, reply: Reply): void {
    if (id === undefined) return;
    this.#pending.get(id)?.(reply);
    this.#pending.delete(id);
  }

  #fault(message: string): void {
    // Until the hello is answered, the failed dial is the report. Each retry would repeat this one.
    if (this.#pending.has(HELLO_ID) || this.#faults.has(message)) return;
    this.#faults.add(message);
    this.#options.onFault(message);
  }
}

function readReply({ v, ok, err }: Readonly<Record<string, unknown>>): Reply {
  if (isRecord(err) && typeof err.code === 'string') {
    const message = typeof err.msg === 'string' ? err.msg : 'the daemon gave no reason';
    const version = typeof v === 'number' && Number.isInteger(v) && v > 0 ? v : undefined;
    const effectRef =
      isRecord(err.data) && typeof err.data.effectRef === 'string' ? err.data.effectRef : undefined;
    return { kind: 'error', code: err.code, message, version, effectRef };
  }
  return isRecord(ok) ? { kind: 'ok', value: ok } : { kind: 'unreadable' };
}

/** Lets a call whose reply is broken fail now, instead of at its time-out. */
function sniffID(line: string): number | undefined {
  const sniffer = new EnvelopeSniffer();
  sniffer.feed(Buffer.from(line));
  return sniffer.envelope().id;
}
