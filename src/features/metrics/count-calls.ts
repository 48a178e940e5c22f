import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { OnWritten } from '../../audit/trail.js';
import type { Gateway } from '../../gateway/gateway.js';

/** From a local tool's millisecond to the default timeout. */
const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300];

/**
 * Counts each call as its audit entry is written, so that the metrics and the trail agree. An entry's server is a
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
