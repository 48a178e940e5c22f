// The listener binds the port, answers the health probes, logs each request and hands it to the router.

import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo, Server, Socket } from 'node:net';
import type { Server as TLSServer } from 'node:tls';
import type { Config } from '../config/config.js';
import type { Clock, Timer } from '../platform/clock.js';
import { codeOf, messageOf, OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { plural } from '../platform/text.js';
import { Connections, cutOffSender, findConnectionLimit, SWEEP_MS } from './connections.js';
import { formatRequestLine, isEmptyPoll, type Labels } from './request-log.js';
import { answerProbe } from './responses.js';
import { createUpgradeResponse, SelectiveRequest } from './upgrades.js';

export type Router = (
  request: IncomingMessage,
  response: ServerResponse,
  path: string,
  labels: Labels,
) => void;

export interface Listener {
  readonly port: number;
  readonly connections: Connections;
  /** Requests that come before this wait for it a while, because a balancer does not send a refused POST elsewhere. */
  route(router: Router, canServe?: () => boolean, describeServers?: () => string): void;
  /** Serves the connections of a listening TLS server too, under the same limits, and closes it with its own. */
  addTLSServer(server: TLSServer): void;
  /** From then on, everything but the liveness probe gets 503. */
  refuse(): void;
  /** Fails the readiness probe, and goes on routing. */
  reportNotReady(): void;
  /** Resolves when every answer has been sent and its connection closed. */
  close(): Promise<void>;
  /** Drops whatever connections are left. */
  abort(): void;
}

/**
 * This is longer than the idle time of common proxies, so that they, and not we, close a connection that they may
 * reuse.
 */
const KEEP_ALIVE_MS = 125_000;
const START_MS = 10_000;
const HEADERS_MS = 60_000;
const REQUEST_MS = 300_000;
/** Node takes 16 KiB. The inbox takes 32, and needs some more to be the one that explains a refusal. */
const WEBHOOK_HEADER_BYTES = 48 * 1024;

export async function startListener(config: Config, clock: Clock, output: Output): Promise<Listener> {
  let router: Router | undefined;
  let isReady = (): boolean => false;
  let describe = (): string => '';
  let waitingForStart: Set<() => void> | undefined = new Set();
  const limit = findConnectionLimit(config.limits.connections);
  const drops = reportDrops(limit, config, clock, output);
  const connections = new Connections(limit, drops.count);
  const server = createServer(
    {
      IncomingMessage: SelectiveRequest,
      keepAliveTimeout: KEEP_ALIVE_MS,
      headersTimeout: HEADERS_MS,
      requestTimeout: REQUEST_MS,
      connectionsCheckingInterval: SWEEP_MS,
      requireHostHeader: false,
      ...(config.servers.some(({ kind }) => kind === 'webhooks') && { maxHeaderSize: WEBHOOK_HEADER_BYTES }),
    },
    onRequest,
  );

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    const startedAt = clock.monotonic();
    const path = toPath(request.url ?? '');
    const labels: Labels = {
      rpc: undefined,
      tool: undefined,
      version: request.headers['mcp-protocol-version'] as string,
    };
    connections.addResponse(response);
    response.on('close', () => {
      connections.removeResponse(response);
      if (!server.listening) server.closeIdleConnections();
      if (response.statusCode === 101) connections.keep(request.socket);
      // 499 is the custom for a client that hung up before it had any answer.
      const status = response.headersSent || response.statusCode === 408 ? response.statusCode : 499;
      if (isEmptyPoll(status, request.url)) return;
      const line = {
        method: request.method ?? '-',
        path,
        status,
        ms: Math.round(clock.monotonic() - startedAt),
        ...labels,
      };
      output.log(formatRequestLine(line, config.logFormat));
    });

    if (!waitingForStart || path === '/healthz' || path === '/readyz')
      dispatch(request, response, path, labels);
    else {
      const resume = () => dispatch(request, response, path, labels);
      waitingForStart.add(resume);
      response.on('close', () => waitingForStart?.delete(resume));
    }
  }

  function endStart(): void {
    const waiting = waitingForStart ?? [];
    waitingForStart = undefined;
    startTimeout.stop();
    for (const resume of waiting) resume();
  }

  function dispatch(...[request, response, path, labels]: Parameters<Router>): void {
    if (path === '/healthz') answerProbe(response, true);
    else if (!router) answerProbe(response, false);
    else if (path === '/readyz') answerProbe(response, isReady(), describe());
    else router(request, response, path, labels);
  }

  server.on('connection', (socket) => connections.add(socket));
  server.on('upgrade', (request, socket, head) => {
    // An upgrade cannot take a socket on which the answer to a pipelined request is still being written.
    if (connections.findResponse(socket)) socket.destroy();
    else onRequest(request, createUpgradeResponse(request, socket as Socket, head));
  });
  server.on('checkExpectation', onRequest);
  // What Node's parser refuses never becomes a request, and would be answered without a log line.
  server.on('clientError', (error, socket) => {
    const code = codeOf(error) ?? '';
    const response = connections.findResponse(socket);
    if (code === 'ERR_HTTP_REQUEST_TIMEOUT' && response) return cutOffSender(socket, response);
    const status = statusOfFault(code);
    if (!status || response || !socket.writable || (socket as Socket).bytesRead === 0) {
      socket.destroy();
      return;
    }
    socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`, () =>
      socket.destroy(),
    );
    output.log(formatRequestLine({ method: '-', path: '-', status, ms: 0 }, config.logFormat));
  });

  await new Promise<void>((resolve, reject) => {
    server.once('error', (error) => reject(explainListenFault(error, config)));
    server.listen({ port: config.port, host: config.host, backlog: 4096 }, resolve);
  });
  const warn = (error: Error) => output.warn(`a connection could not be accepted: ${messageOf(error)}`);
  const servers: Server[] = [server.on('error', warn)];
  const startTimeout = clock.after(START_MS, endStart);
  const sweeper = clock.every(SWEEP_MS, () => connections.sweep());

  return {
    port: (server.address() as AddressInfo).port,
    connections,
    route(next, canServe = () => true, describeServers = describe) {
      describe = describeServers;
      router = next;
      isReady = canServe;
      endStart();
    },
    addTLSServer(secure) {
      servers.push(secure);
      secure
        .on('connection', (socket: Socket) => connections.addHandshake(socket))
        .on('secureConnection', (socket) => server.emit('connection', socket))
        .on('tlsClientError', (_error, socket) => socket.destroy())
        .on('error', warn);
    },
    reportNotReady() {
      isReady = () => false;
    },
    refuse() {
      router = undefined;
    },
    async close() {
      sweeper.stop();
      drops.stop();
      endStart();
      connections.dropSilent();
      await Promise.all(servers.map((each) => new Promise((resolve) => each.close(resolve))));
    },
    abort: () => server.closeAllConnections(),
  };
}

/** Logs the first connection that is closed for want of room, and then how many were, once a minute. */
function reportDrops(limit: number, config: Config, clock: Clock, output: Output) {
  const fix =
    limit < config.limits.connections
      ? 'the limit on open files (ulimit -n), which lowers limits.connections'
      : 'limits.connections';
  let dropped = 0;
  let timer: Timer | undefined;
  function summarize(): void {
    timer = dropped > 0 ? clock.after(60_000, summarize) : undefined;
    if (timer) output.warn(`closed ${plural(dropped, 'connection')} in the last minute to make room`);
    dropped = 0;
  }
  return {
    count(): void {
      dropped++;
      if (timer) return;
      output.warn(
        `${limit} connections are open, so each new one replaces one that is not in use. If they are your clients', raise ${fix}.`,
      );
      timer = clock.after(60_000, summarize);
    },
    stop: () => timer?.stop(),
  };
}

export function formatAddress(host: string, port: number): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Finds the status for a parser's error. There is none where the client has gone, and nobody is left to answer. */
function statusOfFault(code: string): number | undefined {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return 408;
  if (code === 'HPE_HEADER_OVERFLOW') return 431;
  return code.startsWith('HPE_') && code !== 'HPE_INVALID_EOF_STATE' ? 400 : undefined;
}

/** A request target that is not a path may hold a host and a password, so it is neither routed nor logged. */
function toPath(target: string): string {
  if (target[0] !== '/') return '*';
  const end = target.search(/[?#]/);
  return end === -1 ? target : target.slice(0, end);
}

function explainListenFault(error: Error, { host, port }: Config): OperatorError {
  const fix =
    {
      EADDRINUSE: `port ${port} is already in use. Stop the program that holds it, or choose another with --port`,
      EACCES: `this user may not use port ${port}. Choose one above 1023 with --port`,
    }[codeOf(error) ?? ''] ??
    `${error.message}. Give --host an address of this machine, such as 127.0.0.1 or 0.0.0.0`;
  return new OperatorError(`cannot listen on ${formatAddress(host, port)}: ${fix}.`);
}
