// Checks that imports in src/ point down the list of layers. It resolves each path, because a pattern cannot tell
// src/http/ from src/upstreams/http/ in a relative import. Biome checks for cycles.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { ROOT } from './run-npm.js';

/** From top to bottom. A file belongs to the longest entry that its path starts with. */
const LAYERS = [
  'main',
  'cli/',
  'app/',
  'cluster/',
  'features/',
  'cli/support/',
  'web/',
  'admin/',
  'endpoint/',
  'auth/',
  'http/',
  'gateway/',
  'access/',
  'audit/',
  'upstreams/',
  'client/',
  'mcp/',
  'config/',
  'store/',
  'platform/',
];

/** Imports that point down and are still forbidden. */
const RULES = [
  { from: /^(?!app\/|cluster\/)/, to: /^cluster\//, why: 'only app/ knows of replicas' },
  {
    from: /^(endpoint|http|gateway|access|audit)\//,
    to: /^upstreams\/.+\//,
    why: 'the core knows no kind of upstream',
  },
  {
    from: /^client\//,
    to: /^(config|store)\//,
    why: 'the public library loads none of the gateway',
  },
];

const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*'(\.\.?\/[^']+)'/g;

const source = process.argv[2] ?? join(ROOT, 'src');
const faults = readdirSync(source, { recursive: true })
  .map((path) => path.replaceAll(sep, '/'))
  .filter((path) => /\.tsx?$/.test(path))
  .sort()
  .flatMap(checkFile);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;

function checkFile(from) {
  if (!findLayer(from)) return `src/${from} is in no layer. Add its folder to scripts/check-imports.js.`;
  return [...readFileSync(join(source, from), 'utf8').matchAll(RELATIVE_IMPORT)].flatMap(([, specifier]) => {
    const to = posix.join(posix.dirname(from), specifier);
    const why = findFault(from, to);
    return why ? `src/${from} imports src/${to}, but ${why}.` : [];
  });
}

function findFault(from, to) {
  const [own, other] = [findLayer(from), findLayer(to)];
  if (LAYERS.indexOf(other) < LAYERS.indexOf(own)) return `${other} is not below ${own}`;
  return RULES.find((rule) => rule.from.test(from) && rule.to.test(to))?.why;
}

function findLayer(path) {
  return LAYERS.filter((layer) => path.startsWith(layer)).sort((a, b) => b.length - a.length)[0];
}
