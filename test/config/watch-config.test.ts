import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { watchConfig } from '../../src/config/file/watcher.js';
import { setupFolder } from './setup-folder.js';

const naming = (name: string, entry = {}) =>
  JSON.stringify({ mcpServers: { [name]: { command: 'x', ...entry } } });

function setupWatch() {
  const folder = setupFolder({ 'gatehouse.json': naming('a') });
  const saves: unknown[] = [];
  let look = () => {};
  const clock = {
    monotonic: () => 0,
    every(_ms: number, run: () => void) {
      look = run;
      return { stop() {} };
    },
  };
  function onSave(load) {
    try {
      saves.push(load());
    } catch (error) {
      saves.push(error.message);
    }
  }
  watchConfig(folder.load({ flags: { port: '1' } }), clock, onSave, () => {});

  /** The saves that are reported once the files are stable. */
  function settle() {
    for (let turn = 0; turn < 5; turn++) look();
    return saves.splice(0);
  }
  return { ...folder, settle, look: () => look() };
}

test('it reports each save that changes something once', () => {
  const { path, settle } = setupWatch();

  writeFileSync(path, naming('bb'));
  expect(settle()).toMatchObject([{ port: 1, servers: [{ name: 'bb' }] }]);
  writeFileSync(path, naming('bb'));
  expect(settle()).toStrictEqual([]);
});

test('it waits for a save that takes several steps', () => {
  const { path, settle, look } = setupWatch();

  renameSync(path, `${path}~`);
  look();
  writeFileSync(path, '');
  look();
  writeFileSync(path, naming('b'));

  expect(settle()).toMatchObject([{ servers: [{ name: 'b' }] }]);
});

test('it follows a link to its current target', () => {
  const { dir, path, settle } = setupWatch();
  writeFileSync(join(dir, 'real.json'), naming('b'));
  symlinkSync('real.json', join(dir, 'link'));

  renameSync(join(dir, 'link'), path);
  expect(settle()).toMatchObject([{ servers: [{ name: 'b' }] }]);
  writeFileSync(join(dir, 'real.json'), naming('cc'));
  expect(settle()).toMatchObject([{ servers: [{ name: 'cc' }] }]);
});

test('it watches an env file from the save that names it, even before it exists', () => {
  const { dir, path, settle } = setupWatch();

  writeFileSync(path, naming('a', { envFile: '.env' }));
  expect(settle()).toMatchObject([{ servers: [{ kind: 'broken' }] }]);
  writeFileSync(join(dir, '.env'), 'A=1');
  expect(settle()).toMatchObject([{ servers: [{ env: { A: '1' } }] }]);
});

test('it refuses bad saves until a good one comes', () => {
  const { path, settle } = setupWatch();

  writeFileSync(path, '{');
  expect(settle()).toStrictEqual([expect.stringContaining('never closed')]);
  writeFileSync(path, ' \n');
  expect(settle()).toStrictEqual([expect.stringContaining('is empty')]);
  rmSync(path);
  expect(settle()).toStrictEqual([expect.stringContaining('does not exist')]);
  writeFileSync(path, naming('a'));
  expect(settle()).toMatchObject([{ servers: [{ name: 'a' }] }]);
});
