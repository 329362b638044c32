/** Generated queries over tables that cross batch, block and segment boundaries, compared with DuckDB. */
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { answerOf } from '../bench/answer.ts';
import { type Database, open } from '../runtime/index.ts';
import { expectNoLeak } from './support/leaks.ts';
import { expectSameAsDuckDB, openOracle } from './support/oracle.ts';
import { oneOf, sql } from './support/window-queries.ts';

const QUERIES_OF_A_KIND = 4;

function table(name: string, rows: number, values: number): string {
  return `CREATE TABLE ${name} AS SELECT id,
      CASE WHEN id % 13 > 0 THEN h END AS dense,
      (h - 50) * 1000000007 AS sparse,
      CASE WHEN id % 100 = 0 THEN 7 ELSE id END AS skewed,
      CASE WHEN id % 7 > 0 THEN 'c' || h % 200 END AS coded,
      CASE WHEN id % 17 = 0 THEN NULL WHEN h % 3 = 0 THEN 'a long shared prefix ' || h ELSE h::VARCHAR END AS words,
      CASE h WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN NULL ELSE (h - 30) / 4 END AS fraction,
      CASE WHEN h % 2 = 0 THEN h - 20 ELSE (h - 20) * 18446744073709551616 END AS huge,
      CASE WHEN id % 3 > 0 THEN h % 2 = 0 END AS flag
    FROM (SELECT range AS id, range * 7919 % ${values} AS h FROM range(${rows}))`;
}

const SETUP = [
  table('large', 70001, 50021),
  table('medium', 5000, 3001),
  table('small', 150, 61),
  table('nothing', 0, 1),
];

const KEYS = ['dense', 'sparse', 'skewed', 'words', 'fraction', 'huge'];
const key = oneOf(...KEYS);
const column = oneOf(...KEYS, 'coded', 'flag');
const lesser = oneOf('medium', 'small', 'nothing', '(SELECT * FROM medium UNION ALL SELECT * FROM small)');
const greater = oneOf('large', 'medium', '(SELECT * FROM large WHERE flag)');
const outerness = oneOf('INNER', 'LEFT', 'RIGHT', 'FULL');

const residual = oneOf('true', 'a.coded = b.coded', 'a.id < b.id', 'b.flag', "a.words || b.coded LIKE '%1%'");
const condition = sql`${key.map((name) => `a.${name} = b.${name}`)} AND ${residual}`;
const digest = oneOf('count(*), count(a.id), count(b.id), sum(a.id * b.dense), min(a.words), sum(b.huge)');
const call = sql`${oneOf('min(', 'max(', 'count(', 'count(DISTINCT ')}${column}) ${oneOf('', 'FILTER (WHERE flag)')}`;
const sortKey = sql`${column} ${oneOf('ASC', 'DESC')} NULLS ${oneOf('FIRST', 'LAST')}`;
const branch = sql`SELECT id, ${oneOf('words', 'coded')} FROM ${greater} WHERE ${oneOf('true', 'id % 5 = 0')}`;

const IN_ANY_ORDER = {
  'joins that probe with the greater side': sql`SELECT ${digest} FROM ${greater} a ${outerness} JOIN ${lesser} b ON ${condition}`,
  'joins that build it': sql`SELECT ${digest} FROM ${lesser} a ${outerness} JOIN ${greater} b ON ${condition}`,
  'nested loops': sql`SELECT ${digest} FROM ${lesser} a ${outerness} JOIN small b ON a.dense < b.id AND ${residual}`,
  'semi and anti joins': sql`SELECT count(*), sum(id) FROM ${lesser} a
    WHERE ${oneOf('', 'NOT')} EXISTS (SELECT 1 FROM ${greater} b WHERE ${condition})`,
  'mark joins': sql`SELECT dense IN (SELECT dense FROM ${lesser} b WHERE ${oneOf('true', 'dense > 9', 'a.id = b.id')}),
    count(*) FROM ${greater} a GROUP BY 1`,
  'scalar subqueries': sql`SELECT sum((SELECT max(b.id) FROM ${lesser} b WHERE ${condition})) FROM ${greater} a`,
  groups: sql`SELECT count(*), sum(n * n), count(x), min(x), max(x), sum(total)
    FROM (SELECT count(*) n, ${call} x, sum(huge) total FROM ${greater} GROUP BY ${column}, ${column})`,
};

const IN_ORDER = {
  sorts: sql`SELECT id FROM large ORDER BY ${sortKey}, ${sortKey}, id OFFSET ${oneOf('0', '60000', '69000')}`,
  'top-N': sql`SELECT id, words FROM ${greater} ORDER BY ${sortKey}, id LIMIT ${oneOf('1', '2049', '300 OFFSET 4000')}`,
  'UNION ALL': sql`${branch} UNION ALL ${branch} LIMIT 3000 OFFSET ${oneOf('0', '4000', '13000', '69000')}`,
};

const oracle = await openOracle(SETUP);
afterAll(() => oracle.close());

describe.each([
  [1, { threads: 1 }],
  [2, { threads: 2, joinOrder: 'as_written' }],
  [3, { threads: 4, mailboxCapacity: 1, blockRows: 100 }],
  [4, { threads: 3, mailboxCapacity: 1, scheduleSeed: 7 }],
] as const)('seed %i, %j', (seed, settings) => {
  let db: Database;
  const sample = (queries: fc.Arbitrary<string>) => fc.sample(queries, { seed, numRuns: QUERIES_OF_A_KIND });

  async function expectSameOrder(query: string, reference = query) {
    const ours = await db.query<unknown[]>(query, { rowMode: 'array', types: { bigint: 'string' } });
    const theirs = await oracle.answer(reference);
    expect(answerOf(ours).rows.join('\n') === theirs.rows.join('\n'), query).toBe(true);
  }

  beforeAll(async () => {
    db = await open(undefined, settings);
    for (const statement of SETUP) await db.exec(statement);
  });

  afterAll(async () => {
    await db.close();
    expectNoLeak();
  });

  test.each(Object.entries(IN_ANY_ORDER))('%s', async (_, queries) => {
    for (const query of sample(queries)) await expectSameAsDuckDB(db, oracle, query, { mayBothFail: true });
  });

  test.each(Object.entries(IN_ORDER))('%s', async (_, queries) => {
    for (const query of sample(queries)) await expectSameOrder(query);
  });

  test.runIf(settings.threads > 1)('more groups than a partial aggregate keeps', () =>
    expectSameAsDuckDB(
      db,
      oracle,
      `SELECT count(*), sum(n * n), sum(m) FROM
        (SELECT count(*) n, max(range) m FROM range(600000) GROUP BY (range * 7919 % 400009)::VARCHAR)`,
    ),
  );

  test('a table keeps the order of a range-sorted query', async () => {
    const sorted = 'SELECT id, words FROM large ORDER BY words DESC, id';
    await db.exec(`CREATE TABLE sorted AS ${sorted}`);
    await expectSameOrder('SELECT * FROM sorted', sorted);
  });

  // One batch of each would take minutes. On the calling thread no timer could fire in the middle of it.
  test
    .runIf(seed === 1)
    .each([
      'SELECT sum(len(l)) FROM (SELECT list(range) OVER () AS l FROM range(1000000))',
      'SELECT sum(list_transform(range(300000 + range), lambda x: list_sum(range(x)))[1]) FROM range(9)',
      "SELECT count(*) FROM range(9) WHERE repeat('a', 1000000 + range) LIKE '%' || repeat('a', 50000) || '_b%'",
      "SELECT regexp_extract_all(repeat('a', 500000 + range), 'a*b|a') FROM range(9)",
    ])('a batch of long values can be stopped: %s', async (query) => {
    await expect(db.query(query, { timeoutMs: 200 })).rejects.toMatchObject({ code: 'TIMEOUT' });
  });

  test('a wide table', async () => {
    const columns = Array.from({ length: 100 }, (_, at) => `${KEYS[at % KEYS.length]} AS c${at}`);
    const wide = `SELECT id, ${columns.join(', ')} FROM medium`;
    await db.exec(`CREATE TABLE wide AS ${wide}`);
    await expectSameOrder('SELECT * FROM wide ORDER BY id DESC LIMIT 5', `${wide} ORDER BY id DESC LIMIT 5`);
  });
});
