/** Each thing that a database or a statement can have many of, at a usual number and at ten times that. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, open } from 'bobbin-sql';
import { scratchFolder } from '../cached-folder.ts';
import { failure, type Measurement, median, msTaken, type Options, selected } from '../suite.ts';

const FACTOR = 10;

interface Site {
  readonly size: number;
  readonly folder: string;
  db: Database;
  reopen(): Promise<void>;
}

type Step = (site: Site) => Promise<unknown>;

interface Dimension {
  readonly name: string;
  readonly usual: number;
  /** Timed once, as `make`. */
  readonly make: Step;
  /** Each is timed `--runs` times, in this order. */
  readonly steps: Readonly<Record<string, Step>>;
}

function list(length: number, item: (at: number) => string | number, separator = ', '): string {
  return Array.from({ length }, (_, at) => item(at)).join(separator);
}

function running(script: (size: number, folder: string) => string): Step {
  return ({ db, size, folder }) => db.exec(script(size, folder));
}

const reopen: Step = (site) => site.reopen();

/** What should cost the same however large `t` is, and a scan, which cannot. */
const ON_A_TABLE = {
  insert: running(() => 'INSERT INTO t VALUES (7, 7)'),
  lookup: running(() => 'SELECT count(*) FROM t WHERE k = 7'),
  update: running(() => 'UPDATE t SET v = v + 1 WHERE k = 5'),
  scan: running(() => 'SELECT v % 100, count(*) FROM t GROUP BY 1'),
  reopen,
};

const DIMENSIONS: readonly Dimension[] = [
  {
    name: 'rows',
    usual: 1_000_000,
    make: running(
      (size) => `CREATE TABLE t AS SELECT range AS k, range * 7919 % ${size} AS v FROM range(${size})`,
    ),
    steps: {
      ...ON_A_TABLE,
      join: running(() => 'SELECT count(*) FROM t a JOIN t b ON a.k = b.v'),
      sort: running(() => 'SELECT max(r) FROM (SELECT rank() OVER (ORDER BY v) AS r FROM t)'),
    },
  },
  {
    name: 'columns',
    usual: 200,
    make: running(
      (size) => `CREATE TABLE t AS SELECT ${list(size, (at) => `range + ${at} AS c${at}`)} FROM range(3000)`,
    ),
    steps: {
      insert: running((size) => `INSERT INTO t VALUES (${list(size, (at) => at)})`),
      one: running(() => 'SELECT sum(c7) FROM t'),
      all: running((size) => `SELECT ${list(size, (at) => `sum(c${at})`)} FROM t`),
      reopen,
    },
  },
  {
    name: 'files',
    usual: 200,
    async make({ db, size, folder }) {
      mkdirSync(join(folder, 'csv'));
      for (let k = 0; k < size; k++) writeFileSync(join(folder, `csv/${k}.csv`), `k,v\n${k},1\n${k},2\n`);
      await db.exec(
        `COPY (FROM '${folder}/csv/*.csv') TO '${folder}/parquet' (FORMAT parquet, PARTITION_BY (k))`,
      );
    },
    steps: {
      csv: running((_, folder) => `SELECT sum(v) FROM '${folder}/csv/*.csv'`),
      parquet: running((_, folder) => `SELECT sum(v) FROM '${folder}/parquet/*/*.parquet'`),
    },
  },
  {
    name: 'segments',
    usual: 200,
    make: running(
      (size) => `CREATE TABLE t DISTRIBUTED BY MODULO (k) BUCKETS ${size} AS
        SELECT range % ${size} AS k, range AS v FROM range(${size * 500})`,
    ),
    steps: { ...ON_A_TABLE, load: running((size) => `INSERT INTO t SELECT ${size}, range FROM range(5000)`) },
  },
  {
    name: 'partitions',
    usual: 200,
    make: running(
      (size) =>
        `CREATE TABLE t PARTITION BY (k) AS SELECT range % ${size} AS k, range AS v FROM range(${size * 500})`,
    ),
    steps: {
      ...ON_A_TABLE,
      spread: running((size) => `INSERT INTO t VALUES ${list(size, (at) => `(${at}, 1)`)}`),
      checkpoint: running(() => 'CHECKPOINT'),
    },
  },
  {
    name: 'tables',
    usual: 300,
    make: running((size) => list(size, (at) => `CREATE TABLE t${at || ''} (k INT, v INT)`, ';')),
    steps: { ...ON_A_TABLE, list: running(() => 'SELECT count(*) FROM information_schema.columns') },
  },
  {
    name: 'views',
    usual: 30,
    make: running(
      (size) => `CREATE TABLE t AS SELECT range % 10 AS k, range AS v FROM range(1000);
        ${list(size, (at) => `CREATE MATERIALIZED VIEW v${at} AS SELECT k, sum(v + ${at}) FROM t GROUP BY k`, ';')}`,
    ),
    steps: {
      insert: ON_A_TABLE.insert,
      refresh: running(() => 'INSERT INTO t VALUES (1, 1); REFRESH MATERIALIZED VIEW v7'),
      reopen,
    },
  },
  {
    name: 'commits',
    usual: 1000,
    make: running(
      (size) => `CREATE TABLE t (k INT, v INT);
        CREATE MATERIALIZED VIEW unread AS SELECT k, sum(v) FROM t GROUP BY k;
        CREATE MATERIALIZED VIEW fresh AS SELECT k, count(v) FROM t GROUP BY k;
        ${list(size, (at) => `INSERT INTO t VALUES (${at}, 1)`, ';')}`,
    ),
    steps: {
      ...ON_A_TABLE,
      refresh: running(() => 'INSERT INTO t VALUES (1, 1); REFRESH MATERIALIZED VIEW fresh'),
    },
  },
  {
    name: 'statement',
    usual: 300,
    make: running(() => 'CREATE TABLE t AS SELECT range AS k, range AS v FROM range(1000)'),
    steps: {
      values: running(
        (size) => `SELECT count(*) FROM (VALUES ${list(10 * size, (at) => `(${at}, 'v${at}')`)})`,
      ),
      in: running((size) => `SELECT count(*) FROM t WHERE k IN (${list(10 * size, (at) => 3 * at)})`),
      or: running(
        (size) =>
          `SELECT count(*) FROM t WHERE ${list(size, (at) => `(k = ${at} AND v > ${at % 7})`, ' OR ')}`,
      ),
      case: running(
        (size) => `SELECT sum(CASE ${list(size, (at) => `WHEN k < ${at} THEN v + ${at}`, ' ')} END) FROM t`,
      ),
      union: running((size) => list(size / 3, (at) => `SELECT k FROM t WHERE v = ${at}`, ' UNION ALL ')),
      with: running(
        (size) =>
          `WITH ${list(size, (at) => `w${at} AS (SELECT ${at} AS k)`)} SELECT count(*) FROM w7 JOIN t USING (k)`,
      ),
      joins: running(
        (size) => `SELECT count(*) FROM t ${list(size / 30, (at) => `JOIN t t${at} USING (k)`, ' ')}`,
      ),
    },
  },
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  for (const dimension of selected(DIMENSIONS, options)) {
    try {
      const size = dimension.usual * options.scale;
      // The first round warms the engine up, which would otherwise flatter the second.
      await timeSteps(dimension, size, { ...options, runs: 1 });
      const usual = await timeSteps(dimension, size, options);
      const large = await timeSteps(dimension, size * FACTOR, options);
      for (const [step, ms] of Object.entries(large)) {
        const figures = { 'tenfold ms': ms, 'usual ms': usual[step], growth: ms / usual[step] };
        yield { name: `${dimension.name} ${step}`, figures };
      }
    } catch (error) {
      yield failure(dimension.name, error);
    }
  }
}

async function timeSteps(
  { make, steps }: Dimension,
  size: number,
  options: Options,
): Promise<Record<string, number>> {
  const folder = scratchFolder('growth');
  const openDatabase = (): Promise<Database> =>
    open(join(folder, 'db'), { threads: options.threads, ...options.set });
  const site: Site = {
    size,
    folder,
    db: await openDatabase(),
    async reopen() {
      await this.db.close();
      this.db = await openDatabase();
    },
  };
  const timed = async (step: Step, runs: number): Promise<number> => {
    const times: number[] = [];
    for (let turn = 0; turn < runs; turn++) times.push(await msTaken(() => step(site)));
    return median(times);
  };
  try {
    const times: Record<string, number> = { make: await timed(make, 1) };
    for (const [name, step] of Object.entries(steps)) times[name] = await timed(step, options.runs);
    return times;
  } finally {
    await site.db.close();
    rmSync(folder, { recursive: true });
  }
}
