/** What programs generate must work, and what is beyond the limits must be refused before the stack runs out. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { newFolder } from '../storage/scratch.ts';
import { Capped, list, nest } from './capped.ts';

const bobbin = new Capped();
const rows = (query: string) => bobbin.run(query);

async function count(from: string) {
  return (await rows(`SELECT count(*) FROM ${from}`))[0][0];
}

afterAll(() => bobbin.end());

describe('long and wide', () => {
  test('an IN list of 100,000 values', async () => {
    expect(await count(`t JOIN t u USING (a) WHERE a IN (${list(100_000, (i) => i * 2)})`)).toBe(5);
    expect(await count(`t WHERE s NOT IN (${list(100_000, (i) => `'v${i * 3}'`)})`)).toBe(6);
  });

  test('5,000 ORs', async () => {
    const anyOf = (item: (index: number) => string) => count(`t WHERE ${list(5000, item, ' OR ')}`);
    expect(await anyOf((i) => `a = ${4999 - i + 7}`)).toBe(3);
    expect(await anyOf((i) => `(a = ${4999 - i} AND b = 1)`)).toBe(5);
    expect(await anyOf((i) => `s LIKE '%v${5007 - i}%'`)).toBe(2);
  });

  test('12,000 ANDs', async () => {
    expect(await count(`t WHERE ${list(12_000, (i) => `a <> ${(i + 3) % 12_001}`, ' AND ')}`)).toBe(1);
  });

  test('2,000 columns', async () => {
    await rows(`CREATE TABLE wide AS SELECT ${list(2000, (i) => `a + ${i} AS c${i}`)} FROM t`);
    const from = (first: number, step = 1) => Array.from({ length: 2000 }, (_, i) => first + i * step);
    expect(await rows('SELECT DISTINCT * FROM wide ORDER BY c1999 DESC LIMIT 1')).toEqual([from(9)]);
    expect(
      await rows(
        'SELECT c0 FROM (FROM wide EXCEPT SELECT * REPLACE (c1999 - c0 % 2 AS c1999) FROM wide) ORDER BY 1',
      ),
    ).toEqual([[1], [3], [5], [7], [9]]);
    expect(await rows(`SELECT ${list(2000, (i) => `sum(c${i})`)} FROM wide`)).toEqual([from(45, 10)]);
    expect(await rows('SELECT v.* FROM wide w JOIN wide v ON w.c0 = v.c9')).toEqual([from(0)]);
  });

  test('a sort too wide to be compiled is refused', async () => {
    const sorted = `SELECT ${list(12_000, (i) => `nullif(lower(s), 'v${i}')`)} FROM t ORDER BY 1`;
    await expect(rows(sorted)).rejects.toMatchObject({
      code: 'LIMIT_EXCEEDED',
      message: expect.stringContaining('too many columns or expressions'),
    });
  });

  test('20,000 named parameters', async () => {
    const params = Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [`p${i}`, 2 * i]));
    const sql = `SELECT count(*) FROM t WHERE a IN (${list(20_000, (i) => `$P${i}`)})`;
    expect(await bobbin.run({ sql, options: { params } })).toEqual([[5]]);
  });

  test('a file pattern of many stars', async () => {
    const folder = newFolder();
    writeFileSync(join(folder, `${'a'.repeat(200)}.csv`), 'n\n1\n');
    const matching = (end: string) => count(`'${join(folder, '*a'.repeat(40))}*${end}.csv'`);
    expect(await matching('a')).toBe(1);
    await expect(matching('b')).rejects.toMatchObject({ code: 'FILE_ERROR' });
  });

  test('500 branches of UNION ALL', async () => {
    const branches = list(500, (i) => `SELECT a + ${i} AS n FROM t WHERE a = 1`, ' UNION ALL ');
    expect(await rows(`SELECT count(*), sum(n) FROM (${branches}) WHERE n > 100`)).toEqual([[400, 120_200]]);
  });

  test('a join of 64 tables', async () => {
    const keys = list(63, (i) => `t${i}.a = t${i + 1}.a`, ' AND ');
    expect(await count(`${list(64, (i) => `t t${i}`)} WHERE ${keys} AND t40.a < 7`)).toBe(7);
    const outer = list(63, (i) => `LEFT JOIN t t${i + 1} ON t${i + 1}.a = t${i}.a + t${i}.b`, ' ');
    expect(await rows(`SELECT count(*), sum(t63.a) FROM t t0 ${outer}`)).toEqual([[10, 40]]);
  });
});

describe('deep', () => {
  /** Each gives 3, at a depth that is allowed. */
  const SHAPES: Record<string, [allowed: number, query: (depth: number) => string]> = {
    operators: [480, (n) => `SELECT a${' + b - b'.repeat(n / 2)} FROM t WHERE a = 3`],
    parentheses: [480, (n) => `SELECT ${nest(n, '3', (inner) => `(${inner})`)}`],
    calls: [480, (n) => `SELECT ${nest(n, 'a', (inner) => `abs(${inner})`)} FROM t WHERE a = 3`],
    CASE: [
      480,
      (n) => `SELECT ${nest(n, 'a', (x) => `CASE WHEN b = 0 THEN 0 ELSE ${x} END`)} FROM t WHERE a = 3`,
    ],
    'AND in OR': [
      200,
      (n) =>
        `SELECT a FROM t WHERE ${nest(n, 'a = 3', (x, i) => (i % 2 ? `(a > ${-i} AND ${x})` : `(a < ${-i} OR ${x})`))}`,
    ],
    'queries in FROM': [90, (n) => nest(n, 'SELECT 3 AS a', (inner) => `SELECT max(a) AS a FROM (${inner})`)],
    'scalar subqueries': [90, (n) => nest(n, 'SELECT 3', (inner) => `SELECT (${inner})`)],
  };

  test.each(Object.keys(SHAPES))('%s', async (name) => {
    const [allowed, query] = SHAPES[name];
    expect(await rows(query(allowed))).toEqual([[3]]);
    await expect(rows(query(20_000))).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });

  test('deep expressions in a deep stack of queries', async () => {
    const steps = list(60, (i) => `q${i + 1} AS (SELECT a${' + 1'.repeat(150)} AS a FROM q${i})`);
    expect(await rows(`WITH q0 AS (FROM t), ${steps} FROM q60 WHERE a + 1 > 9009`)).toEqual([[9009]]);
  });
});

test('none of that leaves anything behind', async () => {
  const left = await bobbin.run(async (db, { inspectEngine }) => db.close().then(inspectEngine));
  expect(left).toMatchObject({ pagesInUse: 0, liveActors: 0 });
});
