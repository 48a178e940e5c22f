// This module lists the files in which MCP clients keep their servers and their rules.

import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Environment, homeDir } from '../paths.js';
import { OPENCODE_FILES } from './entry-formats.js';

const EDITIONS = ['Code', 'Code - Insiders'];
const OPENCODE_PROJECT_FILES = OPENCODE_FILES.flatMap((name) => [name, `.opencode/${name}`]);

/** A client program, with the files that hold its servers for every project. */
export interface ClientProgram {
  readonly name: string;
  readonly files: readonly string[];
  /** Its files keep servers under these keys. */
  readonly section: readonly string[];
  /** Builds its entry for a URL. A client that can only start commands has none. */
  readonly buildEntry?: (url: string) => object;
  /** This tells a person how to sign it in to the server of that name. */
  readonly signIn?: (server: string) => string;
}

export function listClientPrograms(env: Environment, platform: NodeJS.Platform): ClientProgram[] {
  const home = homeDir(env);
  const settings = findSettingsFolder(env, platform);
  return [
    {
      name: 'Claude Desktop',
      files: [
        join(settings, 'Claude', 'claude_desktop_config.json'),
        ...(platform === 'win32' ? listPackagedClaudeFiles(env) : []),
      ],
      section: ['mcpServers'],
    },
    {
      name: 'Claude Code',
      files: [findClaudeCodeFile(env)],
      section: ['mcpServers'],
      buildEntry: (url) => ({ type: 'http', url }),
      signIn: (server) => `run "claude mcp login ${server}"`,
    },
    {
      name: 'Cursor',
      files: [join(home, '.cursor', 'mcp.json')],
      section: ['mcpServers'],
      buildEntry: (url) => ({ url }),
    },
    ...EDITIONS.map((edition) => ({
      name: `VS ${edition}`,
      files: ['mcp.json', 'settings.json'].map((name) => join(settings, edition, 'User', name)),
      section: ['servers'],
      buildEntry: (url: string) => ({ type: 'http', url }),
    })),
    {
      name: 'Gemini CLI',
      files: [join(home, '.gemini', 'settings.json')],
      section: ['mcpServers'],
      buildEntry: (url) => ({ type: 'http', url }),
      signIn: (server) => `start it, and enter "/mcp auth ${server}"`,
    },
    {
      name: 'Codex',
      files: [join(env.CODEX_HOME || join(home, '.codex'), 'config.toml')],
      section: ['mcp_servers'],
      buildEntry: (url) => ({ url }),
      signIn: (server) => `run "codex mcp login ${server}"`,
    },
    {
      name: 'opencode',
      files: listOpencodeFiles(env),
      section: ['mcp'],
      buildEntry: (url) => ({ type: 'remote', url }),
      signIn: (server) => `run "opencode mcp auth ${server}"`,
    },
    {
      name: 'Zed',
      files: [findZedFile(env, platform)],
      section: ['context_servers'],
      buildEntry: (url) => ({ url }),
    },
    {
      name: 'Windsurf',
      files: [join(home, '.codeium', 'windsurf', 'mcp_config.json')],
      section: ['mcpServers'],
      buildEntry: (url) => ({ serverUrl: url }),
    },
  ];
}

/** Lists where other programs keep the servers that apply in every project, whether or not a file is there. */
export function listUserFiles(env: Environment, platform: NodeJS.Platform): string[] {
  return listClientPrograms(env, platform).flatMap(({ files }) => files);
}

export function isSameFile(one: string, other: string): boolean {
  return existsSync(one) && existsSync(other) && realpathSync(one) === realpathSync(other);
}

/** Lists where they keep the servers of one project. */
export function listProjectFiles(folder: string): string[] {
  return [
    '.mcp.json',
    '.cursor/mcp.json',
    '.vscode/mcp.json',
    '.vscode/settings.json',
    '.gemini/settings.json',
    '.codex/config.toml',
    ...OPENCODE_PROJECT_FILES,
    '.zed/settings.json',
  ].map((name) => join(folder, name));
}

/** Windows gives an MSIX package a private copy of `%APPDATA%`, in a folder whose name ends with its publisher's id. */
function listPackagedClaudeFiles(env: Environment): string[] {
  const packages = join(env.LOCALAPPDATA || join(homeDir(env), 'AppData', 'Local'), 'Packages');
  return (existsSync(packages) ? readdirSync(packages) : [])
    .filter((name) => /^(Claude|Anthropic\w*\.Claude\w*)_/.test(name))
    .map((name) => join(packages, name, 'LocalCache', 'Roaming', 'Claude', 'claude_desktop_config.json'));
}

/** opencode uses the same folder on every system. */
function findOpencodeFolder(env: Environment): string {
  return join(findSettingsFolder(env, 'linux'), 'opencode');
}

function listOpencodeFiles(env: Environment): string[] {
  const folder = findOpencodeFolder(env);
  const named = env.OPENCODE_CONFIG ? [resolve(env.OPENCODE_CONFIG)] : [];
  return [...[...OPENCODE_FILES, 'config.json'].map((name) => join(folder, name)), ...named];
}

function findZedFile(env: Environment, platform: NodeJS.Platform): string {
  const settings = platform === 'darwin' ? join(homeDir(env), '.config') : findSettingsFolder(env, platform);
  return join(settings, platform === 'win32' ? 'Zed' : 'zed', 'settings.json');
}

function listEditorSettings(env: Environment, platform: NodeJS.Platform): string[] {
  return EDITIONS.map((edition) => join(findSettingsFolder(env, platform), edition, 'User', 'settings.json'));
}

export function findClaudeCodeFile(env: Environment): string {
  return join(env.CLAUDE_CONFIG_DIR || homeDir(env), '.claude.json');
}

function findSettingsFolder(env: Environment, platform: NodeJS.Platform): string {
  if (platform === 'darwin') return join(homeDir(env), 'Library', 'Application Support');
  if (platform === 'win32') return env.APPDATA || join(homeDir(env), 'AppData', 'Roaming');
  return env.XDG_CONFIG_HOME || join(homeDir(env), '.config');
}

/** Lists where the client that owns `file` keeps rules for its servers, in these projects and for the user. */
export function listSettingsFiles(file: string, projects: readonly string[], env: Environment): string[] {
  const home = homeDir(env);
  const folder = basename(dirname(file));
  const within = (folders: readonly string[], ...names: readonly string[]) =>
    folders.flatMap((parent) => names.map((name) => join(parent, name)));

  if (['.mcp.json', '.claude.json'].includes(basename(file))) {
    const folders = [env.CLAUDE_CONFIG_DIR || join(home, '.claude'), ...within(projects, '.claude')];
    return [...within(folders, 'settings.json', 'settings.local.json'), findManagedSettings()];
  }
  if (folder === '.cursor')
    return [join(home, '.cursor', 'cli-config.json'), ...within(projects, '.cursor/cli.json')];
  if (folder === '.gemini') {
    const folders = within([home, ...projects], '.gemini');
    const policies = listFilesBelow(within(folders, 'policies'), '.toml');
    return [...within(folders, 'settings.json', 'mcp-server-enablement.json'), ...policies];
  }
  if (folder === '.vscode' || folder === 'User')
    return [...listEditorSettings(env, process.platform), ...within(projects, '.vscode/settings.json')];
  if (folder === '.codex' || dirname(file) === env.CODEX_HOME)
    return within([env.CODEX_HOME || join(home, '.codex'), ...within(projects, '.codex')], 'config.toml');
  if (OPENCODE_FILES.includes(basename(file)) || listOpencodeFiles(env).includes(file)) {
    const folders = [findOpencodeFolder(env), ...within(projects, '.opencode')];
    const agents = listFilesBelow(within(folders, 'agent', 'agents', 'mode', 'modes'), '.md');
    return [...listOpencodeFiles(env), ...within(projects, ...OPENCODE_PROJECT_FILES), ...agents];
  }
  if (/^\.?zed$/i.test(folder) && basename(file) === 'settings.json')
    return [findZedFile(env, process.platform), ...within(projects, '.zed/settings.json')];
  return [];
}

function listFilesBelow(folders: readonly string[], extension: string): string[] {
  return folders.filter(existsSync).flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith(extension))
      .map((name) => join(folder, name)),
  );
}

function findManagedSettings(): string {
  if (process.platform === 'darwin') return '/Library/Application Support/ClaudeCode/managed-settings.json';
  if (process.platform === 'win32') return 'C:\\Program Files\\ClaudeCode\\managed-settings.json';
  return '/etc/claude-code/managed-settings.json';
}
