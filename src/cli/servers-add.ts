import type { Config } from '../config/config.js';
import { addEntry } from '../config/edit/draft.js';
import { checkEntry } from '../config/edit/entry-check.js';
import { editConfigFile } from '../config/edit/file-editor.js';
import { anchorPaths } from '../config/edit/relative-paths.js';
import { projectDir } from '../config/paths.js';
import { findSources } from '../config/servers/sources.js';
import type { Table } from '../config/table.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { quote } from '../platform/text.js';
import { listTunnelNames } from './list-tunnel-names.js';
import { syncBeforeAdding } from './sync-servers.js';

export interface AddOptions {
  /** The arguments after the name. */
  readonly operands: readonly string[];
  readonly commandLine: readonly string[] | undefined;
  readonly env?: readonly string[];
  readonly header?: readonly string[];
}

export async function add(config: Config, options: AddOptions, output: Output, typed: string): Promise<void> {
  const name = typed.normalize();
  const cwd = process.cwd();
  const variables = { env: process.env, projectDir: projectDir(config.path), dataDir: config.dataDir };
  const built = buildEntry(options);
  const entry = cwd === variables.projectDir ? built : anchorPaths(built, cwd, { alwaysRunsThere: false });
  const verdict = checkEntry(name, entry, variables);
  if (verdict.kind === 'faulty') throw new OperatorError(`cannot add ${quote(name)}: ${verdict.problem}`, 2);
  if ((await listTunnelNames(config)).has(name)) {
    throw new OperatorError(
      `there is already a tunnel ${quote(name)}; choose another name, or run "gatehouse tunnels revoke ${name}" first.`,
    );
  }

  await syncBeforeAdding(config, output);
  await editConfigFile(config.path, (draft) => {
    if (findSources(draft.root, config.path, cwd).some((source) => source.name === name))
      throw new OperatorError(
        `${config.path} already has a server ${quote(name)}; choose another name, or remove that one first.`,
      );
    return addEntry(draft, name, entry);
  });

  output.say(`Added ${quote(name)} to ${config.path}.`);
  for (const note of verdict.notes) output.warn(`warning: server ${quote(name)}: ${note}`);
  const added = config.reload().servers.find((server) => server.name === name);
  if (added?.kind === 'disabled')
    output.warn(`warning: server ${quote(name)} is not served, because ${added.cause}`);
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
