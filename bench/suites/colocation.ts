/** A join of two bucketed tables: colocated against shuffled, and filtered to two classes with pruning on and off. */
import { type Database, open, type SettingOptions } from 'bobbin-sql';
import {
  type Figures,
  inTurns,
  measured,
  type Measurement,
  median,
  type Options,
  selected,
} from '../suite.ts';

const ROWS = 20_000_000;
const BUCKETS = 8;
const TENANTS = 64;
/** Primes. A table's keys are the multiples of one, modulo its size, so each has every key in an order of its own. */
const STRIDES = { orders: 1_000_000_007, payments: 998_244_353 };

interface Case {
  readonly name: string;
  readonly method: 'modulo' | 'hash';
  /** The bucket column. Filtered, `tenant` keeps all the rows of two classes, and `key` one row of each. */
  readonly column: 'tenant' | 'key';
}

const CASES: readonly Case[] = [
  { name: 'tenants', method: 'modulo', column: 'tenant' },
  { name: 'modulo', method: 'modulo', column: 'key' },
  { name: 'hashed', method: 'hash', column: 'key' },
];

interface Variant {
  readonly sql: string;
  readonly settings: SettingOptions;
  readonly answer: string;
  /** How many must run. */
  readonly classes?: number;
}

export async function* run(options: Options): AsyncIterable<Measurement> {
  for (const each of selected(CASES, options)) {
    await using db = await open(undefined, { threads: options.threads, ...options.set });
    yield await measured(each.name, measure(db, each, options));
  }
}

async function measure(db: Database, layout: Case, options: Options): Promise<Figures> {
  const rows = Math.ceil(ROWS * options.scale);
  for (const [table, stride] of Object.entries(STRIDES)) {
    await db.exec(`CREATE TABLE ${table} DISTRIBUTED BY ${layout.method} (${layout.column}) BUCKETS ${BUCKETS} AS
      SELECT key, key % ${TENANTS} AS tenant, key % 1000 AS amount
      FROM (SELECT i * ${stride} % ${rows} AS key FROM range(${rows}) t(i))`);
  }
  const variants = await variantsOf(db, layout, rows);
  const times = await inTurns(variants, options, (variant) => checkedMs(db, variant));
  if (options.check) return {};
  const [ms, shuffled, filtered, unpruned] = times.map(median);
  return {
    ms,
    'shuffled ms': shuffled,
    'shuffled / colocated': shuffled / ms,
    '2 of 8 ms': filtered,
    'all / 2 of 8': ms / filtered,
    'pruning off ms': unpruned,
    'off / on': unpruned / filtered,
  };
}

async function variantsOf(db: Database, { method, column }: Case, rows: number): Promise<Variant[]> {
  const bucket = `${method}_bucket(${BUCKETS}, ${column})`;
  const values = await textOf(
    db,
    `SELECT min(${column}) FROM orders WHERE ${bucket} IN (1, 2) AND key >= ${rows >> 1}
     GROUP BY ${column === 'key' ? bucket : column}`,
  );
  const keys = column === 'key' ? 'key' : 'tenant, key';
  // Each order has one payment, of the same amount.
  const where = async (filter: string): Promise<Pick<Variant, 'sql' | 'answer'>> => ({
    sql: `SELECT count(*), sum(o.amount + p.amount) FROM orders o JOIN payments p USING (${keys}) WHERE ${filter}`,
    answer: await textOf(db, `SELECT count(*), 2 * sum(amount) FROM orders WHERE ${filter}`, {
      usePartitionPruning: false,
    }),
  });
  const [all, some] = [await where('true'), await where(`${column} IN (${values})`)];
  return [
    { ...all, settings: {}, classes: BUCKETS },
    { ...all, settings: { disabledRewrites: ['colocate'] } },
    { ...some, settings: {}, classes: 2 },
    { ...some, settings: { usePartitionPruning: false }, classes: BUCKETS },
  ];
}

async function textOf(db: Database, sql: string, settings: SettingOptions = {}): Promise<string> {
  return (await db.query<unknown[]>(sql, { rowMode: 'array', ...settings })).rows.join();
}

async function checkedMs(db: Database, { sql, settings, answer, classes }: Variant): Promise<number> {
  const start = performance.now();
  const { rows, stats } = await db.query<unknown[]>(sql, { rowMode: 'array', ...settings });
  const ms = performance.now() - start;
  if (rows.join() !== answer) throw new Error(`Wrong answer: ${rows.join()} instead of ${answer}`);
  const ran = stats.stages[0].classes?.length;
  if (ran !== classes) throw new Error(`${ran ?? 'No'} classes ran instead of ${classes ?? 'none'}`);
  return ms;
}
