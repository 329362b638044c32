/** What Bobbin costs the program around it: its start, its size, its memory, and moving rows in and out. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { open } from 'bobbin-sql';
import {
  besideDuckDB,
  type Figures,
  inTurns,
  measured,
  type Measurement,
  type Options,
  selected,
} from '../suite.ts';

interface Sale {
  readonly id: number;
  readonly amount: number;
  readonly city: string;
  readonly note: string;
  readonly isPaid: boolean;
}

const ROWS = 1_000_000;
const DATABASES = 2000;
const SALES =
  'CREATE OR REPLACE TABLE sales (id INTEGER, amount DOUBLE, city VARCHAR, note VARCHAR, isPaid BOOLEAN)';
const TOTALS =
  'SELECT (sum(id) + sum(amount) + sum(length(city || note)) + count_if(isPaid))::DOUBLE AS total FROM sales';

const PROBES = [
  { name: 'start', measure: start },
  { name: 'install', measure: install },
  { name: 'open-and-close', measure: openAndClose },
  { name: 'from-objects', measure: (options: Options) => withSales(options, 'in') },
  { name: 'to-objects', measure: (options: Options) => withSales(options, 'out') },
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  for (const { name, measure } of selected(PROBES, options)) {
    yield await measured(name, measure(options));
  }
}

/** In a new process, from before the import to the first rows. */
async function start(options: Options): Promise<Figures> {
  const { threads } = options;
  const query = JSON.stringify('SELECT sum(i)::INT AS n FROM range(100) t(i)');
  const programs = [
    `const db = await (await import('bobbin-sql')).open(undefined, ${JSON.stringify({ threads, ...options.set })});
     const { rows } = await db.query(${query});`,
    `const db = await (await import('@duckdb/node-api')).DuckDBInstance.create(':memory:', { threads: '${threads}' });
     const rows = (await (await db.connect()).runAndReadAll(${query})).getRowObjectsJS();`,
  ];
  const timed = (program: string): Promise<number> => {
    const source = `const began = performance.now(); ${program} if (rows[0].n === 4950) console.log(performance.now() - began);`;
    const printed = execFileSync(process.execPath, ['--input-type=module', '-e', source], {
      encoding: 'utf8',
    });
    return printed === '' ? Promise.reject(new Error('Wrong answer')) : Promise.resolve(Number(printed));
  };
  const [ours, theirs] = await inTurns(programs, { ...options, runs: 3 * options.runs }, timed);
  return besideDuckDB(ours, theirs);
}

/** The bytes of the packed file's installation, with all that it depends on. */
function install(): Promise<Figures> {
  const folder = mkdtempSync(join(tmpdir(), 'bobbin-install-'));
  try {
    execFileSync('npm', ['pack', '--silent', '--pack-destination', folder]);
    const [tarball] = readdirSync(folder);
    writeFileSync(join(folder, 'package.json'), '{}');
    execFileSync('npm', ['install', '--silent', '--no-audit', `./${tarball}`], { cwd: folder });
    const megabytes = (root: string): number =>
      readdirSync(join(folder, root), { recursive: true, encoding: 'utf8' })
        .map((name) => statSync(join(folder, root, name)))
        .reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0) / 1e6;
    return Promise.resolve({ MB: megabytes('node_modules'), 'own MB': megabytes('node_modules/bobbin-sql') });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Resident memory after each quarter of the databases. */
async function openAndClose({ threads, set }: Options): Promise<Figures> {
  const figures: Record<string, number> = {};
  for (let count = 1; count <= DATABASES; count++) {
    const db = await open(undefined, { threads, ...set });
    await db.exec(`CREATE TABLE t AS SELECT i, 'row ' || i AS s FROM range(20000) r(i)`);
    await db.query('SELECT count(DISTINCT s) FROM t');
    await db.close();
    if (count % (DATABASES / 4) === 0) figures[`MB at ${count}`] = process.memoryUsage.rss() / 2 ** 20;
  }
  return figures;
}

/** DuckDB's side uses its appender, and `getRowObjects`, which converts nothing further. */
async function withSales(options: Options, direction: 'in' | 'out'): Promise<Figures> {
  const sales = Array.from({ length: ROWS }, (_, id): Sale => {
    return {
      id,
      amount: (id % 9973) / 4,
      city: `city ${id % 200}`,
      note: `order ${id} of the day`,
      isPaid: id % 3 > 0,
    };
  });
  const db = await open(undefined, { threads: options.threads, ...options.set });
  const instance = await DuckDBInstance.create(':memory:', { threads: String(options.threads) });
  const duckdb = await instance.connect();
  const loads = [
    () => db.exec(SALES).then(() => db.insert('sales', sales)),
    async () => {
      await duckdb.run(SALES);
      const appender = await duckdb.createAppender('sales');
      for (const { id, amount, city, note, isPaid } of sales) {
        appender.appendInteger(id);
        appender.appendDouble(amount);
        appender.appendVarchar(city);
        appender.appendVarchar(note);
        appender.appendBoolean(isPaid);
        appender.endRow();
      }
      appender.closeSync();
    },
  ];
  const readers = [
    async (query: string): Promise<unknown[]> => (await db.query(query)).rows,
    async (query: string): Promise<unknown[]> => (await duckdb.runAndReadAll(query)).getRowObjects(),
  ];
  try {
    if (direction === 'out') for (const load of loads) await load();
    const times = await inTurns([0, 1], options, async (engine) => {
      const began = performance.now();
      const rows = await (direction === 'in' ? loads[engine]() : readers[engine]('FROM sales'));
      const ms = performance.now() - began;
      if (Array.isArray(rows) && JSON.stringify(rows.at(-1)) !== JSON.stringify(sales.at(-1)))
        throw new Error('Wrong rows');
      return ms;
    });
    const [ours, theirs] = await Promise.all(readers.map((read) => read(TOTALS)));
    if (JSON.stringify(ours) !== JSON.stringify(theirs)) throw new Error('The tables differ');
    return besideDuckDB(times[0], times[1]);
  } finally {
    instance.closeSync();
    await db.close();
  }
}
