/** Every type on its way out, as rows, as Arrow and in the command's formats, and on its way in from files. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tableFromIPC, tableToIPC } from 'apache-arrow';
import { afterAll, describe, expect, test } from 'vitest';
import { FORMATS } from '../runtime/cli/formats.ts';
import { open } from '../runtime/index.ts';
import { expectSameAsDuckDB, openOracle } from './support/oracle.ts';

const [db, oracle] = await Promise.all([open(), openOracle()]);
const folder = mkdtempSync(join(tmpdir(), 'bobbin-types-'));
afterAll(async () => {
  await db.close();
  oracle.close();
  rmSync(folder, { recursive: true });
});

const ID = 'f0112233-4455-6677-8899-aabbccddeeff';
const rowsOf = async (query, options = {}) => (await db.query(query, { rowMode: 'array', ...options })).rows;
const typesOf = async (query) => (await db.query(query)).columns.map(({ type }) => type);

describe('rows', () => {
  test.each([
    ["TIME '08:30:00.25'", '08:30:00.25'],
    ["'\\x00a'::BLOB", Uint8Array.of(0, 97)],
    [`'${ID}'::UUID`, ID],
    [`'{"a": 1}'::JSON`, '{"a": 1}'],
    ['7::UHUGEINT', 7],
    ['[[1.50], NULL, []]', [['1.50'], null, []]],
    ["{a: DATE '2024-02-29', b: (1, INTERVAL 2 DAY)}", { a: '2024-02-29', b: [1, '2 days'] }],
    ["MAP {1: 'a'}", [{ key: 1, value: 'a' }]],
  ])('%s', async (expr, value) => {
    expect(await rowsOf(`SELECT ${expr}`)).toEqual([[value]]);
  });

  test('the options for types hold inside nested values', async () => {
    const query = "SELECT [{a: 9007199254740993, b: 1.5, c: TIMESTAMP '1970-01-01 00:00:01'}] AS x";
    const types = { bigint: 'bigint', decimal: 'number', timestamp: 'date' };
    expect(await rowsOf(query, { types })).toEqual([[[{ a: 2n ** 53n + 1n, b: 1.5, c: new Date(1000) }]]]);
    await expect(rowsOf(query)).rejects.toThrow('in column "x" is too large');
  });

  test('a field named __proto__ is a field', async () => {
    const [[struct]] = await rowsOf("SELECT {'__proto__': {a: 1}}");
    expect(Object.entries(struct)).toEqual([['__proto__', { a: 1 }]]);
    expect(Object.getPrototypeOf(struct)).toBe(Object.prototype);
  });

  test('answers of every type compare with those of DuckDB', async () => {
    const parts = `'\\x00'''::BLOB, '${ID}'::UUID, TIME '01:02:03', '[1]'::JSON, 5::UHUGEINT, 0.1::FLOAT, 1e0 / 3, .5,
      TIMESTAMP '2024-02-29 08:30:00', TIMESTAMPTZ '2024-02-29 08:30:00', INTERVAL 1 DAY, 'a, b', NULL, true`;
    await expectSameAsDuckDB(db, oracle, `SELECT ${parts}, [(${parts})], {'a "b': MAP {1: [2]}, '1': []}`);
  });
});

describe('Arrow', () => {
  const column = async (expr) => {
    const table = await db.arrow(`SELECT CASE WHEN i > 0 THEN ${expr} END FROM range(2) t(i)`);
    return tableFromIPC(tableToIPC(table)).getChildAt(0);
  };

  test.each([
    ["TIME '00:00:01'", 'Time64<MICROSECOND>', '1000000'],
    ["'\\xFF'::BLOB", 'Binary', '{"0":255}'],
    [`'${ID}'::UUID`, 'Utf8', `"${ID}"`],
    ['7::UHUGEINT', 'Decimal[38e0]', '"\\"7\\""'],
    ["[['é', NULL], NULL, []]", 'List<List<Utf8>>', '[["é",null],null,[]]'],
    [
      '(true, -2::BIGINT, 0.5::FLOAT)',
      'Struct<{v1:Bool, v2:Int64, v3:Float32}>',
      '{"v1":true,"v2":-2,"v3":0.5}',
    ],
    ["MAP {'a': 1, 'b': NULL}", 'Map<{key:Utf8, value:Int32}>', '{"a":1,"b":null}'],
  ])('%s', async (expr, type, json) => {
    const vector = await column(expr);
    const text = JSON.stringify(vector.get(1), (_, part) => (typeof part === 'bigint' ? Number(part) : part));
    expect([String(vector.type), vector.get(0), text]).toEqual([type, null, json]);
  });

  test.each([
    '-1.5',
    "DATE '1969-01-01'",
    'INTERVAL 3 HOUR',
    "TIMESTAMP '2024-02-29'",
    '9::UBIGINT',
    '-3::TINYINT',
  ])('%s is the same inside a list', async (expr) => {
    const [flat, list] = await Promise.all([column(expr), column(`[${expr}]`)]);
    expect(list.get(1).get(0)).toEqual(flat.get(1));
  });

  test('a UHUGEINT that it cannot hold is an error', async () => {
    await expect(db.arrow('SELECT ~0::UHUGEINT')).rejects.toMatchObject({ code: 'DATA_ERROR' });
  });
});

test("the command's formats", async () => {
  const { columns, rows } = await db.query(
    `SELECT [{n: 9007199254740993, x: 1e0, t: TIMESTAMP '2024-02-29'}] AS a, MAP {1: (2.50, NULL)} AS m,
      '\\xFF'::BLOB AS b, '[1,\n2]'::JSON AS j`,
    { rowMode: 'array', types: { bigint: 'string' } },
  );
  const print = (format) => FORMATS[format](columns).row(rows[0]);
  expect(print('csv')).toBe(
    `"[{'n': 9007199254740993, 'x': 1.0, 't': '2024-02-29 00:00:00'}]","{1=(2.50, NULL)}",\\xFF,"[1,\n2]"\n`,
  );
  expect(print('ndjson')).toBe(
    '{"a":[{"n":9007199254740993,"x":1.0,"t":"2024-02-29T00:00:00"}],"m":{"1":[2.50,null]},"b":"\\\\xFF","j":[1, 2]}\n',
  );
});

describe('files', () => {
  const parquet = async (name, query, options = '') => {
    await oracle.exec(`COPY (${query}) TO '${join(folder, name)}' (FORMAT parquet${options})`);
    return `FROM '${join(folder, name)}'`;
  };

  test.each(['', ', PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1'])(
    'Parquet has the flat types%s',
    async (options) => {
      const from = await parquet(
        `flat${options.length}.parquet`,
        `SELECT unhex(md5(k::VARCHAR)) AS b, md5(k::VARCHAR)::UUID AS u, TIME '00:00' + INTERVAL (k * 777) SECOND AS t,
        to_json([k]) AS j FROM (SELECT nullif(i % 100, 3) AS k FROM range(3000) r(i))`,
        options,
      );
      expect(await typesOf(from)).toEqual(['BLOB', 'UUID', 'TIME', 'JSON']);
      await expectSameAsDuckDB(
        db,
        oracle,
        `SELECT *, count(*) ${from} WHERE u > '4${ID.slice(1)}' GROUP BY ALL ORDER BY u`,
      );
    },
  );

  test('Parquet has nested types, whose values equal those made in SQL', async () => {
    const from = await parquet(
      'nested.parquet',
      `SELECT i, if(i % 7 = 0, NULL, range(i % 4)) AS l, {x: nullif(i % 3, 0) * -0.5::DOUBLE, y: ['a', NULL]} AS s,
        MAP {'k' || i % 2: [i]} AS m FROM range(5000) r(i)`,
      ', ROW_GROUP_SIZE 2048',
    );
    for (const query of [
      `SELECT l, s, count(*), sum(m['k1'][1]) ${from} GROUP BY ALL ORDER BY ALL`,
      `SELECT count(*) ${from} WHERE l = range(i % 4) AND s = {x: 0.0::DOUBLE - 1, y: ['a', NULL]}`,
      `SELECT i, unnest(l), s.y[1], m ${from} ORDER BY 1 DESC, 2 LIMIT 20`,
    ])
      await expectSameAsDuckDB(db, oracle, query);
  });

  test.each(["'infinity'::DATE", "'-infinity'::TIMESTAMP"])('%s in Parquet is refused', async (value) => {
    const from = await parquet('endless.parquet', `FROM (VALUES (${value}), ('2024-02-29'))`);
    await expect(db.query(from)).rejects.toMatchObject({ code: 'NOT_SUPPORTED' });
  });

  test('CSV infers a time only if it has seconds and loses nothing', async () => {
    const path = join(folder, 'times.csv');
    writeFileSync(
      path,
      'a,b,c,d\n08:30:00,03:45,08:30:00.1234567,25:00:00\n9:15:01.5,04:10,08:30:00,01:00:00\n',
    );
    expect(await typesOf(`FROM '${path}'`)).toEqual(['TIME', 'VARCHAR', 'VARCHAR', 'VARCHAR']);
    expect(await rowsOf(`SELECT a FROM '${path}'`)).toEqual([['08:30:00'], ['09:15:01.5']]);
  });

  test('CSV reads any type that it is given', async () => {
    const path = join(folder, 'given.csv');
    writeFileSync(path, `a|b|c|d|e|f\n${ID}|\\xFF|[1, 2]|[{x: 1}, NULL]|{k=2}|5\n|||||\n`);
    const read = (last) => `FROM read_csv('${path}', types = ['UUID', 'BLOB', ${last}])`;
    const query = read("'JSON', 'STRUCT(x INT)[]', 'MAP(TEXT, INT)', 'UHUGEINT'");
    await expectSameAsDuckDB(db, oracle, query);
    await expect(db.query(read("'JSON', 'JSON'"))).rejects.toThrow(/line 2/i);
  });
});

test('SHOW CREATE TABLE gives text that makes the table again, whatever its defaults', async () => {
  await db.exec(`CREATE TABLE flags (a BOOLEAN NOT NULL, b BOOLEAN, c INTEGER DEFAULT 1 + 1);
    ALTER TABLE flags ALTER a SET DEFAULT NOT true; ALTER TABLE flags ALTER b SET DEFAULT 1 = 1`);
  const [[, text]] = await rowsOf('SHOW CREATE TABLE flags');
  await db.exec(`DROP TABLE flags; ${text}; INSERT INTO flags DEFAULT VALUES`);
  expect(await rowsOf('FROM flags')).toEqual([[false, true, 2]]);
});
