// The HTTP listener that Prometheus scrapes.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import type { Registry } from 'prom-client';
import type { Services } from '../../auth/services.js';
import type { Config } from '../../config/config.js';
import { createGuards } from '../../http/guards.js';
import { formatAddress } from '../../http/listener.js';
import { codeOf, messageOf, OperatorError } from '../../platform/operator-error.js';

export type MetricsConfig = Config & { readonly metricsPort: number };

interface MetricsListener {
  readonly url: string;
  stop(): Promise<void>;
}

/** Scrapers are few, and whoever else connects must not use up the descriptors that calls need. */
const MAX_CONNECTIONS = 64;
const SILENCE_MS = 30_000;

/** Serves `GET /metrics` and nothing else, on a port that no proxy for the public URL leads to. */
export async function serveMetrics(
  registry: Registry,
  config: MetricsConfig,
  { site, output }: Services,
): Promise<MetricsListener> {
  const { metricsHost: host, metricsPort: port } = config;
  const guards = createGuards(site, {
    ...config,
    allowedHosts: [...config.allowedHosts, host.toLowerCase()],
  });

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const send = (status: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store' }).end(text);
    if (!isAddress(request.headers.host) && !guards.isAllowedHost(request.headers.host))
      return send(403, 'This Host is not allowed. Scrape by IP address, or add it to "allowedHosts".\n');
    if (request.url?.split('?')[0] !== '/metrics') return send(404, 'Metrics are at /metrics.\n');
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      response.setHeader('allow', 'GET, HEAD');
      return send(405, 'Use GET.\n');
    }
    try {
      send(200, await registry.metrics(), registry.contentType);
    } catch (error) {
      output.warn(`collecting metrics failed: ${messageOf(error)}`);
      send(500, "Collecting failed. The gateway's log says why.\n");
    }
  }

  const server = createServer(answer).setTimeout(SILENCE_MS);
  server.maxConnections = MAX_CONNECTIONS;
  await new Promise<void>((resolve, reject) => {
    server.once('error', (error) => reject(explainListenFault(error, host, port)));
    server.listen({ host, port }, resolve);
  });
  server.on('error', (error) => output.warn(`a scrape could not be accepted: ${messageOf(error)}`));

  return {
    url: `http://${formatAddress(host, (server.address() as AddressInfo).port)}/metrics`,
    stop: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

/** Service discovery scrapes by address, and DNS rebinding needs a name. */
function isAddress(host = ''): boolean {
  return isIP(host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1')) !== 0;
}

function explainListenFault(error: Error, host: string, port: number): OperatorError {
  const fix =
    {
      EADDRINUSE: `port ${port} is already in use. Give metrics a port of their own with --metrics-port`,
      EACCES: `this user may not use port ${port}. Choose one above 1023 with --metrics-port`,
    }[codeOf(error) ?? ''] ?? `${error.message}. Give --metrics-host an address of this machine`;
  return new OperatorError(`cannot serve metrics on ${formatAddress(host, port)}: ${fix}.`);
}
