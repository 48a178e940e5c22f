// This module reads the entry of a server that the gateway runs as a local command.
import { resolve } from 'node:path';
import { OperatorError } from '../../platform/operator-error.js';
import type { MCPServerConfig, StdioServerConfig } from '../config.js';
import { ConfigFault } from '../faults.js';
import { readEnvFile } from '../file/env-file.js';
import { expandHome } from '../paths.js';
import { defaultsOf } from '../schema/keys.js';
import { LIFE_CYCLE } from '../schema/server.js';
import { STDIO } from '../schema/server-types.js';
import { findServerSecrets, type ServerSecrets } from '../secrets.js';
import type { KeyPath } from '../table.js';
import {
  braceBareVariable,
  expandVariables,
  recordSubstitutions,
  resolveInProject,
  type Variables,
} from '../variables.js';
import { DEFAULT_TIMEOUTS, SERVER_DEFAULTS } from './defaults.js';
import { readSandbox } from './sandbox.js';
import { readKeys, type TranslatedEntry } from './translation.js';

export function readStdioServer(
  entry: TranslatedEntry,
  variables: Variables,
): Omit<StdioServerConfig, Exclude<keyof MCPServerConfig, keyof ServerSecrets>> {
  const { path } = entry;
  const { sandbox: _sandbox, ...keys } = STDIO;
  const { envFile, ...given } = readKeys(keys, entry);
  const { recording, substituted, referenced } = recordSubstitutions(variables);
  function expand(value: string, ...keys: KeyPath): string {
    const expanded = expandVariables(value, [...path, ...keys], recording);
    if (expanded.includes('\0'))
      throw new ConfigFault([...path, ...keys], 'holds a NUL character; remove it');
    return expanded;
  }

  const [program = '', ...inlineArgs] = splitCommand(given.command?.trim() ?? '', given.args);
  const command = expandHome(expand(program, 'command'), variables.env);
  if (command === '')
    throw new ConfigFault(path, 'has no "command"; add the program to run, such as "command": "npx"');
  const args = [
    ...inlineArgs.map((arg) => expand(arg, 'command')),
    ...given.args.map((arg, index) => expand(arg, 'args', index)),
  ];
  const cwd = given.cwd ? resolveInProject(expand(given.cwd, 'cwd'), variables) : variables.projectDir;

  const env = envFile
    ? readEnvFile(resolveInProject(expand(envFile, 'envFile'), variables), [...path, 'envFile'], variables)
    : new Map<string, string>();
  for (const name of entry.passedVariables) {
    const value = variables.env[name];
    if (typeof value === 'string') env.set(name, value);
  }
  for (const [name, value] of given.env) {
    if (value === null) env.delete(name);
    else env.set(name, expand(braceBareVariable(value), 'env', name));
  }

  return {
    kind: 'stdio',
    ...given,
    command,
    args,
    env: Object.fromEntries(env),
    cwd,
    cwdIsExplicit: Boolean(given.cwd),
    sandbox: readSandbox(entry.table, path, (written) =>
      resolveInProject(expandVariables(written, [...path, 'sandbox'], variables), variables),
    ),
    ...findServerSecrets([...env, ...substituted], args, referenced),
  };
}

/** Describes the one server of `serve -- COMMAND`. */
export function buildCommandLineServer(
  [command = '', ...args]: readonly string[],
  cwd: string,
): StdioServerConfig {
  if (command === '') throw new OperatorError('the command after -- is empty; name the program to run', 2);
  const { envFile: _envFile, ...stdio } = defaultsOf(STDIO);
  return {
    kind: 'stdio',
    name: 'default',
    prefix: '',
    ...DEFAULT_TIMEOUTS,
    ...SERVER_DEFAULTS,
    ...defaultsOf(LIFE_CYCLE),
    ...stdio,
    command,
    args,
    env: {},
    cwd: resolve(cwd),
    cwdIsExplicit: false,
    sandbox: undefined,
    ...findServerSecrets([], args),
  };
}

// Cursor takes a whole command line in `command`. A path may hold spaces, and quoting needs a shell, so both stay whole.
function splitCommand(command: string, args: readonly string[]): string[] {
  return args.length === 0 && /^[\w.-]+ [^"'|&;<>]+$/.test(command) ? command.split(/ +/) : [command];
}
