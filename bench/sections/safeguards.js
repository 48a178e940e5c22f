// What a profile, 20 policy rules, a secret and a strict sandbox add to a call and to a server's start.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { listClients, prepareCases, signInEach } from '../load/cases.js';
import { connectClient, ERAS } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { compareUnderLoad, interleave, medianOf } from '../load/rounds.js';
import { addCPU, measureUpkeep } from '../load/upkeep.js';
import { atMost, compareRow, formatFigure, formatNumber } from '../rows.js';
import { checkRecords, installGatehouse, STDIO_ECHO } from '../targets/gatehouse.js';
import { startProgram } from '../targets/start-process.js';

/** The echo server imports its neighbours, and package.json makes them modules. */
const PROGRAM = ['../programs', '../../package.json'].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);

/** Every rule is for the tool that is called, and each call is compared with 19 of them. */
const POLICY = [
  ...Array.from({ length: 18 }, (_, index) => ({
    tool: 'echo',
    when: { text: index % 2 ? { glob: `secret ${index}*` } : { oneOf: [`drop ${index}`, `wipe ${index}`] } },
    then: 'deny',
  })),
  { tool: 'echo', when: { text: { glob: 'call *' } }, then: 'allow' },
  { tool: '*', then: 'ask' },
];

const PROFILES = { work: { allow: ['echo:all'], ask: ['echo/large'] } };

const confine = (network) => ({
  ...STDIO_ECHO,
  env: { API_KEY: '${secret:ECHO_KEY}' },
  sandbox: { read: PROGRAM, network },
  policy: POLICY,
});

export async function measureSafeguards(bench) {
  const plain = await install(bench, 'unconfined', { ...STDIO_ECHO, sandbox: false });
  const strict = await install(bench, 'strict', confine(false), PROFILES);
  const listed = await install(bench, 'strict with a list of hosts', confine(['api.example.com']), PROFILES);
  const starts = await interleave([plain, strict, listed], bench.pace.repeats, measureStart);

  // A remote server has no process to confine.
  const upstream = await startProgram(bench.scope, 'echo server', 'echo-http-server.js', 2);
  const remote = { url: `${upstream.origin}/mcp`, prefix: '' };
  const guarded = { ...remote, headers: { 'X-Key': '${secret:ECHO_KEY}' }, policy: POLICY };
  const remotes = [await install(bench, 'plain', remote), await install(bench, 'remote', guarded, PROFILES)];
  return [
    ...(await compareCalls(bench, 'stdio', plain, strict)),
    ...(await compareCalls(bench, 'HTTP', ...remotes)),
    ...starts
      .slice(1)
      .flatMap((ours) => [
        addedRow(`A server's start, ${ours.label}`, 'ms', ours, starts[0], 150),
        addedRow(`Memory with its server, ${ours.label}`, 'megabytes', ours, starts[0], 15),
      ]),
  ];
}

/** With `profiles`, the calls go to the profile's URL. */
async function install(bench, label, echo, profiles) {
  const installation = await installGatehouse(bench, label, { mcpServers: { echo }, profiles });
  const first = await installation.start({ isProfiled: false });
  installation.run(['secrets', 'set', 'ECHO_KEY'], {}, 'k'.repeat(40));
  const tokens = await signInEach(first);
  await first.stop();
  return { label, tokens, path: profiles && '/mcp/work', installation };
}

async function measureStart({ installation, tokens: [token], path }) {
  const target = await installation.start({ isProfiled: false });
  await withConnection(target, (await connectClient(target, { token, path })).echo);
  const ms = performance.now() - target.startedAt;
  await sleep(500);
  const megabytes = target.readTreeMegabytes();
  await target.stop();
  return { ms, megabytes };
}

async function compareCalls({ pace }, transport, ...setups) {
  const cases = [];
  for (const { label, installation, ...options } of setups)
    cases.push(await prepareCases(label, await installation.start(), options));
  // The target is close to 1, so it takes more rounds to tell it from noise.
  const results = await compareUnderLoad(cases.flat(), { ...pace, rounds: pace.repeats });
  for (const own of cases) await checkRecords(own[0].target, listClients(own));
  // A guarded call's entry also names its rule, so each side has its own upkeep. Both have stopped by now.
  for (const { label, installation } of setups) {
    const own = results.filter((result) => result.label === label);
    addCPU(own, await measureUpkeep(installation));
  }
  return ERAS.map((era) => {
    const [plain, guarded] = results.filter((result) => result.era === era);
    const measure = `CPU per call with every safeguard, ${transport}, ${era} client`;
    return compareRow(measure, 'cpu', guarded, plain, atMost(1.15));
  });
}

function addedRow(measure, key, ours, theirs, bound) {
  const added = medianOf(ours, key) - medianOf(theirs, key);
  const figures = `${formatFigure(ours, key)}; ${theirs.label} ${formatFigure(theirs, key)}; adds ${formatNumber(added)}`;
  return { measure, figures, target: `adds ≤ ${bound}`, isMet: added <= bound };
}
