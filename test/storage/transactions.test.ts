import { readdirSync } from 'node:fs';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { sessionOf } from '../../runtime/connection.ts';
import { type Connection, type Database, open } from '../../runtime/index.ts';
import { injectFault } from '../../runtime/inspect.ts';
import { changesSince, withFollower } from '../../runtime/storage/changes.ts';
import type { TableState } from '../../runtime/storage/model.ts';
import { liveRows } from '../../runtime/storage/parts.ts';
import { expectNoLeak } from '../support/leaks.ts';
import { newFolder } from './scratch.ts';

const CONFLICT = { code: 'CONFLICT' };

describe.each(['in memory', 'on disk'])('%s', (where) => {
  let folder: string | undefined;
  let db: Database;
  let a: Connection;
  let b: Connection;

  const rows = async (sql: string, on: Connection = db) => (await on.query(sql, { rowMode: 'array' })).rows;
  const storage = () => sessionOf(db).engine.storage;
  const state = (name: string) => storage().timeline.tip.relations.get(name) as TableState;

  async function reopen() {
    if (folder === undefined) return;
    await db.close();
    db = await open(folder);
  }

  beforeEach(async () => {
    folder = where === 'on disk' ? newFolder() : undefined;
    db = await open(folder);
    [a, b] = [db.connect(), db.connect()];
    await db.exec('CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 0), (2, 0)');
  });

  afterEach(async () => {
    await db.close();
    expectNoLeak();
  });

  test('a transaction sees its snapshot and its own changes, and others see all of them or none', async () => {
    await a.exec('BEGIN; UPDATE t SET n = 5 WHERE id = 1; CREATE TABLE u AS SELECT 7 AS x');
    await b.exec('INSERT INTO t VALUES (3, 0)');
    expect(await rows('FROM t ORDER BY id', a)).toEqual([
      [1, 5],
      [2, 0],
    ]);
    expect(await rows('SELECT sum(n)::INT, count(*) FROM t')).toEqual([[0, 3]]);
    await expect(db.query('FROM u')).rejects.toMatchObject({ code: 'QUERY_VALIDATION' });
    await a.exec('COMMIT');
    await reopen();
    expect(await rows('SELECT id, n + x FROM t, u ORDER BY id')).toEqual([
      [1, 12],
      [2, 7],
      [3, 7],
    ]);
  });

  test('transaction() commits when its work returns, and rolls back when it throws', async () => {
    const inserting = (tx: Connection) => tx.exec('INSERT INTO t VALUES (3, 0); DROP TABLE IF EXISTS none');
    const failure = new Error('mine');
    await expect(db.transaction((tx) => inserting(tx).then(() => Promise.reject(failure)))).rejects.toBe(
      failure,
    );
    expect(await rows('SELECT count(*) FROM t')).toEqual([[2]]);
    const leaked = await db.transaction((tx) => inserting(tx).then(() => tx));
    expect(await rows('SELECT count(*) FROM t')).toEqual([[3]]);
    await expect(leaked.exec('DELETE FROM t')).rejects.toThrow('The transaction has ended');
  });

  test('a failed statement leaves its transaction as it was, but a failed script ends the one that it began', async () => {
    await a.exec('BEGIN; INSERT INTO t VALUES (3, 0)');
    await expect(
      a.exec("UPDATE t SET n = (CASE id WHEN 3 THEN 'x' ELSE '1' END)::INT"),
    ).rejects.toMatchObject({ code: 'DATA_ERROR' });
    await a.exec('COMMIT');
    await expect(a.exec('BEGIN; DELETE FROM t; FROM missing; COMMIT')).rejects.toThrow('missing');
    expect(await rows('SELECT count(*), max(n) FROM t', a)).toEqual([[3, 0]]);
    await expect(a.exec('COMMIT')).rejects.toThrow('No transaction is open');
    await expect(a.exec('BEGIN; BEGIN')).rejects.toThrow('already open');
    await expect(a.exec('BEGIN READ ONLY; DELETE FROM t')).rejects.toThrow('read-only');
  });

  test.each([
    ['UPDATE t SET n = 1 WHERE id = 1', 'UPDATE t SET n = 2 WHERE id = 1'],
    ['DELETE FROM t WHERE id = 1', 'UPDATE t SET n = 2'],
    ['TRUNCATE t', 'DELETE FROM t WHERE id = 2'],
    ['ALTER TABLE t ADD COLUMN c INT', 'INSERT INTO t VALUES (3, 0)'],
    ['INSERT INTO t VALUES (3, 0)', 'DROP TABLE t'],
    ['ALTER TABLE t RENAME TO u', 'INSERT INTO t VALUES (3, 0)'],
    ['CREATE TABLE u (x INT)', 'CREATE VIEW u AS SELECT 1'],
  ])('of %s and %s, the later to commit conflicts and changes nothing', async (first, second) => {
    await a.exec(`BEGIN; ${first}`);
    await b.exec(`BEGIN; CREATE TABLE witness (x INT); ${second}`);
    await a.exec('COMMIT');
    await expect(b.exec('COMMIT')).rejects.toMatchObject(CONFLICT);
    await expect(b.query('FROM witness')).rejects.toThrow('does not exist');
  });

  test('appends conflict only on a key, and changes to different rows not at all', async () => {
    await db.exec('CREATE TABLE k (id INT PRIMARY KEY)');
    await a.exec('BEGIN; INSERT INTO k VALUES (1); UPDATE t SET n = 1 WHERE id = 1');
    await b.exec('BEGIN; INSERT INTO k VALUES (2); UPDATE t SET n = 2 WHERE id = 2');
    await db.exec('BEGIN; INSERT INTO k VALUES (3), (2)');
    await Promise.all([a.exec('COMMIT'), b.exec('COMMIT')]);
    await expect(db.exec('COMMIT')).rejects.toMatchObject(CONFLICT);
    expect(await rows('FROM k JOIN t USING (id) ORDER BY id')).toEqual([
      [1, 1],
      [2, 2],
    ]);
    expect(await rows('SELECT count(*) FROM k')).toEqual([[2]]);
  });

  test('a key is refused wherever its twin lies, and is free again once that is deleted', async () => {
    await db.exec(`CREATE TABLE k (id INT PRIMARY KEY, name TEXT UNIQUE, x DOUBLE UNIQUE);
      INSERT INTO k SELECT i, NULL, NULL FROM range(3000) r(i); INSERT INTO k VALUES (5000, 'a', 0.0)`);
    const twins = [
      "(2999, 'b', 1)",
      "(5000, 'b', 1)",
      "(1e4, 'a', 1)",
      "(1e4, 'b', -0.0::DOUBLE)",
      "(1e4, 'b', 1), (1e4, 'c', 2)",
    ];
    for (const values of twins)
      await expect(db.exec(`INSERT INTO k VALUES ${values}`)).rejects.toMatchObject({ code: 'DATA_ERROR' });
    await db.exec("DELETE FROM k WHERE id > 2998; INSERT INTO k VALUES (2999, 'a', 0), (5000, NULL, NULL)");
    expect(await rows('SELECT count(*) FROM k')).toEqual([[3001]]);
  });

  test('lone statements that arrive together all take effect, and share their syncs', async () => {
    const { store } = storage();
    const save = store && vi.spyOn(store, 'save');
    await Promise.all(
      Array.from({ length: 50 }, (_, id) =>
        db.connect().query('INSERT INTO t VALUES ($1, 1)', { params: [id + 3] }),
      ),
    );
    expect(save?.mock.calls.length ?? 1).toBe(1);
    await Promise.all(Array.from({ length: 6 }, () => db.exec('UPDATE t SET n = n + 1 WHERE id = 1')));
    await reopen();
    expect(await rows('SELECT count(*), sum(n)::INT FROM t')).toEqual([[52, 56]]);
  });

  test('compaction conflicts with nobody, and an old snapshot still reads what it replaced', async () => {
    await db.exec('INSERT INTO t SELECT i, 0 FROM range(3, 100000) r(i); DELETE FROM t WHERE id % 5 = 0');
    await a.exec('BEGIN; DELETE FROM t WHERE id % 5 = 1');
    await b.exec('BEGIN; DELETE FROM t WHERE id = 70002');
    await db.exec('DELETE FROM t WHERE id % 5 = 2; CHECKPOINT; DELETE FROM t WHERE id % 5 = 3; CHECKPOINT');
    expect(await rows('SELECT count(*) FROM t', b)).toEqual([[79_999]]);
    await a.exec('COMMIT');
    await expect(b.exec('COMMIT')).rejects.toMatchObject(CONFLICT);
    await reopen();
    expect(await rows('SELECT id % 5, count(*) FROM t GROUP BY 1')).toEqual([[4, 20_000]]);
  });

  test('nor with a transaction that begins while it is being saved', async () => {
    const { store } = storage();
    const save = store?.save.bind(store);
    const begin = () => a.exec('BEGIN; DELETE FROM t WHERE id = 2');
    if (store)
      vi.spyOn(store, 'save').mockImplementationOnce((version) => begin().then(() => save?.(version)));
    else await begin();
    await db.exec('CHECKPOINT');
    await a.exec('COMMIT');
    expect(await rows('FROM t')).toEqual([[1, 0]]);
  });

  test('a compaction that fails does not fail the commit before it', async () => {
    const values = (first: number) => Array.from({ length: 1100 }, (_, at) => `(${first + at}, 0)`).join();
    await db.exec(`INSERT INTO t VALUES ${values(3)}`);
    const injection = injectFault({ kind: 'error', step: 0 });
    await db.exec(`INSERT INTO t VALUES ${values(2000)}`, { scheduleSeed: 1 });
    expect(injection.hasStruck).toBe(true);
    expect(await rows('SELECT count(*) FROM t')).toEqual([[2202]]);
  });

  test('a volatile default differs in each row and each statement', async () => {
    await db.exec(`ALTER TABLE t ADD COLUMN r UUID DEFAULT uuid();
      INSERT INTO t (id) VALUES (3), (4); INSERT INTO t (id) VALUES (5), (6)`);
    expect(await rows('SELECT count(DISTINCT r) FROM t')).toEqual([[6]]);
  });

  test('many small commits end up in few segments, in order, and dead files go', async () => {
    for (let id = 3; id < 4500; id += 9) {
      const values = Array.from({ length: 9 }, (_, at) => `(${id + at}, 0)`);
      await db.exec(`INSERT INTO t VALUES ${values.join()}`);
    }
    for (let id = 4503; id < 60_000; id += 3000)
      await db.exec(`INSERT INTO t SELECT i, 0 FROM range(${id}, ${id + 3000}) r(i)`);
    expect(state('t').parts.length).toBeLessThan(9);
    await db.exec('CHECKPOINT');
    expect(
      await rows(
        'SELECT count(*), bool_and(id = place) FROM (SELECT id, row_number() OVER () AS place FROM t)',
      ),
    ).toEqual([[61_502, true]]);
    const files = () =>
      folder === undefined
        ? []
        : readdirSync(folder, { recursive: true }).filter((name) => String(name).endsWith('.parquet'));
    expect(files()).toHaveLength(folder === undefined ? 0 : state('t').parts.length);
    await db.exec('DROP TABLE t');
    await vi.waitFor(() => expect(files()).toEqual([]));
  });

  test('thousands of small places are compacted in little memory', async () => {
    const places = folder === undefined ? 3000 : 150;
    await db.exec(`CREATE TABLE p PARTITION BY (p) AS SELECT i, (i * 7919 % ${places})::DOUBLE * -1 AS p FROM range(30000) r(i);
      BEGIN; DELETE FROM p WHERE i % 7 = 0`);
    await a.exec('DELETE FROM p WHERE i % 7 = 1; CHECKPOINT');
    await db.exec('COMMIT');
    expect(await rows('SELECT count(*), min(i % 7) FROM p')).toEqual([[21_428, 2]]);
    expect(state('p').parts).toHaveLength(places);
    expect(Number(/^bobbin_memory_in_use_bytes (.*)/m.exec(await db.metrics())?.[1])).toBeLessThan(2 ** 24);
  });

  test('a temporary table belongs to its session, hides a lasting one, and goes with the session', async () => {
    await a.exec("CREATE TEMP TABLE t AS SELECT 'mine' AS x");
    await a.transaction((tx) => tx.exec("INSERT INTO t VALUES ('too')"));
    expect([await rows('FROM t', a), await rows('SELECT count(*) FROM t', b)]).toEqual([
      [['mine'], ['too']],
      [[2]],
    ]);
    await a.close();
    expect(storage().timeline.tip.relations.size).toBe(1);
    await expect(a.query('SELECT 1')).rejects.toThrow('closed');
    await db.exec('CREATE TEMP TABLE u (x INT)');
    await reopen();
    expect(storage().timeline.tip.relations.size).toBe(folder === undefined ? 2 : 1);
  });

  test('changes are kept until every follower has read them, across compaction and reopening', async () => {
    const follow = (name: string, version: number | undefined) =>
      storage().timeline.publish(new Map([['t', withFollower(state('t'), name, version)]]));
    const counts = (version: number) => {
      const { added, deleted } = changesSince(state('t'), version);
      return [added, deleted].map((parts) => parts.reduce((sum, part) => sum + liveRows(part), 0));
    };
    const start = storage().timeline.tip.number;
    await follow('slow', start);
    await db.exec('INSERT INTO t SELECT i, 0 FROM range(3, 5003) r(i); INSERT INTO t VALUES (0, 0)');
    const middle = storage().timeline.tip.number;
    await follow('quick', middle);
    await db.exec('UPDATE t SET n = 1 WHERE id < 10; DELETE FROM t WHERE id >= 5000; CHECKPOINT');
    await reopen();
    expect([counts(start), counts(middle)]).toEqual([
      [5011, 13],
      [10, 13],
    ]);
    await follow('slow', undefined);
    expect(counts(start)).toEqual([10, 13]);
    await db.exec(`BEGIN; ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (-1, 0);
      ALTER TABLE u RENAME TO t; ALTER TABLE t ADD COLUMN c INT; DELETE FROM t WHERE id = 20; COMMIT`);
    expect(counts(start)).toEqual([11, 14]);
    await follow('quick', storage().timeline.tip.number);
    expect(state('t').changes).toBeUndefined();
  });
});
