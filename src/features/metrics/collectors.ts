// The counters and gauges of calls, HTTP requests, servers and held calls.
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { OnWritten } from '../../audit/audit-trail.js';
import type { Services } from '../../auth/services.js';
import { listHeldCalls } from '../../gateway/approvals/decisions.js';
import type { Catalog } from '../../gateway/catalog/catalog.js';
import type { ServerState } from '../../gateway/catalog/server-records.js';
import type { Gateway } from '../../gateway/gateway.js';
import type { Router } from '../../http/listener.js';
import { isMCPPath } from '../../http/site.js';

/** The buckets range from a local tool's millisecond to the default timeout. */
const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300];

/**
 * Counts each call as its audit entry is written, so that the metrics and the audit trail agree. An entry's server is a
 * name from the config and its outcome a fixed code. The fields that hold a client's text are not read.
 */
export function countCalls(registry: Registry): OnWritten {
  const calls = new Counter({
    name: 'gatehouse_calls_total',
    help: 'Calls, by server and by outcome as in the audit trail. A call that named no granted server has none.',
    labelNames: ['server', 'outcome'],
    registers: [registry],
  });
  const durations = new Histogram({
    name: 'gatehouse_call_duration_seconds',
    help: "How long calls took, the server's own time included.",
    labelNames: ['server'],
    buckets: BUCKETS,
    registers: [registry],
  });

  return (entries) => {
    for (const { server, outcome, durationMs } of entries) {
      calls.inc({ server: server ?? '', outcome });
      if (server) durations.observe({ server }, (durationMs ?? 0) / 1000);
    }
  };
}

export function countOpenCalls(registry: Registry, gateway: Gateway): Gateway {
  let open = 0;
  new Gauge({
    name: 'gatehouse_open_calls',
    help: 'Calls in flight.',
    registers: [registry],
    collect() {
      this.set(open);
    },
  });

  return {
    ...gateway,
    route(method) {
      const route = gateway.route(method);
      if (!route || method.endsWith('/list')) return route;
      return async (grant, request) => {
        open++;
        try {
          return await route(grant, request);
        } finally {
          open--;
        }
      };
    },
  };
}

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
  if (isMCPPath(path)) return 'mcp';
  return ROUTE_KINDS.find(([, pattern]) => pattern.test(path))?.[0] ?? 'other';
}

const STATES: readonly ServerState[] = ['starting', 'ready', 'idle', 'offline', 'disabled'];

/** The states are read at each scrape, so a server that a reload has removed is gone from the next one. */
export function watchServers(registry: Registry, catalog: Catalog): void {
  new Gauge({
    name: 'gatehouse_server_state',
    help: '1 for the state that a server is in, and 0 for the others.',
    labelNames: ['server', 'state'],
    registers: [registry],
    collect() {
      this.reset();
      for (const server of catalog.describe())
        for (const state of STATES) this.set({ server: server.name, state }, Number(server.state === state));
    },
  });
}

export function watchHeldCalls(registry: Registry, { store, clock }: Services): void {
  new Gauge({
    name: 'gatehouse_waiting_asks',
    help: 'Held calls that wait for a decision. NaN while the store cannot be read.',
    registers: [registry],
    async collect() {
      // A failing store is when the other figures are needed most, so it must not fail the scrape.
      const held = await listHeldCalls(store.db, clock.now()).catch(() => undefined);
      this.set(held?.length ?? Number.NaN);
    },
  });
}
