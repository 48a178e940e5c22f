// This module finds the paths that a local server's entry names. Only the server knows which words are paths.
import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import type { StdioServerConfig } from './config.js';
import { type Environment, expandHome } from './paths.js';

const EXPLICITLY_RELATIVE = /^\.\.?($|[\\/])/;

/** Lists the explicit `cwd`, and the paths in the arguments. */
export function listArgumentPaths(server: StdioServerConfig, env: Environment): string[] {
  const paths = splitWords(server.args, env).filter((word) => isAbsolute(word) || isRelative(word, server));
  return [...(server.cwdIsExplicit ? ['.'] : []), ...paths].map((path) => resolve(server.cwd, path));
}

export function listVariablePaths(server: StdioServerConfig, env: Environment): string[] {
  return listVariableWords(server, env)
    .filter((word) => isAbsolute(word) || EXPLICITLY_RELATIVE.test(word))
    .map((path) => resolve(server.cwd, path));
}

/** Checks whether the entry would mean something else in another folder. */
export function needsWorkingFolder(server: StdioServerConfig, env: Environment): boolean {
  return (
    server.cwdIsExplicit ||
    (!isAbsolute(server.command) && /[\\/]/.test(server.command)) ||
    splitWords(server.args, env).some((word) => isRelative(word, server)) ||
    listVariableWords(server, env).some((word) => EXPLICITLY_RELATIVE.test(word))
  );
}

function listVariableWords({ env: { PATH: _path, ...own } }: StdioServerConfig, env: Environment): string[] {
  return splitWords(Object.values(own), env);
}

/** A path may be part of a value, as in `--root=/srv`, `/srv:/data` or `type=bind,src=/srv`. */
function splitWords(values: readonly string[], env: Environment): string[] {
  const words = values.flatMap((value) => [value, value.replace(/^[^=]*=/, ''), ...value.split(/[=,:]/)]);
  // What follows a URL's scheme is a host.
  return [...new Set(words)]
    .filter((word) => !/^(\/\/[^/]|$)/.test(word))
    .map((word) => expandHome(word, env));
}

function isRelative(word: string, { cwd }: StdioServerConfig): boolean {
  if (isAbsolute(word)) return false;
  const isDataFile = /^[\w/-]+\.(db|sqlite3?|jsonl?|log)$/.test(word);
  return EXPLICITLY_RELATIVE.test(word) || isDataFile || existsSync(resolve(cwd, word));
}
