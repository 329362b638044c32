/** The ways in which a query is run again. None may change its answer. */
import fc from 'fast-check';
import { FAULT_KINDS, type Trial } from './script.ts';

export const MOST_THREADS = 4;
/** Tables with more rows than this take too long in tiny blocks. */
const MOST_ROWS_IN_TINY_BLOCKS = 3000;

const scheduleSeed = fc.nat();
const fraction = fc.nat(99).map((percent) => percent / 100);

function shapes(tableRows: number) {
  const blockRows = tableRows > MOST_ROWS_IN_TINY_BLOCKS ? [100, 1000, 2049, 65536] : [1, 2, 3, 7, 64, 2048];
  return {
    threads: fc.integer({ min: 1, max: MOST_THREADS }),
    blockRows: fc.constantFrom(...blockRows),
    mailboxCapacity: fc.constantFrom(1, 1, 2, 5),
    joinOrder: fc.constantFrom('auto', 'auto', 'as_written'),
    spoolFallback: fc.constantFrom('auto', 'recompute', 'buffer'),
  };
}

const SPOOL_SETTINGS = [
  { useSpools: 'off' },
  { useSpools: 'on' },
  { spoolFallback: 'recompute' },
  { spoolFallback: 'buffer' },
] as const;

/** For a query that repeats a subplan. */
export function spoolTrialsFor(seed: number, tableRows: number): Trial[] {
  const drawn = fc.sample(fc.record({ ...shapes(tableRows), scheduleSeed }), {
    seed,
    numRuns: SPOOL_SETTINGS.length,
    unbiased: true,
  });
  return SPOOL_SETTINGS.map((spools, index) => ({ settings: { ...drawn[index], ...spools } }));
}

/** For a script whose tables are laid out. */
export function layoutTrialsFor(seed: number, tableRows: number): Trial[] {
  const drawn = fc.record({ ...shapes(tableRows), scheduleSeed });
  const [first, second] = fc.sample(drawn, { seed, numRuns: 2, unbiased: true });
  return [
    { settings: { ...first, usePartitionPruning: false } },
    { settings: { ...second, disabledRewrites: ['colocate'] } },
  ];
}

/** In each execution mode, under a cap on stages, and short of memory, with a thread lost on the way in one of them. */
export function modeTrialsFor(seed: number, tableRows: number): Trial[] {
  // Each block of a file is a write, and each partition that is squeezed a file.
  const blockRows = fc.constantFrom(
    ...[4, 16, 100].map((parts) => Math.ceil((tableRows + 1) / parts)).map((rows) => Math.min(rows, 65536)),
  );
  const shape = {
    ...shapes(tableRows),
    blockRows,
    scheduleSeed: fc.option(scheduleSeed, { nil: undefined, freq: 4 }),
  };
  const tasked = {
    ...shape,
    executionMode: fc.constantFrom('grouped', 'staged'),
    concurrentBuckets: fc.integer({ min: 1, max: 3 }),
    maxConcurrentStages: fc.constantFrom(undefined, undefined, 1, 2),
    faultTolerance: fc.nat(15).map((number) => number === 0),
  };
  const capped = { ...shape, maxConcurrentStages: fc.integer({ min: 2, max: 4 }) };
  const squeezedRows = fc.constantFrom(3, 10, 40).map((parts) => Math.ceil((tableRows + 1) / parts));
  const fault = fc.record({ kind: fc.constantFrom('lostThread', ...FAULT_KINDS), at: fraction });
  const limited = { ...shapes(Infinity), memoryLimit: fc.constantFrom('6MB', '12MB', '24MB') };
  const mixed = fc.tuple(
    fc.oneof(
      fc.record({ settings: fc.record(tasked) }),
      fc.record({ settings: fc.record({ ...tasked, scheduleSeed }), fault }),
    ),
    fc.record({ settings: fc.record(capped) }),
    fc.oneof(
      { weight: 3, arbitrary: fc.record({ settings: fc.record(shape), squeezedRows }) },
      {
        weight: 1,
        arbitrary: fc.record({ settings: fc.oneof(fc.record(capped), fc.record(tasked)), squeezedRows }),
      },
      { weight: 1, arbitrary: fc.record({ settings: fc.record(limited) }) },
    ),
  );
  return fc.sample(mixed, { seed, numRuns: 1, unbiased: true })[0];
}

/** `rewrites` are those that shape the query's plan: switching off any other changes nothing. */
export function trialsFor(seed: number, tableRows: number, rewrites: readonly string[]): Trial[] {
  const shape = shapes(tableRows);
  const seeded = fc.record({ ...shape, threads: fc.integer({ min: 2, max: MOST_THREADS }), scheduleSeed });
  const fault = fc.record({ kind: fc.constantFrom(...FAULT_KINDS), at: fraction });
  const mixed = fc.tuple(
    fc.record({ settings: seeded }),
    fc.record({ settings: fc.record(shape) }),
    fc.record({
      settings: fc.record({ ...shape, scheduleSeed, disabledRewrites: fc.subarray([...rewrites]) }),
    }),
    fc.record({ settings: seeded, fault }),
    fc.record({ settings: fc.record(shape), rowsWanted: fc.constantFrom(1, 3, 100) }),
  );
  const [drawn] = fc.sample(mixed, { seed, numRuns: 1, unbiased: true });
  const large = { settings: { threads: 1 + (seed % MOST_THREADS) }, isLarge: true };
  return [...drawn, large, ...rewrites.map((name) => ({ settings: { disabledRewrites: [name] } }))];
}
