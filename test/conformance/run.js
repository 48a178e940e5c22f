// `npm run conformance [-- WORD…]`: the official suite, through the gateway. Words pick the runs by name.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { judge } from './judge.js';
import { formatReport } from './report.js';
import { listRuns } from './runs.js';
import { startProcess } from './start-process.js';
import { prepareSuite, readChecks } from './suite.js';

const CACHE = fileURLToPath(new URL('../../.cache/conformance', import.meta.url));

async function perform(run) {
  const folder = join(CACHE, 'runs', run.name.replaceAll(/\W+/g, '-'));
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const processes = [];
  function start(name, commandLine) {
    processes.unshift(startProcess(name, commandLine, folder));
    return processes[0];
  }

  const began = performance.now();
  // A run that breaks off is still judged, so each scenario that it did not reach counts as failed.
  await run.perform({ folder, start }).catch((error) => console.error(`  ${error.message}`));
  for (const { stop } of processes) await stop();
  const seconds = (performance.now() - began) / 1000;
  return { name: run.name, folder, seconds, ...judge(run, readChecks(folder)) };
}

async function main(words) {
  mkdirSync(CACHE, { recursive: true });
  const all = listRuns(prepareSuite(CACHE));
  if (words.includes('--install-only')) return 0;
  const runs = all.filter((run) => words.every((word) => run.name.includes(word)));
  if (runs.length === 0)
    throw new Error(`No run matches. They are:\n${all.map((run) => run.name).join('\n')}`);

  const results = [];
  // One at a time, because some scenarios allow only half a second for an answer.
  for (const run of runs) {
    console.error(`Running ${run.name}`);
    results.push(await perform(run));
  }
  console.log(`\n${formatReport(results)}`);
  return results.every((result) => result.failed === 0) ? 0 : 1;
}

process.exitCode = await main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  return 1;
});
