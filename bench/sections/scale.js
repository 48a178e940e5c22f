// A large installation beside a small one, both in front of HTTP servers that one process plays.
import { setTimeout as sleep } from 'node:timers/promises';
import { listClients, prepareCases, signInEach } from '../load/cases.js';
import { connectClient, ERAS } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { compareUnderLoad } from '../load/rounds.js';
import { hasCaughtUp, waitForUpkeep } from '../load/upkeep.js';
import { atMost, compareRow, generatorRow } from '../rows.js';
import { checkRecords, installGatehouse } from '../targets/gatehouse.js';
import { nameServer, seedStore } from '../targets/seed-store.js';
import { signInOwner } from '../targets/sign-in.js';
import { startProgram } from '../targets/start-process.js';
import { measureReads } from './scale-pages.js';

const TOOLS = 50;
const LARGE = { label: 'large', servers: 100, toolsPerServer: TOOLS, grants: 10_000, entries: 1_000_000 };
/** Just enough to fill a page of each list. */
const SMALL = { label: 'small', servers: 1, toolsPerServer: TOOLS, grants: 100, entries: 1000 };
const SETTLING_MS = 180_000;

export async function measureScale(bench) {
  const upstream = await startProgram(bench.scope, 'echo server', 'echo-http-server.js', TOOLS);
  const setups = [await setUp(bench, upstream, LARGE), await setUp(bench, upstream, SMALL)];

  // First, because the load fills the small one's trail.
  const readRows = await measureReads(setups);

  const cases = ERAS.flatMap((_, index) => setups.map((setup) => setup.cases[index]));
  const results = await compareUnderLoad(cases, bench.pace);
  for (const setup of setups) await checkRecords(setup.target, listClients(setup.cases), setup.size.entries);

  return [
    ...ERAS.map((era, index) => {
      const [large, small] = results.slice(index * setups.length);
      return compareRow(`At scale: CPU per call, ${era} client`, 'cpu', large, small, atMost(1.2));
    }),
    ...readRows,
    generatorRow('Load generator, scale', results),
  ];
}

async function setUp(bench, upstream, size) {
  const mcpServers = {};
  for (let index = 0; index < size.servers; index++)
    mcpServers[nameServer(index)] = {
      url: `${upstream.origin}/${index}`,
      ...(index === 0 && { prefix: '' }),
    };
  const installation = await installGatehouse(bench, `scale-${size.label}`, { mcpServers });

  const first = await installation.start({ isProfiled: false });
  const tokens = await signInEach(first);
  const agentToken = installation.run(['tokens', 'create', 'everything', '--allow', '*']);
  await first.stop();
  seedStore(installation, size);

  const target = await installation.start();
  const agent = await connectClient(target, { token: agentToken });
  await retry(() =>
    withConnection(target, (via) => agent.listTools(via, size.servers * size.toolsPerServer)),
  );
  await waitForUpkeep(() => hasCaughtUp(installation));
  const cases = await prepareCases(size.label, target, { tokens });
  return { size, target, agent, cases, owner: await signInOwner(installation.run(['login'])) };
}

async function retry(attempt) {
  for (const until = performance.now() + SETTLING_MS; ; await sleep(250)) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > until) throw error;
    }
  }
}
