// One connection of a service, from its `hub/register` request to its end.
import type { WebSocket } from 'ws';
import { ERROR } from '../../mcp/protocol.js';
import { type RawJSON, readString, readValue } from '../../mcp/raw-json.js';
import type { Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import { type DeclaredRoles, readDeclaredRoles } from '../../upstreams/declared-roles.js';
import { Peer, type PeerTransport, tryScan } from '../../upstreams/mcp/peer.js';
import { CLOSE, type CloseCode, REPLACED } from './close-codes.js';
import { ServiceSocket, type SocketOptions } from './service-socket.js';

interface LinkListener {
  /** Runs before a good registration is acknowledged, and may close the link. */
  confirm(): Promise<void>;
  onRegistered(roles: DeclaredRoles): void;
  readonly onNoise: PeerTransport['onNoise'];
  onEnd(cause: string): void;
}

const REGISTER_MS = 10_000;
const DECLARATION_CHARACTERS = 1024 * 1024;
const REPLACED_NOTICE = '{"jsonrpc":"2.0","method":"hub/replaced"}';

/** Closes a socket that a newer one replaced before it was accepted. */
export function rejectReplacedSocket(webSocket: WebSocket): void {
  webSocket.on('error', () => {}).send(REPLACED_NOTICE);
  webSocket.close(CLOSE.replaced, REPLACED);
}

/** After the registration, the connection carries JSON-RPC in which the gateway is the client. */
export class ServiceLink {
  readonly tokenID: string;
  readonly peer: Peer;
  isRegistered = false;
  readonly #socket: ServiceSocket;
  readonly #listener: LinkListener;
  readonly #deadline: Timer;
  #hasFirstFrame = false;

  constructor(options: SocketOptions, tokenID: string, listener: LinkListener) {
    this.tokenID = tokenID;
    this.#listener = listener;
    this.#deadline = options.clock.after(REGISTER_MS, () =>
      this.close(CLOSE.protocol, `it did not register within ${REGISTER_MS / 1000} s`),
    );
    this.peer = new Peer({
      send: (message, request) =>
        request ? this.#socket.sendRequest(message) : this.#socket.sendReplyOrNotification(message),
      onNoise: listener.onNoise,
    });
    this.#socket = new ServiceSocket(options, {
      onText: (text) => (this.#hasFirstFrame ? this.peer.receive(text) : this.#readFirst(text)),
      onEnd: (cause) => {
        this.#deadline.stop();
        this.peer.close('the service went away during the call, which may or may not have run');
        listener.onEnd(cause);
      },
    });
  }

  get closed(): Promise<unknown> {
    return this.#socket.closed;
  }

  close(code: CloseCode, cause: string): void {
    if (code === CLOSE.replaced) this.#socket.sendReplyOrNotification(REPLACED_NOTICE);
    this.#socket.close(code, cause);
  }

  /** Counts the work that the service has caused since `startedAt`. Past its share, it is not read for a while. */
  charge(startedAt: number): void {
    this.#socket.throttle.charge(startedAt);
  }

  #readFirst(text: string): void {
    this.#hasFirstFrame = true;
    const message = tryScan(text);
    const id = message?.envelope.get('id');
    if (id === undefined || readString(message?.envelope.get('method')) !== 'hub/register') {
      this.peer.refuse(
        id ?? 'null',
        message ? ERROR.invalidRequest : ERROR.parse,
        'Send hub/register first.',
      );
      this.close(CLOSE.protocol, 'its first frame was not a hub/register request');
      return;
    }
    // An error reply stops a service for good, so a fault of the gateway's only closes the socket.
    this.#register(id, message?.body?.get('roles') ?? '{}').catch((error) => {
      this.#listener.onNoise('a registration that the gateway could not take:', messageOf(error));
      this.close(CLOSE.fault, 'the gateway could not take its registration');
    });
  }

  async #register(id: RawJSON, declaration: RawJSON): Promise<void> {
    const read =
      declaration.length > DECLARATION_CHARACTERS
        ? { fault: `the roles are longer than ${DECLARATION_CHARACTERS} characters; declare fewer` }
        : await readDeclaredRoles(readValue(declaration));
    if ('fault' in read) {
      this.#listener.onNoise('roles that are refused:', read.fault);
      this.peer.refuse(id, ERROR.invalidParams, read.fault);
      this.close(CLOSE.protocol, 'it declared invalid roles');
      return;
    }
    await this.#listener.confirm();
    if (this.#socket.isEnded) return;
    this.#deadline.stop();
    this.isRegistered = true;
    this.peer.respond(id, 'result', '{"ok":true}');
    this.#listener.onRegistered(read.roles);
  }
}
