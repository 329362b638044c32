/** Generated window queries over tables that cross batch and segment boundaries, compared with DuckDB. */
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Database, open } from '../runtime/index.ts';
import { expectNoLeak } from './support/leaks.ts';
import { expectSameAsDuckDB, openOracle } from './support/oracle.ts';

/** Raise it to search for longer. */
const QUERIES_OF_A_KIND = Number(process.env.WINDOW_QUERIES ?? 3);

function table(name: string, rows: number, values: number): string {
  return `CREATE TABLE ${name} AS SELECT id, id % 3 AS few, id // 5 AS many,
      CASE WHEN id % 13 > 0 THEN h END AS dense,
      CASE WHEN id % 11 > 6 THEN h % 9 END AS rare,
      h % 40 AS reach,
      CASE WHEN id % 7 > 0 THEN 'c' || h % 200 END AS coded,
      CASE WHEN id % 17 = 0 THEN NULL WHEN h % 3 = 0 THEN 'a long shared prefix ' || h ELSE h::VARCHAR END AS words,
      CASE h WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN NULL WHEN 2 THEN 'inf'::DOUBLE ELSE (h - 30) / 4 END AS fraction,
      CASE WHEN h % 2 = 0 THEN h - 20 ELSE (h - 20) * 18446744073709551616 END AS huge,
      DATE '2024-01-01' + (h % 500)::INT AS day,
      CASE WHEN id % 3 > 0 THEN h % 2 = 0 END AS flag
    FROM (SELECT range AS id, range * 7919 % ${values} AS h FROM range(${rows}))`;
}

const SETUP = [
  table('large', 70001, 50021),
  table('medium', 4500, 1009),
  table('small', 150, 61),
  table('nothing', 0, 1),
];

const oneOf = fc.constantFrom<string[]>;

/** Every query that fills the template with one choice from each part. */
function sql(texts: TemplateStringsArray, ...parts: fc.Arbitrary<string>[]): fc.Arbitrary<string> {
  return fc.tuple(...parts).map((chosen) => String.raw(texts, ...chosen));
}

const column = oneOf('dense', 'rare', 'coded', 'words', 'fraction', 'huge', 'flag');
const number = oneOf('dense', 'rare', 'reach');
const direction = sql`${oneOf('ASC', 'DESC')} NULLS ${oneOf('FIRST', 'LAST')}`;
const partition = oneOf(
  '',
  '',
  ...['few', 'many', 'coded', 'words', 'flag, rare'].map((keys) => `PARTITION BY ${keys}`),
);
const withTies = sql`${partition} ORDER BY ${column} ${direction}`;
const withoutTies = sql`${withTies}, id`;

function between(offset: fc.Arbitrary<string>): fc.Arbitrary<string> {
  const [before, after] = [sql`${offset} PRECEDING`, sql`${offset} FOLLOWING`];
  const start = fc.oneof(oneOf('UNBOUNDED PRECEDING', 'CURRENT ROW'), before);
  const end = fc.oneof(oneOf('UNBOUNDED FOLLOWING', 'CURRENT ROW'), after);
  const bounds = fc.oneof(
    { arbitrary: sql`${start} AND ${end}`, weight: 4 },
    { arbitrary: fc.oneof(sql`${before} AND ${before}`, sql`${after} AND ${after}`), weight: 1 },
  );
  return sql`BETWEEN ${bounds} ${oneOf('', '', '', 'EXCLUDE CURRENT ROW', 'EXCLUDE GROUP', 'EXCLUDE TIES')}`;
}

const steps = oneOf('0', '1', '3', '70', '2500', 'reach', '(reach * 9)');
const rowsFrame = sql`${withoutTies} ROWS ${between(steps)}`;
const anyFrame = fc.oneof(
  rowsFrame,
  sql`${withTies} GROUPS ${between(steps)}`,
  sql`${partition} ORDER BY ${oneOf('dense', 'rare', 'fraction')} ${direction} RANGE ${between(steps)}`,
  sql`${partition} ORDER BY day ${direction} RANGE ${between(oneOf('INTERVAL 3 DAY', 'INTERVAL 1 MONTH'))}`,
);
const shortFrame = sql`${withoutTies} ROWS BETWEEN ${oneOf('2', 'reach')} PRECEDING AND 5 FOLLOWING ${oneOf('', 'EXCLUDE CURRENT ROW')}`;

const filter = oneOf('', '', 'FILTER (WHERE flag)');
const nulls = oneOf('', 'IGNORE NULLS');
const ranking = oneOf('rank()', 'dense_rank()', 'percent_rank()', 'cume_dist()');
const distance = oneOf('', ', 0', ', 3000', ', reach - 20', ', rare');
const offsetCall = column.chain((value) =>
  fc.oneof(
    sql`${oneOf('lag', 'lead')}(${oneOf(value)}${distance} ${nulls})`,
    sql`${oneOf('lag', 'lead')}(${oneOf(value)}, ${oneOf('2', 'rare')}, ${oneOf(value, 'NULL')} ${nulls})`,
  ),
);
const valueCall = fc.oneof(
  sql`${oneOf('first_value', 'last_value')}(${column} ${nulls})`,
  sql`nth_value(${column}, ${oneOf('1', '3', 'rare')} ${nulls})`,
);
const aggregate = fc.oneof(
  sql`${oneOf('min', 'max', 'count')}(${column})`,
  sql`${oneOf('sum', 'avg', 'bit_xor')}(${number})`,
  oneOf('count(*)', 'sum(huge)', 'arg_max(words, id)', "max(words || ' and some more')"),
);
const distinctCall = fc.oneof(
  sql`count(DISTINCT ${column})`,
  sql`${oneOf('sum', 'avg')}(DISTINCT ${number})`,
);
const quantile = fc.oneof(
  sql`${oneOf('median', 'mad')}(${number})`,
  sql`quantile_disc(${column}, 0.3)`,
  sql`quantile_cont(${number}, 0.9)`,
);
const distinctQuantile = fc.oneof(
  sql`${oneOf('median', 'mad')}(DISTINCT ${number})`,
  sql`quantile_disc(DISTINCT ${column}, ${oneOf('0.3', '[1, 0]')})`,
);
const inRowOrder = sql`${oneOf('arbitrary', 'any_value')}(${column})`;
const collecting = oneOf("string_agg(words, '|')", 'list(rare)');

const CALLS = {
  ranks: sql`${ranking} OVER (${withTies}), ${oneOf('row_number()', 'ntile(7)', 'ntile(rare + 1)')} OVER (${withoutTies})`,
  'lag and lead': sql`${offsetCall} OVER (${withoutTies})`,
  'values of a frame': sql`${valueCall} OVER (${rowsFrame})`,
  aggregates: sql`${aggregate} ${filter} OVER (${anyFrame}), ${aggregate} OVER (${fc.oneof(partition, withTies)})`,
  'aggregates that depend on the order': sql`${inRowOrder} ${filter} OVER (${rowsFrame})`,
  'aggregates that collect': sql`${collecting} ${filter} OVER (${shortFrame})`,
  DISTINCT: sql`${distinctCall} ${filter} OVER (${anyFrame})`,
  quantiles: sql`${quantile} ${filter} OVER (${anyFrame})`,
  'quantiles of distinct values': sql`${distinctQuantile} ${filter} OVER (${anyFrame})`,
  entropy: sql`1 + entropy(${oneOf('', '', 'DISTINCT')} ${oneOf('dense', 'rare', 'words', 'flag')}) ${filter} OVER (${anyFrame})`,
};

const source = oneOf('medium', 'medium', 'medium', 'small', 'nothing');
const oracle = await openOracle(SETUP);
afterAll(() => oracle.close());

describe.each([
  [1, { threads: 1 }],
  [2, { threads: 4, mailboxCapacity: 1, blockRows: 100 }],
  [3, { threads: 3, scheduleSeed: 7 }],
] as const)('seed %i, %j', (seed, settings) => {
  let db: Database;
  const sample = (queries: fc.Arbitrary<string>) => fc.sample(queries, { seed, numRuns: QUERIES_OF_A_KIND });

  beforeAll(async () => {
    db = await open(undefined, settings);
    for (const statement of SETUP) await db.exec(statement);
  });

  afterAll(async () => {
    await db.close();
    expectNoLeak();
  });

  test.each(Object.entries(CALLS))('%s', async (_, calls) => {
    for (const query of sample(sql`SELECT id, ${calls} FROM ${source}`))
      await expectSameAsDuckDB(db, oracle, query);
  });

  // Engines may break a tie differently, so the mode is held to the frame's own values.
  test('mode', async () => {
    for (const frame of sample(anyFrame)) {
      const { rows } = await db.query<{ items: (number | null)[] | null; winner: number | null }>(
        `SELECT list(rare) OVER w AS items, mode(rare) OVER w AS winner FROM small WINDOW w AS (${frame})`,
      );
      for (const { items, winner } of rows) {
        const values = (items ?? []).filter((item) => item !== null);
        const times = (value: number | null) => values.filter((other) => other === value).length;
        expect([times(winner), winner === null], frame).toEqual([
          Math.max(0, ...values.map(times)),
          values.length === 0,
        ]);
      }
    }
  });

  test('rows that change hands', async () => {
    const calls = fc.oneof(CALLS.ranks, CALLS['lag and lead'], CALLS.aggregates);
    for (const query of sample(sql`FROM (SELECT id, ${calls} FROM large) WHERE id % 41 = 0`))
      await expectSameAsDuckDB(db, oracle, query);
  });

  test('frames that take longer than a step', () =>
    expectSameAsDuckDB(
      db,
      oracle,
      `FROM (SELECT id, median(dense) OVER (), sum(dense) OVER (ORDER BY flag), count(DISTINCT reach) OVER (),
          sum(DISTINCT dense) OVER (ORDER BY few RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING)
        FROM large) WHERE id % 1001 = 0`,
    ));

  test('a query can be stopped in the middle of a window', async () => {
    const slow =
      'SELECT max(w) FROM (SELECT approx_top_k(id, 1) OVER (ORDER BY id ROWS 60000 PRECEDING) AS w FROM large)';
    await expect(db.query(slow, { timeoutMs: 100 })).rejects.toMatchObject({ code: 'TIMEOUT' });
  });

  test('a window with no partition and no order keeps the order of its rows', async () => {
    const { rows } = await db.query(`SELECT count(*) FILTER (n <> id + 1 OR before <> id - 1) AS misplaced
      FROM (SELECT *, lag(id) OVER () AS before FROM (SELECT id, row_number() OVER () AS n FROM large))`);
    expect(rows).toEqual([{ misplaced: 0 }]);
  });

  test('lists longer than a batch are unnested in order', async () => {
    const query = `SELECT id, unnest(range(reach * 150)), unnest([words, NULL, coded]) FROM small WHERE flag AND id < 40`;
    const { rows } = await db.query<unknown[]>(query, { rowMode: 'array' });
    expect(rows.join('\n') === (await oracle.answer(query)).rows.join('\n')).toBe(true);
  });
});
