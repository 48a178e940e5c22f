// This module reads the OTEL_* variables that the SDK's parts do not read or check themselves.
// Like them, it reads `process.env` and takes an empty variable for an absent one.
import { quote } from '../../platform/text.js';

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;

type ExportSettings =
  | {
      readonly kind: 'valid';
      readonly protocol: (typeof PROTOCOLS)[number];
      /** The rest of the collector's URL may hold a secret. */
      readonly origin: string;
      readonly propagates: boolean;
    }
  | { readonly kind: 'invalid'; readonly fault: string };

const DEFAULT_ENDPOINT = 'http://localhost:4318';

export function wantsTraces(): boolean {
  if (read('OTEL_SDK_DISABLED')?.toLowerCase() === 'true') return false;
  const exporters = readList('OTEL_TRACES_EXPORTER');
  return exporters ? !exporters.includes('none') : read(nameOTLP('ENDPOINT')) !== undefined;
}

export function readExportSettings(): ExportSettings {
  const invalid = (fault: string): ExportSettings => ({ kind: 'invalid', fault });
  if (readList('OTEL_TRACES_EXPORTER')?.includes('otlp') === false)
    return invalid('OTEL_TRACES_EXPORTER names no exporter that Gatehouse has. Set it to "otlp" or "none".');

  const given = read(nameOTLP('PROTOCOL'))?.toLowerCase() ?? 'http/protobuf';
  const protocol = PROTOCOLS.find((known) => known === given);
  if (!protocol)
    return invalid(
      `${nameOTLP('PROTOCOL')} is ${quote(given)}. Set it to "http/protobuf" or "http/json", and use the collector's HTTP port, which is usually 4318.`,
    );

  // The SDK would send the spans and their headers to its default address instead.
  const url = URL.parse(read(nameOTLP('ENDPOINT')) ?? DEFAULT_ENDPOINT);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    return invalid(`${nameOTLP('ENDPOINT')} is not an http(s) URL. Write it like ${DEFAULT_ENDPOINT}.`);

  const propagators = readList('OTEL_PROPAGATORS') ?? ['tracecontext'];
  const propagates = propagators.includes('tracecontext');
  if (!propagates && !propagators.includes('none'))
    return invalid(
      'OTEL_PROPAGATORS names none that Gatehouse has. Add "tracecontext", or set it to "none".',
    );

  // The SDK would send empty batches without end, and the gateway could not stop.
  if (Number(read('OTEL_BSP_MAX_EXPORT_BATCH_SIZE')) < 1)
    return invalid('OTEL_BSP_MAX_EXPORT_BATCH_SIZE leaves no room for a span. Set it to 1 or more.');
  return { kind: 'valid', protocol, origin: url.origin, propagates };
}

/** The variable for traces wins over the one for every signal. */
function nameOTLP(setting: 'ENDPOINT' | 'PROTOCOL'): string {
  const forTraces = `OTEL_EXPORTER_OTLP_TRACES_${setting}`;
  return read(forTraces) ? forTraces : `OTEL_EXPORTER_OTLP_${setting}`;
}

function readList(name: string): string[] | undefined {
  return read(name)
    ?.toLowerCase()
    .split(/\s*,\s*/);
}

function read(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}
