import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findExposures } from '../../src/config/exposures.js';
import { loadEntry, setupFolder } from './setup-folder.js';

test.each([
  { args: ['.'] },
  { args: ['--root=${workspaceFolder}'] },
  { args: ['-v', '.:/data'] },
  { cwd: '.' },
])('it warns that %j contains the config', (entry) => {
  const { config, dir, path } = loadEntry({ command: 'x', ...entry });

  expect(findExposures(config)).toStrictEqual([
    expect.stringContaining(`server "notes" is given ${dir}, which contains the config (${path})`),
  ]);
});

test.each([{}, { args: ['${dataDir}/memory.jsonl'] }, { args: ['', '-y', './notes', '../proj'] }])(
  'it does not warn of %j',
  (entry) => {
    expect(findExposures(loadEntry({ command: 'x', ...entry }).config)).toStrictEqual([]);
  },
);

test('it follows a link to a folder in which the data folder will be made', () => {
  const { config, dir, home } = loadEntry({ command: 'x', args: ['link'] });
  mkdirSync(home);
  symlinkSync(home, join(dir, 'link'));

  expect(findExposures(config)).toStrictEqual([expect.stringContaining('contains the data folder')]);
});

test.each(['.', '../shelf'])('it guards both ends of a linked config, here %s', (arg) => {
  const { root, path, load } = setupFolder({
    '../shelf/real.json': { mcpServers: { notes: { command: 'x', args: [arg] } } },
  });
  symlinkSync(join(root, 'shelf/real.json'), path);

  expect(findExposures(load())).toStrictEqual([expect.stringContaining('contains the config')]);
});
