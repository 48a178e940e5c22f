// `gatehouse policy test` says which rule would decide a call.
import { type Installation, withInstallation } from '../../admin/installation.js';
import { readPinState } from '../../admin/pins.js';
import { type Explanation, explainVerdict } from '../../admin/policy.js';
import { addTunnels } from '../../admin/servers/tunnels.js';
import { readStoredServers } from '../../admin/status.js';
import type { Config } from '../../config/config.js';
import { toPlain } from '../../config/table.js';
import type { CatalogEntry } from '../../gateway/catalog/entries.js';
import { findLikelySpelling } from '../../platform/near-miss.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { type ExaminedServer, rebuildCatalog } from '../doctor/catalog.js';
import { tryServers } from '../doctor/trial-run.js';
import { readArguments } from '../support/arguments.js';
import { sayJSON } from '../support/print.js';

interface Options {
  readonly args?: string;
  readonly grant?: string;
  readonly json?: boolean;
}

export function test(config: Config, options: Options, output: Output, name: string): Promise<void> {
  const args = readArguments(options.args ?? '{}', config.limits.jsonDepth);
  return withInstallation(config, output, async (installation) => {
    const { entry, problems } = requireTool(await loadCatalog(installation, output), name, config);
    for (const problem of problems.filter((text) => text.includes('"policy"')))
      output.warn(`warning: server ${quote(entry.server)} ${problem}`);
    const explanation = await explainVerdict(installation, entry, args, options.grant);
    if (options.json) sayJSON(output, explanation);
    else sayExplanation(output, entry, explanation);
  });
}

/** Applies the file's rules to the lists that the gateway last stored. A server that it has never listed is started. */
async function loadCatalog(installation: Installation, output: Output): Promise<ExaminedServer[]> {
  const { config, isRunning } = installation;
  const { tunnels, records } = await readStoredServers(installation, '');
  const servers = addTunnels(config.servers, tunnels);
  const listed = records.filter(({ listing }) => listing);
  const unlisted = isRunning
    ? []
    : servers.filter(({ name }) => !listed.some((known) => known.name === name));
  const tried = await tryServers({ ...config, servers: unlisted }, records, installation, output);
  // A stored list says nothing of a server whose entry is now faulty, switched off or gone.
  const served = [...listed, ...tried.records].filter(({ name }) =>
    servers.some((server) => server.name === name && !('cause' in server)),
  );
  return rebuildCatalog(servers, served, (await readPinState(installation, '')).accepted, config.profiles);
}

function requireTool(servers: readonly ExaminedServer[], name: string, config: Config) {
  const all = servers.flatMap(({ entries, problems }) =>
    [...entries.tools.values(), ...entries.prompts.values()].map((entry) => ({ entry, problems })),
  );
  const found = all.find(
    ({ entry }) => name === entry.exposedName || name === `${entry.server}/${entry.ownName}`,
  );
  if (found) return found;
  const likely = findLikelySpelling(
    name,
    all.map(({ entry }) => entry.exposedName),
  );
  const faults = config.servers.flatMap((server) => (server.kind === 'broken' ? server.cause : []));
  const advice = likely
    ? `Did you mean ${quote(likely)}?`
    : 'Give the name that clients see, or SERVER/TOOL.';
  throw new OperatorError([`no server offers a tool ${quote(name, 128)}. ${advice}`, ...faults].join('\n'));
}

function sayExplanation(
  output: Output,
  entry: CatalogEntry,
  { verdict, decidedBy, rules }: Explanation,
): void {
  output.say(`${verdict}: ${decidedBy ? `decided by ${decidedBy}` : 'no rule restricts this call'}`);
  for (const { number, matches, doubt } of rules) {
    output.say(
      `  Rule ${number} ${matches ? 'matches' : 'does not match'}${doubt ? `, because ${doubt}` : ''}:`,
    );
    output.say(
      `    ${JSON.stringify(entry.source.config.policy[number - 1], (_key, value) => toPlain(value))}`,
    );
  }
}
