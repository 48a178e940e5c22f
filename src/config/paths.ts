// This module locates the home, config, project and data folders.
import { hash } from 'node:crypto';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';

export type Environment = Readonly<Record<string, string | undefined>>;

const CLIENT_FOLDERS: readonly string[] = [
  '.vscode',
  '.cursor',
  '.gemini',
  '.codex',
  '.roo',
  '.opencode',
  '.zed',
];
const CLIENT_FILES: readonly string[] = [
  '.claude.json',
  'claude_desktop_config.json',
  'settings.json',
  'mcp_config.json',
  'opencode.json',
  'opencode.jsonc',
];

/** Returns the path of the config that serves every folder without one of its own. */
export function userConfigPath(env: Environment): string {
  return join(userConfigDir(env), 'gatehouse', 'gatehouse.json');
}

/** On macOS, Application Support has the data folders, which servers cannot read. */
export function userConfigDir(env: Environment): string {
  if (env.XDG_CONFIG_HOME && isAbsolute(env.XDG_CONFIG_HOME)) return env.XDG_CONFIG_HOME;
  if (process.platform === 'win32') return env.APPDATA || join(homeDir(env), 'AppData', 'Roaming');
  return join(homeDir(env), '.config');
}

export function defaultDataDir(configPath: string, env: Environment): string {
  return join(dataRoot(env), nameDataDir(configPath));
}

/** The name depends on the config's path, so that two setups never share grants. */
export function nameDataDir(configPath: string): string {
  return hash('sha256', configPath).slice(0, 16);
}

/** Returns the folder that holds the default data folders of all the user's configs. */
export function dataRoot(env: Environment): string {
  return join(userDataDir(env), 'gatehouse');
}

/** Returns the folder that a config's relative paths start from. Clients keep theirs one level below the project. */
export function projectDir(configPath: string): string {
  const folder = dirname(configPath);
  return CLIENT_FOLDERS.includes(basename(folder)) ? dirname(folder) : folder;
}

/** Checks whether the path is one at which a client keeps its own settings beside its servers. */
export function isClientFile(path: string): boolean {
  return CLIENT_FOLDERS.includes(basename(dirname(path))) || CLIENT_FILES.includes(basename(path));
}

export function homeDir(env: Environment): string {
  return env.HOME || env.USERPROFILE || homedir();
}

export function expandHome(path: string, env: Environment): string {
  return path.replace(/^~(?=$|[\\/])/, () => homeDir(env));
}

function userDataDir(env: Environment): string {
  if (env.XDG_DATA_HOME && isAbsolute(env.XDG_DATA_HOME)) return env.XDG_DATA_HOME;
  if (process.platform === 'darwin') return join(homeDir(env), 'Library', 'Application Support');
  if (process.platform === 'win32') return env.LOCALAPPDATA || join(homeDir(env), 'AppData', 'Local');
  return join(homeDir(env), '.local', 'share');
}
