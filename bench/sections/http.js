// Small calls to an HTTP server: Gatehouse, the bare hono and undici relay, and nginx.
import { connectClient, ERAS } from '../load/client.js';
import { compareUnderLoad } from '../load/rounds.js';
import { atMost, compareRow, generatorRow, loadRow } from '../rows.js';
import { checkRecords, startGatehouse } from '../targets/gatehouse.js';
import { startNginx } from '../targets/nginx.js';
import { signIn } from '../targets/sign-in.js';
import { startProgram } from '../targets/start-process.js';

export async function measureHTTP(bench) {
  const { scope, options, pace } = bench;
  const upstream = await startProgram(scope, 'echo server', 'echo-http-server.js', 2);
  const mcpServers = { echo: { url: `${upstream.origin}/mcp`, prefix: '' } };
  const gateway = await startGatehouse(bench, 'http', { mcpServers });
  const token = await signIn(gateway, 'echo');
  const relay = await startProgram(scope, 'bare HTTP relay', 'bare-http-relay.js', upstream.origin);
  const nginx = options.peers && (await startNginx(scope, upstream));

  const cases = [];
  for (const target of [relay, nginx].filter(Boolean))
    cases.push({ label: target.name, target, clients: [await connectClient(target)] });
  for (const era of ERAS) {
    const clients = [await connectClient(gateway, { era, token })];
    cases.push({ era, label: `Gatehouse over HTTP, ${era}`, target: gateway, clients });
  }

  const results = await compareUnderLoad(cases, pace);
  const ours = results.filter(({ target }) => target === gateway);
  await checkRecords(
    gateway,
    ours.flatMap(({ clients }) => clients),
  );

  const compare = (theirs, target) =>
    ours.map((result) =>
      compareRow(`HTTP upstream, CPU per call, ${result.era} client`, 'cpu', result, theirs, target),
    );
  const absence = {
    measure: 'HTTP upstream, nginx',
    figures: options.peers ? 'nginx is not on PATH' : 'left out',
  };
  return [
    ...compare(results[0], atMost(1.6)),
    ...(nginx ? compare(results[1]) : [absence]),
    ...results.map(loadRow),
    generatorRow('Load generator, HTTP upstream', results),
  ];
}
