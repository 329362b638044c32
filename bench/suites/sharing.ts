/** What happens when the machine is shared: by clients, by a small query and a huge one, and by too many threads. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Database, open } from 'bobbin-sql';
import type { Answer } from '../answer.ts';
import { DuckDB } from '../duckdb.ts';
import { requireMatch } from '../match.ts';
import {
  type Figures,
  inTurns,
  measured,
  type Measurement,
  median,
  type Options,
  selected,
} from '../suite.ts';
import { timedRun } from '../timed-run.ts';
import { workload } from './tpch.ts';

interface Bench {
  readonly db: Database;
  readonly duckdb: DuckDB;
  readonly queries: readonly { readonly text: string; readonly expected: Answer }[];
  readonly setup: string;
  readonly options: Options;
}

const CLIENTS = 8;
const SMALL = 'SELECT n_name FROM nation WHERE n_nationkey = $1';
const SMALL_RUNS = 200;
const HUGE = {
  join: 'SELECT sum(a.l_tax * b.l_tax) FROM lineitem a JOIN lineitem b ON a.l_suppkey = b.l_suppkey',
  groups: 'SELECT max(n) FROM (SELECT count(*) AS n FROM lineitem GROUP BY l_comment, l_partkey)',
  sort: 'SELECT max(r) FROM (SELECT rank() OVER (ORDER BY l_comment, l_orderkey) AS r FROM lineitem)',
};

const PROBES = [
  { name: 'clients', measure: clients },
  ...Object.entries(HUGE).map(([name, huge]) => ({
    name: `beside-${name}`,
    measure: (bench: Bench) => beside(bench, huge),
  })),
  ...[16, 64].map((threads) => ({
    name: `threads-${threads}`,
    measure: (bench: Bench) => tooManyThreads(bench, threads),
  })),
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  const { setup: statements, queries: named } = await workload(options);
  const setup = statements.join(';');
  const db = await open(undefined, { threads: options.threads, ...options.set });
  const duckdb = await DuckDB.open(options.threads);
  try {
    for (const engine of [db, duckdb]) await engine.exec(setup);
    const queries = [];
    for (const { text } of named) queries.push({ text, expected: await duckdb.answer(text) });
    for (const { name, measure } of selected(PROBES, options)) {
      yield await measured(name, measure({ db, duckdb, queries, setup, options }));
    }
  } finally {
    duckdb.close();
    await db.close();
  }
}

/** The time for all the queries, which the clients take from one list. Answers are checked afterwards. */
async function timeForAll({ db, duckdb, queries }: Bench, clientCount: number): Promise<number> {
  const answers: Answer[] = [];
  const left = queries.entries();
  const began = performance.now();
  await Promise.all(
    Array.from({ length: clientCount }, async () => {
      for (const [index, { text }] of left) answers[index] = (await timedRun(db, text)).answer;
    }),
  );
  const ms = performance.now() - began;
  for (const [index, { text, expected }] of queries.entries())
    await requireMatch(text, answers[index], expected, duckdb);
  return ms;
}

async function clients(bench: Bench): Promise<Figures> {
  const { options } = bench;
  const times = await inTurns([CLIENTS, 1], options, (count) => timeForAll(bench, count));
  const [together, alone] = times.map(median);
  return { ms: together, 'one client ms': alone, throughput: alone / together };
}

async function tooManyThreads(bench: Bench, threads: number): Promise<Figures> {
  const db = await open(undefined, { ...bench.options.set, threads });
  try {
    await db.exec(bench.setup);
    const times = await inTurns([{ ...bench, db }, bench], bench.options, (each) => timeForAll(each, 1));
    const [many, usual] = times.map(median);
    return { ms: many, 'usual ms': usual, slowdown: many / usual };
  } finally {
    await db.close();
  }
}

async function beside({ db }: Bench, huge: string): Promise<Figures> {
  const enough = new AbortController();
  const { signal } = enough;
  const timeSmall = async (run: number): Promise<number> => {
    await sleep(5);
    return (await timedRun(db, SMALL, { params: [run % 25] })).ms;
  };
  await timeSmall(0);
  const busy = (async () => {
    while (!signal.aborted) await db.query(huge, { signal });
  })().catch((error: unknown) => (signal.aborted ? undefined : error));
  const times: number[] = [];
  for (let run = 0; run < SMALL_RUNS; run++) times.push(await timeSmall(run));
  enough.abort();
  const error = await busy;
  if (error !== undefined) throw error;
  times.sort((a, b) => a - b);
  return {
    'median ms': median(times),
    '99th ms': times[SMALL_RUNS * 0.99 - 1],
    'worst ms': times[SMALL_RUNS - 1],
  };
}
