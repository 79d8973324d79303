import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

export default defineConfig({
  test: { ...base.test, include: ['test/browser/**/*.test.ts'], maxWorkers: 1, expect: { poll: { timeout: 20_000 } } },
});
