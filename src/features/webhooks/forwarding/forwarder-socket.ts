// The gateway's end of a forwarder's WebSocket, which matches each reply to its request.
import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { tryParseObject } from '../../../mcp/raw-json.js';
import type { Clock } from '../../../platform/clock.js';
import type { Deliverer } from './delivery.js';
import {
  CLOSE,
  encodeBody,
  type ForwarderMessage,
  type Hello,
  MAX_EVENT_BYTES,
  readForwarderMessage,
  WIRE_VERSION,
} from './wire.js';

interface SocketListener {
  onHello(hello: Hello): void;
  onLeave(): void;
  /** Called once, as soon as either side has ended it. */
  onEnd(): void;
}

type Reply = Extract<ForwarderMessage, { ask: number }>;

const PING_MS = 10_000;
/** The command pings every 25 s by itself, so even behind a large event it is never silent for this long. */
const SILENT_PINGS = 3;
const CLOSE_TIMEOUT_MS = 1000;

/** The gateway's side of one `gatehouse forward`. It bounds what that can cost, and notices when it has gone. */
export class ForwarderSocket {
  readonly #webSocket: WebSocket;
  readonly #clock: Clock;
  readonly #listener: SocketListener;
  readonly #stopPinging: () => void;
  /** The requests that wait for a reply, by port. Each port has at most one. */
  readonly #pending = new Map<number, { readonly ask: number; onReply(reply: Reply): void }>();
  #lastRequestID = 0;
  #hasHello = false;
  #isEnded = false;

  constructor(webSocket: WebSocket, socket: Socket, clock: Clock, listener: SocketListener) {
    this.#webSocket = webSocket;
    this.#clock = clock;
    this.#listener = listener;
    let bytesRead = 0;
    let silentPings = 0;
    let pings = 0;
    this.#stopPinging = clock.every(PING_MS, () => {
      silentPings = socket.bytesRead === bytesRead ? silentPings + 1 : 0;
      bytesRead = socket.bytesRead;
      if (silentPings > SILENT_PINGS || (!this.#hasHello && ++pings > 1))
        this.close(CLOSE.tryAgain, 'the forwarder was silent for too long');
      else webSocket.ping();
    }).stop;
    webSocket
      .on('message', (data) => this.#isEnded || this.#read(tryParseObject(data.toString())))
      // Any data that is still unsent shows that the gateway is alive, so it needs no pong as well.
      .on('ping', (data) => socket.writableLength === 0 && webSocket.pong(data))
      .on('error', () => this.close(CLOSE.protocol, 'the forwarder sent a faulty frame'))
      .on('close', () => this.#end());
  }

  send(message: object): void {
    if (!this.#isEnded) this.#webSocket.send(JSON.stringify(message));
  }

  /** Ends the command with this message. */
  refuse(message: string): void {
    this.send({ type: 'refusal', message });
    this.close(CLOSE.protocol, 'refused');
  }

  close(code: number, reason: string): void {
    if (this.#isEnded) return;
    this.#webSocket.close(code, reason);
    const closeTimeout = this.#clock.after(CLOSE_TIMEOUT_MS, () => this.#webSocket.terminate());
    this.#webSocket.once('close', () => closeTimeout.stop());
    this.#end();
  }

  /** Its promises never settle once the socket has ended. */
  createDeliverer(port: number): Deliverer {
    const send = <Type extends Reply['type']>(type: Type, request: object) =>
      new Promise<Extract<Reply, { type: Type }>>((resolve) => {
        const onReply = (reply: Reply): void =>
          reply.type === type
            ? resolve(reply as Extract<Reply, { type: Type }>)
            : this.close(CLOSE.protocol, 'the reply does not fit the question');
        this.#pending.set(port, { ask: ++this.#lastRequestID, onReply });
        this.send({ ...request, port, ask: this.#lastRequestID });
      });
    return {
      async deliver(delivery) {
        if (delivery.body.length > MAX_EVENT_BYTES) {
          const error = `"gatehouse forward" carries bodies of up to ${MAX_EVENT_BYTES} bytes`;
          return { kind: 'broken', error, latencyMs: 0 };
        }
        return (await send('outcome', { type: 'deliver', delivery: encodeBody(delivery) })).outcome;
      },
      isListening: async () => (await send('verdict', { type: 'is-listening' })).isSo,
      hasEnded: async (pid) => (await send('verdict', { type: 'has-ended', pid })).isSo,
    };
  }

  #read(value: Readonly<Record<string, unknown>> | undefined): void {
    const message = readForwarderMessage(value);
    if (value?.type === 'hello' && value.version !== WIRE_VERSION) {
      this.refuse('this command and the gateway are of different releases. Use the same release for both.');
    } else if (!message || this.#hasHello === (message.type === 'hello')) {
      this.close(CLOSE.protocol, 'the forwarder sent a message that does not belong here');
    } else if (message.type === 'hello') {
      this.#hasHello = true;
      this.#listener.onHello(message);
    } else if (message.type === 'leave') {
      this.#listener.onLeave();
    } else {
      for (const [port, { ask, onReply }] of this.#pending) {
        if (ask !== message.ask) continue;
        this.#pending.delete(port);
        onReply(message);
      }
    }
  }

  #end(): void {
    if (this.#isEnded) return;
    this.#isEnded = true;
    this.#stopPinging();
    this.#listener.onEnd();
  }
}
