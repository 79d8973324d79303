import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/upgrade/*.test.ts'],
    globalSetup: 'test/support/build.ts',
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
