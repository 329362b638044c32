/** Aggregating over files of a gigabyte, writing such files, and a far larger CSV in little memory. */
import { createReadStream, createWriteStream, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { makeOnce, scratchFolder } from '../cached-folder.ts';
import { DuckDB, quoted } from '../duckdb.ts';
import { requireMatch } from '../match.ts';
import { DatabaseProcess } from '../remote/database-process.ts';
import {
  besideDuckDB,
  type Figures,
  inTurns,
  measured,
  type Measurement,
  msTaken,
  type Options,
  selected,
} from '../suite.ts';
import { MEGABYTE } from '../timed-run.ts';
import { tpchData } from '../tpch-data.ts';
import type { Engines } from '../engines.ts';
import { runWorkload } from '../workload.ts';

const FORMATS = ['csv', 'ndjson', 'parquet'];
const SAMPLE_ROWS = 1_000_000;
const LARGE = { times: 10, memoryLimit: '256MB' };

/** The first needs 7 of the 16 columns, and the second all. Its filter keeps a footer from answering it. */
const AGGREGATES = {
  some: (file: string) => `SELECT l_returnflag, l_linestatus, sum(l_quantity), avg(l_tax), count(*),
      sum(l_extendedprice * (1 - l_discount))
    FROM ${file} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL`,
  all: (file: string) => `SELECT max(COLUMNS(*)) FROM ${file} WHERE l_shipdate <= DATE '1998-09-02'`,
};

export async function* run(options: Options): AsyncIterable<Measurement> {
  // On Linux a child's peak resident memory starts at its parent's size, so it starts before this one grows.
  const child = new DatabaseProcess();
  const folder = await lineitemFiles(options.scale);
  const fileIn = (format: string): string => quoted(join(folder, `lineitem.${format}`));
  const scratch = scratchFolder('written');
  const reads = FORMATS.flatMap((format) =>
    Object.entries(AGGREGATES).map(([name, query]) => ({
      name: `${format}-${name}`,
      text: query(fileIn(format)),
    })),
  );
  const writes = ['csv', 'parquet'].map((format) => ({
    name: `write-${format}`,
    text: join(scratch, `out.${format}`),
  }));
  const large = { name: 'large-csv', text: join(scratch, 'large.csv') };
  const chosen = selected([...reads, ...writes, large], options);
  const [toRead, toWrite] = [reads, writes].map((queries) =>
    queries.filter((query) => chosen.includes(query)),
  );
  const each = { ...options, query: undefined };
  try {
    if (toRead.length > 0) yield* runWorkload({ setup: [], queries: toRead }, each);
    const setup = [`CREATE TABLE lineitem AS FROM ${quoted(join(folder, 'table.parquet'))}`];
    if (toWrite.length > 0) yield* runWorkload({ setup, queries: toWrite }, each, writing);
    if (chosen.includes(large)) {
      yield await measured(
        large.name,
        inLittleMemory(child, join(folder, 'lineitem.csv'), large.text, options),
      );
    }
  } finally {
    await child.end();
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** DuckDB writes TPC-H's lineitem, repeated or cut to about `scale` GB in each format. The table has the CSV's rows. */
async function lineitemFiles(scale: number): Promise<string> {
  const folder = resolve('.cache', 'files', `scale-${scale}`);
  await makeOnce(folder, async (staged, scratch) => {
    const duckdb = await DuckDB.open();
    for (const statement of (await tpchData(1)).setup('parquet')) await duckdb.exec(statement);
    const write = (rows: number, path: string): Promise<void> => {
      const copies = Array.from({ length: Math.ceil(rows / 6e6) }, () => 'FROM lineitem').join(' UNION ALL ');
      return duckdb.exec(`COPY (FROM (${copies}) LIMIT ${rows}) TO ${quoted(path)}`);
    };
    for (const format of FORMATS) {
      const sample = join(scratch, `sample.${format}`);
      await write(SAMPLE_ROWS, sample);
      const rows = Math.ceil((scale * 1e9 * SAMPLE_ROWS) / statSync(sample).size);
      await write(rows, join(staged, `lineitem.${format}`));
      if (format === 'csv') await write(rows, join(staged, 'table.parquet'));
    }
    duckdb.close();
  });
  return folder;
}

async function writing({ bobbin, duckdb }: Engines, path: string, options: Options): Promise<Figures> {
  const [theirs, ours] = await inTurns([duckdb, bobbin], options, async (engine) => {
    rmSync(path, { force: true });
    const ms = await msTaken(() => engine.exec(`COPY lineitem TO ${quoted(path)}`));
    return { ms, bytes: statSync(path).size };
  });
  // Ours was the last to be written. DuckDB loads it with the table's types, and must find the table.
  await duckdb.exec(`CREATE OR REPLACE TABLE back AS FROM lineitem LIMIT 0; COPY back FROM ${quoted(path)}`);
  const digest = (table: string): string => `SELECT count(*), bit_xor(hash(rowid, t)) FROM ${table} t`;
  await requireMatch(
    digest('back'),
    await duckdb.answer(digest('back')),
    await duckdb.answer(digest('lineitem')),
    duckdb,
  );
  if (options.check) return {};
  const [ourTimes, theirTimes] = [ours, theirs].map((runs) => runs.map(({ ms }) => ms));
  return {
    ...besideDuckDB(ourTimes, theirTimes),
    MB: ours[0].bytes / MEGABYTE,
    'DuckDB MB': theirs[0].bytes / MEGABYTE,
  };
}

async function inLittleMemory(
  child: DatabaseProcess,
  csv: string,
  path: string,
  options: Options,
): Promise<Figures> {
  const headerBytes = (await buffer(createReadStream(csv, { end: MEGABYTE }))).indexOf('\n') + 1;
  for (let copy = 0; copy < LARGE.times; copy++)
    await pipeline(
      createReadStream(csv, { start: copy === 0 ? 0 : headerBytes, highWaterMark: MEGABYTE }),
      createWriteStream(path, { flags: 'a' }),
    );
  const settings = { threads: options.threads, ...options.set, memoryLimit: LARGE.memoryLimit };
  await child.ask({ kind: 'open', path: ':memory:', options: settings });
  const sql = AGGREGATES.some(quoted(path));
  const { answer, ms, stats } = await child.ask({ kind: 'run', sql });
  const duckdb = await DuckDB.open(options.threads);
  try {
    await requireMatch(sql, answer, await duckdb.answer(sql), duckdb);
  } finally {
    duckdb.close();
  }
  const resident = await child.ask({ kind: 'peakResidentBytes' });
  return {
    ms,
    GB: statSync(path).size / 1e9,
    'peak MB': stats.peakMemoryBytes / MEGABYTE,
    'resident MB': resident / MEGABYTE,
  };
}
