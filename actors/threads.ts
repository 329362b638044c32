/** Piscina, set up to give each scheduler a thread. It imports none of the engine, so threads can start while that loads. */
import { createRequire } from 'node:module';
import type { Piscina } from 'piscina';

export const MAX_THREADS = 256;

/** Rows live in the arena, so a thread's heap stays far below these. The lower they are, the less garbage V8 keeps. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 1024 };

export interface Threads {
  readonly piscina: Piscina;
  /** The ids of those that have been given a scheduler. */
  readonly hosting: Set<number>;
}

let shared: Threads | undefined;

/** The first call starts so many at once. Others start when they are given a task. */
export function threads(atOnce = 0): Threads {
  shared ??= startThreads(atOnce);
  return shared;
}

function startThreads(atOnce: number): Threads {
  const require = createRequire(import.meta.url);
  const library = require('piscina') as { Piscina: typeof Piscina };
  const hosting = new Set<number>();
  // Otherwise each thread would load the application's preloads.
  const { NODE_OPTIONS: _, ...env } = process.env;
  const piscina = new library.Piscina({
    filename: require.resolve('#worker'),
    minThreads: Math.min(atOnce, MAX_THREADS),
    maxThreads: MAX_THREADS,
    idleTimeout: Infinity,
    atomics: 'disabled',
    resourceLimits: HEAP_LIMITS,
    execArgv: [],
    env: env as Record<string, string>,
    recordTiming: false,
    // This is what closes the files of a thread that dies.
    trackUnmanagedFds: true,
    loadBalancer: (_task, workers) => {
      const free = workers.find(({ id }) => !hosting.has(id));
      if (free !== undefined) hosting.add(free.id);
      return free ?? null;
    },
  });
  piscina.setMaxListeners(MAX_THREADS + 1);
  // A thread that crashes is also heard of through its port.
  piscina.on('error', () => {});
  return { piscina, hosting };
}
