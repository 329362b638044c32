import { list, nest } from './capped.ts';
import { type Limits, upTo } from './limit.ts';

const sums = (count: number) => list(count, (i) => `a + ${i}`);
const columns = (count: number) => list(count, (i) => `c${i} INT`);
const doubled = (times: number, step: (earlier: string) => string) =>
  `WITH q0 AS (SELECT a FROM t), ${list(times, (i) => `q${i + 1} AS (${step(`q${i}`)})`)} SELECT count(*) FROM q${times}`;

export const STATEMENTS: Limits = {
  'Text of a statement or a script': upTo(2 ** 26, /longer than 67108864/, (n) => 'SELECT 1 --'.padEnd(n), 1),
  'Tokens in it': { past: () => ';'.repeat(5_000_001), says: /more than 5000000 tokens/ },
  'Depth of an expression or a plan': {
    past: () => [
      `SELECT ${nest(501, '1', (inner) => `(${inner})`)}`,
      `SELECT 1${'::INT'.repeat(501)}`,
      `SELECT NULL::INT${'[]'.repeat(501)}`,
      `FROM ${list(501, (i) => `t t${i}`)}`,
    ],
    says: /more than 500 levels/,
    within: () => [`SELECT 1${'::INT'.repeat(490)}`, 1],
  },
  'What views, `WITH` queries, aliases and subqueries copy': {
    past: () => doubled(14, (earlier) => `FROM ${earlier} UNION ALL FROM ${earlier}`),
    says: /too large a plan/,
  },
  'Columns of a table, a select list or a `PIVOT`': {
    past: () => [
      `CREATE TABLE wide (${columns(16_385)})`,
      `SELECT ${sums(16_385)} FROM t`,
      'PIVOT range(16385) r(i) ON i USING count(*)',
      (db) =>
        db.register('wide', [Object.fromEntries(Array.from({ length: 16_385 }, (_, i) => [`c${i}`, i]))]),
    ],
    says: /more than 16384 columns/,
    within: () => [`CREATE TABLE wide (${columns(16_384)})`, undefined],
  },
  'Keys of `GROUP BY`, `ORDER BY` or a window': {
    past: () => [
      `SELECT 1 FROM t GROUP BY ${sums(16_385)}`,
      `FROM t ORDER BY ${sums(16_385)}`,
      `SELECT rank() OVER (PARTITION BY ${sums(16_384)} ORDER BY b) FROM t`,
    ],
    says: /more than 16384 columns/,
  },
  'Generated code for one step': {
    past: () => `SELECT concat(${list(200_000, () => 's')}) FROM t`,
    says: /too many columns or expressions/,
  },
  'Operands of one set operation': {
    past: () => list(4097, () => 'SELECT 1', ' UNION ALL '),
    says: /more than 4096 operands/,
  },
  'Rounds of a recursive query': upTo(
    100,
    /not ended after 100 rounds/,
    (n) => `SET maxRecursionRounds = 100;
      WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < ${n}) SELECT max(n) FROM r`,
  ),
  'Grouping sets': {
    past: () => `SELECT 1 FROM t GROUP BY GROUPING SETS (CUBE (${sums(12)}), (b))`,
    says: /more than 4096 grouping sets/,
  },
  'Arguments of `GROUPING`': upTo(
    63,
    /1 to 63/,
    (n) => `SELECT grouping(${sums(n)}) FROM t GROUP BY ${sums(n)} LIMIT 1`,
    0,
  ),
  '`LIMIT` and `OFFSET`': {
    past: () => [`FROM t LIMIT ${2n ** 63n}`, `FROM t OFFSET ${2n ** 63n}`],
    says: /out of range for BIGINT/,
    within: () => [`SELECT 1 LIMIT ${2n ** 63n - 1n}`, 1],
  },
  'Depth of a type': {
    past: () =>
      `SELECT ${nest(113, 'x', (inner) => `[${inner}]`)} FROM (SELECT NULL::INT${'[]'.repeat(400)} AS x)`,
    says: /nested more than 512 deep/,
    within: () => [
      `SELECT len(${nest(112, 'x', (inner) => `[${inner}]`)}) FROM (SELECT NULL::INT${'[]'.repeat(400)} AS x)`,
      1,
    ],
  },
  'Fields and elements in a type, at all depths': {
    past: () => doubled(16, (earlier) => `SELECT {x: a, y: a} AS a FROM ${earlier}`),
    says: /more than 100000 parts/,
    within: () => [doubled(15, (earlier) => `SELECT {x: a, y: a} AS a FROM ${earlier}`), 10],
  },
};

export const TABLES: Limits = {
  'Buckets of a table': upTo(
    4096,
    /from 1 to 4096/,
    (n) => `CREATE TABLE bucketed DISTRIBUTED BY HASH (a) BUCKETS ${n} AS FROM t`,
    10,
  ),
  'Places (a partition and a bucket) that one thread writes in one statement': {
    past: () => ({
      sql: 'CREATE TABLE placed PARTITION BY (i) AS FROM range(250001) r(i)',
      options: { threads: 1 },
    }),
    says: /more than 250000 combinations/,
  },
  'Period of a schedule': {
    past: () => `CREATE MATERIALIZED VIEW v ON SCHEDULE EVERY ${Math.ceil(2 ** 53 / 1000)} SECONDS AS FROM t`,
    says: /period of a schedule is too long/,
  },
  'Refreshes that wait': {
    past: () => async (db) => {
      await db.exec('CREATE MATERIALIZED VIEW queued AS FROM t');
      const refreshes = Array.from({ length: 102 }, () =>
        db.connect().query('REFRESH MATERIALIZED VIEW queued'),
      );
      await Promise.allSettled(refreshes);
      await Promise.all(refreshes);
    },
    says: /full, with 100 waiting/,
  },
};
