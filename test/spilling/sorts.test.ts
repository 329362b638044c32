/** Sorts and range exchanges that do not fit in memory. */
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Database, open } from '../../runtime/index.ts';
import { expectNoLeak } from '../support/leaks.ts';
import { expectSameWhenSqueezed } from '../support/squeezed.ts';
import { column, direction, oneOf, sql, table } from '../support/window-queries.ts';

/** Raise it to search for longer. */
const QUERIES = Number(process.env.SPILL_QUERIES ?? 1) * 4;

const key = sql`${fc.oneof(column, oneOf('day', '[rare, dense]', '[words]', "words || 'x'", 'to_days(reach::INT)'))} ${direction}`;
const keys = fc.oneof(key, sql`${key}, ${key}`);
const outputs = oneOf('id, words', 'id, coded, fraction, flag', 'id, [words, coded], huge', 'id');

afterAll(expectNoLeak);

describe.each([
  // One thread reads the rows in one order, so ties show whether the sort is stable.
  [1, { threads: 1 }, ''],
  [2, { threads: 3, mailboxCapacity: 1, blockRows: 100 }, ', id'],
  [3, { threads: 3, scheduleSeed: 7 }, ', id'],
] as const)('seed %i, %j', (seed, settings, lastKey) => {
  let db: Database;

  beforeAll(async () => {
    db = await open(undefined, settings);
    await db.exec(table('medium', 11000, 1009));
  });
  afterAll(() => db.close());

  test('generated keys, with and without a limit', async () => {
    const limit = oneOf('', '', 'LIMIT 1500', 'LIMIT 3000 OFFSET 2900');
    const query = sql`SELECT ${outputs} FROM medium ORDER BY ${keys}${oneOf(lastKey)} ${limit}`;
    const cases = fc.tuple(query, fc.constantFrom(1, 300, 2500));
    for (const [text, rows] of fc.sample(cases, { seed, numRuns: QUERIES }))
      await expectSameWhenSqueezed(db, text, rows);
  });
});

describe('with two threads', () => {
  let db: Database;

  beforeAll(async () => {
    db = await open(undefined, { threads: 2 });
    await db.exec(table('large', 70001, 50021));
  });
  afterAll(() => db.close());

  test('rows that change hands by range', () =>
    expectSameWhenSqueezed(db, 'SELECT id, words FROM large ORDER BY dense DESC, words, id', 9000));

  test('strings longer than a block', () =>
    expectSameWhenSqueezed(
      db,
      `SELECT id, md5(long) FROM (SELECT id, repeat(words, (id % 700 = 1)::INT * 20000 + 1) AS long
        FROM large WHERE id < 7000 ORDER BY long, id)`,
      1000,
    ));
});

describe('under a real limit', () => {
  const ROWS = 2_000_003;
  /** Every number below ROWS, once. */
  const SHUFFLED = `SELECT range * 7919 % ${ROWS} AS n FROM range(${ROWS})`;
  let db: Database;

  beforeAll(async () => {
    db = await open(undefined, { threads: 2, memoryLimit: '24MB' });
  });
  afterAll(() => db.close());

  test.each([
    ['a sort', `${SHUFFLED} ORDER BY n`, 'place = n + 1', ROWS],
    [
      'a top-N with strings',
      `SELECT n, 'the row numbered ' || n AS label FROM (${SHUFFLED}) WHERE n < 600000 ORDER BY n LIMIT 400000`,
      "place = n + 1 AND label = 'the row numbered ' || n",
      400_000,
    ],
  ])('%s puts every row in its place', async (_, sorted, isRight, wanted) => {
    const { rows, stats } = await db.query(`SELECT count(*) AS total, count(*) FILTER (${isRight}) AS good
      FROM (SELECT *, row_number() OVER () AS place FROM (${sorted}))`);
    expect(rows).toEqual([{ total: wanted, good: wanted }]);
    expect(stats.spilledBytes).toBeGreaterThan(0);
  });

  // Short rows give it a row to beat. Better and longer ones then spill it, and their keys all tie on their prefix.
  test('a top-N forgets its row to beat when that is spilled', async () => {
    const { rows, stats } = await db.query(
      `SELECT count(*) AS total, max(n) AS worst, min(length(label)) AS shortest FROM (
        SELECT n, 'the row numbered ' || (100000 + n) || repeat('.', (n < 40009)::INT * 600) AS label
        FROM (SELECT CASE WHEN range < 30000 THEN 50000 + range ELSE range * 7919 % 40009 END AS n FROM range(70009))
        ORDER BY label LIMIT 10000)`,
      { threads: 1, memoryLimit: '16MB' },
    );
    expect(rows).toEqual([{ total: 10000, worst: 9999, shortest: 623 }]);
    expect(stats.spilledBytes).toBeGreaterThan(0);
  });
});
