import { afterAll, describe, expect, test } from 'vitest';
import { parse, typeName } from '../planner/index.ts';
import { open, sql } from '../runtime/index.ts';
import { Parameters } from '../runtime/parameters.ts';

const db = await open();
afterAll(() => db.close());

const rowsOf = async (query, options = {}) => (await db.query(query, { rowMode: 'array', ...options })).rows;
const refusal = (text) =>
  expect.objectContaining({ code: 'QUERY_VALIDATION', message: expect.stringContaining(text) });

describe('the sql tag', () => {
  test('keeps values apart from the text', () => {
    expect(sql`SELECT ${1}, ${"it's"}`).toMatchObject({ text: 'SELECT $1, $2', params: [1, "it's"] });
  });

  test('splices fragments, and numbers their values anew', () => {
    const filter = sql`b = ${2} AND ${sql`c = ${3}`}`;
    expect(sql`a = ${1} AND ${filter} ${sql``}OR ${filter}`).toMatchObject({
      text: 'a = $1 AND b = $2 AND c = $3 OR b = $4 AND c = $5',
      params: [1, 2, 3, 2, 3],
    });
  });

  test('never lets a placeholder run into its neighbours', () => {
    expect(sql`LIMIT${1}0`.text).toBe('LIMIT $1 0');
  });

  test('takes an object that looks like a fragment for a value', async () => {
    const lookalike = JSON.parse(JSON.stringify(sql`42`));
    expect(await rowsOf(sql`SELECT ${lookalike}`)).toEqual([[lookalike]]);
  });

  test('refuses to be called as a function, and refuses a broken escape', () => {
    expect(() => sql('SELECT 1')).toThrow(refusal('template tag'));
    expect(() => sql`SELECT '\users'`).toThrow(refusal('escape'));
  });
});

describe('a JavaScript value', () => {
  const cycle = {};
  cycle.next = [cycle];

  test.each([
    [true, 'BOOLEAN', true],
    [-(2 ** 31), 'INTEGER', -(2n ** 31n)],
    [2 ** 31, 'BIGINT', 2n ** 31n],
    [2 ** 53, 'DOUBLE', 2 ** 53],
    [1.5, 'DOUBLE', 1.5],
    [-0, 'DOUBLE', -0],
    [Number.NaN, 'DOUBLE', Number.NaN],
    [1n, 'BIGINT', 1n],
    [2n ** 63n, 'HUGEINT', 2n ** 63n],
    [2n ** 127n, 'UHUGEINT', 0n],
    [Buffer.from('a'), 'BLOB', Uint8Array.of(97)],
    ['é', 'VARCHAR', 'é'],
    [null, 'NULL', null],
    [new Date(-1), 'TIMESTAMP', -1000n],
  ])('%s is a %s', (value, type, datum) => {
    const [parameter] = new Parameters([value]).of(parse('SELECT $1')[0]);
    expect([typeName(parameter.type), parameter.value]).toEqual([type, datum]);
  });

  test.each([
    ['$2 is undefined', [1, undefined]],
    ['$1 is undefined', new Array(1)],
    ['$1[0].a is undefined', [[{ a: undefined }]]],
    ['differ only in case', [{ a: 1, A: 2 }]],
    ['$1 contains itself', [cycle]],
    ['$1 is a function', [() => 1]],
    ['$1 is an instance of RegExp', [/a/]],
    ['$1.a is an instance of a class', [{ a: new Parameters([]) }]],
    ['$1: [ 2 ] cannot stand beside the BIGINT', [[1, [2]]]],
    ['$1: 0.5 cannot stand beside the BIGINT', [[[2n ** 60n + 1n, 0.5]]]],
    ['$1 is an invalid Date', [new Date(Number.NaN)]],
    ['does not fit UHUGEINT', [2n ** 128n]],
    ['$1: the text holds a lone surrogate', ['\ud800']],
    ['must be an array or a plain object', 'a'],
  ])('is refused: %s', (text, values) => {
    expect(() => new Parameters(values)).toThrow(refusal(text));
  });
});

describe('a query with parameters', () => {
  test('gives back what it was given', async () => {
    const params = [true, 7, 1.5, "'; DROP TABLE t; --", '', '日本語 and more than twelve bytes', null];
    expect(await rowsOf('SELECT $1, $2, $3, $4, $5, $6, $7', { params })).toEqual([params]);
  });

  test('takes bytes, objects and nested arrays as values', async () => {
    const params = [Uint8Array.of(0, 255), [[1, 2.5], [], null], [{ a: 1 }, { b: 'x', A: 2 ** 40 }]];
    const { columns, rows } = await db.query('SELECT $1, $2, $3', { params, rowMode: 'array' });
    expect(columns.map(({ type }) => type)).toEqual(['BLOB', 'DOUBLE[][]', 'STRUCT(a BIGINT, b VARCHAR)[]']);
    expect(rows).toEqual([
      [
        params[0],
        params[1],
        [
          { a: 1, b: null },
          { a: 2 ** 40, b: 'x' },
        ],
      ],
    ]);
  });

  test('gives a nested value the type that register does', async () => {
    const value = { n: [1, 2], big: 2n ** 127n, map: new Map([['a', 0.5]]), set: new Set([true]), none: {} };
    await db.register('nested', [{ value }]);
    const type =
      'STRUCT(n BIGINT[], big UHUGEINT, map MAP(VARCHAR, DOUBLE), set BOOLEAN[], none MAP(VARCHAR, VARCHAR))';
    expect(await rowsOf(sql`SELECT typeof(value), typeof(${value}), value = ${value} FROM nested`)).toEqual([
      [type, type, true],
    ]);
  });

  test('keeps the instant of a Date, whatever the time zone', async () => {
    const [date, options] = [new Date('2024-02-29T08:30:00Z'), { timeZone: 'Asia/Tokyo' }];
    await db.exec('CREATE TABLE moments (zoned TIMESTAMPTZ, plain TIMESTAMP)');
    await db.query(sql`INSERT INTO moments VALUES (${date}, ${date})`, options);
    await db.insert('moments', [[date, date]], options);
    const query = sql`FROM moments WHERE zoned = ${date} AND zoned = ANY(${[date]}) AND plain = ${date}`;
    expect(await rowsOf(query, options)).toEqual(
      Array(2).fill(['2024-02-29T08:30:00Z', '2024-02-29T08:30:00']),
    );
    const nested = sql`SELECT ${{ at: [[date]], n: 1 }}::STRUCT(n INTEGER, "AT" TIMESTAMPTZ[][])`;
    expect(await rowsOf(nested, options)).toEqual([[{ n: 1, AT: [['2024-02-29T08:30:00Z']] }]]);
  });

  test('keeps large integers and dates exact', async () => {
    const params = [-(2n ** 127n), new Date('2024-02-29T08:30:00.123Z')];
    const types = { bigint: 'bigint', timestamp: 'date' };
    expect(await rowsOf('SELECT ?, ?', { params, types })).toEqual([params]);
  });

  test('reads text as the type that it is compared with', async () => {
    expect(await rowsOf(sql`SELECT DATE '2024-02-29' > ${'2024-2-9'}, 10 > ${'9'}`)).toEqual([[true, true]]);
  });

  test('takes an array for ANY, and a number for LIMIT', async () => {
    const among = (ids) => rowsOf(sql`SELECT i FROM range(9) t(i) WHERE i = ANY(${ids}) LIMIT ${2}`);
    expect(await among([7, 3, null, 5])).toEqual([[3], [5]]);
    expect(await among(new Set([8]))).toEqual([[8]]);
    expect(await among([])).toEqual([]);
  });

  test('inserts rows', async () => {
    await db.exec('CREATE TABLE sales (day DATE, amount DECIMAL(9,2))');
    const { rowCount } = await db.query(
      sql`INSERT INTO sales VALUES (${'2024-02-29'}, ${1.5}), (${null}, ${'0.10'})`,
    );
    expect(rowCount).toBe(2);
    expect(await rowsOf('FROM sales')).toEqual([
      ['2024-02-29', '1.50'],
      [null, '0.10'],
    ]);
  });

  test('refuses too few values, and too many', async () => {
    await expect(db.query('SELECT $1, $2', { params: [1] })).rejects.toThrow(
      refusal('takes 2 parameters, but got 1'),
    );
    await expect(db.query('SELECT $1', { params: [1, 2] })).rejects.toThrow(
      refusal('takes 1 parameter, but got 2'),
    );
  });
});
