// The metrics feature observes the other parts from outside, so a gateway without metrics runs none of it.
import type { Feature, FeatureContext } from '../feature.js';

export async function startMetrics(context: FeatureContext): Promise<Feature> {
  const { config } = context;
  const { metricsPort } = config;
  if (metricsPort === undefined) return {};
  const { startExporter } = await import('./exporter.js');
  return startExporter({ ...config, metricsPort }, context);
}
