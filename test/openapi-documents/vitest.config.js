import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/openapi-documents/*.real.ts'],
    reporters: ['verbose'],
    disableConsoleIntercept: true,
    testTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
  },
});
