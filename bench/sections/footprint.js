// What it costs to start and to sit idle, and what the light commands load.
import { setTimeout as sleep } from 'node:timers/promises';
import { connectClient } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { interleave } from '../load/rounds.js';
import { below, compareRow } from '../rows.js';
import { findLoadedLibraries, HEAVY_LIBRARIES } from '../targets/find-libraries.js';
import { installGatehouse } from '../targets/gatehouse.js';
import { startPeer } from '../targets/peers.js';
import { signIn } from '../targets/sign-in.js';

export async function measureFootprint(bench) {
  const { scope, options, pace } = bench;
  const installation = await installGatehouse(bench, 'footprint');

  // A sign-in loads all three libraries, so this start also shows that they can be seen.
  const coverage = scope.makeFolder();
  const first = await installation.start({ env: { NODE_V8_COVERAGE: coverage }, isProfiled: false });
  const token = await signIn(first, 'echo');
  await first.stop();
  const seen = findLoadedLibraries(coverage);
  if (seen.length < HEAVY_LIBRARIES.length)
    throw new Error(`find-libraries.js is out of date: after a sign-in it sees only [${seen}]`);

  const cases = [{ start: installation.start, token }];
  if (options.peers) cases.push({ label: 'mcp-proxy', start: () => startPeer(scope, 'mcp-proxy') });

  async function timeStart(entry) {
    const target = await startAndCall(entry);
    const ms = performance.now() - target.startedAt;
    await target.stop();
    return { ms };
  }
  await interleave(cases, 1, timeStart);
  const ready = await interleave(cases, pace.repeats, timeStart);

  const idle = await Promise.all(
    cases.map(async (entry) => {
      const target = await startAndCall(entry);
      await sleep(pace.idleMs);
      return { ...entry, samples: [{ megabytes: target.readResidentMegabytes() }] };
    }),
  );

  return [
    compareRow('From start to the first answered call', 'ms', ready[0], ready[1], below(1)),
    compareRow('Idle memory (RSS)', 'megabytes', idle[0], idle[1], below(1)),
    ...['--help', 'check'].map((command) => loadingRow(scope, installation, command)),
  ];
}

async function startAndCall({ start, token }) {
  const target = await start();
  await withConnection(target, (await connectClient(target, { token })).echo);
  return target;
}

function loadingRow(scope, installation, command) {
  const coverage = scope.makeFolder();
  installation.run([command], { NODE_V8_COVERAGE: coverage });
  const loaded = findLoadedLibraries(coverage);
  return {
    measure: `Database or better-auth loaded by \`${command}\``,
    figures: loaded.join(', ') || 'neither',
    target: 'neither',
    isMet: loaded.length === 0,
  };
}
