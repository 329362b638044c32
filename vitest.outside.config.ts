import { defineConfig } from 'vitest/config';
import { NATIVE_MODULES, nativeEngine } from './test/support/native-engine.ts';

/** For the tests that drive the built package from other processes. */
export default defineConfig({
  plugins: [nativeEngine],
  test: {
    server: { deps: { external: [NATIVE_MODULES] } },
    include: ['test/{tools,package,trino,limits,docs}/*.test.ts'],
    globalSetup: ['test/support/build.ts', 'test/support/scratch-folder.ts'],
    maxWorkers: 1,
    maxConcurrency: 2,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
