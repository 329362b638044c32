import { defineConfig } from 'vitest/config';
import { NATIVE_MODULES, nativeEngine } from './test/support/native-engine.ts';

/** These replace a module, which only Vitest's loader can do. */
const MOCKING = [
  'test/actors/scheduler.test.ts',
  'test/colocation/pruning.test.ts',
  'test/modes/modes.test.ts',
];

/** These count on an arena or a pool that nothing else has used. */
const APART = [
  'test/actors/arena.test.ts',
  'test/actors/mailbox.test.ts',
  'test/formats/csv.test.ts',
  'test/modes/tasks.test.ts',
  'test/runtime/lifecycle.test.ts',
  'test/storage/cache-directory.test.ts',
  'test/storage/cache.test.ts',
  'test/storage/layout.test.ts',
];

/** These need other programs, the registry or much memory, and have commands of their own. */
const OUTSIDE = ['test/tools/**', 'test/package/**', 'test/trino/**', 'test/docs/**', 'test/limits/**'];

const COMMON = {
  maxWorkers: 2,
  testTimeout: 60_000,
  hookTimeout: 120_000,
  // A wild store in the arena never traps, so under test the generated code checks its own stores.
  env: { BOBBIN_CHECK_STORES: '1' },
};

const NATIVE = { ...COMMON, server: { deps: { external: [NATIVE_MODULES] } } };

export default defineConfig({
  test: {
    globalSetup: ['test/support/build.ts', 'test/support/scratch-folder.ts'],
    projects: [
      // Loading the engine takes over a second, and its code runs far faster once warm.
      {
        plugins: [nativeEngine],
        test: {
          ...NATIVE,
          name: 'together',
          include: ['test/**/*.test.ts'],
          exclude: [...APART, ...MOCKING, ...OUTSIDE],
          isolate: false,
          setupFiles: ['test/support/tidiness.ts'],
        },
      },
      { plugins: [nativeEngine], test: { ...NATIVE, name: 'apart', include: APART } },
      { test: { ...COMMON, name: 'mocking', include: MOCKING } },
    ],
  },
});
