import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { inlineAssets } from './scripts/inline-assets.js';
import { SQLITE_PACKAGE } from './scripts/sqlite-package.js';

const STORE = fileURLToPath(new URL('test/harness/store.ts', import.meta.url));

/** A test that opens a data folder's store gets the database that stands in for it. */
const storeOnPostgres = {
  name: 'store-on-postgres',
  enforce: 'pre',
  resolveId: (id, importer) => (id.endsWith('/src/store/open-store.js') && importer !== STORE ? STORE : null),
};

export default defineConfig({
  plugins: [inlineAssets(), process.env.GATEHOUSE_TEST_STORE === 'postgres' && storeOnPostgres],
  resolve: { alias: { 'better-sqlite3': SQLITE_PACKAGE } },
  test: {
    include: ['test/**/*.test.ts'],
    // Much of a test's time goes to waiting. A percentage would be capped at the number of cores.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    // src/ has no module-level state, so a worker loads it and its libraries once for all of its files.
    isolate: false,
    // Room for short-lived objects saves the workers many collections.
    execArgv: ['--min-semi-space-size=32', '--max-semi-space-size=64'],
    onConsoleLog: (text) => !text.includes('oidc-provider WARNING: a quick start'),
    setupFiles: ['test/harness/no-proxy.js'],
    // These only end a test that hangs. A browser test takes a minute on a busy machine.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
