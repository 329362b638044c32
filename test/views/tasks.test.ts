/** When refreshes run, what waits for them, and what stops them. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import { expectNoLeak } from '../support/leaks.ts';
import { newFolder } from '../storage/scratch.ts';
import { outcomeOf, Rig, refusal } from './rig.ts';

afterAll(expectNoLeak);

const TABLE = 'CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1);';
const view = (name: string, options = '', query = 'FROM t') =>
  `CREATE MATERIALIZED VIEW ${name} ${options} AS ${query};`;
const ENDLESS = view('slow', 'BUILD DEFERRED', 'SELECT max(hash(range + n)) FROM range(1000000000000), t');
const POLLING = { interval: 1, timeout: 30_000 };

/** Gives the code of its error, if it has one. */
function started(rig: Rig, statement: string, options = {}): Promise<string> {
  return rig.db
    .connect()
    .query(statement, options)
    .then(
      () => 'done',
      (error: { code: string }) => error.code,
    );
}

const refreshing = (rig: Rig, name: string, options = {}) =>
  started(rig, `REFRESH MATERIALIZED VIEW ${name}`, options);

test('readers see the old view until the commit, and a change made meanwhile is left for the next', async () => {
  const rig = await Rig.open(`${TABLE} ${view('v')} INSERT INTO t VALUES (2)`);
  const [release, reader] = [rig.hold(), rig.db.connect()];
  const tasks = [refreshing(rig, 'v'), refreshing(rig, 'v')];
  await rig.untilTasks(2);
  await rig.exec('INSERT INTO t VALUES (3)');
  await reader.exec('BEGIN');
  expect(await rig.rows('FROM v')).toEqual([[1]]);
  expect(
    await rig.rows(
      "SELECT Status, IvmRefreshMethod, StartTime IS NULL, FinishTime FROM tasks('mv') WHERE Trigger = 'MANUAL'",
    ),
  ).toEqual([
    ['RUNNING', null, false, null],
    ['PENDING', null, true, null],
  ]);
  release();
  await Promise.all(tasks);
  expect(rig.ended.slice(1).map(outcomeOf)).toEqual(['SUCCESS INCREMENTAL', 'SUCCESS INCREMENTAL']);
  await rig.expectFresh('FROM t');
  expect((await reader.query('FROM v')).rows).toEqual([{ n: 1 }]);
});

describe('ON COMMIT', () => {
  test('a commit returns once the views over its tables are fresh, at any depth', async () => {
    const sum = 'SELECT sum(n) AS n FROM a';
    const rig = await Rig.open(`${TABLE} CREATE TABLE other (n INTEGER); CREATE VIEW plain AS FROM t;
      ${view('a', 'ON COMMIT', 'FROM plain')} ${view('b', 'ON COMMIT', sum)} ${view('c', 'REFRESH COMPLETE ON COMMIT', 'FROM b')}
      INSERT INTO other VALUES (1); BEGIN; INSERT INTO t VALUES (9); ROLLBACK; BEGIN; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)`);
    expect(rig.ended).toHaveLength(3);
    await rig.exec('COMMIT');
    expect(rig.ended.slice(3).map((task) => `${task.MvName} ${task.Trigger} ${outcomeOf(task)}`)).toEqual([
      'a COMMIT SUCCESS INCREMENTAL',
      'b COMMIT SUCCESS INCREMENTAL',
      'c COMMIT SUCCESS NULL',
    ]);
    expect(await rig.rows('FROM c')).toEqual([[6]]);
  });

  test('waiting refreshes merge into one, however full the queue is', async () => {
    const rig = await Rig.open(TABLE + view('v', 'ON COMMIT'), { refreshQueueSize: 0 });
    const release = rig.hold();
    const inserts = [2, 3, 4, 5].map((n) => started(rig, `INSERT INTO t VALUES (${n})`));
    await expect.poll(() => rig.rows('SELECT count(*) FROM t'), POLLING).toEqual([[5]]);
    release();
    expect(await Promise.all(inserts)).toEqual(['done', 'done', 'done', 'done']);
    expect(rig.ended.map(({ Trigger }) => Trigger)).toEqual(['CREATE', 'COMMIT', 'COMMIT']);
    await rig.expectFresh('FROM t');
  });

  test('a commit waits for the views above, though another task has done its own work', async () => {
    const rig = await Rig.open(TABLE + view('v') + view('a', 'ON COMMIT') + view('b', 'ON COMMIT', 'FROM a'));
    const release = rig.hold();
    const manual = [refreshing(rig, 'v COMPLETE'), refreshing(rig, 'a')];
    await rig.untilTasks(2);
    const seen = started(rig, 'INSERT INTO t VALUES (2)').then(() => rig.rows('SELECT count(*) FROM b'));
    await rig.untilTasks(3);
    release();
    expect(await seen).toEqual([[2]]);
    await Promise.all(manual);
  });

  test('a commit during the first build is not missed', async () => {
    const rig = await Rig.open(TABLE);
    const release = rig.hold();
    const creation = started(rig, view('v', 'ON COMMIT'));
    await rig.untilTasks(1);
    await rig.exec('INSERT INTO t VALUES (2)');
    release();
    expect(await creation).toBe('done');
    expect(await rig.rows('FROM v ORDER BY n')).toEqual([[1], [2]]);
  });

  test('a failed refresh does not undo the commit, and is not tried again on opening', async () => {
    const query = 'SELECT n::TINYINT FROM t';
    const rig = await Rig.open(
      `${TABLE} ${view('v', 'ON COMMIT', query)} INSERT INTO t VALUES (1000)`,
      {},
      newFolder(),
    );
    await rig.reopen();
    expect(await rig.rows("SELECT Status FROM tasks('mv')")).toEqual([['SUCCESS'], ['FAILED']]);
    expect(await rig.rows('SELECT (SELECT count(*) FROM t), count(*) FROM v')).toEqual([[2, 1]]);
    await rig.exec('UPDATE t SET n = 2 WHERE n = 1000');
    await rig.expectFresh(query);
  });

  test.each(['', 'REFRESH COMPLETE', 'BUILD DEFERRED'])(
    'a refresh that was cut off is made on opening: %s',
    async (options) => {
      const rig = await Rig.open(TABLE + view('v', `${options} ON COMMIT`), {}, newFolder());
      rig.hold();
      const insert = started(rig, 'INSERT INTO t VALUES (2)');
      await rig.untilTasks(1);
      await rig.reopen();
      expect(await insert).toBe('done');
      expect(await rig.rows('FROM v ORDER BY n')).toEqual([[1], [2]]);
      await rig.reopen();
      expect(await rig.rows("SELECT Status FROM tasks('mv') WHERE Trigger = 'COMMIT'")).toEqual([
        ['CANCELED'],
        ['SUCCESS'],
      ]);
    },
  );
});

describe('a schedule', () => {
  const OFTEN = 'ON SCHEDULE EVERY 1 MILLISECOND';

  test('refreshes its view, also after a restart, until it is dropped', async () => {
    const rig = await Rig.open(
      TABLE + view('v', OFTEN) + view('rare', 'ON SCHEDULE EVERY 9999 WEEKS'),
      {},
      newFolder(),
    );
    await rig.reopen();
    await rig.exec('INSERT INTO t VALUES (2)');
    await expect.poll(() => rig.rows('SELECT count(*) FROM v'), POLLING).toEqual([[2]]);
    await rig.exec('DROP MATERIALIZED VIEW v');
    await rig.untilTasks(0);
    expect(await rig.rows("SELECT MvName, Trigger FROM tasks('mv')")).toEqual([['rare', 'CREATE']]);
    expect((await rig.moved()).filter((name) => name.includes('fail'))).toEqual([]);
  });

  test('that the queue turns away counts as rejected and as canceled', async () => {
    const rig = await Rig.open(TABLE + ENDLESS, { refreshQueueSize: 0 });
    const running = refreshing(rig, 'slow');
    await rig.untilTasks(1);
    await rig.exec(view('v', `BUILD DEFERRED ${OFTEN}`));
    await expect.poll(() => rig.ended.length, POLLING).toBeGreaterThan(0);
    expect(await rig.status()).toMatchObject({ consecutive_failures: 0, last_method: null });
    await rig.exec('DROP MATERIALIZED VIEW v');
    await rig.untilTasks(1);
    expect(rig.ended[0]).toMatchObject({
      Status: 'CANCELED',
      StartTime: null,
      ErrorMsg: expect.stringMatching(/full/),
    });
    const each = (name: string) => rig.ended.map(() => name);
    expect(await rig.moved()).toEqual([...each('tasks{canceled,none}'), ...each('schedule_rejected')]);
    await rig.db.close();
    expect(await running).toBe('CANCELLED');
  });

  test('never keeps Node alive, though each refresh outlasts the period and the queue overflows', async () => {
    const views = ['a', 'b', 'c'].map((name) =>
      view(name, `BUILD DEFERRED REFRESH COMPLETE ${OFTEN}`, 'SELECT sum(hash(range)) FROM range(500000)'),
    );
    const script = `import { open } from 'bobbin-sql';
      const db = await open(${JSON.stringify(newFolder())}, { threads: 1, refreshQueueSize: 1 });
      const alive = setInterval(() => {}, 1000);
      db.on('refresh', ({ Status }) => Status === 'SUCCESS' && clearInterval(alive));
      await db.exec(${JSON.stringify(`BEGIN; ${views.join('')} COMMIT`)});
      process.on('exit', () => console.log('exited'));`;
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ['--input-type=module', '--eval', script],
      { timeout: 30_000 },
    );
    expect(stdout).toBe('exited\n');
  });
});

test('a manual refresh into a full queue is refused, and counts only as rejected', async () => {
  const rig = await Rig.open(`${TABLE} ${view('v')} INSERT INTO t VALUES (2)`, { refreshQueueSize: 1 });
  await rig.moved();
  const release = rig.hold();
  const admitted = [refreshing(rig, 'v'), refreshing(rig, 'v')];
  await rig.untilTasks(2);
  expect([await refreshing(rig, 'v'), await rig.moved()]).toEqual(['QUEUE_FULL', ['schedule_rejected']]);
  release();
  expect([await Promise.all(admitted), await refreshing(rig, 'v')]).toEqual([['done', 'done'], 'done']);
});

describe('cancelling', () => {
  const stoppers: Record<string, (rig: Rig, abort: AbortController) => unknown> = {
    'a statement': (rig) => rig.exec(`CANCEL MATERIALIZED VIEW TASK ${rig.engine.views.tasks[0].id}`),
    'a signal': (_, abort) => abort.abort(),
    DROP: (rig) => rig.exec('DROP MATERIALIZED VIEW slow'),
    'OR REPLACE': (rig) => rig.exec('CREATE OR REPLACE MATERIALIZED VIEW slow BUILD DEFERRED AS SELECT 1'),
  };

  test.each(Object.keys(stoppers))(
    'by %s leaves the summary as it was, and the queue moves on',
    async (how) => {
      const rig = await Rig.open(TABLE + ENDLESS + view('v', 'BUILD DEFERRED'));
      const abort = new AbortController();
      const tasks = [refreshing(rig, 'slow', { signal: abort.signal }), refreshing(rig, 'v')];
      await rig.untilTasks(2);
      await stoppers[how](rig, abort);
      expect(await Promise.all(tasks)).toEqual(['CANCELLED', 'done']);
      expect(rig.ended[0]).toMatchObject({
        Status: 'CANCELED',
        IvmRefreshMethod: 'NONE',
        FinishTime: null,
        DurationMs: null,
      });
      expect(await rig.moved()).toEqual(['tasks{success,complete}', 'tasks{canceled,none}']);
      expect(
        await rig.rows(
          "FROM information_schema.ivm_mv_status WHERE failure_count > 0 OR last_method = 'NONE'",
        ),
      ).toEqual([]);
      expect(rig.table('t').followers.size).toBe(1);
    },
  );

  test('by a timeout, while the task waits or runs, and by closing', async () => {
    const rig = await Rig.open(TABLE + ENDLESS, {}, newFolder());
    expect(await refreshing(rig, 'slow', { timeoutMs: 150 })).toBe('TIMEOUT');
    const tasks = [refreshing(rig, 'slow'), refreshing(rig, 'slow')];
    await rig.untilTasks(2);
    expect(await refreshing(rig, 'slow', { timeoutMs: 150 })).toBe('TIMEOUT');
    await rig.reopen();
    expect(await Promise.all(tasks)).toEqual(['CANCELLED', 'CANCELLED']);
    expect(await rig.rows("SELECT DISTINCT Status FROM tasks('mv')")).toEqual([['CANCELED']]);
    expect(await rig.rows("SELECT count(*) FROM tasks('mv')")).toEqual([[rig.ended.length]]);
    await expect(rig.exec(`CANCEL MATERIALIZED VIEW TASK ${rig.ended[0].TaskId}`)).rejects.toMatchObject(
      refusal('QUERY_VALIDATION', 'No task'),
    );
  });

  test('a refresh that has done its work leaves the changes for the next', async () => {
    const rig = await Rig.open(`${TABLE} ${view('v')} UPDATE t SET n = 2`);
    const [release, abort] = [rig.hold(), new AbortController()];
    const task = refreshing(rig, 'v', { signal: abort.signal });
    await rig.untilTasks(1);
    abort.abort();
    release();
    expect([await task, await rig.rows('FROM v')]).toEqual(['CANCELLED', [[1]]]);
    expect([await rig.refresh('INCREMENTAL'), await rig.rows('FROM v')]).toEqual([
      'SUCCESS INCREMENTAL',
      [[2]],
    ]);
  });

  test('a CREATE leaves no view, unless it is too late, and then the statement succeeds', async () => {
    const rig = await Rig.open(TABLE);
    const [release, early, late] = [rig.hold(), new AbortController(), new AbortController()];
    const creation = started(rig, view('v'), { signal: early.signal });
    await rig.untilTasks(1);
    early.abort();
    expect([await creation, await rig.rows('SHOW TABLES'), rig.table('t').followers.size]).toEqual([
      'CANCELLED',
      [['t']],
      0,
    ]);
    release();
    rig.db.on('refresh', () => late.abort());
    expect([await started(rig, view('v'), { signal: late.signal }), await rig.rows('FROM v')]).toEqual([
      'done',
      [[1]],
    ]);
  });
});

test('a CREATE that waits in the queue does not overwrite a table that has taken its name', async () => {
  const rig = await Rig.open(`${TABLE} ${view('v')} CREATE TABLE precious AS SELECT 42 AS n`);
  const release = rig.hold();
  const tasks = [refreshing(rig, 'v COMPLETE'), started(rig, view('w'))];
  await rig.untilTasks(2);
  await rig.exec('ALTER TABLE precious RENAME TO w');
  release();
  expect([await Promise.all(tasks), await rig.rows('FROM w')]).toEqual([['done', 'CONFLICT'], [[42]]]);
});

test('a refresh is in conflict with no transaction', async () => {
  const rig = await Rig.open(`${TABLE} ${view('v')} ${view('w')} INSERT INTO t VALUES (2)`);
  const other = rig.db.connect();
  await other.exec(
    'BEGIN; DROP MATERIALIZED VIEW w; INSERT INTO t VALUES (3); ALTER TABLE t ALTER n SET DEFAULT 4; DELETE FROM t WHERE n = 1',
  );
  await rig.refresh('INCREMENTAL');
  await rig.refresh('INCREMENTAL', 'w');
  await rig.exec(view('late'));
  await other.exec('COMMIT');
  for (const name of ['v', 'late']) {
    expect(await rig.refresh('INCREMENTAL', name)).toBe('SUCCESS INCREMENTAL');
    expect(await rig.rows(`FROM ${name} ORDER BY n`)).toEqual([[2], [3]]);
  }
  expect([rig.table('t').followers.size, rig.logged('t')]).toEqual([2, 0]);
});

test('a table that is altered during a refresh has the view rebuilt by the next', async () => {
  const rig = await Rig.open(`${TABLE} ${view('v')} INSERT INTO t VALUES (2)`);
  const release = rig.hold();
  const task = refreshing(rig, 'v');
  await rig.untilTasks(1);
  await rig.exec(
    "BEGIN; ALTER TABLE t ADD COLUMN s VARCHAR DEFAULT 'x'; ALTER TABLE t DROP COLUMN n; COMMIT",
  );
  release();
  expect([await task, await rig.rows('FROM v ORDER BY n')]).toEqual(['done', [[1], [2]]]);
  expect([await rig.refresh('INCREMENTAL'), await rig.rows('FROM v')]).toEqual([
    'SUCCESS COMPLETE',
    [['x'], ['x']],
  ]);
});
