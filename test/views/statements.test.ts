/** The statements that make, show and drop materialized views, and those that are refused. */
import { afterAll, expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { expectNoLeak } from '../support/leaks.ts';
import { newFolder } from '../storage/scratch.ts';
import { DAILY, Rig, refusal, SALES } from './rig.ts';

afterAll(expectNoLeak);

const CREATE = 'CREATE MATERIALIZED VIEW';

async function expectRefusals(
  rig: Rig,
  refusals: [statement: string, code: string, message: RegExp | string][],
) {
  for (const [statement, code, message] of refusals)
    await expect(rig.exec(statement), statement).rejects.toMatchObject(refusal(code, message));
}

test('a query without a delta plan is refused as INCREMENTAL, by name, and is otherwise refreshed completely', async () => {
  const rig = await Rig.open(SALES);
  for (const [query, construct] of [
    ['FROM sales LIMIT 1', 'LIMIT'],
    ['FROM sales ORDER BY 1', 'ORDER BY'],
    ['SELECT rank() OVER (ORDER BY day) FROM sales', 'a window without PARTITION BY'],
    ['SELECT now(), day FROM sales', 'now()'],
    ['FROM sales WHERE random() < 2', 'random()'],
    ['SELECT (SELECT day FROM sales WHERE amount = 10)', 'a scalar subquery'],
    ['WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT day FROM sales, r) FROM r', 'WITH RECURSIVE'],
    ['PIVOT sales ON shop USING sum(amount)', 'PIVOT'],
    ['SELECT table_name FROM information_schema.tables', 'information_schema'],
    ['FROM (DESCRIBE sales)', 'DESCRIBE'],
    ["SELECT count(*) FROM tasks('mv')", 'tasks()'],
  ]) {
    const named = expect.stringContaining(construct) as string;
    await expect(rig.exec(`${CREATE} w REFRESH INCREMENTAL FALLBACK AS ${query}`)).rejects.toMatchObject({
      code: 'NOT_SUPPORTED',
      message: named,
    });
    await rig.exec(`CREATE OR REPLACE MATERIALIZED VIEW v AS ${query}`);
    expect(await rig.rows('EXPLAIN REFRESH MATERIALIZED VIEW v')).toEqual([['Method: COMPLETE'], [named]]);
    expect(await rig.rows('SELECT count(*) > 0 FROM v')).toEqual([[true]]);
  }
});

test('a view over information_schema lists itself and temporary tables without reading them', async () => {
  const query = 'SELECT table_name, count(*) AS n FROM information_schema.columns, t GROUP BY ALL';
  const rig = await Rig.open(`CREATE TABLE t (a INTEGER); CREATE TEMP TABLE scrap (a INTEGER);
    ${CREATE} v ON COMMIT AS ${query}; INSERT INTO t VALUES (1)`);
  expect(await rig.rows('FROM v ORDER BY ALL')).toEqual([
    ['t', 1],
    ['v', 2],
  ]);
});

test('bad statements are refused, and leave the view as it was', async () => {
  const rig = await Rig.open(
    `${SALES} ${CREATE} v AS ${DAILY}; ${CREATE} above AS FROM v; CREATE TEMP TABLE scrap (n INTEGER)`,
  );
  const writes = [
    'INSERT INTO v VALUES (1, 1, 1)',
    'UPDATE v SET low = 0',
    'DELETE FROM v',
    'TRUNCATE v',
    'ALTER TABLE v RENAME TO w',
    'ALTER TABLE v ADD c INTEGER',
    'DROP TABLE v',
    'DROP VIEW v',
    'CREATE OR REPLACE TABLE v (n INTEGER)',
    'CREATE OR REPLACE VIEW v AS SELECT 1',
    `${CREATE} v AS SELECT 1`,
  ];
  await expectRefusals(
    rig,
    writes.map((write) => [write, 'QUERY_VALIDATION', 'materialized view']),
  );
  await expectRefusals(rig, [
    ['DROP MATERIALIZED VIEW sales', 'QUERY_VALIDATION', 'is a table'],
    ['REFRESH MATERIALIZED VIEW sales', 'QUERY_VALIDATION', 'is a table'],
    ['REFRESH MATERIALIZED VIEW nothing', 'QUERY_VALIDATION', 'nothing'],
    ['REFRESH MATERIALIZED VIEW v COMPLETE FALLBACK', 'SQL_SYNTAX', /FALLBACK/i],
    ['BEGIN; REFRESH MATERIALIZED VIEW v', 'QUERY_VALIDATION', 'inside a transaction'],
    [`BEGIN; ${CREATE} w AS SELECT 1`, 'QUERY_VALIDATION', 'inside a transaction'],
    ['CREATE OR REPLACE MATERIALIZED VIEW sales AS SELECT 1', 'QUERY_VALIDATION', 'already exists'],
    ['CREATE OR REPLACE MATERIALIZED VIEW v AS FROM above', 'QUERY_VALIDATION', 'refers to itself'],
    [
      'CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT (amount * 9)::TINYINT FROM sales',
      'REFRESH_FAILED',
      'TINYINT',
    ],
    ['CREATE TEMP MATERIALIZED VIEW w AS SELECT 1', 'NOT_SUPPORTED', 'temporary'],
    [`${CREATE} w AS FROM scrap`, 'QUERY_VALIDATION', 'temporary'],
    [`${CREATE} w PARTITION BY (week) AS FROM sales`, 'QUERY_VALIDATION', 'week'],
    [`${CREATE} w PARTITION BY (l) AS SELECT [day] AS l FROM sales`, 'QUERY_VALIDATION', 'PARTITION BY'],
    [`${CREATE} w (a, b) AS SELECT 1`, 'QUERY_VALIDATION', 'column'],
    [`${CREATE} w ON COMMIT ON MANUAL AS SELECT 1`, 'SQL_SYNTAX', 'twice'],
    [`${CREATE} w ON SCHEDULE EVERY 0 DAYS AS SELECT 1`, 'QUERY_VALIDATION', 'cannot be 0'],
    [`${CREATE} w ON SCHEDULE EVERY 999999999999999 WEEKS AS SELECT 1`, 'QUERY_VALIDATION', 'too long'],
    [`${CREATE} w WITH (repair = false) AS SELECT 1`, 'QUERY_VALIDATION', 'Unknown option'],
    ["FROM tasks('insert')", 'QUERY_VALIDATION', "'mv'"],
  ]);
  await expect(rig.db.query(`${CREATE} w AS SELECT $1`, { params: [1] })).rejects.toMatchObject(
    refusal('QUERY_VALIDATION', 'parameter'),
  );
  await rig.exec(
    `${CREATE} IF NOT EXISTS v AS SELECT 1; DROP MATERIALIZED VIEW IF EXISTS w; INSERT INTO sales VALUES (1, 1, 1)`,
  );
  expect(await rig.refresh()).toBe('SUCCESS INCREMENTAL');
  await rig.expectFresh(DAILY);
  expect(await rig.rows('SHOW TABLES')).toEqual([['above'], ['sales'], ['scrap'], ['v']]);
});

test.each([{ taskHistory: -1 }, { refreshQueueSize: 1.5 }, { changeLogRetention: 'soon' }])(
  'open refuses %o',
  async (options) => {
    await expect(open(undefined, options)).rejects.toMatchObject(
      refusal('QUERY_VALIDATION', Object.keys(options)[0]),
    );
  },
);

test('SHOW CREATE gives a statement that makes the same view', async () => {
  const rig =
    await Rig.open(`${SALES} ${CREATE} "My ""View" ("select") WITH (min_max_repair = false) PARTITION BY ("select")
    ON SCHEDULE EVERY 120 MINUTES REFRESH INCREMENTAL FALLBACK AS ${DAILY} WITH NO DATA`);
  const statement = [
    `${CREATE} "My ""View" ("select")`,
    'BUILD DEFERRED',
    'REFRESH INCREMENTAL FALLBACK',
    'ON SCHEDULE EVERY 2 HOURS',
    'PARTITION BY ("select")',
    'WITH (min_max_repair = false)',
    `AS ${DAILY}`,
  ].join('\n');
  const shown = () => rig.rows(`SHOW ${CREATE} "my ""view"`);
  expect(await shown()).toEqual([['My "View', statement]]);
  await rig.exec(`DROP MATERIALIZED VIEW "My ""View"; ${statement}`);
  expect([await shown(), await rig.rows('FROM "My ""View"')]).toEqual([[['My "View', statement]], []]);
});

test('EXPLAIN REFRESH says what a refresh would do, and does none of it', async () => {
  const rig = await Rig.open(
    `${SALES} ${CREATE} v PARTITION BY (day) AS ${DAILY}; TRUNCATE sales PARTITION (3); UPDATE sales SET amount = 0 WHERE day = 1`,
  );
  expect((await rig.rows('EXPLAIN REFRESH MATERIALIZED VIEW v')).flat()).toEqual([
    'Method: INCREMENTAL',
    "Reason: The view's query has a delta plan.",
    'Partitions to rebuild: 1.',
    'Unread in sales: 2 rows added, 2 deleted.',
    'Layer 1: groups, updated in place; deleting a minimum or maximum computes its group again.',
  ]);
  expect((await rig.rows('EXPLAIN REFRESH MATERIALIZED VIEW v PARTITIONS'))[0]).toEqual([
    'Method: PARTITION_REBUILD',
  ]);
  expect([rig.ended.length, rig.logged('sales')]).toEqual([1, 2]);
});

test('hidden columns and layers show nowhere', async () => {
  const rig =
    await Rig.open(`${SALES} ${CREATE} v AS SELECT count(DISTINCT shop) AS shops, avg(amount) AS mean FROM sales GROUP BY day;
    ${CREATE} above AS FROM v; CREATE TABLE copied AS FROM v; DROP TABLE sales`);
  expect(rig.table('v').columns.length).toBeGreaterThan(2);
  const shown = ['shops', 'mean'];
  for (const query of [
    'FROM v',
    'FROM above',
    'FROM copied',
    "SELECT COLUMNS('.*') FROM v",
    'SELECT unnest(v) FROM v',
    'FROM v NATURAL JOIN above',
  ])
    expect(
      (await rig.db.query(query)).columns.map(({ name }) => name),
      query,
    ).toEqual(shown);
  for (const query of ['(DESCRIBE v)', '(SUMMARIZE v)', "information_schema.columns WHERE table_name = 'v'"])
    expect((await rig.rows(`SELECT column_name FROM ${query}`)).flat(), query).toEqual(shown);
  expect(
    await rig.rows(
      'SELECT table_name, table_type, is_insertable_into FROM information_schema.tables ORDER BY 1',
    ),
  ).toEqual([
    ['above', 'MATERIALIZED VIEW', 'NO'],
    ['copied', 'BASE TABLE', 'YES'],
    ['v', 'MATERIALIZED VIEW', 'NO'],
  ]);
  const layer = [...new Map(rig.engine.storage.timeline.tip.relations).keys()].find((key) =>
    key.startsWith('Layer'),
  );
  expect(layer).toBeDefined();
  await expectRefusals(rig, [[`FROM "${layer}"`, 'QUERY_VALIDATION', 'does not exist']]);
});

test('a view that is replaced or dropped has the views over it rebuilt, or unusable', async () => {
  const rig =
    await Rig.open(`${SALES} ${CREATE} v AS ${DAILY}; ${CREATE} above ON COMMIT AS SELECT max(total) FROM v;
    CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT 7 AS total`);
  expect([await rig.rows('FROM above'), rig.table('sales').followers.size]).toEqual([[[7]], 0]);
  await rig.exec('DROP MATERIALIZED VIEW v');
  expect(await rig.status('above')).toMatchObject({ last_failure_reason: 'QUERY_UNUSABLE', is_stale: true });
  expect(await rig.rows('FROM above')).toEqual([[7]]);
});

test('a view keeps the settings of its creation, and takes no temporary table for its own', async () => {
  const rig = await Rig.open(
    `CREATE TABLE t (ts TIMESTAMPTZ, n INTEGER); SET timeZone = 'Asia/Tokyo'; SET integerDivision = true;
     ${CREATE} v AS SELECT hour(ts) AS hour, ts::VARCHAR AS text, n / 2 AS half FROM t`,
    {},
    newFolder(),
  );
  await rig.reopen({ timeZone: 'America/Lima' });
  await rig.exec("INSERT INTO t VALUES ('2024-01-01 00:00+00', 7); CREATE TEMP TABLE t (n INTEGER)");
  for (const request of ['INCREMENTAL', 'COMPLETE'])
    expect([await rig.refresh(request), await rig.rows('FROM v')]).toEqual([
      `SUCCESS ${request}`,
      [[9, '2024-01-01 09:00:00+09', 3]],
    ]);
});
