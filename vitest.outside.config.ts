import { defineConfig } from 'vitest/config';

/** For the tests that drive the built package from other programs. */
export default defineConfig({
  test: {
    include: ['test/{tools,package,trino}/*.test.ts'],
    globalSetup: ['test/support/build.ts', 'test/support/scratch-folder.ts'],
    maxWorkers: 1,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
