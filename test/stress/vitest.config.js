import { defineConfig } from 'vitest/config';
import { inlineAssets } from '../../scripts/inline-assets.js';

export default defineConfig({
  plugins: [inlineAssets()],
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
