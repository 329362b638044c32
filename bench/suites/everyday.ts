/** Queries of the kinds that people write from day to day, over real flights and TPC-H's tables. */
import { resolve } from 'node:path';
import { quoted } from '../duckdb.ts';
import type { Measurement, Options } from '../suite.ts';
import { tpchData } from '../tpch-data.ts';
import { digested, runWorkload, type Workload } from '../workload.ts';

const QUERIES = {
  'many-groups': digested('SELECT l_partkey, sum(l_quantity), avg(l_extendedprice) FROM lineitem GROUP BY 1'),
  'two-key-groups': digested(
    'SELECT l_partkey, l_suppkey, count(*), min(l_shipdate) FROM lineitem GROUP BY ALL',
  ),
  'text-groups': digested('SELECT o_comment, count(*) FROM orders GROUP BY 1'),
  routes: `SELECT origin, destination, count(*) AS n, avg(delay) FROM flights GROUP BY ALL ORDER BY n DESC, 1, 2 LIMIT 20`,
  'by-month': `SELECT date_trunc('month', date) AS month, hour(date) AS h, avg(delay), count(*) FILTER (delay > 15)
    FROM flights GROUP BY ALL ORDER BY 1, 2`,
  rollup: `SELECT l_shipmode, l_returnflag, year(l_shipdate) AS y, sum(l_extendedprice) FROM lineitem GROUP BY ROLLUP (1, 2, 3)`,
  'count-distinct': 'SELECT count(DISTINCT l_partkey) FROM lineitem',
  'distinct-by-group':
    'SELECT origin, count(DISTINCT destination), count(DISTINCT date::DATE) FROM flights GROUP BY 1',
  'distinct-text': 'SELECT count(DISTINCT l_comment) FROM lineitem',
  'distinct-rows': digested('SELECT DISTINCT o_custkey, o_orderpriority FROM orders'),
  like: `SELECT count(*) FROM lineitem WHERE l_comment LIKE '%furious%' OR l_comment ILIKE '%BLITHE%deposit%'`,
  'text-functions': `SELECT upper(left(o_comment, 2)) AS start, max(length(replace(o_comment, 'the', ''))) FROM orders GROUP BY 1`,
  words: `SELECT word, count(*) AS n FROM (SELECT unnest(string_split(p_name, ' ')) AS word FROM part) GROUP BY 1`,
  regex: `SELECT regexp_extract(o_comment, '([a-z]+)ly ', 1) AS stem, count(*) FROM orders GROUP BY 1`,
  'text-from-dates': `SELECT strftime(o_orderdate, '%Y-%m') || ' ' || o_orderstatus AS label, sum(o_totalprice) FROM orders GROUP BY 1`,
  'top-10': 'SELECT * FROM lineitem ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 10',
  'top-by-text': 'SELECT o_orderkey, o_comment FROM orders ORDER BY o_comment, o_orderkey LIMIT 100',
  'sort-numbers': 'SELECT date, delay, distance FROM flights ORDER BY delay, distance, date OFFSET 2999900',
  'sort-text': 'SELECT o_comment, o_orderkey FROM orders ORDER BY o_comment, o_orderkey OFFSET 1499900',
  'best-of-each': digested(`SELECT o_custkey, o_orderkey, o_totalprice FROM orders
    QUALIFY row_number() OVER (PARTITION BY o_custkey ORDER BY o_totalprice DESC, o_orderkey) <= 2`),
  'running-total':
    digested(`SELECT sum(o_totalprice) OVER (PARTITION BY o_custkey ORDER BY o_orderdate, o_orderkey) AS total,
    o_orderdate - lag(o_orderdate) OVER (PARTITION BY o_custkey ORDER BY o_orderdate, o_orderkey) AS gap FROM orders`),
  'moving-average': digested(
    `SELECT avg(delay) OVER (PARTITION BY origin ORDER BY date, delay ROWS 99 PRECEDING) FROM flights`,
  ),
  'share-of-group': digested(
    'SELECT o_totalprice / sum(o_totalprice) OVER (PARTITION BY o_clerk) AS share FROM orders',
  ),
  'left-join': `SELECT state, count(origin), avg(delay) FROM airports LEFT JOIN flights ON origin = iata GROUP BY 1`,
  'full-join':
    digested(`SELECT * FROM (SELECT o_custkey AS k, sum(o_totalprice) AS early FROM orders WHERE o_orderdate < '1993-01-01' GROUP BY 1)
    FULL JOIN (SELECT o_custkey AS k, sum(o_totalprice) AS late FROM orders WHERE o_orderdate >= '1998-01-01' GROUP BY 1) USING (k)`),
  'wide-join': digested(
    'SELECT o_orderdate, o_clerk, l_extendedprice, l_shipmode FROM orders JOIN lineitem ON l_orderkey = o_orderkey',
  ),
  except: digested(`SELECT l_partkey, l_suppkey FROM lineitem WHERE l_shipmode = 'AIR'
    EXCEPT SELECT l_partkey, l_suppkey FROM lineitem WHERE l_shipmode = 'MAIL'`),
  union: digested(
    'SELECT o_custkey, o_orderdate FROM orders UNION SELECT l_suppkey, l_shipdate FROM lineitem WHERE l_quantity < 10',
  ),
  medians: 'SELECT origin, median(delay), quantile_cont(distance, 0.9) FROM flights GROUP BY 1',
  'one-median': 'SELECT median(l_extendedprice), stddev(l_quantity) FROM lineitem',
};

export async function* run(options: Options): AsyncIterable<Measurement> {
  yield* runWorkload(await workload(options), options);
}

export async function workload({ scale, source }: Options): Promise<Workload> {
  const loaded = (name: string, file: string): string =>
    `CREATE ${source === 'tables' ? 'TABLE' : 'VIEW'} ${name} AS FROM ${quoted(resolve('node_modules/vega-datasets/data', file))}`;
  return {
    setup: [
      ...(await tpchData(scale)).setup(source),
      loaded('flights', 'flights-3m.parquet'),
      loaded('airports', 'airports.csv'),
    ],
    queries: Object.entries(QUERIES).map(([name, text]) => ({ name, text })),
  };
}
