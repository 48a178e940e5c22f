// This module loads SQLite's native module, and names the fix if it does not load.
import { createRequire } from 'node:module';
import type SQLite from 'better-sqlite3';
import { SQLITE_PACKAGE } from '../../platform/installation-paths.js';
import { codeOf, messageOf, OperatorError } from '../../platform/operator-error.js';

export function openSQLiteFile(path: string, options?: SQLite.Options): SQLite.Database {
  try {
    const require = createRequire(import.meta.url);
    // npm chose the version for the Node that installed it, and version 13 crashes an older one.
    if (
      SQLITE_PACKAGE === 'better-sqlite3' &&
      !require('better-sqlite3/package.json').version.startsWith('12.')
    )
      throw explainLoadFault('the installed version needs Node 22.14');
    const Database: typeof SQLite = require(SQLITE_PACKAGE);
    return new Database(path, options);
  } catch (error) {
    throw isLoadFault(error) ? explainLoadFault(error) : error;
  }
}

/** The package or its binary is missing, or the binary is for another Node or another system. */
function isLoadFault(error: unknown): boolean {
  return (
    ['MODULE_NOT_FOUND', 'ERR_DLOPEN_FAILED'].includes(codeOf(error) ?? '') ||
    messageOf(error).startsWith('Could not locate the bindings file')
  );
}

function explainLoadFault(error: unknown): OperatorError {
  const cause = messageOf(error)
    .replace(/\s*(Tried:|Require stack:|Please try).*/s, '')
    .replaceAll('\n', ' ');
  const fix =
    SQLITE_PACKAGE === 'better-sqlite3'
      ? 'Use Node 24 or later, which needs no compiler. To stay on this Node, install Gatehouse again with install ' +
        'scripts allowed, or run "npm start" in its clone. That may need python3, make and a C++ compiler.'
      : 'Install Gatehouse again. It has binaries for Linux, macOS and Windows, on x64 and arm64.';
  return new OperatorError(`SQLite cannot be loaded on Node ${process.version} (${cause}). ${fix}`);
}
