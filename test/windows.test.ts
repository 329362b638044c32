/** Generated window queries over tables that cross batch and segment boundaries, compared with DuckDB. */
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Database, open } from '../runtime/index.ts';
import { expectNoLeak } from './support/leaks.ts';
import { expectSameAsDuckDB, openOracle } from './support/oracle.ts';
import { anyFrame, CALLS, oneOf, SETUP, sql } from './support/window-queries.ts';

/** Raise it to search for longer. */
const QUERIES_OF_A_KIND = Number(process.env.WINDOW_QUERIES ?? 3);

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
      await expectSameAsDuckDB(db, oracle, query, { mayBothFail: true });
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
      await expectSameAsDuckDB(db, oracle, query, { mayBothFail: true });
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
