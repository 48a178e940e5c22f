// This module reads the rules of Claude Code, Cursor, Gemini CLI, VS Code, Codex, opencode and Zed, each in its own format.
import { isDeepStrictEqual } from 'node:util';
import { escapeGlob, matchesGlob } from '../../platform/glob.js';
import { names, validate } from '../schema/values.js';
import type { ServerSource } from '../servers/sources.js';
import { readRestrictions } from '../servers/tool-restrictions.js';
import { URL_KEYS } from '../servers/translation.js';
import { findValue, isTable, type Table } from '../table.js';

/** A rule restricts one server, with a glob over its tools' own names. To hide `*` is to deny the server. */
interface ClientRule {
  /** `off` only keeps the client from starting its own copy of the server. */
  readonly key: 'hide' | 'ask' | 'only' | 'off';
  readonly glob: string;
}

export const DENIED: ClientRule = { key: 'hide', glob: '*' };
export const OFF: ClientRule = { key: 'off', glob: '*' };

/** Gemini CLI and VS Code name their own tools in the same lists as a server's. */
const BUILT_IN_TOOL =
  /^(run_shell_command|web_fetch|google_web_search|save_memory|write_todos|read_many_files|[A-Z]\w*Tool|run[A-Z]\w*)$/;

/** Reads what one file of a client's settings says of a server, in any client's spelling. */
export function readRules(settings: Table, server: ServerSource): ClientRule[] {
  const { name } = server;
  const written = server.path.at(-1) ?? name;
  const rulesOf = (key: ClientRule['key'], path: string, match: (rule: string, name: string) => string[]) =>
    readList(settings, path.split('.')).flatMap((rule) =>
      // A rule on arguments cannot be judged here, so a person decides each call.
      match(rule, name).map(
        (glob) => ({ key: /^(?!Mcp\().*\(.+\)$/is.test(rule) ? 'ask' : key, glob }) as const,
      ),
    );
  return [
    ...rulesOf('hide', 'permissions.deny', matchPermission),
    ...rulesOf('ask', 'permissions.ask', matchPermission),
    ...rulesOf('hide', 'tools.exclude', matchGeminiTool),
    ...rulesOf('hide', 'excludeTools', matchGeminiTool),
    ...readPolicies(settings, name),
    ...readEditorApprovals(settings, name),
    ...readCodexLayer(settings, server),
    ...(server.path[0] === 'mcp' ? readOpencodeRules(settings, written) : []),
    ...(isDenied(settings, server) ? [DENIED] : []),
    ...readZedPermissions(settings, written),
    ...readZedProfile(settings, written),
    ...(isSwitchedOff(settings, server) ? [OFF] : []),
  ];
}

function readList(settings: unknown, path: readonly string[]): readonly string[] {
  return validate(names, [findValue(settings, path) ?? []].flat(), path);
}

/** Matches Claude Code's `mcp__server__tool`, and Cursor's `Mcp(server:tool)`. */
function matchPermission(rule: string, name: string): string[] {
  const [, server, tool = '*'] = /^Mcp\(([^:]*)(?::(.*))?\)$/is.exec(rule) ?? [];
  if (server !== undefined) return matchesGlob(server.toLowerCase(), name.toLowerCase()) ? [tool] : [];
  const glob = dropArguments(rule);
  const heads = [name, name.replace(/[^\w-]/g, '_')].map((spelling) => `mcp__${spelling}`);
  return heads.flatMap((head) => (matchesGlob(glob, head) ? ['*'] : listTails(glob, `${head}__`)));
}

/** Matches `mcp_server_tool`, the older `server__tool`, or a bare name, which stands for that tool of any server. */
function matchGeminiTool(rule: string, name: string): string[] {
  const glob = dropArguments(rule);
  if (!/^mcp_|__/.test(glob)) return BUILT_IN_TOOL.test(glob) ? [] : [glob];
  const spellings = [name, name.replace(/[^\w.-]/g, '_')];
  return spellings.flatMap((spelling) =>
    listTails(glob, glob.startsWith('mcp_') ? `mcp_${spelling}_` : `${spelling}__`),
  );
}

function dropArguments(rule: string): string {
  return rule.replace(/\(.*\)$/s, '').trim();
}

/** Lists the globs that the rest of a name must match, for `glob` to match a name that starts with `head`. */
function listTails(glob: string, head: string): string[] {
  const tails = Array.from(glob, (_, index) => index + 1)
    .filter((end) => matchesGlob(glob.slice(0, end), head))
    .map((end) => glob.slice(glob[end - 1] === '*' ? end - 1 : end))
    .filter(Boolean);
  // In `mcp__*__wipe`, the star stands for the server alone.
  if (tails[0]?.startsWith('*__')) return tails.slice(-1);
  return tails.includes('*') ? ['*'] : tails;
}

/** Reads Gemini CLI's `[[rule]]`. An `allow` of higher priority is not read, which leaves the server stricter. */
function readPolicies(settings: Table, name: string): ClientRule[] {
  return [settings.get('rule') ?? []].flat().flatMap((rule) => {
    const decision = findValue(rule, ['decision']);
    const modes = readList(rule, ['modes']);
    if (decision !== 'deny' && decision !== 'ask_user') return [];
    if (modes.length > 0 && !modes.includes('default')) return [];
    const [server] = readList(rule, ['mcpName']);
    const tools = readList(rule, ['toolName']);
    if (server !== undefined && !matchesGlob(server, name)) return [];
    const isConditional = ['argsPattern', 'toolAnnotations', 'subagent'].some((key) =>
      findValue(rule, [key]),
    );
    const key = decision === 'deny' && !isConditional ? 'hide' : 'ask';
    const globs = server === undefined ? tools.flatMap((tool) => matchGeminiTool(tool, name)) : tools;
    return (server !== undefined && globs.length === 0 ? ['*'] : globs).map(
      (glob) => ({ key, glob }) as const,
    );
  });
}

/** VS Code always asks about a tool that is not eligible. It is named `tool` or `server/tool`. */
function readEditorApprovals(settings: Table, name: string): ClientRule[] {
  const tools = settings.get('chat.tools.eligibleForAutoApproval');
  return [...(isTable(tools) ? tools : [])].flatMap(([tool, isEligible]) => {
    if (isEligible !== false || BUILT_IN_TOOL.test(tool)) return [];
    const globs = tool.includes('/') ? listTails(tool, `${name}/`) : [escapeGlob(tool)];
    return globs.map((glob) => ({ key: 'ask', glob }) as const);
  });
}

/** Codex merges the entries of one name in the user's and the project's file. */
function readCodexLayer(settings: Table, { name, value }: ServerSource): ClientRule[] {
  const path = ['mcp_servers', name];
  const entry = findValue(settings, path);
  if (!isTable(entry) || isDeepStrictEqual(entry, value)) return [];
  const { hide, ask, only } = readRestrictions(entry, path);
  return [
    ...hide.map((glob) => ({ key: 'hide', glob }) as const),
    ...ask.map((glob) => ({ key: 'ask', glob }) as const),
    ...(only ? allowOnly(only) : []),
    ...(entry.get('enabled') === false ? [OFF] : []),
  ];
}

/** opencode names a tool `server_tool`, and the last rule that matches decides. */
function readOpencodeRules(settings: Table, name: string): ClientRule[] {
  const head = `${name.replace(/[^\w-]/g, '_')}_`;
  let rules: ClientRule[] = [];
  /** This is set while a rule denies the whole server, and holds the exceptions that follow it. */
  let allowed: string[] | undefined;
  for (const [action, effect] of listOpencodeRules(settings)) {
    for (const glob of listTails(action, head)) {
      if (effect !== 'depends') rules = rules.filter((rule) => glob !== '*' && glob !== rule.glob);
      if (effect === 'ask' || effect === 'depends') rules.push({ key: 'ask', glob });
      if (effect === 'depends') continue;
      if (glob === '*') allowed = effect === 'deny' ? [] : undefined;
      else if (effect === 'deny') rules.push({ key: 'hide', glob });
      else allowed?.push(glob);
    }
  }
  return [...rules, ...(allowed ? allowOnly(allowed) : []), ...readOpencodeAgents(settings, head)];
}

/**
 * The gateway cannot tell which agent calls, so a person decides on what any of them is kept from. A rule that starts
 * with a star still matches in opencode, behind the gateway's name.
 */
function readOpencodeAgents(settings: Table, head: string): ClientRule[] {
  return ['agent', 'agents', 'mode']
    .flatMap((key) => listPairs(settings.get(key)))
    .flatMap(([, agent]) => (isTable(agent) ? listOpencodeRules(agent) : []))
    .filter(([action, effect]) => effect !== 'allow' && !action.startsWith('*'))
    .flatMap(([action]) => listTails(action, head).map((glob) => ({ key: 'ask', glob }) as const));
}

/**
 * Turns an opencode agent's Markdown file into settings. Its front matter is scanned, because it need not be valid
 * YAML: every `action`, and every key that is not allowed outright, counts as a restriction.
 */
export function parseOpencodeAgent(markdown: string): Table {
  const [, frontMatter = ''] = /^---(.*?)^---/ms.exec(markdown) ?? [];
  const found = frontMatter.matchAll(
    /\baction["']?:\s*["']?([\w*?-]+)|(?<![\w*?-])([\w*?-]+)["']? *:(?! *["']?(?:true|allow)\b)/g,
  );
  const permission = new Map(Array.from(found, ([, action, key]) => [action ?? key, 'ask']));
  return new Map([['agent', new Map([['', new Map([['permission', permission]])]])]]);
}

/** The effect `depends` stands for a restriction on a call's arguments. */
function listOpencodeRules(settings: Table): (readonly [action: string, effect: string])[] {
  const permission = settings.get('permission');
  const rules = [
    ...listPairs(settings.get('tools')).map(([action, isOn]) => [action, '*', isOn ? 'allow' : 'deny']),
    ...listPairs(permission).flatMap(([action, effects]) =>
      listPairs(effects).map((pair) => [action, ...pair]),
    ),
    ...[settings.get('permissions') ?? []]
      .flat()
      .map((rule) => ['action', 'resource', 'effect'].map((key) => findValue(rule, [key]))),
  ];
  return rules.flatMap(([action, resource = '*', effect]) => {
    if (typeof action !== 'string' || (resource !== '*' && effect === 'allow')) return [];
    const known = effect === 'allow' || effect === 'ask' ? effect : 'deny';
    return [[action, resource === '*' ? known : 'depends'] as const];
  });
}

/** A lone word stands for a table that gives it to `*`. */
function listPairs(value: unknown): [string, unknown][] {
  if (typeof value === 'string') return [['*', value]];
  return isTable(value) ? [...value] : [];
}

function allowOnly(globs: readonly string[]): ClientRule[] {
  return globs.length === 0 ? [DENIED] : globs.map((glob) => ({ key: 'only', glob }));
}

/** Zed names a tool `mcp:server:tool`. Its patterns judge a call's arguments. */
function readZedPermissions(settings: Table, name: string): ClientRule[] {
  const head = `mcp:${name}:`;
  return listPairs(findValue(settings, ['agent', 'tool_permissions', 'tools'])).flatMap(
    ([tool, rule]): ClientRule[] => {
      if (!tool.startsWith(head)) return [];
      const glob = escapeGlob(tool.slice(head.length));
      const mode = findValue(rule, ['default']) ?? 'allow';
      const hasPatterns = ['always_deny', 'always_confirm'].some(
        (key) => [findValue(rule, [key]) ?? []].flat().length > 0,
      );
      if (mode !== 'allow' && mode !== 'confirm') return [{ key: 'hide', glob }];
      return mode === 'confirm' || hasPatterns ? [{ key: 'ask', glob }] : [];
    },
  );
}

/** Reads the tools that are ticked and unticked in the profile that Zed starts with. */
function readZedProfile(settings: Table, name: string): ClientRule[] {
  const chosen = findValue(settings, ['agent', 'default_profile']) ?? 'write';
  const profile = findValue(settings, ['agent', 'profiles', String(chosen)]);
  const tools = listPairs(findValue(profile, ['context_servers', name, 'tools']));
  const listGlobs = (isOn: boolean) =>
    tools.filter(([, value]) => value === isOn).map(([tool]) => escapeGlob(tool));
  if (findValue(profile, ['enable_all_context_servers']) === false) return allowOnly(listGlobs(true));
  return listGlobs(false).map((glob) => ({ key: 'hide', glob }));
}

function isDenied(settings: Table, server: ServerSource): boolean {
  const isListed = (key: string) => {
    const list = settings.get(key);
    return Array.isArray(list) ? list.some((item) => namesServer(item, server)) : undefined;
  };
  return isListed('deniedMcpServers') === true || isListed('allowedMcpServers') === false;
}

function isSwitchedOff(settings: Table, server: ServerSource): boolean {
  return (
    // In opencode and Zed, a project's file can switch off a server of the user's.
    (['mcp', 'context_servers'].includes(server.path[0] ?? '') &&
      (findValue(settings, [...server.path, 'enabled']) === false ||
        findValue(settings, [...server.path, 'disabled']) === true)) ||
    // Gemini CLI's mcp-server-enablement.json has nothing but `"server": { "enabled": false }`.
    isDeepStrictEqual(settings.get(server.name.toLowerCase().trim()), new Map([['enabled', false]]))
  );
}

/** An item of Claude Code's lists names a server by its name, its command line or its URL. */
function namesServer(item: unknown, { name, value }: ServerSource): boolean {
  const commandLine = ['command', 'args'].flatMap((key) => findValue(value, [key]) ?? []);
  const urls = URL_KEYS.map((key) => findValue(value, [key])).filter((url) => typeof url === 'string');
  return (
    findValue(item, ['serverName']) === name ||
    isDeepStrictEqual(findValue(item, ['serverCommand']), commandLine) ||
    readList(item, ['serverUrl']).some((glob) => urls.some((url) => matchesGlob(glob, url)))
  );
}
