/** The paths that only many rows reach: wide batches, masks, look-ahead, and aggregates that stop combining. */
import { afterAll, expect, test } from 'vitest';
import { open } from '../runtime/index.ts';
import { expectNoLeak } from './support/leaks.ts';
import { expectSameAsDuckDB, openOracle } from './support/oracle.ts';

const SETUP = [
  `CREATE TABLE facts AS SELECT
     (i // 3 - 70000)::INT AS clustered,
     (i * 7919 % 200003 - 100000)::INT AS scattered,
     CASE WHEN i % 11 > 0 THEN (i % 251 - 125)::TINYINT END AS tiny,
     (i % 60001 - 30000)::SMALLINT AS short,
     (i * 7919 % 500009) * 1000000007 AS sparse,
     CASE WHEN i < 450000 THEN i * 1000003 ELSE i % 5 END AS late_repeats,
     'key ' || (i * 31 % 400009) AS name
   FROM range(600011) r(i)`,
  `CREATE TABLE keys AS SELECT (i * 13 - 90000)::INT AS k FROM range(12000) r(i) WHERE i % 7 < 3`,
];

const db = await open(undefined, { threads: 2 });
const oracle = await openOracle(SETUP);
await db.exec(SETUP.join(';'));
afterAll(async () => {
  oracle.close();
  await db.close();
  expectNoLeak();
});

test.each(['clustered', 'scattered', 'tiny', 'short'])(
  'a runtime filter on the %s column',
  async (column) => {
    for (const condition of ['true', 'short > -9000', 'short % 3 = 0', 'clustered IN (FROM keys)']) {
      const query = `SELECT count(*), sum(scattered) FROM facts JOIN keys ON ${column} = k WHERE ${condition}`;
      await expectSameAsDuckDB(db, oracle, query);
    }
  },
);

test('a runtime filter drops the rows that cannot match, and no others', async () => {
  const { rows } = await db.query('EXPLAIN ANALYZE SELECT count(*) FROM facts JOIN keys ON clustered = k');
  const [{ n }] = (await db.query('SELECT count(*)::INT AS n FROM facts WHERE clustered IN (FROM keys)'))
    .rows;
  const scan = rows
    .flatMap((row) => String(Object.values(row)).split('\n'))
    .find((line) => line.includes('Scan facts'));
  expect(scan).toContain(`[${Number(n).toLocaleString('en-US')} rows`);
});

test.each(['JOIN', 'FULL JOIN', 'SEMI JOIN', 'ANTI JOIN'])(
  '%s on sparse keys that come in order',
  async (join) => {
    const build =
      'SELECT i * 41 - 400000 + step AS k FROM range(20000) r(i), (VALUES (0), (3)) s(step) ORDER BY k';
    // Doubled, these differences from the least key wrap round into the directory.
    const probe =
      'SELECT scattered * 5::BIGINT AS p FROM facts UNION ALL SELECT 9223372036854375808 + i FROM range(99) r(i)';
    const query = `SELECT count(*), count(p), sum(p) FROM (${probe}) ${join} (${build}) ON p = k`;
    await expectSameAsDuckDB(db, oracle, query);
  },
);

test.each(['sparse', 'late_repeats', 'name', 'scattered, tiny'])('groups by %s', async (keys) => {
  const groups = `SELECT count(*) AS n, sum(short) AS total, min(name) AS least FROM facts GROUP BY ${keys}`;
  const query = `SELECT n, count(*), sum(total * total), max(least) FROM (${groups}) GROUP BY n`;
  await expectSameAsDuckDB(db, oracle, query);
});
