// The HTTP proxy that is one sandboxed process's only way out. It serves CONNECT, and requests for absolute URLs.
import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
  request as sendRequest,
} from 'node:http';
import { connect, isIP, type Server, type Socket } from 'node:net';
import { addAbortSignal, type Duplex, pipeline } from 'node:stream';
import type { Environment } from '../../../../config/paths.js';
import {
  type Destination,
  findDestination,
  formatDestination,
  parseDestination,
} from '../../../../platform/host-patterns.js';
import { pinTo } from '../../../../platform/http-client.js';
import { codeOf, messageOf } from '../../../../platform/operator-error.js';
import { findProxy, openTunnel } from '../../../../platform/proxy.js';
import { checkDestination, type HostRefusal, type HostRules } from './host-check.js';

interface ProxyOptions {
  readonly rules: HostRules;
  /** The gateway's environment, which may name a proxy of the operator's. */
  readonly env: Environment;
  /** The `Proxy-Authorization` to demand, where other processes can reach the listener. */
  readonly authorization?: string | undefined;
  onRefused(refusal: HostRefusal): void;
  onFailed(problem: string): void;
}

interface ProxyServer {
  /** Ends the connections to a destination that is no longer allowed. */
  disconnect(destination: string): void;
  close(): void;
}

type Dialled = { readonly socket: Socket } | { readonly status: number; readonly reason: string };

/** Each takes two of the gateway's file descriptors. */
const MAX_CONNECTIONS = 128;
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|upgrade)$/;

export function serveProxy(listener: Server, options: ProxyOptions): ProxyServer {
  /** The open connections from the sandbox, each with the destination that it asked for last. */
  const clients = new Map<Duplex, string | undefined>();

  async function dial(
    request: IncomingMessage,
    destination: Destination | undefined,
    scheme: string,
  ): Promise<Dialled> {
    if (options.authorization && request.headers['proxy-authorization'] !== options.authorization)
      return { status: 407, reason: 'This proxy belongs to another process.' };
    if (!destination) return { status: 400, reason: 'This is a proxy. Name a host and a port.' };
    const name = formatDestination(destination);
    if (clients.has(request.socket)) clients.set(request.socket, name);
    try {
      const verdict = await checkDestination(destination, options.rules);
      if (verdict.kind === 'allowed') {
        const proxy = findProxy(new URL(`${scheme}//${name}`), options.env);
        return { socket: await openConnection(destination, verdict.addresses, proxy, request.socket) };
      }
      options.onRefused(verdict);
      return { status: 403, reason: `The sandbox does not allow ${name}.` };
    } catch (error) {
      if (!request.socket.destroyed)
        options.onFailed(`could not reach ${name}: ${messageOf(error) || codeOf(error)}`);
      return { status: 502, reason: `${name} could not be reached.` };
    }
  }

  async function tunnel(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const destination = parseDestination(request.url ?? '');
    const dialled = await dial(request, destination, destination?.port === 80 ? 'http:' : 'https:');
    if ('status' in dialled) {
      client.end(`HTTP/1.1 ${dialled.status} ${dialled.reason}\r\n\r\n`, () => client.destroy());
      return;
    }
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    dialled.socket.write(head);
    pipeline(client, dialled.socket, ignore);
    pipeline(dialled.socket, client, ignore);
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(request.url ?? '');
    const destination = url ? findDestination(url) : undefined;
    const dialled = await dial(request, destination, url?.protocol ?? '');
    if ('status' in dialled) return void response.writeHead(dialled.status).end(`${dialled.reason}\n`);
    const { protocol, host, pathname, search } = url as URL;
    // Some clients, such as axios, leave TLS to their proxy.
    const socket =
      protocol === 'https:' ? await startTLS(dialled.socket, destination as Destination) : dialled.socket;
    const outgoing = sendRequest({
      createConnection: () => socket,
      method: request.method,
      path: pathname + search,
      headers: { ...dropHopByHop(request.headers), host },
    });
    outgoing.on('error', () => response.destroy());
    const [answer] = (await once(request.pipe(outgoing), 'response')) as [IncomingMessage];
    response.writeHead(answer.statusCode ?? 502, dropHopByHop(answer.headers)).flushHeaders();
    pipeline(answer, response, ignore);
  }

  // A connection carries one request, so that it never has more than one connection behind it.
  const server = Object.assign(createServer(), { maxRequestsPerSocket: 1 })
    .on('connect', (request, client, head) => tunnel(request, client, head).catch(() => client.destroy()))
    .on('request', (request, response) => forward(request, response).catch(() => response.destroy()));
  listener.maxConnections = MAX_CONNECTIONS;
  listener.on('error', ignore).on('connection', (client) => {
    clients.set(client, undefined);
    client.allowHalfOpen = true;
    client
      .setNoDelay()
      .on('error', ignore)
      .once('close', () => clients.delete(client));
    server.emit('connection', client);
  });

  return {
    disconnect(destination) {
      for (const [client, name] of clients) if (name === destination) client.destroy();
    },
    close() {
      listener.close();
      for (const client of clients.keys()) client.destroy();
    },
  };
}

/** The connection ends with the client's, at whichever stage it is. */
async function openConnection(
  { host, port }: Destination,
  addresses: readonly string[] | undefined,
  proxy: URL | undefined,
  client: Socket,
): Promise<Socket> {
  if (client.destroyed) throw new Error('the client has left');
  const abort = new AbortController();
  client.once('close', () => abort.abort());
  const { signal } = abort;
  if (proxy) {
    const address = addresses?.find((found) => isIP(found) === 4) ?? addresses?.[0] ?? host;
    return addAbortSignal(
      signal,
      await openTunnel(proxy, formatDestination({ host: address, port }), signal),
    );
  }
  const lookup = addresses && pinTo(addresses);
  const socket = connect({
    host,
    port,
    lookup,
    signal,
    autoSelectFamily: true,
    allowHalfOpen: true,
    noDelay: true,
  });
  await once(socket.on('error', ignore), 'connect');
  return socket;
}

/** Importing `tls` loads the root certificates, which would slow the server's start. */
async function startTLS(socket: Socket, { host }: Destination): Promise<Socket> {
  return (await import('node:tls')).connect({ socket, host, servername: isIP(host) ? undefined : host });
}

function dropHopByHop(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function ignore(): void {}
