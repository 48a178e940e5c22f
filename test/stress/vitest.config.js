import { defineConfig } from 'vitest/config';
import { inlineAssets } from '../../scripts/inline-assets.js';
import { SQLITE_PACKAGE } from '../../scripts/sqlite-package.js';

export default defineConfig({
  plugins: [inlineAssets()],
  resolve: { alias: { 'better-sqlite3': SQLITE_PACKAGE } },
  test: {
    include: ['test/stress/**/*.test.ts'],
    env: { STRESS: 'full' },
    setupFiles: ['test/harness/no-proxy.js'],
    fileParallelism: false,
    reporters: 'verbose',
    testTimeout: 1_200_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000 } },
  },
});
