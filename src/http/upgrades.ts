// This module lets WebSocket handshakes pass the same guards and log as any other request.

import { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { messageOf } from '../platform/operator-error.js';
import type { Upgrade, UpgradeRoute } from '../platform/upgrade.js';
import { findBearerToken } from './guards.js';
import { sendJSON } from './responses.js';

const UPGRADE_PATHS = ['/connect', '/forward'];

const ERRORS = {
  400: 'invalid_request',
  401: 'invalid_token',
  403: 'forbidden',
  426: 'upgrade_required',
  503: 'temporarily_unavailable',
} as const;

/**
 * Once a server listens for upgrades, Node 20 hands it every request that offers one, and clients offer h2c on
 * ordinary requests. Node goes by `upgrade`, so here that is true only of the WebSockets that we serve.
 */
export class SelectiveRequest extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    if (!this.offersUpgrade) return false;
    const [path = ''] = (this.url ?? '').split(/[?#]/, 1);
    const isWebSocket = this.method === 'GET' && this.headers.upgrade?.toLowerCase() === 'websocket';
    return this.method === 'CONNECT' || (isWebSocket && UPGRADE_PATHS.includes(path));
  }

  set upgrade(offersUpgrade: boolean) {
    this.offersUpgrade = offersUpgrade;
  }
}

/** Gives an upgrade the response that Node does not, so that it is guarded, logged and counted like any request. */
export function createUpgradeResponse(
  request: IncomingMessage,
  socket: Socket,
  head: Buffer,
): ServerResponse {
  socket.on('error', () => {});
  if (head.length > 0) socket.unshift(head);
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  return response.once('finish', () => socket.destroySoon());
}

/** Answers a request to one of the WebSocket paths, whose Host has been checked. */
export function serveUpgrade(
  route: UpgradeRoute,
  request: IncomingMessage,
  response: ServerResponse,
  hint: (message: string) => void,
): void {
  function refuse(status: keyof typeof ERRORS, description: string): void {
    if (status === 401) response.setHeader('www-authenticate', 'Bearer');
    sendJSON(response, status, JSON.stringify({ error: ERRORS[status], error_description: description }));
  }

  const accept: Upgrade['accept'] = async (maxPayload, onOpen) => {
    const { WebSocketServer } = await import('ws');
    const { socket } = request;
    new WebSocketServer({ noServer: true, perMessageDeflate: false, autoPong: false, maxPayload })
      .on('wsClientError', (error) => refuse(400, `${error.message}.`))
      .handleUpgrade(request, socket, Buffer.alloc(0), (webSocket) => {
        // `ws` has written the answer. This is for the log.
        response.detachSocket(socket);
        response.writeHead(101).emit('close');
        onOpen(webSocket, socket);
      });
  };

  if (request.headers.origin !== undefined) {
    refuse(403, 'This path is not for browsers. Send no Origin header.');
  } else if (!(request as SelectiveRequest).upgrade) {
    response.setHeader('upgrade', 'websocket');
    refuse(426, 'This path takes only WebSockets. A proxy must pass on the Upgrade and Connection headers.');
  } else {
    route({ bearerToken: findBearerToken(request.headers.authorization), refuse, accept }).catch((error) => {
      hint(`a WebSocket could not be accepted: ${messageOf(error)}`);
      if (!response.headersSent) refuse(503, 'The gateway cannot check the token now. Try again.');
    });
  }
}
