// `gatehouse servers` lists, edits and restarts the config's servers.

import { withInstallation } from '../../admin/installation.js';
import { addServer, type KeyOptions, replaceServer } from '../../admin/servers/adding.js';
import { renameInClients } from '../../admin/servers/client-rules.js';
import { setServerEnabled } from '../../admin/servers/enabling.js';
import { askGateways } from '../../admin/servers/remote-control.js';
import { removeServer } from '../../admin/servers/removal.js';
import { renameServer, validateServerName } from '../../admin/servers/renaming.js';
import { listServers } from '../../admin/status.js';
import type { Config } from '../../config/config.js';
import { anchorPaths } from '../../config/edit/relative-paths.js';
import { STABLE_MS } from '../../config/file/watcher.js';
import { projectDir } from '../../config/paths.js';
import type { Table } from '../../config/table.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { sayMovedKeys } from '../support/moved-keys.js';
import { sayJSON, sayListing } from '../support/print.js';
import { findStartFaults } from './check.js';

interface AddOptions extends KeyOptions {
  /** The arguments after the name. */
  readonly operands: readonly string[];
  readonly commandLine: readonly string[] | undefined;
  readonly env?: readonly string[];
  readonly header?: readonly string[];
  readonly replace?: boolean;
  readonly json?: boolean;
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    sayListing(output, await listServers(installation), {
      json,
      empty: 'No servers. Add one with "gatehouse servers add", or "gatehouse servers import".',
      columns: {
        SERVER: ({ id }) => id,
        TYPE: ({ type }) => type ?? '',
        STATE: ({ state }) => state,
        TOOLS: ({ tools }) => String(tools),
        '': ({ cause }) => cause ?? '',
      },
    });
  });
}

export async function add(config: Config, options: AddOptions, output: Output, typed: string): Promise<void> {
  const name = typed.normalize();
  const cwd = process.cwd();
  const built = buildEntry(options);
  const entry = cwd === projectDir(config.path) ? built : anchorPaths(built, cwd, { alwaysRunsThere: false });
  const { notes, moved } = await (options.replace ? replaceServer : addServer)(
    config,
    name,
    entry,
    output,
    options,
  );
  if (options.json) sayJSON(output, { name, config: config.path, secrets: moved });
  else {
    output.say(
      options.replace
        ? `Changed ${quote(name)} in ${config.path}. It keeps its rules.`
        : `Added ${quote(name)} to ${config.path}.`,
    );
    sayMovedKeys(config, moved, output);
  }
  for (const note of notes) output.warn(`warning: server ${quote(name)}: ${note}`);
  const saved = config.reload();
  const added = saved.servers.find((server) => server.name === name);
  if (added?.kind === 'disabled')
    output.warn(`warning: server ${quote(name)} is not served, because ${added.cause}`);
  if (added?.kind === 'stdio')
    for (const fault of findStartFaults(added, saved)) output.warn(`warning: ${fault}`);
}

export function rename(
  config: Config,
  { operands }: { operands: readonly string[] },
  output: Output,
  typed: string,
): Promise<void> {
  const from = typed.normalize();
  const to = (operands[0] ?? '').normalize();
  // Bad usage is reported before a store is opened.
  validateServerName(to);
  return withInstallation(config, output, async (installation) => {
    const { changesToolNames } = await renameServer(installation, from, to);
    output.say(
      `Renamed ${quote(from)} to ${quote(to)} in ${config.path}. It keeps its rules, pins and sign-ins.`,
    );
    if (changesToolNames)
      output.say("Its tools' names change with it, so some clients must refresh their tool list.");
    const { changed, problems } = await renameInClients(config, from, to);
    for (const file of changed) output.say(`Changed the rules after --allow in ${file}.`);
    for (const problem of problems) output.warn(`warning: ${problem}`);
  });
}

export const enable = switchTo(true);
export const disable = switchTo(false);

function switchTo(isEnabled: boolean) {
  return (config: Config, _options: object, output: Output, name: string): Promise<void> =>
    withInstallation(config, output, async (installation) => {
      await setServerEnabled(installation, name.normalize(), isEnabled);
      output.say(`${isEnabled ? 'Enabled' : 'Disabled'} ${quote(name)} in ${config.path}.`);
      if (isEnabled && installation.isRunning)
        output.say(`The gateway starts it in ${STABLE_MS / 1000} seconds.`);
    });
}

export function restart(config: Config, _options: object, output: Output, name: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const replies = await askGateways(installation, 'restart', name.normalize());
    const offline = replies.find(({ state }) => state === 'offline');
    if (offline) throw new OperatorError(`${quote(name)} did not come back: ${offline.cause}`);
    const isStarting = replies.some(({ state }) => state === 'starting');
    output.say(`Restarted ${quote(name)}.${isStarting ? ' It is still starting.' : ''}`);
  });
}

export function logs(
  config: Config,
  { json }: { json?: boolean },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const replies = await askGateways(installation, 'logs', name.normalize());
    if (replies.every(({ lines }) => !lines))
      throw new OperatorError(`${quote(name)} is not a local server, so its log is wherever it runs.`);
    const lines = replies.flatMap((reply) => reply.lines ?? []);
    if (json) return sayJSON(output, lines);
    for (const line of lines) output.say(line);
    if (lines.length === 0) output.warn(`${quote(name)} has written nothing on stderr.`);
  });
}

export function remove(config: Config, _options: object, output: Output, typed: string): Promise<void> {
  const name = typed.normalize();
  return withInstallation(config, output, async (installation) => {
    const { wasConfigured, grants, ceilings } = await removeServer(installation, name);
    output.say(
      wasConfigured
        ? `Removed ${quote(name)} from ${config.path}.`
        : `${quote(name)} was no longer in ${config.path}; dropped what was stored for it.`,
    );
    if (grants > 0) output.say(`Dropped its rules from ${plural(grants, 'grant')}.`);
    if (ceilings > 0) output.say(`Dropped its rules from ${plural(ceilings, 'ceiling')}.`);
  });
}

function buildEntry({ operands: [url], commandLine, env, header }: AddOptions): Table {
  const entry = new Map<string, unknown>();
  if (url !== undefined && !commandLine) {
    if (env) throw new OperatorError('--env is for a command; give a remote server --header instead.', 2);
    if (!url.includes('://'))
      throw new OperatorError('give a URL that starts with https://, or put "--" before a command.', 2);
    entry.set('url', url);
    if (header)
      entry.set('headers', splitPairs(header, /^([^:=]+)[:=] *(.*)$/s, "--header takes 'Name: value'."));
  } else if (commandLine && url === undefined) {
    if (header) throw new OperatorError('--header is for a URL; give a command --env instead.', 2);
    const [command, ...args] = commandLine;
    entry.set('command', command);
    if (args.length > 0) entry.set('args', args);
    if (env) entry.set('env', splitPairs(env, /^([^=]+)=(.*)$/s, '--env takes NAME=value.'));
  } else throw new OperatorError('after the name, give either a URL or "-- COMMAND ARG...".', 2);
  return entry;
}

function splitPairs(pairs: readonly string[], form: RegExp, usage: string): Table {
  const table = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = form.exec(pair) ?? [];
    if (name === undefined || value === undefined) throw new OperatorError(usage, 2);
    table.set(name.trim(), value);
  }
  return table;
}
