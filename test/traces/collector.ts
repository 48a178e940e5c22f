import { expect, onTestFinished, vi } from 'vitest';
import { setupInProcessGateway } from '../harness/gateway.js';
import { startService } from '../upstreams/openapi/load-setup.js';

export const TRACE_ID = '5f1c0a7e93b24d68a1c3e5079b2d4f61';
export const PARENT_ID = '7a3c9e1b5d2f4086';
export const TRACEPARENT = `00-${TRACE_ID}-${PARENT_ID}-01`;

const KINDS = { 2: 'server', 3: 'client' };

/** An OTLP receiver on loopback. `answer` replaces its answer to an export. */
export async function startCollector(answer?) {
  const { origin, requests } = await startService({ '/v1/traces': answer });
  const readBatches = () => requests.flatMap(({ body }) => JSON.parse(body).resourceSpans);
  const readSpans = () =>
    readBatches()
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans))
      .map((span) => ({ ...span, kind: KINDS[span.kind], attributes: toObject(span.attributes) }));
  return {
    origin,
    requests,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: origin, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
    readSpans,
    readResource: () => toObject(readBatches()[0].resource.attributes),
    /** Makes one request, and returns its server span and its client spans. */
    async spansOf(request: () => Promise<unknown>) {
      const seen = readSpans().length;
      await request();
      const find = (kind) => readSpans().filter((span, index) => index >= seen && span.kind === kind);
      await expect.poll(() => find('server'), { interval: 5 }).toHaveLength(1);
      return { server: find('server')[0], clients: find('client') };
    },
  };
}

/** The SDK reads the process's own variables, so they are set for the rest of the test. */
export async function setupTraced(mcpServers, { env = {}, answer = undefined } = {}) {
  const collector = await startCollector(answer);
  const variables = { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '1', ...env };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  return { ...collector, gateway, token: await gateway.createToken() };
}

function toObject(attributes) {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
}
