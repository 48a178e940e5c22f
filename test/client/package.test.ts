import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { createFolder, ROOT } from '../harness/gateway.js';

const node = (args, cwd) =>
  promisify(execFile)(process.execPath, args, { cwd }).catch((error) => error as Record<string, string>);

test('gatehouse/client needs nothing but ws', async () => {
  const dir = createFolder();
  const installed = join(dir, 'node_modules/gatehouse');
  mkdirSync(join(installed, 'dist'), { recursive: true });
  for (const file of ['package.json', 'dist/client.js'])
    copyFileSync(join(ROOT, file), join(installed, file));
  symlinkSync(join(ROOT, 'node_modules/ws'), join(dir, 'node_modules/ws'), 'junction');
  const script = "import('gatehouse/client').then(({ serve }) => console.log(typeof serve))";
  expect(await node(['-e', script], dir)).toMatchObject({ stdout: 'function\n', stderr: '' });

  const sources = readFileSync(join(installed, 'dist/client.js'), 'utf8').match(
    /(?<=^\/\/ )(src|\S*node_modules)\/\S+\//gm,
  );
  expect(new Set(sources)).toEqual(new Set(['src/client/', 'src/mcp/', 'src/platform/']));
});

test.each(['package.json', 'dist/main.js', 'gatehouse.schema.json'])(
  'gatehouse/%s can be resolved',
  (file) => {
    expect(createRequire(join(ROOT, 'package.json')).resolve(`gatehouse/${file}`)).toBe(join(ROOT, file));
  },
);

test('the example and both SDKs type-check against the shipped declarations', async () => {
  const checked = await node(['node_modules/typescript/bin/tsc', '-p', 'test/client'], ROOT);
  expect(checked).toEqual({ stdout: '', stderr: '' });
});

test('an install fetches only the packages that are loaded from outside the bundle', () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const bundled = readFileSync(join(ROOT, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  // These are bundled too, but role patterns require re2js, and the library imports ws.
  const twice = Object.entries(dependencies).filter((entry) => bundled.includes(`${entry.join(' ')} (`));
  expect(twice.map(([name]) => name)).toStrictEqual(['re2js', 'ws']);
});

test('npm may meet the optional SQLite with the version that needs no install script', () => {
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const prebuilt = dependencies['better-sqlite3-13'].split('@')[1];
  expect(optionalDependencies['better-sqlite3'].split(' || ')).toContain(prebuilt);
});
