// `gatehouse setup` moves a person's servers behind the gateway, and their clients over to it.
import { join } from 'node:path';
import { intro, outro } from '@clack/prompts';
import { findServing, withInstallation, withStoreIfAny } from '../../admin/installation.js';
import { importServerEntries } from '../../admin/servers/adding.js';
import { mayMoveKeys } from '../../admin/servers/key-storage.js';
import { findServiceManager, installService } from '../../admin/service/service.js';
import {
  createBackupFolder,
  listChanges,
  switchClient,
  undoChange,
} from '../../admin/setup/client-changes.js';
import { checkServers, requireCertificate } from '../../admin/setup/gateway-checks.js';
import { type ClientFile, findClientFiles } from '../../admin/setup/plan.js';
import { startGateway } from '../../app/serve.js';
import type { ImportCandidate } from '../../config/clients/import-candidates.js';
import type { ImportResult } from '../../config/clients/importer.js';
import type { GatewayAddress } from '../../config/clients/switching.js';
import type { Config } from '../../config/config.js';
import { systemClock } from '../../platform/clock.js';
import { OWN_COMMAND } from '../../platform/installation-paths.js';
import { messageOf, OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { listServes } from '../../store/presence.js';
import { sayMovedKeys } from '../support/moved-keys.js';
import { requireConsent, show, showWhile } from '../support/progress.js';
import { STOP_SIGNALS } from '../support/stop-signals.js';
import { login } from './login.js';

interface SetupOptions {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly service: boolean;
  readonly undo?: boolean;
}

type Outcomes = ReadonlyMap<ImportCandidate, ImportResult>;

/** This says where the gateway runs while its servers are checked. */
type GatewayMode = 'running' | 'service' | 'temporary';

const GATEWAY_PLANS: Record<GatewayMode, string> = {
  running: 'Use the gateway that is running.',
  service: 'Start the gateway as a user service.',
  temporary: 'Start the gateway for the check only.',
};

const SILENT: Output = { say() {}, warn() {}, log() {}, flush() {} };
const NOTHING_WRITTEN = 'This was a dry run, so nothing was written.';

/** Returns 1 if it had to skip a file. */
export async function setup(config: Config, options: SetupOptions, output: Output): Promise<number> {
  // A signal would skip the exit handlers, which remove a file's lock and stop the servers.
  for (const signal of STOP_SIGNALS) process.on(signal, () => process.exit(1));
  intro(options.undo ? 'gatehouse setup --undo' : 'gatehouse setup');
  if (options.undo) return undo(config, options);
  if (!mayMoveKeys(config))
    throw new OperatorError(
      `a client reads ${config.path} too, so every key would be written out in it. Name another file with --config.`,
      2,
    );

  const { found, problems } = findClientFiles(config, process.env);
  const offers = found.flatMap((each) => each.offers);
  const planned = await importServerEntries(config, offers, output, { dryRun: true });
  for (const each of found) showPlan(each, planned);
  for (const problem of problems) show('warn', problem);
  if (listServed(planned).length === 0 && config.servers.length === 0) {
    outro('Found no servers to move. Add one with "gatehouse servers add", and run this again.');
    return problems.length > 0 ? 1 : 0;
  }

  const mode = await chooseMode(config, options);
  show(
    'info',
    `1. Import these servers into ${config.path}, and their keys into the secret store.`,
    `2. ${GATEWAY_PLANS[mode]}`,
    '3. Check that each server works behind it.',
    "4. Back up each client's file, and replace the servers that work with one entry for the gateway.",
    "Projects' own files, such as .mcp.json, are left alone.",
  );
  if (options.dryRun) {
    outro(NOTHING_WRITTEN);
    return problems.length > 0 ? 1 : 0;
  }
  if (!options.yes) await requireConsent('Go ahead?');

  createBackupFolder(config);
  const outcomes = await importServerEntries(config, offers, output);
  const moved = [...outcomes.values()].flatMap(({ keys }) => [...(keys?.keys() ?? [])]);
  sayMovedKeys(config, moved, { ...output, say: (line) => show('success', line) });
  const { gateway, working } = await checkBehindGateway(config.reload(), mode, listServed(outcomes), output);
  const isComplete = await switchClients(config, found, gateway, (offer) => {
    const server = outcomes.get(offer)?.servedAs;
    return server !== undefined && working.has(server) ? server : undefined;
  });

  if (mode === 'temporary') show('warn', 'The gateway is not running now. Start it with "gatehouse serve".');
  show('info', 'To put the clients back, run "gatehouse setup --undo".');
  outro('This link opens the dashboard. If a sign-in asks for a code, "gatehouse status" shows it.');
  await login(config, {}, output);
  return isComplete && problems.length === 0 ? 0 : 1;
}

function showPlan({ client, file, offers, staying }: ClientFile, planned: Outcomes): void {
  const lines = offers.map((offer) => {
    const result = planned.get(offer);
    const summary = result?.summary.replace(/^imported/, 'to be imported');
    if (!offer.project) return `${quote(offer.name)}: ${summary}`;
    const widening = result?.servedAs ? '; no longer limited to that project' : '';
    return `${quote(offer.name)} of ${offer.project}: ${summary}${widening}`;
  });
  show('step', `${client.name}, in ${file}`, ...lines, ...staying);
}

function listServed(outcomes: Outcomes): string[] {
  return [...new Set([...outcomes.values()].flatMap(({ servedAs }) => servedAs ?? []))];
}

async function chooseMode(config: Config, { service, dryRun }: SetupOptions): Promise<GatewayMode> {
  const running = await withStoreIfAny(config, async (store) =>
    (await listServes(store, config.dataDir)).length > 0 ? findServing(store) : undefined,
  );
  if (running?.commandLine)
    throw new OperatorError(
      'the running gateway serves one command, and not the config. Stop it, and run this again.',
    );
  if (running) return 'running';
  if (!service) return 'temporary';
  await findServiceManager(process.env).catch((error) => {
    const problem = `${messageOf(error)}\nTo set up without a service, add --no-service.`;
    if (!dryRun) throw new OperatorError(problem);
    show('warn', ...problem.split('\n'));
  });
  return 'service';
}

async function checkBehindGateway(
  config: Config,
  mode: GatewayMode,
  servers: readonly string[],
  output: Output,
): Promise<{ gateway: GatewayAddress; working: ReadonlySet<string> }> {
  function abandon(error: unknown): never {
    throw new OperatorError(
      `${messageOf(error)}\nThe clients are as they were. The config is ${config.path}. Mend this, and run "gatehouse setup" again.`,
    );
  }

  const stop = await start(config, mode).catch(abandon);
  return withInstallation(config, output, async (installation) => {
    const serving = installation.serving ?? abandon('the gateway has recorded no address.');
    if (config.tls)
      await showWhile('Checking the certificate', () => requireCertificate(installation, serving)).catch(
        abandon,
      );

    const working = new Set<string>();
    const passed: string[] = [];
    const failed: string[] = [];
    await showWhile(`Checking ${plural(servers.length, 'server')}`, async (update) => {
      for await (const check of checkServers(installation, servers)) {
        if (check.works) {
          working.add(check.name);
          passed.push(`${quote(check.name)} works, with ${plural(check.toolCount, 'tool')}.`);
        } else
          failed.push(
            `${quote(check.name)} does not work behind the gateway, so it stays in its client: ${check.cause}`,
          );
        update(`Checked ${passed.length + failed.length} of ${plural(servers.length, 'server')}`);
      }
    });
    if (passed.length > 0) show('success', ...passed);
    if (failed.length > 0)
      show('warn', ...failed, 'Once a server works, run "gatehouse setup" again to move it.');

    const origin = serving.localOrigin ?? serving.origin;
    // A client starts the command in a folder and an environment of its own choice.
    const stdioCommand = [...OWN_COMMAND, 'stdio', '--config', config.path, '--data-dir', config.dataDir];
    const origins = [origin, serving.origin, serving.listening];
    return { gateway: { url: `${origin}/mcp`, origins, configPath: config.path, stdioCommand }, working };
  }).finally(stop);
}

/** Returns what to do once the servers have been checked. */
async function start(config: Config, mode: GatewayMode): Promise<() => unknown> {
  const { env } = process;
  if (mode === 'temporary') {
    const starting = () => startGateway({ config, env, clock: systemClock, output: SILENT });
    return (await showWhile('Starting the gateway', starting)).stop;
  }
  if (mode === 'service') {
    const { file, notes } = await showWhile('Starting the service', () => installService(config, env));
    show('success', `The gateway runs as the service in ${file}.`, ...notes);
  }
  return () => {};
}

/** Returns false if it had to skip a file. */
async function switchClients(
  config: Config,
  files: readonly ClientFile[],
  gateway: GatewayAddress,
  findWorkingServer: (offer: ImportCandidate) => string | undefined,
): Promise<boolean> {
  const isAnyMoved = files.some(({ offers }) => offers.some(findWorkingServer));
  let isComplete = true;
  for (const each of files) {
    const { client, file, offers, staying } = each;
    const replacements = new Map<ImportCandidate, string>();
    for (const offer of offers) {
      const server = findWorkingServer(offer);
      if (server !== undefined) replacements.set(offer, server);
    }
    const isEmpty = offers.length + staying.length === 0;
    if (replacements.size === 0 && !(isEmpty && (isAnyMoved || config.servers.length > 0))) continue;
    try {
      const done = await switchClient(config, each, replacements, { gateway, env: process.env });
      const signIn =
        client.signIn?.(done.entryName) ?? `restart it, and connect "${done.entryName}" in its MCP settings`;
      const allow = done.isNewEntry
        ? `To sign it in, ${signIn}.`
        : "Add them to its grant on the dashboard's Clients page.";
      show(
        'success',
        `${client.name} uses the gateway${done.retired.length > 0 ? ` in place of ${done.retired.map((name) => quote(name)).join(', ')}` : ''}.`,
        client.buildEntry ? allow : 'Restart it.',
        ...(done.backup ? [`Its earlier file is ${done.backup}`] : []),
      );
    } catch (error) {
      if (!(error instanceof OperatorError)) throw error;
      show('warn', `Skipped ${file}: ${error.message}`);
      isComplete = false;
    }
  }
  return isComplete;
}

async function undo(config: Config, options: SetupOptions): Promise<number> {
  const changes = listChanges(config);
  if (changes.size === 0) {
    outro(`No client has been changed for ${config.path}, so there is nothing to undo.`);
    return 0;
  }
  show('step', 'These files get their servers back, and keep their later edits:', ...changes.keys());
  if (options.dryRun) {
    outro(NOTHING_WRITTEN);
    return 0;
  }
  if (!options.yes && process.stdin.isTTY) await requireConsent('Put them back?');

  let exitCode = 0;
  for (const [file, folders] of changes) {
    try {
      for (const folder of folders) {
        for (const name of await undoChange(file, folder))
          show(
            'warn',
            `${file} keeps its own, later ${quote(name)}. The earlier one is in ${join(folder, 'before')}`,
          );
      }
      show('success', `Put back ${file}`);
    } catch (error) {
      if (!(error instanceof OperatorError)) throw error;
      show('warn', `Skipped ${file}: ${error.message}`, 'Mend it, and run "gatehouse setup --undo" again.');
      exitCode = 1;
    }
  }
  outro(
    'Restart the clients. The gateway keeps its servers and grants; "gatehouse service uninstall" stops it.',
  );
  return exitCode;
}
