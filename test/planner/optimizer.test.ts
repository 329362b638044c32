/** Whichever rewrites run, the answer is DuckDB's. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { REWRITE_NAMES } from '../../planner/index.ts';
import { type Database, open } from '../../runtime/index.ts';
import { type DuckDB, expectSameAsDuckDB, openOracle } from '../support/oracle.ts';

const SETUP = [
  // Large enough for aggregating early to pay.
  `CREATE TABLE sales AS SELECT
     (i % 50)::INT AS item, nullif(i % 13, 12)::INT AS shop, (nullif(i % 997, 5) * 0.25)::DECIMAL(9,2) AS price,
     DATE '2023-12-01' + (i % 90)::INT AS sold, TIMESTAMP '2023-12-30' + INTERVAL (i % 100) HOUR AS paid
   FROM range(60000) r(i)`,
  'CREATE TABLE items AS SELECT (i + 5)::INT AS item, nullif(i % 4, 3)::INT AS brand FROM range(50) r(i)',
  `CREATE TABLE shops AS SELECT * FROM (VALUES (1, 'Oslo'), (2, 'Oslo'), (2, 'Lima'), (3, NULL), (NULL, 'Pune'), (99, 'Lima')) v(shop, city)`,
];

/** Each rewrite, with queries that it changes. */
const QUERIES: Record<string, string[]> = {
  merge_projections: [
    'SELECT x, y, x + z FROM (SELECT a AS x, a AS y, b + 1 AS z FROM (SELECT item AS a, brand * 2 AS b FROM items))',
    'SELECT a, b, count(*) FROM (SELECT brand AS a, brand AS b FROM items) GROUP BY a, b ORDER BY a, b',
  ],
  fold_constants: [`SELECT item + 2 * 3, CASE WHEN item < 0 THEN 'x'::INT END FROM items`],
  unwrap_casts: [
    `SELECT count(*) FILTER (sold < TIMESTAMP '2024-01-01 00:00:01'), count(*) FILTER (sold >= TIMESTAMP '2024-01-01 12:00:00'),
       count(*) FILTER (year(sold) = 2023), count(*) FILTER (year(paid) > 2023), count(*) FILTER (paid::DATE <> '2024-01-01') FROM sales`,
    'SELECT brand > -0.5, brand <= 1.5, brand = 1.5, brand <> 2.0, brand IN (1.0, 2.5), brand < 3000000000 FROM items',
  ],
  simplify_booleans: [
    'SELECT NOT (brand = 1 OR brand = 2 OR item > 30), (brand > 0) = false, brand = 1 AND NULL, brand = 0 OR true FROM items',
  ],
  factor_ors: ['FROM items, shops WHERE (brand = shop AND item < 20) OR (city IS NULL AND brand = shop)'],
  imply_filters: [
    `FROM items LEFT JOIN shops ON (brand = 1 AND city = 'Oslo') OR (brand = 2 AND city = 'Lima')`,
  ],
  drop_null_checks: [
    'SELECT count(i.item), count(brand), count(j.item) FROM items i LEFT JOIN (SELECT item FROM items WHERE item > 9) j ON i.item = j.item',
  ],
  mark_to_semi: [
    'FROM items WHERE brand IN (SELECT shop FROM shops) AND NOT EXISTS (FROM shops WHERE shop = brand + 1 AND city IS NULL)',
    'FROM items WHERE item NOT IN (SELECT shop FROM shops) OR item = 5',
    'FROM items WHERE item NOT IN (SELECT shop + 5 FROM shops WHERE shop > 0)',
  ],
  single_to_left: [
    'SELECT shop FROM shops WHERE shop < (SELECT item FROM items WHERE item = 2)',
    'SELECT shop, (SELECT count(*) FROM items WHERE brand = shop), (SELECT max(item) FROM items) FROM shops',
  ],
  outer_to_inner: [
    `FROM items FULL JOIN shops ON brand = shop WHERE city <> 'Lima'`,
    'FROM items LEFT JOIN shops ON brand = shop WHERE coalesce(shop, 0) < 2 OR shop = 2',
  ],
  push_filters: [
    'FROM shops LEFT JOIN items ON brand = shop AND shop = 2 AND item < 20 WHERE shop < 50',
    'FROM (SELECT brand, count(*) AS n FROM items GROUP BY 1 UNION ALL SELECT shop, 1 FROM shops) WHERE brand > 0',
  ],
  left_to_anti: ['SELECT i.* FROM items i LEFT JOIN shops ON brand = shop WHERE shop IS NULL'],
  propagate_empty: [
    'SELECT item, city, brand IN (SELECT shop FROM shops LIMIT 0) FROM items LEFT JOIN shops ON false',
    'SELECT count(*), max(city) FROM items JOIN (FROM shops LIMIT 0) ON brand = shop',
  ],
  top_n: ['SELECT item * 2 FROM items ORDER BY brand DESC, item LIMIT 4 OFFSET 11'],
  order_filters: ['SELECT count(*) FROM sales WHERE shop <> 0 AND 12 // shop > 2 AND item = 7'],
  order_joins: [
    `SELECT city, brand, median FROM shops h, items i, (SELECT item, shop, min(price) AS median FROM sales GROUP BY 1, 2) s
     WHERE h.shop = s.shop AND s.item = i.item AND EXISTS (FROM sales t WHERE t.shop = h.shop AND t.item > i.item)`,
    'FROM items a, items b, shops WHERE a.brand = shop AND b.brand = shop AND a.item - 4 = shop',
  ],
  aggregate_before_copies: [
    'SELECT brand, shop, sum(price) FROM sales JOIN items USING (item) GROUP BY ROLLUP (brand, shop)',
    'SELECT item % 3, shop, count(*), count(price), avg(price), max(sold) FILTER (item > 9), grouping(shop) FROM sales GROUP BY CUBE (item % 3, shop)',
    'SELECT shop, count(*), sum(price) FROM sales WHERE item + shop < 0 GROUP BY ROLLUP (shop)',
    'SELECT shop, median(price), count(DISTINCT item) FROM sales GROUP BY ROLLUP (shop)',
  ],
  aggregate_early: [
    'SELECT brand, count(*), count(price), sum(price), avg(price), min(sold) FROM items LEFT JOIN sales USING (item) GROUP BY 1',
    'SELECT city, count(*), sum(price) FILTER (item > 3) FROM sales LEFT JOIN shops USING (shop) GROUP BY 1',
    // The total of the rows that the join drops would overflow.
    `SELECT sum(h) FROM (SELECT item, if(item < 5, ${2n ** 126n}, 1) AS h FROM sales) JOIN items USING (item)`,
  ],
  colocate: ['SELECT item, count(*), sum(b.brand) FROM stock a JOIN stock b USING (item) GROUP BY item'],
};

let db: Database;
let oracle: DuckDB;

beforeAll(async () => {
  [db, oracle] = await Promise.all([open(), openOracle([...SETUP, 'CREATE TABLE stock AS FROM items'])]);
  for (const statement of SETUP) await db.exec(statement);
  await db.exec('CREATE TABLE stock DISTRIBUTED BY HASH (item) BUCKETS 4 AS FROM items');
});

afterAll(async () => {
  oracle.close();
  await db.close();
});

async function explain(query: string, disabledRewrites: string[]): Promise<unknown> {
  return (await db.query(`EXPLAIN ${query}`, { disabledRewrites })).rows;
}

test.each(REWRITE_NAMES)('%s changes the plan and not the answer', async (name) => {
  const [first] = QUERIES[name];
  expect(await explain(first, [name])).not.toEqual(await explain(first, []));
  for (const query of QUERIES[name]) {
    for (const disabledRewrites of [[], [name], REWRITE_NAMES.filter((other) => other !== name)]) {
      await expectSameAsDuckDB(db, oracle, query, { disabledRewrites });
    }
  }
});
