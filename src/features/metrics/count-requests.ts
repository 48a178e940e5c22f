import { Counter, Gauge, type Registry } from 'prom-client';
import type { Router } from '../../http/listen-on.js';
import { MCP_PATHS } from '../../http/site.js';

/** A path is the client's own text, so only its kind becomes a label. */
const ROUTE_KINDS = [
  ['metadata', /^\/\.well-known\//],
  ['oauth', /^\/(oauth2\/|(authorize|token|register)$)/],
  ['page', /^\/(login|consent|asks|dashboard)(\/|$)/],
  ['webhook', /^\/(hooks\/|forward$)/],
] as const;

export function countRequests(registry: Registry, router: Router): Router {
  const answered = new Counter({
    name: 'gatehouse_http_requests_total',
    help: 'HTTP requests that have ended, by kind of route and status. 499 is a client that left before any answer.',
    labelNames: ['route', 'status'],
    registers: [registry],
  });
  let open = 0;
  new Gauge({
    name: 'gatehouse_open_http_requests',
    help: 'HTTP requests in flight, streams included.',
    registers: [registry],
    collect() {
      this.set(open);
    },
  });

  return (request, response, path, labels) => {
    open++;
    response.on('close', () => {
      open--;
      answered.inc({ route: kindOf(path), status: response.headersSent ? response.statusCode : 499 });
    });
    router(request, response, path, labels);
  };
}

function kindOf(path: string): string {
  if (MCP_PATHS.includes(path)) return 'mcp';
  return ROUTE_KINDS.find(([, pattern]) => pattern.test(path))?.[0] ?? 'other';
}
