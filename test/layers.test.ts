import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createFolder, ROOT } from './harness/gateway.js';

function writeTree(files) {
  const folder = createFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

const checkImports = (files) =>
  spawnSync(process.execPath, [join(ROOT, 'scripts/check-imports.js'), writeTree(files)], {
    encoding: 'utf8',
  });

test.each([
  [
    'into a subfolder of a higher layer',
    'access/a.ts',
    "import { x } from '../web/pages/x.js';",
    'web/ is not below',
  ],
  [
    'of a type from a higher layer',
    'store/deep/a.ts',
    "import type { X } from '../../http/x.js';",
    'http/ is not below',
  ],
  ['on demand from a higher layer', 'gateway/a.ts', "await import('../app/x.js');", 'app/ is not below'],
  ['of the cluster outside app/', 'cli/a.ts', "export * from '../cluster/x.js';", 'only app/'],
  [
    'of a kind of upstream in the core',
    'gateway/a.ts',
    "import '../upstreams/stdio/x.js';",
    'no kind of upstream',
  ],
  ['in a folder that is no layer', 'extras/a.ts', '', 'is in no layer'],
])('the linter refuses an import %s', (_what, path, text, reason) => {
  const { status, stderr } = checkImports({ [path]: text });
  expect(stderr).toContain(reason);
  expect(status).toBe(1);
});

test('the linter does not take a subfolder for the layer of the same name', () => {
  expect(checkImports({ 'upstreams/mcp/a.ts': "import '../http/x.js';" }).status).toBe(0);
});

test('the linter refuses a cycle of type imports', () => {
  const folder = writeTree({
    'a.ts': "import type { B } from './b.js';\nexport type A = { b: B };\n",
    'b.ts': "import type { A } from './a.js';\nexport type B = { a: A };\n",
  });
  copyFileSync(join(ROOT, 'biome.json'), join(folder, 'biome.json'));
  const biome = join(ROOT, 'node_modules/@biomejs/biome/bin/biome');
  const { status, stderr } = spawnSync(process.execPath, [biome, 'lint', '--vcs-enabled=false', '.'], {
    cwd: folder,
    encoding: 'utf8',
  });
  expect(stderr).toContain('noImportCycles');
  expect(status).toBe(1);
});
