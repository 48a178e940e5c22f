// The files that the gateway runs from. The build resolves such a path only at this folder depth.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** It lists parts of the package and not its folder, since a checkout also holds the config and servers' files. */
export function listInstallationPaths(): string[] {
  const root = fileURLToPath(new URL('../../', import.meta.url));
  return [
    ...['dist', 'db', 'node_modules', 'package.json', 'scripts', 'src'].map((name) => join(root, name)),
    // npm may have put this one beside the package.
    dirname(createRequire(import.meta.url).resolve('better-sqlite3/package.json')),
    process.execPath,
  ];
}
