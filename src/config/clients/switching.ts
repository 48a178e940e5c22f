// These edits switch a client's file over to the gateway, and back.
import { isDeepStrictEqual } from 'node:util';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { type ConfigDraft, insertEntry, removeEntry, restoreEntry, setEntryKey } from '../edit/draft.js';
import { parseJSON } from '../file/json.js';
import { type Environment, expandHome, projectDir, userConfigPath } from '../paths.js';
import { findAllSources, type ServerSource } from '../servers/sources.js';
import { URL_KEYS } from '../servers/translation.js';
import { findValue, isTable, type Table } from '../table.js';
import { type ClientProgram, isSameFile } from './files.js';
import { pointsAtGateway } from './gateway-entry.js';
import { isOff } from './importer.js';
import { createRuleReader } from './restrictions.js';

/** This is how clients on this machine reach the gateway. */
export interface GatewayAddress {
  readonly url: string;
  /** It answers at all of these. */
  readonly origins: readonly string[];
  readonly configPath: string;
  /** This command line runs `gatehouse stdio` for it. */
  readonly stdioCommand: readonly string[];
}

const ENTRY_NAME = 'gatehouse';

/**
 * Gives the client an entry for the gateway, unless it has one, and returns that entry's name. `servers` are those that
 * the client is about to lose. Throws an OperatorError if the client could not use the entry.
 */
export function addGatewayEntry(
  draft: ConfigDraft,
  { client, servers }: { readonly client: ClientProgram; readonly servers: readonly string[] },
  gateway: GatewayAddress,
  env: Environment,
): { draft: ConfigDraft; name: string } {
  const rules = servers.map((server) => `${server}:all`);
  const sources = findAllSources(draft.root, draft.path).filter(({ path }) => path[0] !== 'projects');
  const variables = { env, projectDir: projectDir(draft.path) };
  const own = sources.find(
    ({ value }) =>
      isTable(value) &&
      !isOff(value) &&
      pointsAtGateway(value, gateway.origins, variables) &&
      !servesOtherServers(value, gateway, env),
  );
  if (own) {
    requireUsable(draft, own, env);
    return { draft: extendAllowFlag(draft, own.path, rules), name: own.name };
  }
  if (sources.some(({ name }) => name === ENTRY_NAME)) {
    throw new OperatorError(
      `${draft.path} has an entry "${ENTRY_NAME}" that is switched off or leads elsewhere; rename or remove it`,
    );
  }

  // Nobody is asked for consent over stdio, so such a client gets the servers that it had and no others.
  const [command, ...args] = [...gateway.stdioCommand, '--allow', ...rules];
  const entry = parseJSON(JSON.stringify(client.buildEntry?.(gateway.url) ?? { command, args }), draft.path);
  const path = [...(sources[0]?.path.slice(0, -1) ?? client.section), ENTRY_NAME];
  const next = insertEntry(draft, path, entry);
  for (const source of findAllSources(next.root, next.path))
    if (isDeepStrictEqual(source.path, path)) requireUsable(next, source, env);
  return { draft: next, name: ENTRY_NAME };
}

/** An entry for one profile or server, or for another config, would not make up for the servers that the client loses. */
function servesOtherServers(entry: Table, { configPath }: GatewayAddress, env: Environment): boolean {
  const words = [...URL_KEYS, 'command', 'args'].flatMap((key) => entry.get(key) ?? []).map(String);
  return words.some((word, index) =>
    words[index - 1] === '--config'
      ? !isSameFile(expandHome(word, env), configPath)
      : /^\/mcp\/./.test(URL.parse(word)?.pathname ?? ''),
  );
}

/** A client may have a list of allowed servers, and would then be left with none. */
function requireUsable({ path: file, root }: ConfigDraft, source: ServerSource, env: Environment): void {
  const { deniedBy, switchedOffBy } = createRuleReader({ file, root }, env)(source, []);
  const blocker = source.excludedBy ? file : (deniedBy ?? switchedOffBy);
  if (blocker)
    throw new OperatorError(
      `${blocker} would keep the client from using ${quote(source.name)}; allow it there`,
    );
}

function extendAllowFlag(draft: ConfigDraft, path: readonly string[], rules: readonly string[]): ConfigDraft {
  const args = findValue(draft.root, [...path, 'args']);
  if (!Array.isArray(args) || !args.includes('--allow')) return draft;
  const missing = rules.filter((rule) => !args.includes(rule));
  if (missing.length === 0) return draft;
  return setEntryKey(draft, path, 'args', args.toSpliced(args.indexOf('--allow') + 1, 0, ...missing));
}

/** Rewrites each rule after `--allow`, in the entries that run `gatehouse stdio` on this config. */
export function rewriteAllowFlags(
  draft: ConfigDraft,
  configPath: string,
  rewrite: (rule: string) => string,
  env: Environment,
): ConfigDraft {
  return findAllSources(draft.root, draft.path).reduce((edited, { path, value }) => {
    // opencode lists the arguments in `command`.
    const key = Array.isArray(findValue(value, ['command'])) ? 'command' : 'args';
    const words = findValue(value, [key]);
    if (!isTable(value) || !Array.isArray(words)) return edited;
    const flagAt = (index: number) => words.slice(0, index + 1).findLast((word) => /^--/.test(word));
    const named =
      words.find((_, index) => words[index - 1] === '--config') ??
      findValue(value, ['env', 'GATEHOUSE_CONFIG']) ??
      userConfigPath(env);
    const isOwn =
      pointsAtGateway(value, [], { env, projectDir: projectDir(draft.path) }) &&
      isSameFile(expandHome(String(named), env), configPath);
    const next = words.map((word, index) =>
      isOwn && flagAt(index) === '--allow' ? rewrite(String(word)) : word,
    );
    return isDeepStrictEqual(next, words) ? edited : setEntryKey(edited, path, key, next);
  }, draft);
}

/**
 * Takes back what changed from `before` to `after`, in a file that has been edited since. Returns the names of the
 * entries that it could not put back, because the file has another of that name.
 */
export function revertEntries(
  current: ConfigDraft,
  before: ConfigDraft,
  after: ConfigDraft,
): { draft: ConfigDraft; conflicts: string[] } {
  const read = ({ root }: ConfigDraft, { path }: ServerSource) => findValue(root, path);
  let draft = current;
  const conflicts: string[] = [];
  for (const source of findAllSources(before.root, before.path)) {
    const [original, written, present] = [before, after, current].map((version) => read(version, source));
    if (isDeepStrictEqual(original, written) || isDeepStrictEqual(original, present)) continue;
    if (!isDeepStrictEqual(written, present)) conflicts.push(source.name);
    else draft = restoreEntry(present ? removeEntry(draft, source.path) : draft, source.path, before);
  }
  for (const source of findAllSources(after.root, after.path))
    if (!read(before, source) && read(draft, source)) draft = removeEntry(draft, source.path);
  return { draft, conflicts };
}
