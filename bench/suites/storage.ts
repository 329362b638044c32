/** What durability costs: loading, small commits and opening, on disk, beside DuckDB on the same disk. */
import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, open } from 'bobbin-sql';
import { scratchFolder } from '../cached-folder.ts';
import { DuckDB } from '../duckdb.ts';
import {
  besideDuckDB,
  type Figures,
  measured,
  type Measurement,
  median,
  msTaken,
  type Options,
  selected,
} from '../suite.ts';
import { tpchData } from '../tpch-data.ts';
import { checkedRun } from '../workload.ts';

/** It works in an empty folder. */
type Probe = (folder: string, options: Options) => Promise<Figures>;

const EVENTS = 'CREATE TABLE events (id BIGINT, kind VARCHAR, amount DECIMAL(12,2))';
/** At scale 1. */
const LATE_COMMIT = 100_000;
const EARLY_COMMIT = 100;
/** A commit's time is the median of so many around it. */
const WINDOW = 100;
const TIMED_COMMITS = 500;
const WRITERS = 16;

const PROBES: readonly { readonly name: string; readonly measure: Probe }[] = [
  { name: 'load-tpch', measure: load },
  { name: 'commit-one-row', measure: commitOneRow },
  { name: 'late-commit', measure: lateCommit },
  { name: 'concurrent-commits', measure: concurrentCommits },
  { name: 'open-tpch', measure: reopen },
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  for (const { name, measure } of selected(PROBES, options)) {
    const folder = scratchFolder('storage');
    const line = await measured(name, measure(folder, options));
    rmSync(folder, { recursive: true });
    yield line;
  }
}

function openBobbin(folder: string, options: Options): Promise<Database> {
  return open(join(folder, 'bobbin'), { threads: options.threads, ...options.set });
}

function openDuckDB(folder: string, options: Options): Promise<DuckDB> {
  return DuckDB.open(options.threads, join(folder, 'duck.db'));
}

async function withBoth<T>(
  folder: string,
  options: Options,
  work: (bobbin: Database, duckdb: DuckDB) => Promise<T>,
): Promise<T> {
  const bobbin = await openBobbin(folder, options);
  const duckdb = await openDuckDB(folder, options);
  try {
    return await work(bobbin, duckdb);
  } finally {
    duckdb.close();
    await bobbin.close();
  }
}

function megabytesIn(folder: string): number {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return (
    entries.reduce((bytes, { parentPath, name }) => bytes + statSync(join(parentPath, name)).size, 0) /
    2 ** 20
  );
}

/** Each statement is durable when it returns, in both engines. The answers are checked after opening again. */
async function load(folder: string, options: Options): Promise<Figures> {
  const data = await tpchData(options.scale);
  const script = data.setup('tables').join(';');
  const [ours, theirs]: number[][] = [[], []];
  for (let turn = 0; turn < options.runs; turn++) {
    rmSync(folder, { recursive: true });
    mkdirSync(folder);
    await withBoth(folder, options, async (bobbin, duckdb) => {
      ours.push(await msTaken(() => bobbin.exec(script)));
      theirs.push(await msTaken(() => duckdb.exec(script)));
    });
  }
  await withBoth(folder, options, async (bobbin, duckdb) => {
    for (const query of data.queries)
      await checkedRun({ bobbin, duckdb }, query, await duckdb.answer(query), {});
  });
  const size = megabytesIn(join(folder, 'bobbin'));
  return { ...besideDuckDB(ours, theirs), MB: size, 'DuckDB MB': megabytesIn(folder) - size };
}

function insertion(id: number): string {
  return `INSERT INTO events VALUES (${id}, 'kind ${id % 7}', ${id % 1000}.25)`;
}

async function expectEvents(folder: string, options: Options, count: number): Promise<void> {
  const db = await openBobbin(folder, options);
  const { rows } = await db
    .query<number[]>('SELECT count(*), count(DISTINCT id) FROM events', { rowMode: 'array' })
    .finally(() => db.close());
  if (rows[0].some((found) => found !== count))
    throw new Error(`Wrong answer: ${rows[0][0]} of ${count} rows`);
}

async function commitOneRow(folder: string, options: Options): Promise<Figures> {
  const [ours, theirs]: number[][] = [[], []];
  await withBoth(folder, options, async (bobbin, duckdb) => {
    await bobbin.exec(EVENTS);
    await duckdb.exec(EVENTS);
    for (let id = 0; id < 2 * TIMED_COMMITS; id++) {
      ours.push(await msTaken(() => bobbin.exec(insertion(id))));
      theirs.push(await msTaken(() => duckdb.exec(insertion(id))));
    }
  });
  await expectEvents(folder, options, 2 * TIMED_COMMITS);
  return besideDuckDB(ours.slice(TIMED_COMMITS), theirs.slice(TIMED_COMMITS));
}

/** The time of each commit to a new table, which `writers` sessions make between them. */
async function commit(folder: string, options: Options, count: number, writers: number): Promise<number[]> {
  const db = await openBobbin(folder, options);
  const times: number[] = [];
  let next = 0;
  const write = async (): Promise<void> => {
    const session = db.connect();
    while (next < count) times.push(await msTaken(() => session.exec(insertion(next++))));
  };
  try {
    await db.exec(EVENTS);
    await Promise.all(Array.from({ length: writers }, write));
  } finally {
    await db.close();
  }
  await expectEvents(folder, options, count);
  return times;
}

async function lateCommit(folder: string, options: Options): Promise<Figures> {
  // Cold code would slow the early commits, and flatter the late ones.
  await commit(join(folder, 'warm'), options, 2 * TIMED_COMMITS, 1);
  const last = Math.max(EARLY_COMMIT + WINDOW, Math.round(LATE_COMMIT * options.scale));
  const times = await commit(folder, options, last + WINDOW / 2, 1);
  const [early, late] = [EARLY_COMMIT, last].map((at) =>
    median(times.slice(at - WINDOW / 2, at + WINDOW / 2)),
  );
  return {
    [`commit ${last} ms`]: late,
    [`commit ${EARLY_COMMIT} ms`]: early,
    'late / early': late / early,
    'mean ms': times.reduce((sum, ms) => sum + ms, 0) / times.length,
    'worst ms': times.reduce((worst, ms) => Math.max(worst, ms)),
  };
}

async function concurrentCommits(folder: string, options: Options): Promise<Figures> {
  const count = 4 * TIMED_COMMITS;
  const rate = async (writers: number): Promise<number> => {
    const times = await commit(join(folder, String(writers)), options, count, writers);
    // Each writer is always in a commit, so their times add up to the whole span, once for each.
    return (1000 * count * writers) / times.reduce((sum, ms) => sum + ms, 0);
  };
  const alone = await rate(1);
  const together = await rate(WRITERS);
  return { [`a second, ${WRITERS} writers`]: together, 'a second, 1 writer': alone, gain: together / alone };
}

async function reopen(folder: string, options: Options): Promise<Figures> {
  const script = (await tpchData(options.scale)).setup('tables').join(';');
  await withBoth(folder, options, async (bobbin, duckdb) => {
    await bobbin.exec(script);
    await duckdb.exec(script);
  });
  const [ours, theirs]: number[][] = [[], []];
  for (let turn = 0; turn < options.runs; turn++) {
    const start = performance.now();
    const bobbin = await openBobbin(folder, options);
    const between = performance.now();
    const duckdb = await openDuckDB(folder, options);
    theirs.push(performance.now() - between);
    ours.push(between - start);
    duckdb.close();
    await bobbin.close();
  }
  return besideDuckDB(ours, theirs);
}
