// What a strict sandbox, a secret and 20 policy rules add to a call and to a server's start.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connectClient, ERAS } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { compareUnderLoad, interleave, medianOf } from '../load/rounds.js';
import { atMost, compareRow, formatFigure, formatNumber } from '../rows.js';
import { checkRecords, installGatehouse, STDIO_ECHO } from '../targets/gatehouse.js';
import { signIn } from '../targets/sign-in.js';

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

const guarded = (network) => ({
  ...STDIO_ECHO,
  env: { API_KEY: '${secret:ECHO_KEY}' },
  sandbox: { read: PROGRAM, network },
  policy: POLICY,
});

export async function measureSafeguards(bench) {
  const [plain, strict, listed] = [
    await install(bench, 'unconfined', { ...STDIO_ECHO, sandbox: false }),
    await install(bench, 'strict', guarded(false)),
    await install(bench, 'strict with a list of hosts', guarded(['api.example.com'])),
  ];
  const starts = await interleave([plain, strict, listed], bench.pace.repeats, measureStart);
  return [
    ...(await compareCalls(bench, plain, strict)),
    ...starts
      .slice(1)
      .flatMap((ours) => [
        addedRow(`A server's start, ${ours.label}`, 'ms', ours, starts[0], 150),
        addedRow(`Memory with its server, ${ours.label}`, 'megabytes', ours, starts[0], 15),
      ]),
  ];
}

async function install(bench, label, echo) {
  const installation = await installGatehouse(bench, label, { mcpServers: { echo } });
  const first = await installation.start({ isProfiled: false });
  installation.run(['secrets', 'set', 'ECHO_KEY'], {}, 'k'.repeat(40));
  const token = await signIn(first, 'echo');
  await first.stop();
  return { label, token, start: installation.start };
}

async function measureStart({ start, token }) {
  const target = await start({ isProfiled: false });
  await withConnection(target, (await connectClient(target, { token })).echo);
  const ms = performance.now() - target.startedAt;
  await sleep(500);
  const megabytes = target.readTreeMegabytes();
  await target.stop();
  return { ms, megabytes };
}

async function compareCalls({ pace }, ...installations) {
  const cases = [];
  for (const { label, start, token } of installations) {
    const target = await start();
    for (const era of ERAS)
      cases.push({ label, target, clients: [await connectClient(target, { era, token })] });
  }
  const results = await compareUnderLoad(cases, pace);
  const guardedCases = cases.slice(ERAS.length);
  await checkRecords(
    guardedCases[0].target,
    guardedCases.flatMap(({ clients }) => clients),
  );
  return ERAS.map((era, index) =>
    compareRow(
      `CPU per call with every safeguard, ${era} client`,
      'cpu',
      results[ERAS.length + index],
      results[index],
      atMost(1.15),
    ),
  );
}

function addedRow(measure, key, ours, theirs, bound) {
  const added = medianOf(ours, key) - medianOf(theirs, key);
  const figures = `${formatFigure(ours, key)}; ${theirs.label} ${formatFigure(theirs, key)}; adds ${formatNumber(added)}`;
  return { measure, figures, target: `adds ≤ ${bound}`, isMet: added <= bound };
}
