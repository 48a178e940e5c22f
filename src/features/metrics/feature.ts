// The metrics feature observes the other parts from outside, so a gateway without metrics runs none of it.
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { OnWritten } from '../../audit/audit-trail.js';
import type { Services } from '../../auth/services.js';
import type { Catalog } from '../../gateway/catalog/catalog.js';
import type { Gateway } from '../../gateway/gateway.js';
import type { Router } from '../../http/listener.js';
import { VERSION } from '../../platform/version.js';
import { countCalls, countOpenCalls, countRequests, watchAsks, watchServers } from './collectors.js';
import { type MetricsConfig, type MetricsListener, serveMetrics } from './listener.js';

/** Each part is observed from outside, so that a gateway without metrics runs none of this. */
export interface Metrics extends MetricsListener {
  countRequests(router: Router): Router;
  readonly countCalls: OnWritten;
  countOpenCalls(gateway: Gateway): Gateway;
  watchServers(catalog: Catalog): void;
}

/** Gauges of prom-client's that are named like counters, which `promtool` rejects. Each is the sum of another. */
const MISNAMED = ['handles', 'requests', 'resources'].map((kind) => `nodejs_active_${kind}_total`);

export async function startMetrics(config: MetricsConfig, services: Services): Promise<Metrics> {
  const registry = new Registry();
  const listener = await serveMetrics(registry, config, services);
  collectDefaultMetrics({ register: registry });
  for (const name of MISNAMED) registry.removeSingleMetric(name);
  new Gauge({
    name: 'gatehouse_build_info',
    help: 'Always 1, with the release as a label.',
    labelNames: ['version'],
    registers: [registry],
  }).set({ version: VERSION }, 1);
  watchAsks(registry, services);

  return {
    ...listener,
    countRequests: (router) => countRequests(registry, router),
    countCalls: countCalls(registry),
    countOpenCalls: (gateway) => countOpenCalls(registry, gateway),
    watchServers: (catalog) => watchServers(registry, catalog),
  };
}
