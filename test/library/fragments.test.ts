import { afterAll, beforeAll, expect, test } from 'vitest';
import { open, sql } from '../../runtime/index.ts';

let db;
beforeAll(async () => {
  db = await open(undefined, { threads: 1 });
});
afterAll(() => db.close());

test('named parameters ignore case, and each statement of a script takes those it needs', async () => {
  const params = { Low: 2, ids: [1, 2, 3], 1: 'first', unused: Symbol() };
  await db.exec('CREATE TABLE t AS FROM range(5) WHERE range IN $ids; DELETE FROM t WHERE range < $low', {
    params,
  });
  expect((await db.query('SELECT sum(range) + $LOW AS n, $low FROM t', { params })).rows).toEqual([
    { n: 7, $low: 2 },
  ]);
  expect((await db.query('SELECT ? AS s', { params })).rows).toEqual([{ s: 'first' }]);
});

test.each([
  [
    'SELECT 1; SELECT $lwo',
    { low: 1 },
    { message: 'Parameter $lwo has no value', column: 18, hint: 'Did you mean "low"?' },
  ],
  ['SELECT $constructor', {}, { message: 'Parameter $constructor has no value' }],
  ['SELECT $a', [1], { hint: 'Pass { params: { a: … } }.' }],
  ['SELECT $a', { a: undefined }, { message: 'Parameter $a is undefined' }],
  ['SELECT $a', { a: 1, A: 2 }, { message: expect.stringContaining('differ only in case') }],
  ['SELECT $a, $1', { a: 1 }, { code: 'SQL_SYNTAX' }],
])('%s with %j is refused', async (text, params, error) => {
  await expect(db.exec(text, { params })).rejects.toMatchObject(error);
});

test('fragments compose, and neither a name nor a value becomes SQL', async () => {
  const odd = `a" FROM nowhere --'`;
  const conditions = [
    sql`${sql.identifier('v', odd)} <> ${odd}`,
    sql`n NOT IN ${[]}`,
    sql`n IN (${sql.join([1, 2])})`,
  ];
  const rows = [
    ['x', 1],
    [odd, 2],
    ['z', 3],
  ].map((row) => sql`(${sql.join(row)})`);
  const query = sql`FROM (VALUES ${sql.join(rows)}) v(${sql.identifier(odd)}, n)
    WHERE ${sql.join(conditions, sql` AND `)} ${sql.join([])} ORDER BY n ${sql.raw('DESC')}`;
  expect((await db.query(query)).rows).toEqual([{ [odd]: 'x', n: 1 }]);
  for (const misuse of [
    () => sql.identifier(''),
    () => sql.identifier({}),
    () => sql.join('ab'),
    () => sql.join([], ','),
  ])
    expect(misuse).toThrow(/^sql\./);
});

test('a value within quotes is a mistake', async () => {
  await expect(db.query(sql`SELECT 'x' LIKE '%${'x'}%', ${1}`)).rejects.toThrow('within quotes');
});

test('SHOW CREATE gives the statements that were run', async () => {
  const table = `CREATE TABLE "a b" (
  "from" INTEGER NOT NULL DEFAULT 1 + 1,
  day DATE,
  UNIQUE ("from", day)
)
PARTITION BY (year(day))
DISTRIBUTED BY MODULO ("from") BUCKETS 4`;
  const view = 'CREATE TEMPORARY VIEW v (n) AS SELECT count(*) FROM "a b"';
  await db.exec(`${table}; ${view}`);
  expect((await db.query('SHOW CREATE TABLE "A B"')).rows).toEqual([
    { name: 'a b', create_statement: table },
  ]);
  expect((await db.query('SHOW CREATE VIEW v')).rows).toEqual([{ name: 'v', create_statement: view }]);
});
