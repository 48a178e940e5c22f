// This module finds the servers' entries in a config file, in whichever section a program keeps them.
import { basename, dirname, isAbsolute, resolve, sep } from 'node:path';
import {
  isOpencodeEntry,
  isOpencodeFile,
  isZedExtension,
  translateOpencodeEntry,
  translateZedEntry,
} from '../clients/entry-formats.js';
import { ConfigFault } from '../faults.js';
import { projectDir } from '../paths.js';
import { listOf, table, text, validate } from '../schema/values.js';
import { findValue, isTable, mapStrings, type Table } from '../table.js';
import { refuseMisplacedRestriction } from '../unknown-keys.js';

/** A source is a server's entry as it was written, and what the rest of the file says of it. */
export interface ServerSource {
  readonly name: string;
  readonly value: unknown;
  readonly path: readonly string[];
  /** Its relative paths start from this folder. */
  readonly projectDir: string;
  /** This names the list that switches it off from outside its entry, if one does. */
  readonly excludedBy: string | undefined;
}

/** A scope is a table that holds servers: the file's top level, or one of the `projects` in Claude Code's file. */
interface Scope {
  readonly path: readonly string[];
  readonly table: Table;
  readonly projectDir: string;
}

export const SERVER_SECTIONS: readonly string[] = [
  'mcpServers',
  'servers',
  'mcp_servers',
  'mcp.servers',
  'context_servers',
];

// Gemini and Claude Code switch servers off from outside their entries.
const ALLOW_LISTS = ['mcp.allowed', 'allowMCPServers'];
const DENY_LISTS = ['mcp.excluded', 'excludeMCPServers', 'disabledMcpServers', 'disabledMcpjsonServers'];
const NAMES = listOf(text).optional();

export const SERVER_LISTS: readonly string[] = [...ALLOW_LISTS, ...DENY_LISTS];

/** Lists the servers in force in `cwd`, in the file's order. A project's servers replace top-level ones of their name. */
export function findSources(root: Table, configPath: string, cwd: string): ServerSource[] {
  const [project] = listProjects(root)
    .filter((scope) => `${resolve(cwd)}${sep}`.startsWith(`${scope.projectDir}${sep}`))
    .sort((a, b) => b.projectDir.length - a.projectDir.length);
  const scopes = [topLevel(root, configPath), ...(project ? [project] : [])];
  const sources = scopes.flatMap((scope) => listEntries(scope, scopes, configPath));
  return [...new Map(sources.map((source) => [source.name, source])).values()];
}

/** Lists the servers of the top level and of every project, whose names may repeat. */
export function findAllSources(root: Table, configPath: string): ServerSource[] {
  const top = topLevel(root, configPath);
  return [top, ...listProjects(root)].flatMap((scope) => listEntries(scope, [top, scope], configPath));
}

/** Lists the folders that Claude Code's file knows as projects. */
export function listProjectFolders(root: Table): string[] {
  return listProjects(root).map((scope) => scope.projectDir);
}

function topLevel(root: Table, configPath: string): Scope {
  return { path: [], table: root, projectDir: projectDir(configPath) };
}

function listProjects(root: Table): Scope[] {
  const projects = root.get('projects');
  return [...(isTable(projects) ? projects : [])].flatMap(([folder, settings]) =>
    isTable(settings) && isAbsolute(folder)
      ? [{ path: ['projects', folder], table: settings, projectDir: resolve(folder) }]
      : [],
  );
}

function listEntries(scope: Scope, inForce: readonly Scope[], configPath: string): ServerSource[] {
  const isGemini = basename(dirname(configPath)) === '.gemini';
  const isOpencode = isOpencodeFile(configPath, scope.table);
  function translate(value: unknown, [key]: readonly string[]): unknown {
    if (isGemini) return mapStrings(value, braceVariables);
    if (isTable(value) && key === 'mcp' && isOpencode) return translateOpencodeEntry(value, configPath);
    return isTable(value) && key === 'context_servers' ? translateZedEntry(value) : value;
  }

  const sources = new Map<string, ServerSource>();
  for (const [keys, entries] of listSections(scope)) {
    const section = [...scope.path, ...keys];
    for (const [written, value] of entries) {
      // An accent can be saved in two ways that look alike, and a grant must name the server either way.
      const name = written.normalize();
      const path = [...section, written];
      if (sources.has(name)) throw new ConfigFault(path, 'another section has this name too; rename one');
      if (name === '//' || (keys[0] === 'context_servers' && isZedExtension(value))) continue;
      // As a faulty server of its own, it would leave the server that it was meant for running without it.
      if (!isTable(value)) refuseMisplacedRestriction(written, value, section);
      sources.set(name, {
        name,
        value: translate(value, keys),
        path,
        projectDir: scope.projectDir,
        excludedBy: inForce.map((other) => findExcludingList(other, name)).find(Boolean),
      });
    }
  }
  return [...sources.values()];
}

function listSections(scope: Scope): (readonly [keys: readonly string[], entries: Table])[] {
  const read = (...keys: string[]) =>
    [keys, validate(table, findValue(scope.table, keys) ?? new Map(), [...scope.path, ...keys])] as const;
  return [...scope.table].flatMap(([key, value]) => {
    if (SERVER_SECTIONS.includes(key)) return [read(key)];
    if (key !== 'mcp' || !isTable(value)) return [];
    const direct = new Map([...value].filter(([, entry]) => isOpencodeEntry(entry)));
    return [[[key], direct] as const, ...(direct.has('servers') ? [] : [read(key, 'servers')])];
  });
}

// Gemini reads `$NAME` anywhere in a value. In another program's file, that may be meant for a shell.
function braceVariables(value: string): string {
  return value.replace(/(?<![\w$])\$([A-Z_][A-Z\d_]*)\b/g, '${$1}');
}

export function findExcludingList(scope: Pick<Scope, 'path' | 'table'>, name: string): string | undefined {
  function isListed(list: string): boolean | undefined {
    const keys = list.split('.');
    const names = validate(NAMES, findValue(scope.table, keys), [...scope.path, ...keys]);
    return names?.some((listed) => listed.normalize() === name);
  }
  return DENY_LISTS.find(isListed) ?? ALLOW_LISTS.find((list) => isListed(list) === false);
}
