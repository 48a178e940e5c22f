import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A library is known by its folder, or by a string of its own that survives bundling and minifying. */
const LIBRARIES = {
  'better-sqlite3': { folder: /node_modules\/better-sqlite3(-13)?\//, text: /better_sqlite3\.node/ },
  kysely: { folder: /node_modules\/kysely\//, text: /["'`]SelectQueryNode["'`]/ },
  'better-auth': { folder: /node_modules\/@?better-auth\//, text: /["'`]BetterAuthError["'`]/ },
};

export const HEAVY_LIBRARIES = Object.keys(LIBRARIES);

/** Which of them a process loaded, from what it wrote to the folder in its NODE_V8_COVERAGE. */
export function findLoadedLibraries(coverageFolder) {
  const scripts = readdirSync(coverageFolder)
    .flatMap((file) => JSON.parse(readFileSync(join(coverageFolder, file), 'utf8')).result)
    .filter(({ url }) => url.startsWith('file:'))
    .map(({ url }) => ({ url, source: readFileSync(fileURLToPath(url), 'utf8') }));
  if (scripts.length === 0) throw new Error('V8 reported no script at all');
  return HEAVY_LIBRARIES.filter((name) =>
    scripts.some(({ url, source }) => LIBRARIES[name].folder.test(url) || LIBRARIES[name].text.test(source)),
  );
}
