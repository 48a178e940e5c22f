// Small calls to an HTTP server: Gatehouse, Caddy, nginx, and the bare hono and undici relay.
import { listClients, prepareCases } from '../load/cases.js';
import { connectClient } from '../load/client.js';
import { compareUnderLoad } from '../load/rounds.js';
import { addCPU, measureUpkeep } from '../load/upkeep.js';
import { atMost, compareRow, generatorRow, loadRow } from '../rows.js';
import { startCaddy } from '../targets/caddy.js';
import { checkRecords, installGatehouse } from '../targets/gatehouse.js';
import { startNginx } from '../targets/nginx.js';
import { startProgram } from '../targets/start-process.js';

export async function measureHTTP(bench) {
  const { scope, options, pace } = bench;
  const upstream = await startProgram(scope, 'echo server', 'echo-http-server.js', 2);
  const mcpServers = { echo: { url: `${upstream.origin}/mcp`, prefix: '' } };
  const installation = await installGatehouse(bench, 'http', { mcpServers });
  const gateway = await installation.start();
  const relay = await startProgram(scope, 'bare HTTP relay', 'bare-http-relay.js', upstream.origin);
  const proxies = options.peers ? [await startCaddy(scope, upstream), await startNginx(scope, upstream)] : [];

  const cases = await prepareCases('Gatehouse over HTTP', gateway);
  for (const target of [...proxies, relay].filter(Boolean))
    cases.push({ label: target.name, target, clients: [await connectClient(target)] });

  const results = await compareUnderLoad(cases, pace);
  const ours = results.filter(({ target }) => target === gateway);
  await checkRecords(gateway, listClients(ours));
  addCPU(ours, await measureUpkeep(installation));

  function compare(name, target) {
    const theirs = results.find(({ label }) => label === name);
    if (!theirs) {
      const figures = options.peers ? 'it is not on PATH' : 'left out';
      return [{ measure: `HTTP upstream, ${name}`, figures, target: target?.text }];
    }
    return ours.map((result) =>
      compareRow(`HTTP upstream, CPU per call, ${result.era} client`, 'cpu', result, theirs, target),
    );
  }
  return [
    ...compare('Caddy', atMost(0.8)),
    ...compare(relay.name, atMost(1.6)),
    ...compare('nginx'),
    ...results.map(loadRow),
    generatorRow('Load generator, HTTP upstream', results),
  ];
}
