/** However a query ends, it ends alone and leaves nothing behind. */
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { type Database, open } from '../../runtime/index.ts';
import { inspectEngine, workerThreads } from '../../runtime/inspect.ts';
import { StatementRun } from '../../runtime/statements/run.ts';
import { expectNoLeak } from '../support/leaks.ts';

const ENDLESS = {
  scan: 'SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 8',
  'cross join': 'SELECT count(*) FROM range(1000000) a, range(1000000) b WHERE (a.range + b.range) % 9 = 10',
  'top-N': 'SELECT range FROM range(1000000000000000) ORDER BY range % 1001 LIMIT 5',
  'step of a recursion': `WITH RECURSIVE r(n) AS (
    SELECT 1 UNION SELECT n + 1 FROM r, range(1000000000000000) WHERE range % 7 = n + 7) FROM r`,
};

let db: Database;

beforeEach(async () => {
  db = await open(undefined, { threads: 2 });
});

afterEach(async () => {
  vi.restoreAllMocks();
  await db.close();
  expectNoLeak();
});

async function actorsAreRunning() {
  while (inspectEngine().liveActors === 0) await setImmediate();
}

async function expectStillWorking() {
  expect((await db.query('SELECT sum(range)::INT AS n FROM range(100000) WHERE range < 4')).rows).toEqual([
    { n: 6 },
  ]);
}

describe.each(Object.entries(ENDLESS))('an endless %s', (_, query) => {
  test('is cancelled by its signal', async () => {
    const controller = new AbortController();
    const running = db.query(query, { signal: controller.signal });
    await actorsAreRunning();
    controller.abort('enough');
    await expect(running).rejects.toMatchObject({ code: 'CANCELLED', cause: 'enough' });
    expectNoLeak();
    await expectStillWorking();
  });

  test.each([{}, { scheduleSeed: 3 }])('times out with %o', async (settings) => {
    await expect(db.query(query, { timeoutMs: 60, ...settings })).rejects.toMatchObject({ code: 'TIMEOUT' });
    expectNoLeak();
  });
});

test('a signal that is already aborted runs nothing', async () => {
  const creating = db.exec('CREATE TABLE t (a INT)', { signal: AbortSignal.abort() });
  await expect(creating).rejects.toMatchObject({ code: 'CANCELLED' });
  await expect(db.query('FROM t')).rejects.toMatchObject({ code: 'QUERY_VALIDATION' });
});

test.each([
  ['DATA_ERROR', "SELECT sum(CASE WHEN range = 900000 THEN 'x' ELSE '1' END::INT) FROM range(1000000)", {}],
  ['DATA_ERROR', 'SELECT max(range::INT * 4000) FROM range(1000000)', {}],
  ['FILE_ERROR', "FROM 'no-such-file.parquet'", {}],
  ['OUT_OF_MEMORY', 'SELECT list(range) FROM range(50000000)', { memoryLimit: '8MB' }],
  [
    'OUT_OF_MEMORY',
    "CREATE TABLE t AS SELECT 'row number ' || range FROM range(50000000)",
    { memoryLimit: '8MB' },
  ],
  ['DATA_ERROR', 'WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 + 0 // (n - 50) FROM r) FROM r', {}],
  [
    'OUT_OF_MEMORY',
    'WITH RECURSIVE r(n) AS (FROM range(20000) UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r',
    { memoryLimit: '8MB' },
  ],
  ['DATA_ERROR', "WITH x AS (SELECT random() AS r FROM range(9000)) SELECT (r || 'x')::INT FROM x", {}],
])('%s fails one query and leaves no page: %s', async (code, query, options) => {
  await expect(db.query(query, options)).rejects.toMatchObject({ name: 'SqlError', code });
  expectNoLeak();
  await expectStillWorking();
});

test('short queries finish while long ones run', async () => {
  const controller = new AbortController();
  const long = Object.values(ENDLESS).map((query) =>
    db.query(query, { signal: controller.signal }).catch((e) => e.code),
  );
  await actorsAreRunning();
  await Promise.all(Array.from({ length: 30 }, expectStillWorking));
  controller.abort();
  expect(await Promise.all(long)).toEqual(long.map(() => 'CANCELLED'));
});

test('closing cancels what is running or waiting, and refuses what comes after', async () => {
  const stream = db.stream('FROM range(10000000000)');
  await stream.columns();
  const statements = [ENDLESS.scan, `CREATE TABLE a AS ${ENDLESS.scan}`, 'CREATE TABLE b (x INT)'];
  const codes = Promise.all(statements.map((text) => db.query(text).catch((error) => error.code)));
  await db.close();
  expectNoLeak();
  expect(await codes).toEqual(['CANCELLED', 'CANCELLED', 'CANCELLED']);
  await expect(stream[Symbol.asyncIterator]().next()).rejects.toMatchObject({ code: 'CANCELLED' });
  await expect(db.query('SELECT 1')).rejects.toThrow('The database is closed');
});

test('a writer that waits for its turn can time out, and those behind it still wait theirs', async () => {
  const controller = new AbortController();
  const first = db
    .exec(`CREATE TABLE a AS ${ENDLESS.scan}`, { signal: controller.signal })
    .catch((e) => e.code);
  const second = db.exec('CREATE TABLE a (y INT)', { timeoutMs: 20 });
  const third = db.exec('CREATE TABLE a (x INT)');
  await expect(second).rejects.toMatchObject({ code: 'TIMEOUT' });
  await expect(db.query('FROM a')).rejects.toMatchObject({ code: 'QUERY_VALIDATION' });
  controller.abort();
  await third;
  expect(await first).toBe('CANCELLED');
  expect((await db.query('FROM a')).columns).toEqual([{ name: 'x', type: 'INTEGER' }]);
});

describe('a recursion of many short rounds', () => {
  const COUNTING = 'WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r) SELECT max(n) FROM r';

  test('lets a timer cancel it', async () => {
    const running = db.query(COUNTING, { signal: AbortSignal.timeout(150) });
    await expect(running).rejects.toMatchObject({ code: 'CANCELLED' });
    expectNoLeak();
  });

  test('times out', async () => {
    await expect(db.query(COUNTING, { timeoutMs: 150 })).rejects.toMatchObject({ code: 'TIMEOUT' });
    expectNoLeak();
  });
});

describe('a key check', () => {
  const INSERT = "INSERT INTO t SELECT range, 'new' FROM range(1, 400000)";

  beforeEach(() => db.exec("CREATE TABLE t (k BIGINT PRIMARY KEY, s TEXT); INSERT INTO t VALUES (0, 'old')"));

  async function expectUnchangedAfter(failing: () => Promise<unknown>, code: string) {
    const { pagesInUse } = inspectEngine();
    await expect(failing()).rejects.toMatchObject({ code });
    expect(inspectEngine()).toMatchObject({ pagesInUse, liveActors: 0 });
    expect((await db.query('SELECT s FROM t')).rows).toEqual([{ s: 'old' }]);
  }

  test('that fails frees the new rows', () =>
    expectUnchangedAfter(() => db.exec("INSERT INTO t SELECT range, 'new' FROM range(50000)"), 'DATA_ERROR'));

  test('that runs out of memory frees the new rows', async () => {
    const options = { memoryLimit: '8MB', executionMode: 'pipeline' } as const;
    // Without the key, the same rows fit.
    const rows = "SELECT [range::INT], 'new' FROM range(200000)";
    await db.exec(
      `CREATE TABLE u AS ${rows}; CREATE OR REPLACE TABLE u (k INT[] PRIMARY KEY, s TEXT)`,
      options,
    );
    await expectUnchangedAfter(() => db.exec(`INSERT INTO u ${rows}`, options), 'OUT_OF_MEMORY');
  });

  test.each([
    ['CANCELLED', (controller) => controller.abort()],
    ['TIMEOUT', () => vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 100_000)],
  ])('that ends as %s frees the new rows', async (code, interrupt) => {
    const controller = new AbortController();
    const prepare = Reflect.get(StatementRun.prototype, 'prepare');
    // Only the check is prepared without a table to write.
    vi.spyOn(StatementRun.prototype, 'prepare').mockImplementation(function (query, target, role) {
      if (target === undefined && query.outputs[0].name === 'k') interrupt(controller);
      return prepare.call(this, query, target, role);
    });
    await expectUnchangedAfter(() => db.exec(INSERT, { signal: controller.signal, timeoutMs: 60_000 }), code);
  });
});

describe('a stream', () => {
  test('holds few pages however long it is, and frees them at break', async () => {
    let read = 0;
    for await (const { range } of db.stream<{ range: number }>('FROM range(10000000000)')) {
      if (range !== read++) expect.fail(`Row ${read} is ${range}`);
      if (read % 50000 === 0) expect(inspectEngine().pagesInUse).toBeLessThan(64);
      if (read === 300000) break;
    }
    expectNoLeak();
  });

  test('is cancelled once it is dropped, but not while its iterator or a read of it lives', async () => {
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc');
    const endless = () => db.stream('FROM range(10000000000)');
    await endless().columns();
    await endless().batches().next();
    const kept = endless()[Symbol.asyncIterator]();
    await kept.next();
    const reading = db
      .stream('SELECT count(*) AS n FROM range(30000000) WHERE range % 3 = 0')
      [Symbol.asyncIterator]()
      .next();
    await vi.waitFor(async () => {
      collect();
      expect(await db.metrics()).toContain('bobbin_queries_total{result="cancelled"} 2');
    }, 30_000);
    expect((await reading).value).toEqual({ n: 10000000 });
    for (let row = 1; row < 200000; row++) await kept.next();
    await kept.return();
  });

  test('gives the rows before an error, then the error', async () => {
    let read = 0;
    const reading = async () => {
      for await (const _ of db.stream('SELECT 1 // (range - 3000000) FROM range(4000000)')) read++;
    };
    await expect(reading()).rejects.toMatchObject({ code: 'DATA_ERROR' });
    expect(read).toBeGreaterThan(0);
    expectNoLeak();
  });

  test('keeps the table as it was when it began', async () => {
    await db.exec("CREATE TABLE t AS SELECT range AS n, 'text number ' || range AS s FROM range(300000)");
    let count = 0;
    for await (const { n, s } of db.stream<{ n: number; s: string }>('FROM t')) {
      if (count === 0) {
        await db.exec(
          "INSERT INTO t VALUES (1, 'x'); DROP TABLE t; CREATE TABLE u AS SELECT -range FROM range(900000)",
        );
      }
      if (n !== count++ || s !== `text number ${n}`) expect.fail(`Row ${count} is ${n}, ${s}`);
    }
    expect(count).toBe(300000);
    await db.exec('DROP TABLE u');
    expectNoLeak();
  });
});

describe('when a thread dies', () => {
  const SLOW_SUM = 'SELECT sum(range % 7)::BIGINT AS n FROM range(70000000)';

  async function killThreads() {
    await actorsAreRunning();
    await Promise.all(workerThreads().map((thread) => thread.terminate()));
  }

  test('a query runs once more', async () => {
    const running = db.query(SLOW_SUM);
    await killThreads();
    expect(await running).toMatchObject({ rows: [{ n: 210000000 }], stats: { retries: 1 } });
  });

  test('a write lands once', async () => {
    await db.exec('CREATE TABLE t (n BIGINT)');
    const running = db.query(`INSERT INTO t ${SLOW_SUM}`);
    await killThreads();
    expect(await running).toMatchObject({ rowCount: 1, stats: { retries: 1 } });
    expect((await db.query('FROM t')).rows).toEqual([{ n: 210000000 }]);
  });

  test('a stream that has given a row fails', async () => {
    const reading = async () => {
      for await (const { range } of db.stream('FROM range(10000000000)'))
        if (range === 0) await killThreads();
    };
    await expect(reading()).rejects.toMatchObject({ code: 'WORKER_LOST' });
    await expectStillWorking();
  });

  test('a second death fails the query', async () => {
    let code: string | undefined;
    void db.query(ENDLESS.scan).catch((error) => (code = error.code));
    await killThreads();
    const terminateUntilItFails = async () => {
      await Promise.all(workerThreads().map((thread) => thread.terminate()));
      return code;
    };
    await expect.poll(terminateUntilItFails, { timeout: 30_000 }).toBe('WORKER_LOST');
    await expectStillWorking();
  });
});
