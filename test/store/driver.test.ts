import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, setupFolder } from '../harness/gateway.js';

/** Has Node load a file that is no native module, in place of SQLite's. */
const BREAK_BINARY = `const { dlopen } = process;
process.dlopen = (module) => dlopen(module, __filename);`;

test('a SQLite that cannot load is named as the cause, and the data folder is not', async () => {
  const env = { NODE_OPTIONS: '--require ./break.cjs', GATEHOUSE_DATABASE_URL: '' };
  const { dir, run } = setupFolder({ config: {}, env });
  writeFileSync(join(dir, 'break.cjs'), BREAK_BINARY);

  const { code, stderr } = await run('serve', '--port', '0');

  expect(code).toBe(1);
  expect(stderr).toMatch(
    /^gatehouse: SQLite cannot be loaded on Node v[\d.]+ \(.+\)\. .*nstall Gatehouse again/,
  );
  expect(stderr).not.toContain('data folder');
});

test.skipIf(Number(process.versions.napi) >= 10)(
  'an older Node refuses the SQLite that a newer one installed',
  () => {
    const { dir, env } = setupFolder({ config: {}, env: { GATEHOUSE_DATABASE_URL: '' } });
    for (const path of ['package.json', 'dist', 'db'])
      cpSync(join(ROOT, path), join(dir, path), { recursive: true });
    mkdirSync(join(dir, 'node_modules'));
    symlinkSync(join(ROOT, 'node_modules/better-sqlite3-13'), join(dir, 'node_modules/better-sqlite3'));

    const { status, stderr } = spawnSync(process.execPath, ['dist/main.js', 'tokens', 'list'], {
      cwd: dir,
      env,
    });

    expect([status, String(stderr)]).toStrictEqual([1, expect.stringContaining('needs Node 22.14')]);
  },
);
