// A plugin for the build and for vitest. It turns `import text from './FILE?inline'` into the text of a style sheet,
// or of a browser script with all that it imports. The pages inline that text, and allow it by its hash.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { build } from 'rolldown';

const QUERY = /\?inline$/;
// The suffix keeps Vite's own plugins for CSS and TypeScript away from the module.
const MODULE_ID = /^\0inline:(.+)\.js$/;

export function inlineAssets() {
  return {
    name: 'inline-assets',
    enforce: 'pre',
    resolveId: {
      filter: { id: QUERY },
      handler: (source, importer) => `\0inline:${resolve(dirname(importer), source.replace(QUERY, ''))}.js`,
    },
    load: {
      filter: { id: MODULE_ID },
      async handler(id) {
        const [, path] = MODULE_ID.exec(id);
        const { text, moduleIds } = path.endsWith('.css') ? readStyles(path) : await bundleScript(path);
        if (/<\/(script|style)|<!--/i.test(text)) this.error(`${path} would break out of its HTML element.`);
        // licence-notices.js reads `inlined`, because these modules are in no chunk of the build.
        return { code: `export default ${JSON.stringify(text)};`, meta: { inlined: moduleIds } };
      },
    },
  };
}

function readStyles(path) {
  const text = readFileSync(path, 'utf8')
    .replace(/\/\*.*?\*\//gs, '')
    .replace(/\s*\n\s*/g, ' ');
  return { text, moduleIds: [] };
}

async function bundleScript(path) {
  const { output } = await build({
    input: path,
    platform: 'browser',
    transform: { target: 'es2022' },
    write: false,
    // An import of a Node module is only a warning, and would leave a script that cannot run.
    onLog: (level, log, handle) => handle(level === 'warn' ? 'error' : level, log),
    output: { format: 'iife', minify: true },
  });
  return { text: output[0].code.trim(), moduleIds: output[0].moduleIds };
}
