import { expect, test } from 'vitest';
import { startStdio } from '../cli/stdio-setup.js';
import { fixture, setupFolder, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { setupTraced, startCollector, TRACE_ID, TRACEPARENT } from './collector.js';

/** Makes a call that has a trace, stops the gateway, and gives the `traceparent` that the server got. */
async function callAndStop(env, spans = 0) {
  const remote = await startRemoteServer({ era: 'modern' });
  const traced = await setupTraced({ full: { url: remote.url } }, { env });
  const params = { name: 'full_echo', _meta: { traceparent: TRACEPARENT } };
  await createClient(traced.gateway, traced.token).request('tools/call', params);
  await expect.poll(traced.readSpans).toHaveLength(spans);
  await traced.gateway.stop();
  return { ...traced, passedOn: remote.received('tools/call')[0].params._meta.traceparent };
}

test('stdio sends its last spans as it ends, as protobuf, with headers that no server gets', async () => {
  const { origin, requests } = await startCollector();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: origin, OTEL_EXPORTER_OTLP_HEADERS: 'x-key=collector%20key' };
  const stdio = startStdio(setupFolder({ config: { mcpServers: { fx: fixture() } }, env }));

  expect(await stdio.callText('fx_about')).toMatch(/^(?!.*OTEL_).*"env"/);
  stdio.child.stdin.end();

  expect(await stdio.exited).toBe(0);
  expect(stdio.messages).toHaveLength(1);
  expect(requests).toMatchObject([
    {
      url: '/v1/traces',
      headers: { 'content-type': 'application/x-protobuf', 'x-key': 'collector key' },
      body: expect.stringContaining('tools/call fx_about'),
    },
  ]);
});

test('a collector that never answers holds up neither calls nor the exit', async () => {
  const collector = await startCollector(() => {});
  const hour = '3600000';
  const waits = { OTEL_EXPORTER_OTLP_TIMEOUT: hour, OTEL_BSP_EXPORT_TIMEOUT: hour };
  const env = { ...collector.env, ...waits, OTEL_BSP_SCHEDULE_DELAY: '1' };
  const gateway = await setupGateway({ config: { mcpServers: {} }, env });
  const client = createClient(gateway, await gateway.createToken());

  await collector.spansOf(client.listTools);
  await client.listTools();

  expect(await gateway.stop()).toBe(0);
  expect(gateway.stderr).toContain('no answer came before the gateway stopped');
});

test('a failing collector is reported once, and so is its recovery', async () => {
  let status = 401;
  const answer = (_request, response) => response.writeHead(status).end('{}');
  const { gateway, token, spansOf, origin } = await setupTraced({}, { answer });
  const client = createClient(gateway, token);

  for (const next of [401, 401, 200, 200]) {
    status = next;
    await spansOf(client.listTools);
  }
  await expect.poll(() => gateway.stderr).toContain('again');

  expect(gateway.stderr.match(/^.*traces.*$/gm)).toStrictEqual([
    expect.stringContaining(`cannot send traces to ${origin} (HTTP status 401)`),
    `gatehouse: traces reach ${origin} again`,
  ]);
});

test('the resource has what the variables say, and nothing of the process', async () => {
  const env = { OTEL_SERVICE_NAME: 'front-door', OTEL_RESOURCE_ATTRIBUTES: 'team=blue' };
  const { readResource } = await callAndStop(env, 2);

  const resource = readResource();
  expect(resource).toMatchObject({ 'service.name': 'front-door', team: 'blue' });
  expect(Object.keys(resource).filter((key) => !/^(service|telemetry)\./.test(key))).toStrictEqual(['team']);
});

test('the sampler decides what is sent, and tells the server', async () => {
  const { requests, passedOn } = await callAndStop({ OTEL_TRACES_SAMPLER: 'always_off' });

  expect([requests, passedOn]).toStrictEqual([[], expect.stringMatching(`^00-${TRACE_ID}-.*-00$`)]);
});

test('without propagators, no trace is continued and none is passed on', async () => {
  const { readSpans, passedOn } = await callAndStop({ OTEL_PROPAGATORS: 'none' }, 2);

  expect(readSpans().map(({ traceId }) => traceId === TRACE_ID)).toStrictEqual([false, false]);
  expect(passedOn).toBe(TRACEPARENT);
});

test.for([
  ['OTEL_SDK_DISABLED', 'TRUE', undefined],
  ['OTEL_TRACES_EXPORTER', 'none', undefined],
  ['OTEL_TRACES_EXPORTER', 'console', 'Set it to "otlp" or "none"'],
  ['OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'grpc', 'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL is "grpc"'],
  ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'localhost:4318', 'is not an http(s) URL'],
  ['OTEL_PROPAGATORS', 'b3', 'Add "tracecontext"'],
  ['OTEL_BSP_MAX_EXPORT_BATCH_SIZE', '0', 'Set it to 1 or more'],
])('%s=%s leaves traces off, with a warning if it cannot be used', async ([name, value, warning]) => {
  const { gateway, requests, passedOn } = await callAndStop({ [name]: value });

  expect([requests, passedOn]).toStrictEqual([[], TRACEPARENT]);
  expect(/traces are off.*/.exec(gateway.stderr)?.[0]).toEqual(warning && expect.stringContaining(warning));
});
