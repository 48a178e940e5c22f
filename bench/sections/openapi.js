// GitHub's whole REST description as one server: how soon it is listed, and what it then occupies.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connectClient } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { medianOf } from '../load/rounds.js';
import { formatFigure, formatNumber } from '../rows.js';
import { installGatehouse } from '../targets/gatehouse.js';
import { installPackages } from '../targets/install-packages.js';

const FOLDER = fileURLToPath(new URL('../../.cache/openapi', import.meta.url));
const VERSION = '24.0.0';
const SPEC = join(FOLDER, 'node_modules/@octokit/openapi/generated/api.github.com.json');
const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];

export async function measureOpenAPI(bench) {
  installPackages(FOLDER, { '@octokit/openapi': VERSION }, "GitHub's description was not installed.");
  const count = Object.values(JSON.parse(readFileSync(SPEC, 'utf8')).paths)
    .flatMap(Object.keys)
    .filter((key) => METHODS.includes(key)).length;
  const github = { type: 'openapi', spec: SPEC, baseUrl: await startAPI(bench.scope) };

  const [bare, first, later] = [{ samples: [] }, { samples: [] }, { samples: [] }];
  for (let round = 0; round < Math.min(bench.pace.repeats, 5); round++) {
    bare.samples.push(await measureStart(await install(bench, {}), 0));
    const installation = await install(bench, { github });
    first.samples.push(await measureStart(installation, count));
    later.samples.push(await measureStart(installation, count));
  }

  const starts = Object.entries({ 'first start': first, 'later start': later });
  return [
    ...starts.map(([label, result]) => ({
      measure: `GitHub's ${formatNumber(count)} operations, ${label}: spawn to a full list and a call`,
      figures: formatFigure(result, 'ms'),
      target: '≤ 5,000 ms',
      isMet: medianOf(result, 'ms') <= 5000,
    })),
    ...starts.map(([label, result]) => {
      const added = medianOf(result, 'megabytes') - medianOf(bare, 'megabytes');
      return {
        measure: `Memory (RSS) that they add, ${label}`,
        figures: `${formatNumber(added)} MB, to ${formatFigure(bare, 'megabytes')} with no server`,
        target: '< 150 MB',
        isMet: added < 150,
      };
    }),
  ];
}

async function startAPI(scope) {
  const server = createServer((_request, response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"isAnswered":true}'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

async function install(bench, mcpServers) {
  const installation = await installGatehouse(bench, 'openapi', { mcpServers });
  return { ...installation, token: installation.run(['tokens', 'create', 'bench', '--allow', '*']) };
}

/** The call shows that the document is loaded, since a later start could list what it has stored. */
async function measureStart({ start, token }, count) {
  const gateway = await start();
  const client = await connectClient(gateway, { token });
  await withConnection(gateway, async (connection) => {
    if (count > 0) await gateway.read(/(1 of 1 servers? ready)/);
    await client.listTools(connection, count);
    if (count > 0) await client.callTool(connection, 'github_meta_get', {}, (value) => value.isAnswered);
  });
  const ms = performance.now() - gateway.startedAt;
  // Long enough for the lists and pins to be stored, and too short for an idle process to shrink.
  await sleep(1000);
  const megabytes = gateway.readResidentMegabytes();
  await gateway.stop();
  return { ms, megabytes };
}
