import { join } from 'node:path';
import { type Environment, homeDir } from '../paths.js';

const EDITIONS = ['Code', 'Code - Insiders'];

/** Where other programs keep the servers that apply in every project, whether or not a file is there. */
export function listUserFiles(env: Environment, platform: NodeJS.Platform): string[] {
  const home = homeDir(env);
  const settings = findSettingsFolder(env, platform);
  return [
    join(settings, 'Claude', 'claude_desktop_config.json'),
    findClaudeCodeFile(env),
    join(home, '.cursor', 'mcp.json'),
    ...EDITIONS.flatMap((edition) =>
      ['mcp.json', 'settings.json'].map((name) => join(settings, edition, 'User', name)),
    ),
    join(home, '.gemini', 'settings.json'),
    join(env.CODEX_HOME || join(home, '.codex'), 'config.toml'),
  ];
}

/** Where they keep the servers of one project. */
export function listProjectFiles(folder: string): string[] {
  return [
    '.mcp.json',
    '.cursor/mcp.json',
    '.vscode/mcp.json',
    '.vscode/settings.json',
    '.gemini/settings.json',
    '.codex/config.toml',
  ].map((name) => join(folder, name));
}

export function listEditorSettings(env: Environment, platform: NodeJS.Platform): string[] {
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
