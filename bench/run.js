// `npm run bench`: Gatehouse beside its peers and bare relays, as one table from one run.
import { cpus, loadavg } from 'node:os';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { CONNECTIONS } from './load/rounds.js';
import { formatTable } from './rows.js';
import { createScope } from './scope.js';
import { measureCalls } from './sections/calls.js';
import { measureFootprint } from './sections/footprint.js';
import { measureHTTP } from './sections/http.js';
import { measureLarge } from './sections/large.js';
import { measureOpenAPI } from './sections/openapi.js';
import { measurePostgres } from './sections/postgres.js';
import { measureSafeguards } from './sections/safeguards.js';
import { measureSaves } from './sections/saves.js';
import { measureScale } from './sections/scale.js';
import { measureTunnel } from './sections/tunnel.js';
import { measureUsers } from './sections/users.js';
import { measureWebhooks } from './sections/webhooks.js';
import { installPeers, PEER_VERSIONS } from './targets/peers.js';

/** Each takes { scope, options, pace } and gives rows. */
const SECTIONS = {
  calls: measureCalls,
  safeguards: measureSafeguards,
  http: measureHTTP,
  large: measureLarge,
  scale: measureScale,
  saves: measureSaves,
  users: measureUsers,
  postgres: measurePostgres,
  tunnel: measureTunnel,
  webhooks: measureWebhooks,
  openapi: measureOpenAPI,
  footprint: measureFootprint,
};

const FULL_PACE = { warmUpMs: 10_000, rounds: 5, roundMs: 2000, repeats: 9, idleMs: 15_000 };
const QUICK_PACE = { warmUpMs: 2000, rounds: 3, roundMs: 700, repeats: 3, idleMs: 1000 };

function readSectionNames(text) {
  const names = text.split(',');
  if (names.every((name) => Object.hasOwn(SECTIONS, name))) return names;
  throw new InvalidArgumentError(`The sections are ${Object.keys(SECTIONS).join(', ')}.`);
}

function describeRun(options, { rounds, roundMs, warmUpMs }) {
  const peers = Object.entries(PEER_VERSIONS).map((peer) => peer.join(' '));
  return [
    `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load average ${loadavg()[0].toFixed(1)} at the start`,
    `${CONNECTIONS} connections unless stated; medians of ${rounds} interleaved rounds of ${roundMs / 1000} s, after ${warmUpMs / 1000} s of load`,
    options.peers && `Peers: ${peers.join(', ')}`,
    options.quick && 'A quick run: nothing is fully warm, least of all the peers. Do not quote it.',
    options.profile && `Gatehouse is slowed by the profiler. Its profiles are in ${options.profile}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** A section that fails is a row that says so, and the others still run. */
async function runSection(name, options, pace) {
  const scope = createScope();
  const interrupt = () => scope.close().then(() => process.exit(130));
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  try {
    return await SECTIONS[name]({ scope, options, pace });
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
    return [{ measure: name, figures: `FAILED: ${error.message.split('\n')[0].slice(0, 100)}` }];
  } finally {
    await scope.close();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}

const command = new Command('npm run bench --')
  .option('--only <sections>', `some of ${Object.keys(SECTIONS).join(',')}`, readSectionNames)
  .option('--quick', 'short rounds and little warm-up, for trying a change')
  .option('--no-peers', 'leave out mcp-proxy, supergateway, Caddy and nginx')
  .option('--profile <dir>', 'run Gatehouse with --cpu-prof, and keep the profiles there', (dir) =>
    resolve(dir),
  )
  .parse();
const options = command.opts();
if (process.platform !== 'linux')
  command.error('The benchmark reads CPU time and memory from /proc. Run it on Linux, or in a container.');
if (options.peers) installPeers();

const pace = options.quick ? QUICK_PACE : FULL_PACE;
const description = describeRun(options, pace);
const rows = [];
for (const name of options.only ?? Object.keys(SECTIONS)) {
  console.error(`${Math.round(performance.now() / 1000)} s: measuring ${name}`);
  rows.push(...(await runSection(name, options, pace)));
}
const count = (isMet) => rows.filter((row) => row.isMet === isMet).length;
console.log(`${description}\n\n${formatTable(rows)}\n`);
console.log(`${count(true)} met and ${count(false)} missed, in ${Math.round(performance.now() / 1000)} s`);
