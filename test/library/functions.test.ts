import { afterAll, beforeAll, expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { newFolder } from '../storage/scratch.ts';

const INT = { args: ['BIGINT'], returns: 'BIGINT' };
let db;

beforeAll(async () => {
  db = await open(undefined, { threads: 2 });
  await db.exec('CREATE TABLE t AS SELECT i, nullif(i % 5, 4) AS k FROM range(5000) r(i)');
  db.function('share', INT, (k) => {
    if (k === 0) throw new RangeError('no share of nothing');
    return Math.trunc(12 / k);
  });
});
afterAll(() => db.close());

const values = async (sql, options = {}) => (await db.query(sql, { rowMode: 'array', ...options })).rows;
const spin = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test.each([
  'SELECT share(3), share(NULL)',
  'SELECT sum(share(share(k))) FROM t WHERE k <> 0',
  'SELECT count(*) FROM t WHERE k > 0 AND share(k) > 4 AND i % 2 = 0',
  'SELECT count(*) FROM t WHERE k = 0 OR share(k) > 4',
  'SELECT sum(CASE WHEN k = 0 THEN -1 WHEN share(k) > 6 THEN share(k + 1) ELSE share(k) END) FROM t',
  'SELECT sum(coalesce(if(k = 0, 1, NULL), share(k), 7)) FROM t',
  'SELECT sum(share(k)) FILTER (k <> 0), sum(i) FILTER (share(k + 1) > 4) FROM t',
  'SELECT share(k + 1) AS s, count(*) FROM t WHERE s > 3 GROUP BY share(k + 1) ORDER BY s',
  'SELECT max(n) FROM (SELECT sum(share(k + 1)) OVER (PARTITION BY share(i % 3 + 1) ORDER BY i) AS n FROM t)',
  'SELECT count(*), sum(j) FROM t JOIN range(13) r(j) ON k <> 0 AND share(k) = j',
  'SELECT count(*), sum(j) FROM t FULL JOIN range(13) r(j) ON k <> 0 AND share(k) = j AND share(j + 1) > 1',
  'SELECT count(*) FROM t JOIN range(3) r(j) ON share(k + j + 1) > 4',
  'SELECT count(j) FROM (FROM t LIMIT 50) LEFT JOIN range(3) r(j) ON share(k + j + 1) > 4',
  'SELECT count(*) FROM t WHERE share(k + 1) NOT IN (SELECT share(j) FROM range(1, 3) r(j))',
  'SELECT list_transform([1, k + 1], x -> share(x)) FROM t WHERE i < 6 ORDER BY i',
  'SELECT sum(x) FROM (SELECT unnest([share(k + 1), 1]) AS x FROM t)',
])('is called only where the query reaches it: %s', async (sql) => {
  const builtIn = sql.replaceAll('share(', 'divide(12, ');
  const expected = await values(builtIn);
  for (const options of [{}, { scheduleSeed: 1 }, { executionMode: 'staged' }])
    expect(await values(sql, options)).toEqual(expected);
});

test('values of every type go there and back', async () => {
  const samples = {
    BOOLEAN: ['true', true],
    DOUBLE: ['1.5', 1.5],
    VARCHAR: ["'a' || chr(0) || 'é, which is long'", 'a\0é, which is long'],
    'DECIMAL(20,2)': ['123456789012345678.25', '123456789012345678.25'],
    DATE: ["'2024-02-29'", '2024-02-29'],
    TIMESTAMPTZ: ["'2024-02-29 08:30:00.000001'", '2024-02-29T08:30:00.000001Z'],
    INTERVAL: ["'1 day 2 hours'", '1 day 02:00:00'],
    BLOB: ["'\\x00\\x01'", Uint8Array.of(0, 1)],
    'STRUCT(a INT[])': ["{'a': [1, NULL]}", { a: [1, null] }],
  };
  for (const [type, [literal, value]] of Object.entries(samples)) {
    const seen = [];
    db.function('same', { args: [type], returns: type }, (given) => seen.push(given) && given);
    const rows = await values(
      `SELECT same(if(i = 0, (${literal as string})::${type}, NULL)) FROM t WHERE i < 2 ORDER BY i`,
    );
    expect({ rows, seen }).toEqual({ rows: [[value], [null]], seen: [value] });
  }
});

test('options choose whether it sees NULL, how values arrive, and whether calls are shared', async () => {
  db.function(
    'kind',
    { ...INT, returns: 'TEXT', acceptsNull: true, types: { bigint: 'bigint' } },
    (k) => typeof k,
  );
  expect(await values('SELECT DISTINCT kind(k) FROM t ORDER BY 1')).toEqual([['bigint'], ['object']]);
  let last = 0;
  db.function('ticket', { args: [], returns: 'INT' }, () => ++last);
  expect(await values('SELECT count(DISTINCT ticket()), max(ticket() - ticket()) <> 0 FROM t')).toEqual([
    [5000, true],
  ]);
  expect(last).toBe(15_000);
});

test.each([
  ['SELECT share(k) FROM t', {}],
  ['SELECT share(k) FROM t', { scheduleSeed: 1 }],
  ['SELECT share(0)', {}],
  ['SELECT list_transform([k], x -> share(x)) FROM t', {}],
  ['CREATE TABLE u AS SELECT share(k) FROM t', {}],
  ['INSERT INTO t VALUES (1, share(0))', {}],
])('what it throws is the cause of the failure: %s %j', async (sql, options) => {
  await expect(db.query(sql, options)).rejects.toMatchObject({
    code: 'DATA_ERROR',
    message: 'The function share threw: no share of nothing',
    cause: expect.any(RangeError),
  });
});

test.each([
  [() => 1.5, '1.5 does not fit BIGINT'],
  [() => Promise.reject(new Error()), 'it is a promise, and a function must not be async'],
])('a bad result is an error', async (body, reason) => {
  db.function('bad', INT, body);
  await expect(db.query('SELECT bad(k) FROM t')).rejects.toThrow(
    `The function bad gave a bad result: ${reason}`,
  );
});

test.each(['SELECT slow(i) FROM t', 'SELECT list_transform([i], x -> slow(x)) FROM t'])(
  'a slow one can be cancelled, and is then called no more: %s',
  async (sql) => {
    const controller = new AbortController();
    let calls = 0;
    db.function('slow', INT, () => {
      if (++calls === 3) setImmediate(() => controller.abort());
      return spin(2).length;
    });
    await expect(db.query(sql, { signal: controller.signal })).rejects.toMatchObject({ code: 'CANCELLED' });
    const made = calls;
    await db.query('SELECT count(*) FROM t');
    expect([calls, made < 1000]).toEqual([made, true]);
  },
);

test('a slow one under a spool is no deadlock', async () => {
  db.function('slow', INT, (i) => (i < 150 ? spin(4).length : i));
  const sql = 'WITH s AS (FROM t WHERE i > 3) SELECT count(slow(i)) FROM s UNION ALL SELECT count(k) FROM s';
  const { rows, stats } = await db.query(sql, { useSpools: 'on', spoolsFeedback: true, blockRows: 64 });
  expect([rows.length, stats.spools[0].applied]).toEqual([2, true]);
});

test("a session's own hides the database's and the built-in ones, but not from operators", async () => {
  await using session = db.connect();
  session.function('SHARE', INT, () => 0).function('pow', { args: [], returns: 'INT' }, () => 1);
  expect((await session.query('SELECT share(1) a, pow() b, 2 ^ 3 c')).rows).toEqual([{ a: 0, b: 1, c: 8 }]);
  expect(await values('SELECT share(1)')).toEqual([[12]]);
});

test('wrong definitions and calls are explained', async () => {
  expect(() => db.function('a b', INT, () => 1)).toThrow('must be letters, digits and underscores');
  expect(() => db.function('f', { returns: 'INT' }, () => 1)).toThrow('args must be a list of types');
  expect(() => db.function('f', { args: ['DUBLE'], returns: 'INT' }, () => 1)).toThrow(
    "'DUBLE' is not a type",
  );
  await expect(db.query('SELECT share(1.5)')).rejects.toThrow('Function share does not take (DECIMAL(2,1))');
  await expect(db.query('SELECT shar(1)')).rejects.toMatchObject({
    hint: expect.stringContaining('"share"'),
  });
  await expect(db.query('CREATE TABLE p (k INT) PARTITION BY (share(k))')).rejects.toThrow('the same value');
});

test('a materialized view that calls one is refreshed whole, and needs it defined again after opening', async () => {
  const folder = newFolder();
  let stored = await open(folder, { threads: 1 });
  stored.function('f', INT, (i) => i + 1);
  await stored.exec(
    'CREATE TABLE t AS FROM range(2); CREATE MATERIALIZED VIEW v AS SELECT sum(f(range)) n FROM t',
  );
  await stored.close();
  stored = await open(folder, { threads: 1 });
  await expect(stored.query('REFRESH MATERIALIZED VIEW v')).rejects.toThrow('"f" does not exist');
  stored.function('f', INT, (i) => i + 10);
  await stored.query('REFRESH MATERIALIZED VIEW v');
  expect((await stored.query('FROM v')).rows).toEqual([{ n: 21 }]);
  await stored.close();
});
