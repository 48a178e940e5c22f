// The files that the gateway runs from. The build resolves such a path only at this folder depth.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));

/** Runs this installation from any folder, whatever is on the PATH. */
export const OWN_COMMAND = [process.execPath, join(ROOT, 'dist', 'main.js')] as const;

/** Version 13 ships its binaries, and needs the Node-API of Node 22.14. Version 12 serves older Nodes. */
export const SQLITE_PACKAGE = Number(process.versions.napi) >= 10 ? 'better-sqlite3-13' : 'better-sqlite3';

/** It lists parts of the package and not its folder, since a checkout also holds the config and servers' files. */
export function listInstallationPaths(): string[] {
  return [
    ...['dist', 'db', 'node_modules', 'package.json', 'scripts', 'src'].map((name) => join(ROOT, name)),
    // npm may have put this one beside the package.
    dirname(createRequire(import.meta.url).resolve(`${SQLITE_PACKAGE}/package.json`)),
    process.execPath,
  ];
}
