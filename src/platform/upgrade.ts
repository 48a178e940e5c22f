// The interface between the HTTP listener and the routes that accept a WebSocket.
import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';

/** A request for a WebSocket that has passed the guards. Its route calls one of the two functions, once. */
export interface Upgrade {
  readonly bearerToken: string | undefined;
  refuse(status: 401 | 403 | 503, description: string): void;
  /**
   * `onOpen` is not called if the handshake is faulty or the client has left. Pings are not answered, since
   * only the route knows how many answers may wait unread.
   */
  accept(maxMessageBytes: number, onOpen: (webSocket: WebSocket, socket: Socket) => void): Promise<void>;
}

/** If it rejects, the client gets 503. */
export type UpgradeRoute = (upgrade: Upgrade) => Promise<void>;
