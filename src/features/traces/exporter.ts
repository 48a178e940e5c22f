// This module sets up the OpenTelemetry SDK, which sends spans to the collector in batches.
// It registers no global provider, so no library in this process can add a span of its own.
import { DiagLogLevel, diag } from '@opentelemetry/api';
import { CompositePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter as JSONExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { within } from '../../platform/clock.js';
import { describeConnectError } from '../../platform/connect-errors.js';
import type { Output } from '../../platform/output.js';
import { VERSION } from '../../platform/version.js';
import type { Feature, FeatureContext } from '../feature.js';
import { createCallTracer } from './spans.js';
import { readExportSettings } from './variables.js';

const EXPORTERS = { 'http/protobuf': ProtobufExporter, 'http/json': JSONExporter };

const LAST_EXPORT_MS = 2000;

export function startExporter({ services: { clock, output, runID }, onStop }: FeatureContext): Feature {
  const settings = readExportSettings();
  // The variables may be meant for another program, such as the client that started `gatehouse stdio`.
  if (settings.kind === 'invalid') {
    output.warn(`warning: traces are off, because ${settings.fault}`);
    return {};
  }
  const { protocol, origin, propagates } = settings;
  const report = createFaultReport(origin, output);

  // The SDK tells its logger of a variable that it cannot use. Later it would repeat each failed export there.
  const warn = (message: string): void => output.warn(`warning: traces: ${message}`);
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);
  const processor = new BatchSpanProcessor(watchExports(new EXPORTERS[protocol](), report));
  const provider = new BasicTracerProvider({ resource: describeService(runID), spanProcessors: [processor] });
  diag.disable();

  onStop(async () => {
    const ended = await within(clock, LAST_EXPORT_MS, Promise.allSettled([provider.shutdown()]));
    if (!ended) report('no answer came before the gateway stopped');
  });
  const propagator = propagates ? new W3CTraceContextPropagator() : new CompositePropagator();
  return {
    tracer: createCallTracer(provider.getTracer('gatehouse', VERSION), propagator),
    notice: `sending traces to ${origin}`,
    // Most spans leave while the servers stop, since a client gives `gatehouse stdio` little time to end.
    drain: () => void Promise.allSettled([processor.forceFlush()]),
  };
}

/** The SDK's detector of processes is left out, because it records the command line, which may hold a secret. */
function describeService(runID: string): Resource {
  const own = { 'service.name': 'gatehouse', 'service.version': VERSION, 'service.instance.id': runID };
  return defaultResource()
    .merge(resourceFromAttributes(own))
    .merge(detectResources({ detectors: [envDetector] }));
}

/** Takes the cause of a failed export, or nothing for one that has worked. */
type FaultReport = (cause: string | undefined) => void;

/** Logs one line when exports begin to fail, and one when they work again. */
function createFaultReport(origin: string, output: Output): FaultReport {
  let isFailing = false;
  return (cause) => {
    if (isFailing === (cause !== undefined)) return;
    isFailing = !isFailing;
    output.warn(
      isFailing
        ? `warning: cannot send traces to ${origin} (${cause}), so spans are dropped. Check the collector and the OTEL_EXPORTER_OTLP_* variables.`
        : `traces reach ${origin} again`,
    );
  };
}

function watchExports(exporter: SpanExporter, report: FaultReport): SpanExporter {
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        report(result.error && describeExportError(result.error));
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

function describeExportError(error: Error & { code?: unknown }): string {
  return typeof error.code === 'number' ? `HTTP status ${error.code}` : describeConnectError(error);
}
