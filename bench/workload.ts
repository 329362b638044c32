/** Runs a list of queries on Bobbin and DuckDB in turn, and checks every answer that it times. */
import type { Database, SettingOptions } from 'bobbin-sql';
import type { Answer } from './answer.ts';
import type { DuckDB } from './duckdb.ts';
import { type Engines, openEngines } from './engines.ts';
import { printDisassembly, printProfile } from './look-inside.ts';
import { requireMatch } from './match.ts';
import { failure, type Figures, type Measurement, median, msTaken, type Options, selected } from './suite.ts';
import { peakMegabytes, type Run, timedRun } from './timed-run.ts';

export interface NamedQuery {
  readonly name: string;
  readonly text: string;
}

export interface Workload {
  /** Run on both engines before the clock starts. */
  readonly setup: readonly string[];
  readonly queries: readonly NamedQuery[];
}

/** Measures one query. Undefined leaves it out of the report. */
export type Measure = (engines: Engines, query: string, options: Options) => Promise<Figures | undefined>;

/** For a large result, whose conversion to JavaScript would hide the engines' times. Every column must still be computed. */
export function digested(query: string): string {
  return `SELECT count(*), max(COLUMNS(*)) FROM (${query})`;
}

export async function* runWorkload(
  workload: Workload,
  options: Options,
  measure: Measure = againstPeer,
): AsyncIterable<Measurement> {
  const queries = selected(workload.queries, options);
  const { bobbin, duckdb, close } = await openEngines(options);
  try {
    const ours = await secondsToRun(workload.setup, bobbin);
    const theirs = await secondsToRun(workload.setup, duckdb);
    console.log(`Set up in ${ours} s (DuckDB: ${theirs} s)\n`);
    for (const { name, text } of queries) {
      const line = await measure({ bobbin, duckdb }, text, options).then(
        (figures) => figures && { name, figures },
        (error: unknown) => failure(name, error),
      );
      if (line !== undefined) yield line;
      if (options.profile) await printProfile(bobbin, text).catch(console.error);
      if (options.disassemble) await printDisassembly(bobbin, text).catch(console.error);
    }
  } finally {
    await close();
  }
}

async function secondsToRun(script: readonly string[], engine: Database | DuckDB): Promise<string> {
  const ms = await msTaken(async () => {
    for (const statement of script) await engine.exec(statement);
  });
  return (ms / 1000).toFixed(1);
}

async function againstPeer(engines: Engines, query: string, options: Options): Promise<Figures> {
  const { ms: theirFirst, answer } = await engines.duckdb.timed(query);
  const run = (threads?: number): Promise<Run> => checkedRun(engines, query, answer, { threads });
  const first = await run();
  if (options.check) return {};

  const ours: Run[] = [];
  const alone: Run[] = [];
  const peers: number[] = [];
  for (let turn = 0; turn < options.runs; turn++) {
    if (options.scaling) alone.push(await run(1));
    peers.push(options.scaling ? alone[turn].ms : (await engines.duckdb.timed(query)).ms);
    ours.push(await run());
  }
  const [ms, peer] = [median(ours.map((each) => each.ms)), median(peers)];
  if (options.scaling) {
    const afterCompiling = (runs: readonly Run[]): number =>
      median(runs.map((each) => each.ms - each.stats.planMs - each.stats.compileMs));
    const running = afterCompiling(alone) / afterCompiling(ours);
    return { ms, '1 thread ms': peer, speedup: peer / ms, 'running speedup': running };
  }
  return {
    ms,
    'DuckDB ms': peer,
    ratio: ms / peer,
    'plan ms': median(ours.map(({ stats }) => stats.planMs)),
    'compile ms': median(ours.map(({ stats }) => stats.compileMs)),
    'peak MB': peakMegabytes(ours),
    'first ms': first.ms,
    'first ratio': first.ms / theirFirst,
  };
}

export async function checkedRun(
  engines: Engines,
  query: string,
  expected: Answer,
  settings: SettingOptions,
): Promise<Run> {
  const { answer, ...run } = await timedRun(engines.bobbin, query, settings);
  await requireMatch(query, answer, expected, engines.duckdb);
  return run;
}
