// The exporter registers every metric, and serves them on their own port.

import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { VERSION } from '../../platform/version.js';
import type { Feature, FeatureContext } from '../feature.js';
import { countCalls, countOpenCalls, countRequests, watchHeldCalls, watchServers } from './collectors.js';
import { type MetricsConfig, serveMetrics } from './listener.js';

/** These gauges of prom-client are named like counters, which `promtool` rejects. Each is the sum of another. */
const MISNAMED = ['handles', 'requests', 'resources'].map((kind) => `nodejs_active_${kind}_total`);

export async function startExporter(
  config: MetricsConfig,
  { services, onStop }: FeatureContext,
): Promise<Feature> {
  const registry = new Registry();
  const listener = await serveMetrics(registry, config, services);
  onStop(listener.stop);
  collectDefaultMetrics({ register: registry });
  for (const name of MISNAMED) registry.removeSingleMetric(name);
  new Gauge({
    name: 'gatehouse_build_info',
    help: 'Always 1, with the release as a label.',
    labelNames: ['version'],
    registers: [registry],
  }).set({ version: VERSION }, 1);
  watchHeldCalls(registry, services);

  return {
    ports: [Number(new URL(listener.url).port)],
    wrapRouter: (router) => countRequests(registry, router),
    wrapGateway: (gateway) => countOpenCalls(registry, gateway),
    onAudited: countCalls(registry),
    onServing(catalog) {
      watchServers(registry, catalog);
      services.output.say(`gatehouse: metrics at ${listener.url}`);
    },
  };
}
