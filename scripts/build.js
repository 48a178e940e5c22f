// Bundles src/ into dist/. Node spends longer finding and linking a thousand small modules than running them.
import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { build } from 'rolldown';
import { inlineAssets } from './inline-assets.js';
import { licenceNotices } from './licence-notices.js';
import { ROOT } from './run-npm.js';

const DIST = join(ROOT, 'dist');
const KEEP_OLD_CHUNKS_MS = 7 * 24 * 3600_000;

const { output } = await build({
  cwd: ROOT,
  input: { main: 'src/main.ts', 'openapi-loader': 'src/upstreams/openapi/load/loader-main.ts' },
  platform: 'node',
  // ws tries these native modules, and does without them.
  external: ['bufferutil', 'utf-8-validate'],
  // jsonc-parser's main file is UMD, whose requires no bundler can follow.
  resolve: { mainFields: ['module', 'main'] },
  plugins: [inlineAssets(), checkOwnURLs(), licenceNotices('THIRD-PARTY-NOTICES.txt')],
  output: {
    dir: DIST,
    chunkFileNames: 'chunks/[name]-[hash].js',
    minifyInternalExports: false,
    comments: { legal: true, annotation: false, jsdoc: false },
  },
});
// The library shares no chunk with the gateway, so importing it can load none of that.
const library = await build({
  cwd: ROOT,
  input: { client: 'src/client/index.ts' },
  platform: 'node',
  external: ['ws'],
  plugins: [inlineVersion()],
  output: { dir: DIST },
});
// Sandboxed servers can read only this folder of ours. undici is apart, so that they parse it only if they use it.
const preload = await build({
  cwd: ROOT,
  input: { preload: 'src/upstreams/stdio/sandbox/network/preload.ts', undici: 'undici' },
  platform: 'node',
  external: ['./undici.cjs'],
  makeAbsoluteExternalsRelative: false,
  output: {
    dir: DIST,
    entryFileNames: 'sandbox/[name].cjs',
    chunkFileNames: 'sandbox/[name].cjs',
    format: 'cjs',
    minify: true,
  },
});
chmodSync(join(DIST, 'main.js'), 0o755);
removeLeftovers(
  new Set([...output, ...library.output, ...preload.output].map(({ fileName }) => join(DIST, fileName))),
);

/** A service may bundle the library, which then has no package.json to read. */
function inlineVersion() {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  return {
    name: 'inline-version',
    load: {
      filter: { id: /src[\\/]platform[\\/]version\.ts$/ },
      handler: () => `export const VERSION = ${JSON.stringify(version)};`,
    },
  };
}

/** `import.meta.url` becomes that of a file in dist/chunks/, so a path from it holds only at the same depth. */
function checkOwnURLs() {
  return {
    name: 'check-own-urls',
    transform: {
      filter: { id: { exclude: /node_modules/ }, code: /new URL\([^)]*import\.meta\.url/ },
      handler(code, id) {
        const isAtDepth = relative(ROOT, id).split(sep).length === 3;
        if (isAtDepth && !/new URL\((?!\s*['`]\.\.\/\.\.\/)[^)]*import\.meta\.url/.test(code)) return;
        this.error(
          'A path from import.meta.url must start with "../../", in a file directly in src/FOLDER/.',
        );
      },
    },
  };
}

/** Earlier chunks stay for a while, because a gateway that is still running loads its own on demand. */
function removeLeftovers(written) {
  for (const entry of readdirSync(DIST, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (!entry.isFile() || written.has(path)) continue;
    const isChunk = entry.parentPath === join(DIST, 'chunks');
    if (!isChunk || Date.now() - statSync(path).mtimeMs > KEEP_OLD_CHUNKS_MS) rmSync(path);
  }
}
