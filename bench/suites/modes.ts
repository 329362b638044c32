/** Pipeline, grouped and staged execution side by side: a line for each figure, and a column for each mode. */
import { type Adaptation, open } from 'bobbin-sql';
import { DuckDB } from '../duckdb.ts';
import { BUCKETED_JOIN, createTables, SHUFFLED_JOIN, SKEWED_JOIN, STREAMED_JOIN } from '../modes/tables.ts';
import { type ModeSettings, Trial } from '../modes/trial.ts';
import {
  describe,
  failure,
  type Figures,
  inTurns,
  type Measurement,
  median,
  type Options,
  selected,
} from '../suite.ts';
import { medianMs, peakMegabytes, type Run, spilledMegabytes } from '../timed-run.ts';
import type { Engines } from '../engines.ts';

const MODES = ['pipeline', 'grouped', 'staged'] as const;

/** By what follows the probe's name in each line's name. */
type Lines = Readonly<Record<string, Figures>>;
type Probe = (engines: Engines, options: Options) => Promise<Lines>;

const PROBES: readonly { readonly name: string; readonly measure: Probe }[] = [
  { name: 'stream', measure: stream },
  { name: 'bucketed', measure: timeAndMemory(BUCKETED_JOIN) },
  { name: 'shuffled', measure: timeAndMemory(SHUFFLED_JOIN) },
  { name: 'fault', measure: fault },
  { name: 'skew', measure: skew },
  { name: 'straggler', measure: straggler },
  { name: 'two-buckets', measure: twoBucketsAtATime },
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  if ('executionMode' in options.set) throw new Error('This suite sets executionMode itself');
  const probes = selected(PROBES, options);
  const bobbin = await open(undefined, { threads: options.threads, ...options.set });
  const engines = { bobbin, duckdb: await DuckDB.open(options.threads) };
  try {
    await createTables(engines, options.scale);
    console.log(`Scale ${options.scale}\n`);
    for (const { name, measure } of probes) {
      yield* await measure(engines, options).then(
        (lines) => (options.check ? [{ name, figures: {} }] : measurementsOf(name, lines)),
        (error: unknown) => [failure(name, error)],
      );
    }
  } finally {
    engines.duckdb.close();
    await bobbin.close();
  }
}

function measurementsOf(probe: string, lines: Lines): Measurement[] {
  return Object.entries(lines).map(([line, figures]) => ({ name: `${probe} ${line}`, figures }));
}

/** Runs the modes in turns. Each of `lines` makes one mode's figure from its results. */
async function byMode<Result>(
  options: Options,
  runOnce: (settings: ModeSettings) => Promise<Result>,
  lines: Readonly<Record<string, (results: readonly Result[]) => number>>,
): Promise<Lines> {
  const results = await inTurns(MODES, options, (executionMode) =>
    runOnce({ executionMode }).catch((error: unknown) => {
      throw new Error(`In ${executionMode} mode: ${describe(error)}`);
    }),
  );
  return Object.fromEntries(
    Object.entries(lines).map(([line, figureOf]) => [
      line,
      Object.fromEntries(MODES.map((mode, index) => [mode, figureOf(results[index])])),
    ]),
  );
}

async function stream(engines: Engines, options: Options): Promise<Lines> {
  const trial = await Trial.of(engines, STREAMED_JOIN);
  return byMode(options, (settings) => trial.streamed(settings), {
    'first row ms': (runs) => median(runs.map(({ firstRowMs }) => firstRowMs)),
    'last row ms': medianMs,
  });
}

function timeAndMemory(query: string): Probe {
  return async (engines, options) => {
    const trial = await Trial.of(engines, query);
    return byMode(options, (settings) => trial.undisturbed(settings), {
      ms: medianMs,
      'peak MB': peakMegabytes,
      'spilled MB': spilledMegabytes,
    });
  };
}

async function fault(engines: Engines, options: Options): Promise<Lines> {
  const trial = await Trial.of(engines, SHUFFLED_JOIN);
  return byMode(options, (settings) => trial.withLostThread(settings), {
    ms: medianMs,
    'lost ms': (runs) => median(runs.map(({ lostMs }) => lostMs)),
    retries: (runs) => median(runs.map(({ stats }) => stats.retries)),
  });
}

async function skew(engines: Engines, options: Options): Promise<Lines> {
  const trial = await Trial.of(engines, SKEWED_JOIN);
  return byMode(options, (settings) => trial.undisturbed(settings), {
    ms: medianMs,
    splits: timesApplied('split'),
  });
}

async function straggler(engines: Engines, options: Options): Promise<Lines> {
  const trial = await Trial.of(engines, SHUFFLED_JOIN);
  return byMode(options, (settings) => trial.withSlowThread(settings), {
    ms: medianMs,
    copies: timesApplied('speculate'),
  });
}

function timesApplied(wanted: Adaptation['rule']): (runs: readonly Run[]) => number {
  return (runs) =>
    median(runs.map(({ stats }) => stats.adaptations?.filter(({ rule }) => rule === wanted).length ?? 0));
}

async function twoBucketsAtATime(engines: Engines, options: Options): Promise<Lines> {
  const trial = await Trial.of(engines, BUCKETED_JOIN);
  const contenders: readonly ModeSettings[] = [
    { executionMode: 'grouped', concurrentBuckets: 2 },
    { executionMode: 'pipeline', disabledRewrites: 'colocate' },
  ];
  const runs = await inTurns(contenders, options, (settings) => trial.undisturbed(settings));
  const [grouped, shuffled] = runs.map(peakMegabytes);
  return { 'peak MB': { grouped, 'shuffled pipeline': shuffled, 'shuffled / grouped': shuffled / grouped } };
}
