import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/build.ts'],
    maxWorkers: 2,
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // A wild store in the arena never traps, so under test the generated code checks its own stores.
    env: { BOBBIN_CHECK_STORES: '1' },
  },
});
