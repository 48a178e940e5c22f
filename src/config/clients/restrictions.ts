// This module gathers the restrictions that a client's own settings put on a server, so that the gateway keeps them.
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { matchesAny } from '../../platform/glob.js';
import { OperatorError } from '../../platform/operator-error.js';
import { explainConfigFault } from '../faults.js';
import { readConfigFile } from '../file/config-file.js';
import { explainUnreadable, readText } from '../file/text.js';
import type { Environment } from '../paths.js';
import { findExcludingList, type ServerSource } from '../servers/sources.js';
import { findAllowKeys } from '../servers/tool-restrictions.js';
import { findValue, type Table } from '../table.js';
import { findClaudeCodeFile, listSettingsFiles } from './files.js';
import { DENIED, OFF, parseOpencodeAgent, readRules } from './rule-formats.js';

/** A client's settings can restrict a server from outside that server's entry. */
interface ClientRestrictions {
  readonly hide: readonly string[];
  readonly ask: readonly string[];
  readonly only: readonly string[] | undefined;
  /** This is a file that denies the whole server. */
  readonly deniedBy: string | undefined;
  /** This is a file that keeps the client from starting its own copy. */
  readonly switchedOffBy: string | undefined;
  /** These are the files that the restrictions come from. */
  readonly files: readonly string[];
}

/**
 * Reads the rules that the client which owns `file` keeps for its servers. They name a tool as that client sees
 * it, so they stop matching once the tool comes through the gateway.
 */
export function createRuleReader(
  { file, root }: { readonly file: string; readonly root: Table },
  env: Environment,
  onReadFile?: (path: string) => void,
): (server: ServerSource, projects: readonly string[]) => ClientRestrictions {
  const read = new Map<string, Table | undefined>([[file, root]]);
  const readChoices = createChoiceReader(file, env);

  function readSettings(path: string): Table | undefined {
    if (!read.has(path)) {
      onReadFile?.(path);
      read.set(path, existsSync(path) ? readSettingsFile(path) : undefined);
    }
    return read.get(path);
  }

  return (server, projects) => {
    const rules = [...new Set([file, ...listSettingsFiles(file, projects, env)])].flatMap((path) => {
      const settings = readSettings(path) ?? new Map();
      try {
        // Claude Code's lists of declined servers are about those of a project's own file alone.
        const isListed =
          !file.endsWith('.claude.json') && findExcludingList({ path: [], table: settings }, server.name);
        return [...(isListed ? [OFF] : []), ...readRules(settings, server)].map((rule) => ({
          ...rule,
          path,
        }));
      } catch (error) {
        throw explainConfigFault(error, path);
      }
    });
    rules.push(...readChoices(server.name));
    const globsOf = (wanted: string) => [
      ...new Set(rules.filter(({ key }) => key === wanted).map(({ glob }) => glob)),
    ];
    const lists = [...new Set(rules.map(({ path }) => path))].map((path) =>
      rules.filter((rule) => rule.key === 'only' && rule.path === path).map(({ glob }) => glob),
    );
    const [first, ...others] = lists.filter((list) => list.length > 0);
    return {
      hide: globsOf('hide').filter((glob) => glob !== '*'),
      ask: globsOf('ask'),
      only: first?.filter((glob) => others.every((list) => matchesAny(list, glob))),
      deniedBy: rules.find(({ key, glob }) => key === 'hide' && glob === '*')?.path,
      switchedOffBy: rules.find(({ key }) => key === 'off')?.path,
      files: [...new Set(rules.map(({ path }) => path))],
    };
  };
}

/**
 * A `.mcp.json` is shared, so Claude Code records in its own file which servers the person declined or switched off.
 * That file is not watched, since Claude Code writes it all the time and the config would never be stable.
 */
function createChoiceReader(file: string, env: Environment) {
  const path = findClaudeCodeFile(env);
  const root = basename(file) === '.mcp.json' ? readConfigFile(path, { required: false }) : undefined;
  return (server: string) =>
    Object.entries({ disabledMcpjsonServers: DENIED, disabledMcpServers: OFF })
      .filter(([list]) => [findValue(root, ['projects', dirname(file), list])].flat().includes(server))
      .map(([, rule]) => ({ ...rule, path }));
}

function readSettingsFile(path: string): Table | undefined {
  if (!path.endsWith('.md')) return readConfigFile(path, { required: false });
  try {
    return parseOpencodeAgent(readText(path));
  } catch (error) {
    throw new OperatorError(`${path} ${explainUnreadable(error)}`, 2);
  }
}

/** Returns the entry with these globs added to its `hide` and `ask`, and its `only` narrowed. A faulty list stays faulty. */
export function addRestrictions(
  entry: Table,
  added: Pick<ClientRestrictions, 'hide' | 'ask' | 'only'>,
): Table {
  const copy = new Map(entry);
  const { only } = added;
  const [allowKey = 'only'] = findAllowKeys(entry);
  const listed = entry.get(allowKey) ?? only;
  if (only && Array.isArray(listed))
    copy.set(
      allowKey,
      listed.filter((glob) => matchesAny(only, String(glob))),
    );
  for (const key of ['hide', 'ask'] as const) {
    const own = entry.get(key) ?? [];
    if (added[key].length > 0 && Array.isArray(own)) copy.set(key, [...new Set([...own, ...added[key]])]);
  }
  return copy;
}
