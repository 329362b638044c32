/** The longest time for which a statement keeps the main thread from its other work. */
import { mkdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Database, open } from 'bobbin-sql';
import { quoted } from '../duckdb.ts';
import { type Measurement, median, type Options, selected } from '../suite.ts';
import { workload as tpcds } from './tpcds.ts';
import { workload as tpch } from './tpch.ts';

interface Probe {
  readonly name: string;
  /** What it does to a database, one statement after another. */
  prepare(db: Database, options: Options): Promise<(() => Promise<unknown>)[]>;
}

const FOLDER = resolve('.cache/event-loop');

const ofWorkload = (name: string, workload: typeof tpch, source: Options['source']): Probe => ({
  name,
  async prepare(db, options) {
    const { setup, queries } = await workload({ ...options, source });
    await db.exec(setup.join(';'));
    return queries.map(
      ({ text }) =>
        () =>
          db.query(text),
    );
  },
});

const ofLineitem = (name: string, work: (db: Database) => Promise<unknown>, copyTo?: string): Probe => ({
  name,
  async prepare(db, options) {
    await db.exec((await tpch({ ...options, source: 'parquet' })).setup.join(';'));
    await db.exec('CREATE TABLE items AS FROM lineitem LIMIT 1000000');
    if (copyTo !== undefined) await db.exec(`COPY items TO ${quoted(resolve(FOLDER, copyTo))}`);
    return [() => work(db)];
  },
});

const ofFile = (name: string): Probe =>
  ofLineitem(
    name,
    (db) => db.query(`SELECT max(COLUMNS(*)) FROM ${quoted(resolve(FOLDER, `items.${name}`))}`),
    `items.${name}`,
  );

const PROBES: readonly Probe[] = [
  ofWorkload('tpch-tables', tpch, 'tables'),
  ofWorkload('tpch-parquet', tpch, 'parquet'),
  ofWorkload('tpcds-tables', tpcds, 'tables'),
  ofFile('csv'),
  ofFile('ndjson'),
  ofLineitem('stream', async (db) => {
    for await (const _ of db.stream('FROM items'));
  }),
  ofLineitem('batches', async (db) => {
    for await (const _ of db.stream('FROM items').batches());
  }),
  ofLineitem('million-rows', (db) => db.query('FROM items')),
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  mkdirSync(FOLDER, { recursive: true });
  try {
    for (const probe of selected(PROBES, options)) {
      const db = await open(undefined, { threads: options.threads, ...options.set });
      const holds: number[][] = [];
      for (const work of await probe.prepare(db, options)) {
        const own: number[] = [];
        for (let turn = 0; turn <= options.runs; turn++) own.push(await longestHold(work));
        holds.push(own);
      }
      await db.close();
      const usual = holds.map((own) => median(own.slice(1)));
      const figures = {
        'worst ms': Math.max(...usual),
        'typical ms': median(usual),
        'worst first ms': Math.max(...holds.map(([first]) => first)),
      };
      yield { name: probe.name, figures };
    }
  } finally {
    rmSync(FOLDER, { recursive: true });
  }
}

/** Between two ticks of a timer, so pauses of the garbage collector and of the system count too. */
async function longestHold(work: () => Promise<unknown>): Promise<number> {
  let [last, longest] = [performance.now(), 0];
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }, 1);
  await work();
  await sleep(2);
  clearInterval(timer);
  return longest;
}
