import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type LoadConfigOptions, loadConfig } from '../../src/config/loader.js';
import { OperatorError } from '../../src/platform/operator-error.js';

/** A project folder with these files, and a home beside it. Anything but text or bytes is written as JSON. */
export function setupFolder(files: Readonly<Record<string, unknown>> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'gatehouse-config-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const dir = join(root, 'project');
  const home = join(root, 'home');
  mkdirSync(dir);
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), isRaw ? content : JSON.stringify(content));
  }

  function load(options: Partial<LoadConfigOptions> = {}) {
    return loadConfig({ flags: {}, cwd: dir, ...options, env: { HOME: home, ...options.env } });
  }

  /** The message with which loading is refused as bad config. */
  function refusal(options: Partial<LoadConfigOptions> = {}): string {
    try {
      load(options);
    } catch (error) {
      if (error instanceof OperatorError && error.exitCode === 2) return error.message;
      throw error;
    }
    throw new Error('the config was accepted');
  }

  return { root, dir, home, path: join(dir, 'gatehouse.json'), load, refusal };
}

/** Loads a config whose only server, `notes`, has this entry. */
export function loadEntry(entry: unknown, env: LoadConfigOptions['env'] = {}) {
  const folder = setupFolder({ 'gatehouse.json': { mcpServers: { notes: entry } } });
  const config = folder.load({ env });
  return { ...folder, config, server: config.servers[0] };
}
