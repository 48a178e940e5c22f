// One WebSocket to the gateway, with its pings and time-outs.

import type { ClientRequestArgs, IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { connect as connectTLS } from 'node:tls';
import WebSocket from 'ws';
import { CappedBody } from '../platform/capped-body.js';
import type { Clock, Timer } from '../platform/clock.js';
import { describeConnectError } from '../platform/connect-errors.js';
import { openTunnel } from '../platform/proxy.js';
import { quote } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import { TemporaryError } from './errors.js';
import type { Target } from './target.js';

/** One open WebSocket. Once it has ended it sends nothing, so what was meant for it cannot reach the next. */
export interface GatewaySocket {
  send(text: string): void;
  /** Ends it at once. */
  drop(why: Error): void;
}

export interface GatewaySocketListener {
  onText(text: string): void;
  onEnd(): void;
}

export interface Attempt {
  /** Resolves to the reason, once the socket is gone. */
  readonly ended: Promise<Error>;
  /** Sends a close frame, and does not wait long for the answer. */
  close(): void;
}

const UPGRADE_MS = 15_000;
const PING_MS = 25_000;
/** A ping waits its turn behind a large message on a slow uplink. */
const PINGS_WHILE_SENDING = 8;
const CLOSE_GRACE_MS = 1000;
const MAX_MESSAGE_BYTES = 256 * 1024 * 1024;
const MAX_REASON_LENGTH = 300;

/** Makes one connection, and ends it if the other side falls silent. It follows no redirect. */
export function dial(
  { url, token, proxy }: Target,
  clock: Clock,
  onOpen: (socket: GatewaySocket) => GatewaySocketListener,
): Attempt {
  const closed = new AbortController();
  const socket = new WebSocket(url, {
    headers: { authorization: `Bearer ${token}`, 'user-agent': `gatehouse/${VERSION}` },
    ...(proxy && { createConnection: throughProxy(proxy, new URL(url), closed.signal) }),
    perMessageDeflate: false,
    maxPayload: MAX_MESSAGE_BYTES,
  });
  let cause: Error | undefined;
  let listener: GatewaySocketListener | undefined;
  let timer: Timer = clock.after(UPGRADE_MS, () =>
    drop(new TemporaryError(`the gateway did not answer within ${UPGRADE_MS / 1000} s`)),
  );

  function drop(why: Error): void {
    cause ??= why;
    socket.terminate();
  }

  function send(text: string): void {
    if (socket.readyState === WebSocket.OPEN) socket.send(text);
  }

  /** Any byte counts as a pong, since the real one may be behind a large message. */
  function watchForPongs(stream: Socket): Timer {
    let readAtPing = -1;
    let missed = 0;
    return clock.every(PING_MS, () => {
      missed = stream.bytesRead === readAtPing ? missed + 1 : 0;
      readAtPing = stream.bytesRead;
      if (missed < (socket.bufferedAmount > 0 ? PINGS_WHILE_SENDING : 1)) socket.ping();
      else drop(new TemporaryError('the gateway has stopped answering pings'));
    });
  }

  socket.on('error', (error) => {
    cause ??= new TemporaryError(`the connection failed: ${describeConnectError(error)}`);
  });
  socket.on('unexpected-response', (_, response) => void readRefusal(response).then(drop));
  socket.once('upgrade', (response) => {
    socket.once('open', () => {
      timer.stop();
      timer = watchForPongs(response.socket);
      listener = onOpen({ send, drop });
    });
  });
  socket.on('message', (data, isBinary) => {
    if (!isBinary && !cause) listener?.onText(data.toString());
  });

  const ended = new Promise<Error>((resolve) => {
    socket.once('close', (code, reason) => {
      timer.stop();
      closed.abort();
      listener?.onEnd();
      resolve(cause ?? explainClose(code, reason.toString()));
    });
  });

  function close(): void {
    if (socket.readyState === WebSocket.CLOSED) return;
    cause ??= new TemporaryError('it was closed on purpose');
    timer.stop();
    timer = clock.after(CLOSE_GRACE_MS, () => socket.terminate());
    socket.close(1000, 'client shutdown');
  }

  return { ended, close };
}

function throughProxy(proxy: URL, url: URL, signal: AbortSignal): ClientRequestArgs['createConnection'] {
  const isSecure = url.protocol === 'wss:';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return (_, done) => {
    openTunnel(proxy, `${url.hostname}:${url.port || (isSecure ? 443 : 80)}`, signal).then(
      (socket) =>
        done(null, isSecure ? connectTLS({ socket, host, servername: isIP(host) ? '' : host }) : socket),
      (error) => done(error, undefined as never),
    );
    return undefined;
  };
}

async function readRefusal(response: IncomingMessage): Promise<TemporaryError> {
  const { statusCode, headers } = response;
  // A character takes up to four bytes.
  const body = new CappedBody(4 * MAX_REASON_LENGTH);
  try {
    // A proxy's error page says no more than its status does.
    if (!headers['content-type']?.includes('html')) {
      for await (const chunk of response) if (!body.add(chunk)) break;
    }
  } catch {
    // The status is enough.
  }
  const detail = headers.location ? `redirect to ${headers.location}` : body.bytes.toString().trim();
  return new TemporaryError(`the gateway answered ${statusCode}${withDetail(detail)}`, statusCode);
}

function explainClose(code: number, reason: string): TemporaryError {
  const what = code === 1006 ? 'the connection was lost' : `the gateway closed the connection with ${code}`;
  return new TemporaryError(what + withDetail(reason), code);
}

function withDetail(detail: string): string {
  return detail && ` ${quote(detail, MAX_REASON_LENGTH)}`;
}
