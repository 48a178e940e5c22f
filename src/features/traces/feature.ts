// The traces feature. The standard OTEL_* variables turn it on, and only then is the OpenTelemetry SDK loaded.
import type { Feature, FeatureContext } from '../feature.js';
import { wantsTraces } from './variables.js';

export async function startTraces(context: FeatureContext): Promise<Feature> {
  if (!wantsTraces()) return {};
  const { startExporter } = await import('./exporter.js');
  return startExporter(context);
}
