/** Aggregates over groups of every size, on one thread and through partial and final phases, compared with DuckDB. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Database, open } from '../../runtime/index.ts';
import { type DuckDB, expectSameAsDuckDB, openOracle } from '../support/oracle.ts';

/** Over two segments, so that two threads share the scan. `g` makes groups of one row up to thousands. */
const SETUP = `CREATE TABLE t AS SELECT id, h,
    CASE WHEN id % 5 = 0 THEN id % 3 ELSE floor(sqrt(h % 4000) * (id % 4 + 1))::INT END AS g,
    CASE WHEN id % 11 > 0 THEN (h % 1000 - 300)::INT END AS n,
    CASE WHEN id % 13 > 0 THEN (h - 9000) / 8 END AS x,
    ((h % 5000 - 2000) * 0.01)::DECIMAL(9,2) AS price,
    (h - 20)::HUGEINT * 18446744073709551616 AS huge,
    CASE WHEN id % 7 > 0 THEN 'c' || h % 20 END AS coded,
    CASE WHEN id % 17 = 0 THEN NULL WHEN h % 3 = 0 THEN 'a long shared prefix ' || h ELSE h::VARCHAR END AS words,
    DATE '2020-01-01' + (h % 900)::INT AS day,
    CASE WHEN id % 3 > 0 THEN h % 2 = 0 END AS flag
  FROM (SELECT range AS id, range * 7919 % 70001 AS h FROM range(70001))`;

let db: Database;
let oracle: DuckDB;

beforeAll(async () => {
  db = await open(undefined, { threads: 2 });
  await db.exec(SETUP);
  oracle = await openOracle([SETUP]);
});

afterAll(async () => {
  await db.close();
  oracle.close();
});

const each = (columns, calls) => columns.split(' ').flatMap((column) => calls(column));
const digest = (calls) => calls.map((call) => `md5(${call}::VARCHAR)`);

const CALLS = {
  'first and last': each('n words coded', (c) => [
    `first(${c} ORDER BY h)`,
    `last(${c} ORDER BY words, h DESC)`,
    `any_value(${c} ORDER BY h)`,
  ]),
  'by a key': each('arg_min arg_max_null arg_min_nulls_last', (f) => [`${f}(words, h)`, `${f}(n, huge)`]),
  'top n': [
    'min(n, 3)',
    'max(words, 20)',
    'max(huge, 1)',
    'min_by(words, h, 5)',
    'arg_max_nulls_last(coded, h, 9)',
    'min([n, id])',
  ],
  lists: digest([
    ...each('n words [day]', (c) => `list(${c} ORDER BY words NULLS FIRST, h)`),
    'list(DISTINCT coded ORDER BY coded) FILTER (flag)',
  ]),
  strings: digest([
    "string_agg(words, ' - ' ORDER BY h DESC)",
    'string_agg(DISTINCT coded ORDER BY coded)',
    "listagg(n, '' ORDER BY n) FILTER (flag)",
  ]),
  medians: [
    ...each('n x price day words flag [n]', (c) => `median(${c})`),
    'median(DISTINCT n)',
    'median(huge) FILTER (id > 69000)',
  ],
  interpolated: each('n x price day', (c) => [`quantile_cont(${c}, 0.37)`, `quantile_cont(${c}, -0.25)`]),
  discrete: each('n x huge words', (c) => [
    `quantile_disc(${c}, [0, 0.07, 0.55, 1])`,
    `quantile_disc(${c}, -0.3)`,
  ]),
  deviations: each('n x price day', (c) => `mad(${c})`),
  frequencies: [
    ...digest(each('coded n words', (c) => `histogram(${c})`)),
    'entropy(coded)',
    'entropy(x)',
    'mode(coded ORDER BY h)',
    'mode(n ORDER BY n DESC)',
  ],
  bins: [
    'histogram(n, [100, -5, 0, 600])',
    "histogram(coded, ['c1', 'c5', 'd'])",
    'histogram_exact(n, [1, 2, 3])',
  ],
  folds: [
    ...each('bit_and bit_or bit_xor', (f) => [`${f}(n)`, `${f}(huge)`]),
    'fsum(x)',
    'favg(x)',
    'product(1 + x / 1e6)',
    'geomean(h + 1)',
    'weighted_avg(x, id + 1)',
  ],
  shape: each('sem skewness kurtosis kurtosis_pop', (f) => `${f}(n) + 10`),
  regression: each('slope intercept r2 avgx avgy sxx syy sxy count', (f) => `regr_${f}(x + id, n)`),
};

describe('as in DuckDB', () => {
  test.each(Object.entries(CALLS))('%s', async (_, calls) => {
    const list = calls.join(', ');
    const some = '(FROM t WHERE id % 19 < 3)';
    await expectSameAsDuckDB(db, oracle, `SELECT g, ${list} FROM ${some} GROUP BY g`);
    await expectSameAsDuckDB(db, oracle, `SELECT ${list} FROM ${some}`, { threads: 1 });
    await expectSameAsDuckDB(db, oracle, `SELECT ${list} FROM t WHERE id * h < 0`);
  });
});

async function row(query, options = {}) {
  return (await db.query(query, { ...options, rowMode: 'array' })).rows[0];
}

test('one thread keeps the order of the input', async () => {
  const calls =
    'md5(list(words)::VARCHAR), md5(string_agg(n)), first(n), last(words), mode(coded), md5(json_group_object(id, words))';
  const query = `SELECT id % 50, ${calls} FROM t GROUP BY 1`;
  await oracle.exec('SET threads = 1');
  await expectSameAsDuckDB(db, oracle, query, { threads: 1 });
});

test('a sorted input keeps its order on several threads', async () => {
  const query = 'SELECT list(h)[1:2], list(h)[-1], last(h) FROM (SELECT h FROM t ORDER BY h DESC)';
  expect(await row(query)).toEqual([[70000, 69999], 0, 0]);
});

test('groups large enough to pause, and to be passed on in pieces', async () => {
  const rows = '(SELECT range % 2 AS g, range * 7919 % 300007 AS h FROM range(300007))';
  const calls =
    'median(h), quantile_disc(h % 3, 0.5), mad(h), entropy(h % 999), md5(string_agg(h ORDER BY h DESC))';
  await expectSameAsDuckDB(db, oracle, `SELECT ${calls} FROM ${rows}`);
  await expectSameAsDuckDB(
    db,
    oracle,
    `SELECT g, median(h), max(h, 2), list(h ORDER BY h)[1000] FROM ${rows} GROUP BY g`,
  );
});

test.each([1, 300, 1000, 12_000, 200_000])('estimates over %i distinct values', async (count) => {
  const [numbers, words, digested, sampled] = await row(
    `SELECT approx_count_distinct(v), approx_count_distinct('word ' || v),
       approx_quantile(v, [0, 0.01, 0.5, 1]), reservoir_quantile(v, 0.9)
     FROM (SELECT range * 7919 % ${count} AS v FROM range(${Math.max(count, 70_000)} // ${count} * ${count}))`,
  );
  for (const estimate of [numbers, words])
    expect(Math.abs(estimate - count)).toBeLessThanOrEqual(count <= 300 ? 0 : count * 0.05);
  expect([digested[0], digested[3]]).toEqual([0, count - 1]);
  expect(Math.abs(digested[1] - count * 0.01)).toBeLessThan(1 + count * 0.001);
  expect(Math.abs(digested[2] - count * 0.5)).toBeLessThan(1 + count * 0.005);
  expect(Math.abs(sampled - count * 0.9)).toBeLessThan(1 + count * 0.03);
});

test('collected values count against memoryLimit, and sketches stay within it', async () => {
  const options = { memoryLimit: '16MB' };
  await expect(row('SELECT median(range) FROM range(4000000)', options)).rejects.toMatchObject({
    code: 'OUT_OF_MEMORY',
  });
  const small =
    'SELECT sum(n) FROM (SELECT approx_count_distinct(range) AS n FROM range(60000) GROUP BY range % 20000)';
  expect(await row(small, options)).toEqual([60000]);
});

test('hundreds of keys and of calls', async () => {
  const many = (make) => Array.from({ length: 200 }, (_, index) => make(index)).join(', ');
  const key = (index) =>
    index === 150 ? 'coded' : index === 199 ? "flag || ' is a long text'" : `(id + ${index}) % 3`;
  await expectSameAsDuckDB(db, oracle, `SELECT DISTINCT ${many(key)} FROM t WHERE id % 19 = 0`);
  await expectSameAsDuckDB(
    db,
    oracle,
    `SELECT flag, ${many((index) => `sum(n + ${index})`)} FROM t WHERE id % 19 = 0 GROUP BY flag`,
  );
});
