/** TPC-H on tables on disk, under a memory limit and with ample memory, each in a process of its own. */
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { makeOnce, scratchFolder } from '../cached-folder.ts';
import { DuckDB } from '../duckdb.ts';
import { requireMatch } from '../match.ts';
import { DatabaseProcess } from '../remote/database-process.ts';
import {
  describe,
  failure,
  type Figures,
  inTurns,
  measured,
  type Measurement,
  type Options,
  selected,
} from '../suite.ts';
import { MEGABYTE, medianMs, peakMegabytes, spilledMegabytes } from '../timed-run.ts';
import { workload } from './tpch.ts';

const AMPLE_MB = 3072;

interface Contender {
  readonly limitMB: number;
  readonly database: DatabaseProcess;
}

export async function* run(options: Options): AsyncIterable<Measurement> {
  if ('memoryLimit' in options.set) throw new Error('Give the limit with --limit, not with --set');
  // On Linux a child's peak resident memory starts at its parent's size, so they start before this one grows.
  const contenders = [options.limit, AMPLE_MB].map((limitMB) => ({
    limitMB,
    database: new DatabaseProcess(),
  }));
  const tempDirectory = scratchFolder('spills');
  try {
    console.log(`Scale ${options.scale}, in ${contenders[0].limitMB} MB and in ${AMPLE_MB} MB\n`);
    const path = await loadedDatabase(options);
    for (const { limitMB, database } of contenders) {
      const settings = { threads: options.threads, tempDirectory, ...options.set };
      await database.ask({
        kind: 'open',
        path,
        options: { ...settings, memoryLimit: limitMB * MEGABYTE, readOnly: true },
      });
    }
    yield* compareQueries(contenders, options);
    if (!options.check)
      yield await residentMemory(contenders).catch((error: unknown) => failure('resident', error));
  } finally {
    await Promise.all(contenders.map(({ database }) => database.end()));
    rmSync(tempDirectory, { recursive: true, force: true });
  }
}

/** It is kept for later runs, so `--set` has no say in how it is written. */
async function loadedDatabase(options: Options): Promise<string> {
  const folder = resolve('.cache', 'tpch-database', `scale-${options.scale}`);
  await makeOnce(folder, async (path) => {
    const { setup } = await workload({ ...options, source: 'tables' });
    console.log(`Loading the tables into ${folder}\n`);
    const loader = new DatabaseProcess();
    try {
      await loader.ask({ kind: 'open', path, options: { memoryLimit: AMPLE_MB * MEGABYTE } });
      for (const sql of setup) await loader.ask({ kind: 'exec', sql });
      await loader.ask({ kind: 'close' });
    } finally {
      await loader.end();
    }
  });
  return folder;
}

async function* compareQueries(
  contenders: readonly Contender[],
  options: Options,
): AsyncIterable<Measurement> {
  const { setup, queries } = await workload({ ...options, source: 'parquet' });
  const duckdb = await DuckDB.open(options.threads);
  try {
    for (const statement of setup) await duckdb.exec(statement);
    for (const { name, text } of selected(queries, options)) {
      yield await measured(name, compare(contenders, duckdb, text, options));
    }
  } finally {
    duckdb.close();
  }
}

async function compare(
  contenders: readonly Contender[],
  duckdb: DuckDB,
  sql: string,
  options: Options,
): Promise<Figures> {
  const expected = await duckdb.answer(sql);
  const [limited, ample] = await inTurns(contenders, options, async ({ limitMB, database }) => {
    try {
      const { answer, ...timing } = await database.ask({ kind: 'run', sql });
      await requireMatch(sql, answer, expected, duckdb);
      return timing;
    } catch (error) {
      throw new Error(`In ${limitMB} MB: ${describe(error)}`);
    }
  });
  if (options.check) return {};
  return {
    ms: medianMs(limited),
    'ample ms': medianMs(ample),
    ratio: medianMs(limited) / medianMs(ample),
    'peak MB': peakMegabytes(limited),
    'ample peak MB': peakMegabytes(ample),
    'spilled MB': spilledMegabytes(limited),
  };
}

async function residentMemory(contenders: readonly Contender[]): Promise<Measurement> {
  const [limited, ample] = await Promise.all(
    contenders.map(async ({ database }) => (await database.ask({ kind: 'peakResidentBytes' })) / MEGABYTE),
  );
  return {
    name: 'resident',
    figures: {
      'peak MB': limited,
      'over the limit MB': limited - contenders[0].limitMB,
      'ample peak MB': ample,
    },
  };
}
