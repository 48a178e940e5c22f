import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { listEditorSettings } from '../import/list-client-files.js';
import { type Environment, homeDir } from '../paths.js';

/** Where the client that owns `file` keeps rules for its servers, in these projects and for the user. */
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
    const policies = within(folders, 'policies').flatMap((path) =>
      within([path], ...(existsSync(path) ? readdirSync(path) : []).filter((name) => name.endsWith('.toml'))),
    );
    return [...within(folders, 'settings.json', 'mcp-server-enablement.json'), ...policies];
  }
  if (folder === '.vscode' || folder === 'User')
    return [...listEditorSettings(env, process.platform), ...within(projects, '.vscode/settings.json')];
  if (folder === '.codex' || dirname(file) === env.CODEX_HOME)
    return within([env.CODEX_HOME || join(home, '.codex'), ...within(projects, '.codex')], 'config.toml');
  return [];
}

function findManagedSettings(): string {
  if (process.platform === 'darwin') return '/Library/Application Support/ClaudeCode/managed-settings.json';
  if (process.platform === 'win32') return 'C:\\Program Files\\ClaudeCode\\managed-settings.json';
  return '/etc/claude-code/managed-settings.json';
}
