// This module reads the entry of a server that the gateway runs as a local command.
import { resolve } from 'node:path';
import { z } from 'zod';
import type { MCPServerConfig, StdioServerConfig } from '../config.js';
import { ConfigFault } from '../faults.js';
import { readEnvFile } from '../file/env-file.js';
import { expandHome } from '../paths.js';
import { fields, listOf, looseText, nonEmptyText, tableOf, text, validate } from '../schema/values.js';
import { findSecrets } from '../secrets.js';
import { findValue, type KeyPath, type Table } from '../table.js';
import { braceBareVariable, expandVariables, type Variables } from '../variables.js';

const variableName = text.regex(/^[^=\0]+$/, 'is not a variable name; write "NAME": "value"');

const SHAPE = {
  command: nonEmptyText,
  args: listOf(looseText),
  env: tableOf(variableName, looseText.nullable()),
  // Codex also takes `{ name = "TOKEN", source = "local" }`.
  env_vars: listOf(z.preprocess((item) => findValue(item, ['name']) ?? item, variableName)),
  envFile: nonEmptyText,
  cwd: text,
};

export const STDIO_KEYS: readonly string[] = Object.keys(SHAPE);

type Launch = Omit<StdioServerConfig, Exclude<keyof MCPServerConfig, 'secrets'>>;

export function readStdioServer(entry: Table, path: KeyPath, variables: Variables): Launch {
  const given = validate(fields(SHAPE), entry, path);
  const substituted: [string, string][] = [];
  const recording: Variables = { ...variables, onSubstitute: (...pair) => substituted.push(pair) };
  const expand = (value: string, ...keys: KeyPath) => {
    const expanded = expandVariables(value, [...path, ...keys], recording);
    if (expanded.includes('\0'))
      throw new ConfigFault([...path, ...keys], 'holds a NUL character; remove it');
    return expanded;
  };
  const locate = (value: string, key: string) =>
    resolve(variables.projectDir, expandHome(expand(value, key), variables.env));

  const [program = '', ...inlineArgs] = splitCommand(given.command?.trim() ?? '', given.args);
  const command = expandHome(expand(program, 'command'), variables.env);
  if (command === '')
    throw new ConfigFault(path, 'has no "command"; add the program to run, such as "command": "npx"');
  const args = [
    ...inlineArgs.map((arg) => expand(arg, 'command')),
    ...(given.args ?? []).map((arg, index) => expand(arg, 'args', index)),
  ];
  const cwd = given.cwd ? locate(given.cwd, 'cwd') : variables.projectDir;

  const env = given.envFile
    ? readEnvFile(locate(given.envFile, 'envFile'), [...path, 'envFile'], variables)
    : new Map<string, string>();
  for (const name of given.env_vars ?? []) {
    const value = variables.env[name];
    if (typeof value === 'string') env.set(name, value);
  }
  for (const [name, value] of given.env ?? []) {
    if (value === null) env.delete(name);
    else env.set(name, expand(braceBareVariable(value), 'env', name));
  }

  return {
    kind: 'stdio',
    command,
    args,
    env: Object.fromEntries(env),
    cwd,
    cwdIsExplicit: Boolean(given.cwd),
    secrets: findSecrets([...env, ...substituted], args),
  };
}

// Cursor takes a whole command line in `command`. A path may hold spaces, and quoting needs a shell, so both stay whole.
function splitCommand(command: string, args: readonly string[] | undefined): string[] {
  return !args?.length && /^[\w.-]+ [^"'|&;<>]+$/.test(command) ? command.split(/ +/) : [command];
}
