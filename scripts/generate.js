// Writes the files that are generated from the source: the JSON Schema, and the config and command references.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'rolldown';
import { ROOT } from './run-npm.js';

// Node 20 cannot import TypeScript, so the generators are bundled first. Like every chunk, the bundle must lie two
// folders below package.json.
const bundle = join(ROOT, 'dist', 'generate', 'files.js');
await build({
  cwd: ROOT,
  input: 'scripts/generate/files.js',
  platform: 'node',
  resolve: { mainFields: ['module', 'main'] },
  // A command imports its code only when it runs, and none runs here.
  plugins: [{ name: 'skip-commands', resolveDynamicImport: () => false }],
  output: { file: bundle },
});
const { generateFiles } = await import(pathToFileURL(bundle).href);
rmSync(dirname(bundle), { recursive: true });

for (const [name, content] of Object.entries(generateFiles(ROOT))) {
  mkdirSync(dirname(join(ROOT, name)), { recursive: true });
  writeFileSync(join(ROOT, name), content);
}
