import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ROOT, runNpm } from './run-npm.js';

const STAMP = join(ROOT, 'dist/.built');

/** Builds unless dist/ already comes from these sources. */
export function ensureBuilt() {
  const digest = digestOf([
    ...listFiles('src'),
    ...listFiles('scripts'),
    'tsconfig.json',
    'package-lock.json',
  ]);
  if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === digest) return;

  rmSync(STAMP, { force: true });
  runNpm(['run', '--silent', 'build'], { doing: 'building' });
  writeFileSync(STAMP, digest);
}

function listFiles(folder) {
  return readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(ROOT, join(entry.parentPath, entry.name)))
    .sort();
}

function digestOf(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(`${file}\0`).update(readFileSync(join(ROOT, file)));
  return hash.digest('hex');
}
