/** What views keep, what they let go of, and what becomes of them when their tables or the disk fail them. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { inspectEngine, REAL_DISK, replaceDisk } from '../../runtime/inspect.ts';
import { expectNoLeak } from '../support/leaks.ts';
import { newFolder } from '../storage/scratch.ts';
import { SimulatedDisk } from '../storage/simulated-disk.ts';
import { DAILY, Rig, SALES } from './rig.ts';

afterAll(expectNoLeak);

const view = (query: string, name = 'v') => `CREATE MATERIALIZED VIEW ${name} AS ${query};`;
const POLLING = { interval: 1, timeout: 30_000 };

test('a log is trimmed once every view has read it or has gone', async () => {
  const insert = 'INSERT INTO sales VALUES (1, 1, 1);';
  const rig = await Rig.open(SALES + view('FROM sales') + view('FROM sales', 'w') + insert + insert);
  const lengths = [rig.logged('sales')];
  for (const step of [
    'REFRESH MATERIALIZED VIEW v',
    insert,
    'REFRESH MATERIALIZED VIEW w',
    'DROP MATERIALIZED VIEW v',
    `DROP MATERIALIZED VIEW w; ${insert}`,
  ]) {
    await rig.exec(step);
    lengths.push(rig.logged('sales'));
  }
  expect(lengths).toEqual([2, 2, 3, 1, 0, 0]);
});

test('opening forgets a view whose creation was cut off', async () => {
  const rig = await Rig.open(SALES, {}, newFolder());
  await rig.tamper('sales', (table) => ({ ...table, followers: new Map([['view 99', 1]]) }));
  await rig.exec('DELETE FROM sales');
  expect([rig.table('sales').followers.size, rig.logged('sales')]).toEqual([0, 0]);
});

test('retention trims a log by itself, but not under a refresh that is reading it', async () => {
  const rig = await Rig.open(SALES + view(DAILY) + view('FROM sales', 'idle'), { changeLogRetention: 0 });
  const release = rig.hold();
  const refresh = rig.refresh('COMPLETE');
  await rig.untilTasks(1);
  await rig.db.connect().exec('DELETE FROM sales WHERE amount = 10');
  await expect.poll(() => rig.table('sales').followers.size, POLLING).toBe(1);
  release();
  await refresh;
  await expect.poll(() => rig.logged('sales'), POLLING).toBe(0);
  expect(await rig.status()).toMatchObject({ is_stale: true });
  expect([await rig.refresh('AUTO'), await rig.refresh('INCREMENTAL')]).toEqual([
    'SUCCESS COMPLETE CHANGELOG_BROKEN',
    'SUCCESS NONE',
  ]);
  await rig.expectFresh(DAILY);
});

test.each(['memory', 'files'])('trimmed changes and dropped layers give back their %s', async (kind) => {
  const path = kind === 'files' ? newFolder() : undefined;
  const rig = await Rig.open('CREATE TABLE t (k BIGINT, s VARCHAR)', {}, path);
  const used = async () => {
    await rig.exec('CHECKPOINT');
    return path === undefined ? inspectEngine().pagesInUse : readdirSync(join(path, 'segments')).length;
  };
  const empty = await used();
  const fill = 'INSERT INTO t SELECT range, range % 7 FROM range(5000);';
  await rig.exec(`${fill} ${view('SELECT k, count(DISTINCT s) FROM t GROUP BY k')} DELETE FROM t`);
  expect(await used()).toBeGreaterThan(empty);
  await rig.refresh('INCREMENTAL');
  if (path !== undefined) expect(await used()).toBe(empty);
  await rig.exec(`${fill} REFRESH MATERIALIZED VIEW v; DELETE FROM t; DROP MATERIALIZED VIEW v`);
  expect([...new Map(rig.engine.storage.timeline.tip.relations).keys()]).toEqual(['t']);
  await rig.exec('CREATE OR REPLACE TABLE t (k BIGINT, s VARCHAR)');
  expect(await used()).toBe(empty);
});

test.each(['in memory', 'on disk'])(
  'a few rows deleted from a large table are logged as copies, %s',
  async (where) => {
    const query = 'SELECT p, s, count(*) AS n, sum(id) AS total FROM t GROUP BY ALL';
    const rig = await Rig.open(
      `CREATE TABLE t PARTITION BY (p) DISTRIBUTED BY HASH (id) BUCKETS 2 AS SELECT range AS id, range % 3 AS p, 's' || range % 5 AS s FROM range(400000);
     CREATE MATERIALIZED VIEW v PARTITION BY (p) AS ${query};
     BEGIN; UPDATE t SET s = 'new' WHERE id % 1000 = 0; TRUNCATE t PARTITION (2); COMMIT`,
      {},
      where === 'on disk' ? newFolder() : undefined,
    );
    expect(rig.table('t').changes?.deleted.reduce((sum, { segment }) => sum + segment.rows, 0)).toBe(267);
    if (where === 'on disk') await rig.reopen();
    expect(await rig.refresh('INCREMENTAL')).toBe('SUCCESS MIXED');
    await rig.expectFresh(query);
  },
);

test('a row that fails the query stops no refresh once it is deleted', async () => {
  const query = 'SELECT k, sum(s::INTEGER) AS total FROM t GROUP BY k';
  const rig =
    await Rig.open(`CREATE TABLE t (k INTEGER, s VARCHAR); INSERT INTO t VALUES (1, '1'); ${view(query)}
    INSERT INTO t VALUES (1, 'two'), (1, '3')`);
  expect([await rig.refresh('AUTO'), await rig.rows('FROM v')]).toEqual([
    'FAILED NONE EXECUTION_FAILED',
    [[1, 1]],
  ]);
  await rig.exec("DELETE FROM t WHERE s = 'two'");
  expect([await rig.refresh('INCREMENTAL'), await rig.rows('FROM v')]).toEqual([
    'SUCCESS INCREMENTAL',
    [[1, 4]],
  ]);
});

test('sums of doubles keep nothing of a value that has gone', async () => {
  const rig =
    await Rig.open(`CREATE TABLE t (k INTEGER, d DOUBLE); INSERT INTO t VALUES (1, 0.1), (2, 0.1), (3, 0.1);
    ${view('SELECT k, sum(d), avg(d) FROM t GROUP BY k')} INSERT INTO t VALUES (1, 1e300), (2, 'Infinity'), (3, 'NaN');
    REFRESH MATERIALIZED VIEW v; DELETE FROM t WHERE d > 1`);
  expect(await rig.refresh('INCREMENTAL')).toBe('SUCCESS INCREMENTAL');
  expect(await rig.rows('FROM v ORDER BY k')).toEqual([1, 2, 3].map((k) => [k, 0.1, 0.1]));
});

test('a table that is dropped, replaced, swapped or altered gives a failure or a rebuild', async () => {
  const rig = await Rig.open(
    `CREATE TABLE t AS SELECT 1 AS a, 2 AS b; ${view('SELECT a FROM t')}`,
    {},
    newFolder(),
  );
  for (const [change, outcome, value] of [
    ['ALTER TABLE t RENAME TO u; UPDATE u SET a = 3', 'FAILED NONE QUERY_UNUSABLE', 1],
    ['ALTER TABLE u RENAME TO t', 'SUCCESS INCREMENTAL', 3],
    ['ALTER TABLE t RENAME a TO c', 'FAILED NONE QUERY_UNUSABLE', 3],
    ['ALTER TABLE t RENAME b TO a', 'SUCCESS COMPLETE', 2],
    ["ALTER TABLE t DROP a; ALTER TABLE t ADD a VARCHAR DEFAULT 'text'", 'SUCCESS COMPLETE', 'text'],
    ['ALTER TABLE t RENAME TO u; CREATE TABLE t AS SELECT 4 AS a', 'SUCCESS COMPLETE', 4],
    ['DROP TABLE t', 'FAILED NONE QUERY_UNUSABLE', 4],
    ['CREATE VIEW t AS SELECT c AS a FROM u', 'SUCCESS COMPLETE', 3],
    ['UPDATE u SET c = 5', 'SUCCESS INCREMENTAL', 5],
  ] as const) {
    await rig.exec(change);
    const found = await rig.refresh('INCREMENTAL');
    await rig.reopen();
    expect([found, await rig.rows('FROM v')], change).toEqual([outcome, [[value]]]);
  }
  expect(await rig.status()).toMatchObject({ fallback_count: 0, failure_count: 3 });
});

test('a refresh that cannot be saved fails, changes nothing, and the next catches up', async () => {
  const root = newFolder();
  const disk = new SimulatedDisk(root);
  replaceDisk(disk);
  onTestFinished(() => replaceDisk(REAL_DISK));
  const rig = await Rig.open(
    `${SALES} ${view(DAILY)} DELETE FROM sales WHERE amount = 10`,
    {},
    join(root, 'db'),
  );
  const before = await rig.rows('FROM v ORDER BY ALL');
  const failSyncs = (count: number) => {
    let left = count;
    disk.beforeStep = (step) => {
      if (step.startsWith('sync ') && left-- > 0)
        throw Object.assign(new Error('I/O error'), { code: 'EIO' });
    };
  };
  await rig.moved();
  for (const count of [1, Infinity]) {
    failSyncs(count);
    expect([await rig.refresh(), await rig.moved()]).toEqual([
      'FAILED NONE OTHER',
      ['tasks{failed,none}', 'failures{other}'],
    ]);
    expect(await rig.rows('FROM v ORDER BY ALL')).toEqual(before);
  }
  await expect(rig.exec(view('FROM sales', 'w'))).rejects.toMatchObject({ code: 'REFRESH_FAILED' });
  failSyncs(0);
  expect(await rig.status()).toMatchObject({ last_failure_reason: 'OTHER', is_stale: true });
  expect(await rig.refresh('INCREMENTAL')).toBe('SUCCESS INCREMENTAL');
  await rig.reopen();
  await rig.expectFresh(DAILY);
  expect([await rig.rows('SHOW TABLES'), rig.logged('sales')]).toEqual([[['sales'], ['v']], 0]);
});
