import type { Source } from './generated-data.ts';

export interface Options {
  readonly scale: number;
  readonly threads: number;
  readonly source: Source;
  /** The names of the queries to run; all of them if absent. */
  readonly query?: readonly string[];
  readonly runs: number;
  /** Settings for Bobbin. */
  readonly set: Readonly<Record<string, string | number | boolean>>;
  readonly check?: boolean;
  readonly scaling?: boolean;
  readonly profile?: boolean;
  readonly disassemble?: boolean;
  /** Of `sql`: the folder of queries, the database, and what to compare. */
  readonly folder?: string;
  readonly db?: string;
  readonly vary?: Variation;
  /** Of `memory`, in megabytes. */
  readonly limit: number;
}

export interface Variation {
  readonly setting: string;
  readonly values: readonly Options['set'][string][];
}

/** By column heading. `--against` compares the first. */
export type Figures = Readonly<Record<string, number>>;

/** One line of a report. A failed line has no figures. */
export interface Measurement {
  readonly name: string;
  readonly figures: Figures;
  readonly error?: string;
}

/** A file in `suites/` exports one of these as `run`, and the file's name is the suite's. */
export type Suite = (options: Options) => AsyncIterable<Measurement>;

export function selected<T extends { readonly name: string }>(
  all: readonly T[],
  options: Options,
): readonly T[] {
  return (options.query ?? all.map(({ name }) => name)).map((name) => {
    const found = all.find((candidate) => candidate.name === name);
    if (found) return found;
    throw new Error(`No query ${name}. The suite has: ${all.map((each) => each.name).join(', ')}`);
  });
}

/**
 * Gives each contender's results. They take turns, so that a busy spell on the machine slows all alike. The first
 * turn warms up and is dropped, unless `--check` makes it the only one.
 */
export async function inTurns<Contender, Result>(
  contenders: readonly Contender[],
  options: Options,
  runOnce: (contender: Contender) => Promise<Result>,
): Promise<Result[][]> {
  const results = contenders.map((): Result[] => []);
  for (let turn = 0; turn <= (options.check ? 0 : options.runs); turn++) {
    for (const [index, contender] of contenders.entries()) results[index].push(await runOnce(contender));
  }
  return options.check ? results : results.map((own) => own.slice(1));
}

/** A failure costs one line, and not the rest of the suite. */
export function measured(name: string, measuring: Promise<Figures>): Promise<Measurement> {
  return measuring.then(
    (figures) => ({ name, figures }),
    (error: unknown) => failure(name, error),
  );
}

export async function msTaken(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function besideDuckDB(ours: readonly number[], theirs: readonly number[]): Figures {
  return { ms: median(ours), 'DuckDB ms': median(theirs), ratio: median(ours) / median(theirs) };
}

export function failure(name: string, error: unknown): Measurement {
  return { name, figures: {}, error: describe(error) };
}

export function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.name === 'SqlError' && 'code' in error
    ? `${String(error.code)}: ${error.message}`
    : error.message;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}
