import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/integration/*.test.ts'],
    globalSetup: ['test/integration/install.ts', 'test/support/build.ts'],
    testTimeout: 60_000,
    hookTimeout: 300_000,
  },
});
