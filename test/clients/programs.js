import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const FOLDER = fileURLToPath(new URL('../../.cache/clients', import.meta.url));

export const PROGRAMS_BIN = join(FOLDER, 'node_modules/.bin');

// About a gigabyte together, which is why they are not devDependencies. docs/status.md names these versions.
const MANIFEST = JSON.stringify({
  private: true,
  dependencies: {
    '@anthropic-ai/claude-code': '2.1.358',
    '@google/gemini-cli': '0.72.0',
    '@modelcontextprotocol/inspector': '2.12.0',
    '@openai/codex': '0.177.3',
    'mcp-remote': '0.15.1',
    'opencode-ai': '1.18.33',
  },
  // Their scripts put the platform's binary in place.
  allowScripts: { '@anthropic-ai/claude-code': true, 'opencode-ai': true },
});

/** Installs the pinned clients, unless a finished install of the same versions is there. */
export function installPrograms() {
  const stamp = join(FOLDER, 'installed.json');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === MANIFEST) return;

  console.error(`Installing the clients into ${FOLDER}`);
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, 'package.json'), MANIFEST);
  const { status } = spawnSync('npm', ['install', '--prefix', FOLDER], { cwd: FOLDER, stdio: 'inherit' });
  if (status !== 0) throw new Error('the clients were not installed; the cause is above');
  writeFileSync(stamp, MANIFEST);
}
