/** The shapes of H2O's group-by and join benchmark, on ten million rows from our own generator. */
import { join, resolve } from 'node:path';
import { makeOnce } from '../cached-folder.ts';
import { DuckDB, quoted } from '../duckdb.ts';
import type { Measurement, Options } from '../suite.ts';
import { digested, runWorkload, type Workload } from '../workload.ts';

const ROWS = 10_000_000;
/** How many values a key of few values has, and how many rows share each value of a key of many. */
const FEW = 100;

const QUERIES = {
  'few-texts': 'SELECT few_a, sum(rating) FROM facts GROUP BY 1',
  'two-texts': 'SELECT few_a, few_b, sum(rating) FROM facts GROUP BY 1, 2',
  'many-texts': 'SELECT many_text, sum(rating), avg(amount) FROM facts GROUP BY 1',
  'few-numbers': 'SELECT few_x, avg(rating), avg(size), avg(amount) FROM facts GROUP BY 1',
  'many-numbers': 'SELECT many_number, sum(rating), sum(size), sum(amount) FROM facts GROUP BY 1',
  'median-and-spread': 'SELECT few_x, few_y, median(amount), stddev(amount) FROM facts GROUP BY 1, 2',
  'range-in-group': 'SELECT many_text, max(rating) - min(size) FROM facts GROUP BY 1',
  'largest-two':
    'SELECT many_number, amount FROM facts QUALIFY row_number() OVER (PARTITION BY many_number ORDER BY amount DESC) <= 2',
  correlation: 'SELECT few_b, few_x, pow(corr(rating, size), 2) FROM facts GROUP BY 1, 2',
  'six-keys':
    'SELECT few_a, few_b, many_text, few_x, few_y, many_number, sum(amount), count(*) FROM facts GROUP BY ALL',
  'join-small': 'SELECT probe.*, small.label, small.weight FROM probe JOIN small ON small_key = key',
  'join-medium': 'SELECT probe.*, medium.label, medium.weight FROM probe JOIN medium ON medium_key = key',
  'left-join-medium':
    'SELECT probe.*, medium.label, medium.weight FROM probe LEFT JOIN medium ON medium_key = key',
  'join-on-text': 'SELECT probe.*, medium.key, medium.weight FROM probe JOIN medium ON medium_label = label',
  'join-large': 'SELECT probe.*, large.label, large.weight FROM probe JOIN large ON large_key = key',
};

/** Each value is a hash of the row's number, so the data is the same every time. */
function tables(rows: number): Record<string, string> {
  const upTo = (count: number, salt: number): string =>
    `(1 + hash(16 * i + ${salt}) % ${Math.ceil(count)})::INTEGER`;
  const text = (number: string, digits: number): string => `'id' || lpad(${number}::VARCHAR, ${digits}, '0')`;
  const amount = (salt: number): string => `${upTo(1e8, salt)} / 1e6`;
  const [small, medium] = [Math.ceil(rows / 1e6), Math.ceil(rows / 1e3)];
  // A tenth of the keys on each side have no match.
  const side = (
    count: number,
  ): string => `SELECT (i + ${Math.ceil(count / 10)})::INTEGER AS key, 'id' || key AS label, ${amount(9)} AS weight
    FROM range(1, ${count + 1}) r(i) ORDER BY hash(i + 10)`;
  return {
    facts: `SELECT ${text(upTo(FEW, 1), 3)} AS few_a, ${text(upTo(FEW, 2), 3)} AS few_b, ${text(upTo(rows / FEW, 3), 10)} AS many_text,
      ${upTo(FEW, 4)} AS few_x, ${upTo(FEW, 5)} AS few_y, ${upTo(rows / FEW, 6)} AS many_number,
      ${upTo(5, 7)} AS rating, ${upTo(15, 8)} AS size, ${amount(9)} AS amount FROM range(${rows}) r(i)`,
    probe: `SELECT ${upTo(small, 1)} AS small_key, ${upTo(medium, 2)} AS medium_key, i::INTEGER AS large_key,
      'id' || small_key AS small_label, 'id' || medium_key AS medium_label, 'id' || i AS large_label, ${amount(3)} AS amount
      FROM range(1, ${rows + 1}) r(i) ORDER BY hash(-i)`,
    small: side(small),
    medium: side(medium),
    large: side(rows),
  };
}

export async function* run(options: Options): AsyncIterable<Measurement> {
  yield* runWorkload(await workload(options), options);
}

export async function workload({ scale, source }: Options): Promise<Workload> {
  const folder = resolve('.cache/h2o', `scale-${scale}`);
  const all = Object.entries(tables(Math.ceil(scale * ROWS)));
  await makeOnce(folder, async (staged) => {
    const duckdb = await DuckDB.open();
    for (const [name, query] of all)
      await duckdb.exec(`COPY (${query}) TO ${quoted(join(staged, `${name}.parquet`))}`);
    duckdb.close();
  });
  const kind = source === 'tables' ? 'TABLE' : 'VIEW';
  return {
    setup: all.map(([name]) => `CREATE ${kind} ${name} AS FROM ${quoted(join(folder, `${name}.parquet`))}`),
    queries: Object.entries(QUERIES).map(([name, text]) => ({ name, text: digested(text) })),
  };
}
