/** Whole queries, on data far larger than the mailboxes. */
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Database, open, type QueryOptions } from '../../runtime/index.ts';
import { inspectEngine } from '../../runtime/inspect.ts';

const ROWS = 200_000;
const WITH = 'WITH s AS (FROM t WHERE v > 3), r AS (FROM u WHERE v < 70)';
const SELF_JOIN = `${WITH} SELECT count(*), sum(a.v + b.k) FROM s a JOIN s b USING (id)`;
const DRAINED = `${WITH} SELECT sum(x * y)
  FROM (SELECT k, sum(v) x FROM s GROUP BY k) JOIN (SELECT k, count(*) y FROM s GROUP BY k) USING (k)`;

let db: Database;
let atRest: object;

beforeAll(async () => {
  db = await open(undefined, {
    threads: 2,
    blockRows: 512,
    joinOrder: 'as_written',
    spoolFallback: 'recompute',
    spoolsFeedback: true,
  });
  await db.exec(`CREATE TABLE t AS SELECT i AS id, i % 1000 AS k, i % 77 AS v, 'a rather long name ' || i AS name FROM range(${ROWS}) r(i);
    CREATE TABLE u AS FROM t;
    CREATE VIEW totals AS SELECT k, v % 5 AS w, sum(id) AS total FROM t GROUP BY ALL`);
  atRest = inspectEngine();
});

afterAll(() => db.close());

/** Runs the query, and holds it to the rows that it has without spools. */
async function statsOf(sql: string, options: QueryOptions = {}) {
  const expected = await db.query(sql, { useSpools: 'off' });
  const { rows, stats } = await db.query(sql, options);
  expect(rows).toEqual(expected.rows);
  expect(inspectEngine()).toEqual(atRest);
  return stats;
}

async function plan(sql: string, options: QueryOptions = {}) {
  const { rows } = await db.query<{ plan: string }>(`EXPLAIN ${sql}`, options);
  return rows.map((row) => row.plan).join('\n');
}

async function spoolsIn(sql: string, options: QueryOptions = {}) {
  return (await plan(sql, options)).match(/\(spool\)/g)?.length ?? 0;
}

describe.each([
  ['both sides of a join', SELF_JOIN],
  ['UNION ALL', `${WITH} SELECT sum(v) FROM (FROM s UNION ALL FROM s)`],
  ['INTERSECT', `${WITH} SELECT count(*) FROM (SELECT id FROM s INTERSECT SELECT id FROM s)`],
  ['EXCEPT', `${WITH} SELECT count(*) FROM (SELECT id FROM s EXCEPT SELECT id FROM s)`],
  ['a join on text', 'SELECT count(*) FROM t a JOIN t b USING (name)'],
])('a spool under %s', (_, sql) => {
  test('deadlocks if unchecked, and says where', async () => {
    for (const scheduleSeed of [undefined, 1]) {
      await expect(db.query(sql, { useSpools: 'on', scheduleSeed, timeoutMs: 20_000 })).rejects.toMatchObject(
        {
          code: 'SPOOL_DEADLOCK',
          message: expect.stringMatching(/stage 1 waits for room on edge \d \(stage 1 → stage 2\)/),
        },
      );
    }
    expect(inspectEngine()).toEqual(atRest);
  });

  test.each([
    ['recompute', 2 * ROWS],
    ['buffer', ROWS],
  ] as const)('is rejected, and falls back to %s', async (fallback, rowsScanned) => {
    const spools = [{ applied: false, fallback, reason: expect.stringContaining('deadlock') }];
    expect(await statsOf(sql, { spoolFallback: fallback })).toMatchObject({ spools, rowsScanned });
  });
});

test.each([
  `${WITH} SELECT sum(v) FROM (SELECT a.v FROM s a JOIN r USING (id) UNION ALL SELECT a.v FROM r a JOIN s USING (id))`,
  `${WITH} FROM (SELECT count(*) a FROM s JOIN r USING (id)), (SELECT count(*) b FROM r JOIN s USING (id))`,
])('two joins with their sides swapped get two spools unchecked, and one with the guard', async (sql) => {
  expect([await spoolsIn(sql, { useSpools: 'on' }), await spoolsIn(sql)]).toEqual([2, 1]);
  await expect(db.query(sql, { useSpools: 'on' })).rejects.toMatchObject({ code: 'SPOOL_DEADLOCK' });
  const { spools, rowsScanned } = await statsOf(sql);
  expect([spools?.map(({ applied }) => applied), rowsScanned]).toEqual([[true, false], 3 * ROWS]);
});

describe('a spool is applied, and its table scanned once', () => {
  test.each([
    ['behind aggregates', DRAINED],
    [
      'behind sorts',
      `${WITH} SELECT count(*) FROM (SELECT id FROM s ORDER BY v, id LIMIT 150000) FULL JOIN (SELECT id FROM s ORDER BY k, id LIMIT 150000) USING (id)`,
    ],
    ['for a view', 'SELECT max(total) FROM totals UNION ALL SELECT min(total) FROM totals'],
    [
      'for repeated text',
      `SELECT max(md5(i::TEXT)) FROM range(${ROWS}) r(i) UNION ALL SELECT min(md5(j::TEXT)) FROM range(${ROWS}) q(j)`,
    ],
    [
      'for copies that read different columns',
      `WITH m AS (FROM t WHERE md5(name) < '8') SELECT max(k) FROM m UNION ALL SELECT min(v) FROM m`,
    ],
    [
      'for copies with different filters',
      `WITH m AS (SELECT k, count(DISTINCT md5(name)) n FROM t GROUP BY k) SELECT sum(n) FROM m WHERE k < 990 UNION ALL SELECT sum(n) FROM m WHERE k > 5`,
    ],
    ['when one consumer quits early', `${WITH} (SELECT v FROM s LIMIT 1) UNION ALL SELECT sum(v) FROM s`],
    ['when one consumer keeps its order', `${WITH} SELECT id FROM s UNION ALL SELECT max(id) FROM s`],
  ])('%s', async (_, sql) => {
    const { spools, rowsScanned, stages } = await statsOf(sql);
    expect(spools).toEqual([{ stage: expect.any(Number), applied: true }]);
    expect(stages.filter(({ outputs }) => outputs.length > 1).map(({ id }) => id)).toEqual([
      spools?.[0].stage,
    ]);
    expect(rowsScanned).toBe(ROWS);
  });

  test('for consumers that partition it differently', async () => {
    const ranked = (key: string) => `SELECT row_number() OVER (PARTITION BY ${key} ORDER BY id) n FROM s`;
    const sql = `${WITH} SELECT sum(n) FROM (${ranked('k')} UNION ALL ${ranked('v')})`;
    expect(await plan(sql)).toMatch(/\(spool\): hash\(k\) → stage 2, hash\(v\) → stage 3/);
    expect((await statsOf(sql)).rowsScanned).toBe(ROWS);
  });

  test('inside another spool', async () => {
    const sql = `WITH both_ways AS (SELECT max(total) x FROM totals GROUP BY k UNION ALL SELECT min(total) FROM totals GROUP BY w)
      SELECT sum(x) FROM both_ways UNION ALL SELECT max(x) FROM both_ways`;
    expect(await spoolsIn(sql)).toBe(2);
    expect((await statsOf(sql)).rowsScanned).toBe(ROWS);
  });
});

test('a consumer that has quit holds nobody up, even while it waits to be read itself', async () => {
  const sql = `${WITH} SELECT count(*) FROM (
    SELECT v FROM s UNION ALL SELECT i FROM (SELECT unnest(range(50000)) i FROM (FROM (FROM s LIMIT 2) ORDER BY v)))`;
  expect((await statsOf(sql, { useSpools: 'on' })).rowsScanned).toBe(ROWS);
});

test('an aggregate that flushes early counts as streaming, so the final one gets a stage of its own', async () => {
  const medians = (key: string) => `(SELECT ${key} AS k, median(i) FROM range(1000000) r(i) GROUP BY 1)`;
  const sql = `SELECT count(*) FROM ${medians('i % 5000')} FULL JOIN ${medians('i % 4999')} USING (k)`;
  expect(await statsOf(sql, { timeoutMs: 20_000 })).toMatchObject({
    spools: [{ applied: true }],
    rowsScanned: 1_000_000,
  });
});

test('a runtime filter of one consumer drops no row of another', async () => {
  const sql = `${WITH} SELECT count(*) FROM s JOIN (FROM range(5)) n(id) USING (id) UNION ALL SELECT count(*) FROM s`;
  expect((await statsOf(sql, { useSpools: 'on' })).spools).toMatchObject([{ applied: true }]);
});

test('a slow reader is no deadlock', async () => {
  let rows = 0;
  for await (const _ of db.stream('SELECT id FROM t UNION ALL SELECT max(id) FROM t', { useSpools: 'on' }))
    if (rows++ === 0) await sleep(700);
  expect(rows).toBe(ROWS + 1);
});

test('a deadlock is found while other stages of the query still run', async () => {
  const endless = 'SELECT sum(i % 7) FROM t, range(1000000000) r(i)';
  const sql = `${WITH} SELECT count(*) FROM t a JOIN t b USING (id) UNION ALL ${endless}`;
  await expect(db.query(sql, { useSpools: 'on', timeoutMs: 20_000 })).rejects.toMatchObject({
    code: 'SPOOL_DEADLOCK',
  });
});

test('a buffer counts against the memory limit', async () => {
  const sql = 'SELECT max(name) FROM (FROM t UNION ALL FROM t)';
  await db.query(sql, { memoryLimit: '3MB' });
  const buffering = { memoryLimit: '3MB', spoolFallback: 'buffer' } as const;
  await expect(db.query(sql, { ...buffering, executionMode: 'pipeline' })).rejects.toMatchObject({
    code: 'OUT_OF_MEMORY',
  });
  expect((await db.query(sql, buffering)).stats.stages[0].outputs).toMatchObject([
    { channel: 'local' },
    { channel: 'local' },
  ]);
  expect(inspectEngine()).toEqual(atRest);
});

describe('a buffer that was chosen on too low an estimate', () => {
  const wide = `WITH s AS (SELECT repeat(md5(name), 8) AS text FROM t WHERE regexp_matches(name, 'long') AND name LIKE '%a%r%')
    SELECT count(*) AS n, max(text) AS last FROM (FROM s UNION ALL FROM s)`;
  const options = { spoolFallback: 'auto', memoryLimit: '24MB' } as const;

  test('gives way to computing the copy again', async () => {
    expect(await plan(wide, options)).toContain('(buffered)');
    const stats = await statsOf(wide, options);
    expect(stats).toMatchObject({ retries: 1, rowsScanned: 2 * ROWS });
    expect(stats.spools).toContainEqual(expect.objectContaining({ applied: false, fallback: 'recompute' }));
  });

  test('does so in a write too', async () => {
    const session = db.connect();
    await session.query(`CREATE TEMP TABLE kept AS ${wide}`, options);
    expect((await session.query('SELECT n FROM kept')).rows).toEqual([{ n: 2 * ROWS }]);
    await session.close();
  });
});

test('the fallback goes by cost', async () => {
  const costly = `WITH m AS (SELECT id FROM t WHERE md5(md5(name)) < '8') SELECT count(*) FROM m a JOIN m b USING (id)`;
  expect((await statsOf(costly, { spoolFallback: 'auto' })).spools).toMatchObject([{ fallback: 'buffer' }]);
  expect((await statsOf(SELF_JOIN, { spoolFallback: 'auto' })).spools).toMatchObject([
    { fallback: 'recompute' },
  ]);
});

describe.each(['off', 'auto', 'on'] as const)('with useSpools = %s', (useSpools) => {
  test.each(['AS (SELECT id, random() AS r FROM t)', 'AS MATERIALIZED (SELECT id, v AS r FROM t)'])(
    'WITH m %s is computed once',
    async (definition) => {
      const sql = `WITH m ${definition} SELECT count(*) AS n FROM m a JOIN m b USING (id) WHERE a.r = b.r`;
      expect(await db.query(sql, { useSpools })).toMatchObject({
        rows: [{ n: ROWS }],
        stats: { rowsScanned: ROWS },
      });
      expect((await plan(sql, { useSpools })).match(/\(buffered\)/g)).toHaveLength(1);
    },
  );

  test('it is buffered only where it must be', async () => {
    const sql = 'WITH m AS MATERIALIZED (FROM t) SELECT max(v) FROM m UNION ALL SELECT min(v) FROM m';
    expect(await plan(sql, { useSpools })).toMatch(/\(spool\)(?!.*buffered)/);
  });

  test('volatile text that is repeated is computed twice', async () => {
    const draw = '(SELECT sum(random()) FROM t)';
    expect((await db.query(`SELECT ${draw} = ${draw} AS same`, { useSpools })).rows).toEqual([
      { same: false },
    ]);
  });
});

test('useSpools takes its aliases, and nothing else', async () => {
  for (const [value, spools] of [
    [true, 1],
    ['yes', 1],
    ['ON', 1],
    [false, 0],
    ['no', 0],
  ] as const)
    expect(await spoolsIn(SELF_JOIN, { useSpools: value as 'on' })).toBe(spools);
  expect((await db.query(`SET use_spools = off; ${DRAINED}`)).stats.spools).toEqual([]);
  const refusal = { code: 'QUERY_VALIDATION' };
  await expect(db.query('SELECT 1', { useSpools: 1 as never })).rejects.toMatchObject(refusal);
  await expect(db.query("SET useSpools = 'maybe'; SELECT 1")).rejects.toMatchObject(refusal);
  await expect(open(undefined, { useSpools: 'maybe' as never })).rejects.toMatchObject(refusal);
  expect((await db.query(DRAINED, { spoolsFeedback: false })).stats).not.toHaveProperty('spools');
});

test('metrics count decisions and results, and EXPLAIN decides nothing', async () => {
  const names = [
    'spools_applied_total',
    'spools_rejected_by_guard_total',
    'queries_total{result="success"}',
    'queries_total{result="error"}',
    'query_duration_seconds_count',
  ];
  const read = async () => {
    const lines = (await db.metrics()).split('\n');
    return names.map((name) =>
      Number(lines.find((line) => line.startsWith(`bobbin_${name} `))?.split(' ')[1]),
    );
  };
  const changeBy = async (sql: string, options: QueryOptions = {}) => {
    const before = await read();
    await db.query(sql, options).catch(() => {});
    return (await read()).map((value, index) => value - before[index]);
  };
  expect(await changeBy(DRAINED)).toEqual([1, 0, 1, 0, 1]);
  expect(await changeBy(SELF_JOIN)).toEqual([0, 1, 1, 0, 1]);
  expect(await changeBy(SELF_JOIN, { spoolFallback: 'buffer' })).toEqual([0, 1, 1, 0, 1]);
  expect(await changeBy(`EXPLAIN ${DRAINED}`)).toEqual([0, 0, 1, 0, 1]);
  expect(await changeBy(`EXPLAIN ANALYZE ${SELF_JOIN}`)).toEqual([0, 0, 1, 0, 1]);
  expect(await changeBy('SELEC 1')).toEqual([0, 0, 0, 1, 1]);
  expect(await db.metrics()).toMatch(/^bobbin_memory_in_use_bytes [1-9]\d{6,}$/m);
});
