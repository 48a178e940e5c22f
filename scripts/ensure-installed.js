import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, runNpm } from './run-npm.js';
import { SQLITE_PACKAGE } from './sqlite-package.js';

/** Installs the locked packages unless they are all there. No install script runs, so SQLite is not compiled. */
export function ensurePackages() {
  if (matchesLockfile()) return;
  runNpm(['ci', '--include=dev', '--ignore-scripts'], { doing: 'installing dependencies' });
}

/** On Node 20, the native module is made by an install script, which may have been skipped. */
export function ensureSQLite() {
  const probe = spawnSync(process.execPath, ['-e', `require('${SQLITE_PACKAGE}')(':memory:')`], {
    cwd: ROOT,
  });
  if (probe.status === 0) return;
  runNpm(['rebuild', SQLITE_PACKAGE, '--no-ignore-scripts'], {
    doing: 'setting up SQLite for this version of Node, which takes a few minutes if it has to be compiled',
    hint: 'Compiling SQLite needs python3, make and a C++ compiler. Node 24 and later need none of those.',
  });
}

function matchesLockfile() {
  const { '': _project, ...locked } = readJSON(join(ROOT, 'package-lock.json')).packages;
  return Object.entries(locked).every(([path, { version, optional, peer }]) => {
    const manifest = join(ROOT, path, 'package.json');
    if (existsSync(manifest)) return readJSON(manifest).version === version;
    // npm drops an optional package that fails to compile.
    return (optional || peer) && path !== `node_modules/${SQLITE_PACKAGE}`;
  });
}

function readJSON(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}
