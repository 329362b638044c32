/** Small queries with parameters, on a thousand rows, where all the time is a statement's fixed cost. */
import { DuckDBInstance } from '@duckdb/node-api';
import { open } from 'bobbin-sql';
import { besideDuckDB, failure, inTurns, type Measurement, type Options, selected } from '../suite.ts';

const SETUP = `
  CREATE TABLE users AS SELECT i::INT AS id, 'user ' || i AS name, (i % 20)::INT AS team FROM range(1000) r(i);
  CREATE TABLE orders AS SELECT i::INT AS id, (i * 7 % 1000)::INT AS user_id, (i % 97 / 4)::DOUBLE AS total FROM range(1000) r(i)`;

/** Each takes another value at each run. */
const QUERIES = Object.entries({
  lookup: 'SELECT * FROM users WHERE id = $1',
  'lookup-by-text': "SELECT id FROM users WHERE name = 'user ' || $1::INT",
  total: 'SELECT count(*)::INT AS n, sum(total) AS total FROM orders WHERE user_id > $1',
  groups: 'SELECT team, count(*)::INT AS n FROM users WHERE id >= $1 GROUP BY team ORDER BY team',
  top: 'SELECT id, total FROM orders WHERE id <> $1 ORDER BY total DESC, id LIMIT 10',
  join: 'SELECT name, total FROM orders JOIN users ON users.id = user_id WHERE team = $1 % 20 ORDER BY orders.id',
}).map(([name, text]) => ({ name, text }));

const TURNS_A_RUN = 100;

export async function* run(options: Options): AsyncIterable<Measurement> {
  const db = await open(undefined, { threads: options.threads, ...options.set });
  const instance = await DuckDBInstance.create(':memory:', { threads: String(options.threads) });
  const duckdb = await instance.connect();
  await db.exec(SETUP);
  await duckdb.run(SETUP);
  const engines = [
    async (text: string, value: number): Promise<unknown[]> =>
      (await db.query(text, { params: [value] })).rows,
    async (text: string, value: number): Promise<unknown[]> =>
      (await duckdb.runAndReadAll(text, [value])).getRowObjects(),
  ];
  for (const { name, text } of selected(QUERIES, options)) {
    let calls = 0;
    const [ours, theirs] = await inTurns(
      engines,
      { ...options, runs: TURNS_A_RUN * options.runs },
      async (query) => {
        const value = ((calls++ >> 1) * 37) % 1000;
        const began = performance.now();
        const rows = await query(text, value);
        return { ms: performance.now() - began, answer: JSON.stringify(rows) };
      },
    );
    const [ourTimes, theirTimes] = [ours, theirs].map((runs) => runs.map(({ ms }) => ms));
    yield ours.every(({ answer }, turn) => answer === theirs[turn].answer)
      ? { name, figures: besideDuckDB(ourTimes, theirTimes) }
      : failure(name, 'The answers differ');
  }
  instance.closeSync();
  await db.close();
}
