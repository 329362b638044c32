/** What the options of COPY … TO do to the bytes. */
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { saveResult } from '../../runtime/cli/saving.ts';
import { open } from '../../runtime/index.ts';
import { openOracle } from '../support/oracle.ts';
import { failing, inFolder } from './rig.ts';

const [db, oracle] = await Promise.all([open(), openOracle()]);
afterAll(async () => {
  await db.close();
  oracle.close();
});
await db.exec(`CREATE TABLE t (n DECIMAL(4, 2), s VARCHAR, d DATE);
  INSERT INTO t VALUES (-1.5, 'a,"b"', '2024-02-29'), (NULL, '', NULL)`);
const { run, rows, text, path, placed } = inFolder(db);
const duckdbRows = async (query) => (await oracle.answer(placed(query))).rows;

describe('CSV', () => {
  test.each([
    ['', 'n,s,d\n-1.50,"a,""b""",2024-02-29\n,"",\n'],
    [`(HEADER false, DELIMITER '||', NULL 'NA')`, '-1.50||"a,""b"""||2024-02-29\nNA||""||NA\n'],
    [`(QUOTE '''', ESCAPE '"', NEW_LINE '\\r\\n')`, `n,s,d\r\n-1.50,'a,""b""',2024-02-29\r\n,'',\r\n`],
    [`(FORCE_QUOTE (n), DATEFORMAT '%d,%m')`, 'n,s,d\n"-1.50","a,""b""","29,02"\n,"",\n'],
    [`(DELIMITER '.')`, 'n.s.d\n"-1.50"."a,""b""".2024-02-29\n."".\n'],
    [`(FORMAT tsv, QUOTE '', NULL '\\N')`, 'n\ts\td\n-1.50\ta,"b"\t2024-02-29\n\\N\t\t\\N\n'],
    [`WITH DELIMITER ';' CSV HEADER FORCE QUOTE *`, 'n;s;d\n"-1.50";"a,""b""";"2024-02-29"\n;"";\n'],
  ])('%s', async (options, expected) => {
    expect((await run(`COPY t TO '~/out.csv' ${options}`)).rowCount).toBe(2);
    expect(text('out.csv')).toBe(expected);
  });

  test('quotes what a reader would take for something else', async () => {
    const values = [' a', 'a\t', 'NA', '#a', '\uFEFFa', 'a\rb', 'sixteen letters.\n', 'a b'];
    await run(`COPY (SELECT unnest($1) AS "a,b", 1 AS "A,B") TO '~/out.csv' (NULL 'NA')`, {
      params: [values],
    });
    const lines = values.map((value) => (value === 'a b' ? 'a b,1\n' : `"${value}",1\n`));
    expect(text('out.csv')).toBe(`"a,b","A,B_1"\n${lines.join('')}`);
  });

  test('ESCAPE_FORMULAS disarms text and names, and leaves numbers alone', async () => {
    const formulas = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', '  =1', '＝1'];
    const copy = `COPY (SELECT unnest($1) AS "=name", -1 AS n, -0.5e0 AS x) TO '~/out.csv' (ESCAPE_FORMULAS)`;
    await run(copy, { params: [[...formulas, 'a;=1', null]] });
    const cells = [...formulas.map((formula) => `"'${formula}"`), '"a;=1"', ''];
    expect(text('out.csv')).toBe(`"'=name",n,x\n${cells.map((cell) => `${cell},-1,-0.5\n`).join('')}`);
  });
});

test('text is compressed as its name or its option says', async () => {
  await run(`COPY t (n) TO '~/out.tsv.gz'`);
  expect(String(gunzipSync(readFileSync(path('out.tsv.gz'))))).toBe('n\n-1.50\n\n');
  await run(`COPY (FROM t LIMIT 0) TO '~/none' (HEADER false, COMPRESSION gzip, COMPRESSION_LEVEL 9)`);
  expect(gunzipSync(readFileSync(path('none')))).toHaveLength(0);
  await run(`COPY (FROM range(9000)) TO '~/out.json.zst' (ARRAY)`);
  expect(await duckdbRows(`SELECT sum(range) FROM '~/out.json.zst'`)).toEqual([['40495500']]);
});

test.each(['snappy', 'zstd', 'gzip', 'uncompressed'])(
  'Parquet in %s has groups and bounds',
  async (codec) => {
    await run(`COPY (SELECT 'k' || (range // 100) AS s FROM range(250))
    TO '~/out.parquet' (COMPRESSION ${codec}, ROW_GROUP_SIZE 100)`);
    expect(
      await duckdbRows(`SELECT lower(compression), row_group_num_rows, stats_max_value
      FROM parquet_metadata('~/out.parquet')`),
    ).toEqual(['100', '100', '50'].map((count, group) => [codec, count, `k${group}`]));
    expect(await duckdbRows(`SELECT count(*) FROM '~/out.parquet' WHERE s = 'k1'`)).toEqual([['100']]);
  },
);

test.each(['csv', 'parquet', 'arrow'])('%s without rows keeps its columns', async (format) => {
  await run(`COPY (FROM t WHERE n > 9) TO '~/empty.${format}'`);
  const back = await run(`FROM '~/empty.${format}'`);
  expect([back.columns.map(({ name }) => name), back.rows]).toEqual([['n', 's', 'd'], []]);
});

test('the path may be a parameter', async () => {
  await run('COPY t (d) TO $1', { params: [path('given.csv')] });
  expect(await rows(`FROM '~/given.csv'`)).toEqual([['2024-02-29'], [null]]);
});

test.each([
  ['o.tsv', undefined, /^a\tb\n1\t2\n$/],
  ['o.jsonl', undefined, /^{"a":1,"b":2}\n$/],
  ['o.arrow', undefined, /^ARROW1/],
  ['o.txt', 'json', /^\[\s*{"a":1,"b":2}\s*]\n$/],
] as const)('bobbin -o %s, with the format %s', async (name, format, content) => {
  await saveResult(db, 'SELECT 1 AS a, 2 AS b', path(name), format, {});
  expect(text(name)).toMatch(content);
});

test.each([
  [`'~/a.csv' (DELIMETER ';')`, 'QUERY_VALIDATION', 'delimeter'],
  [`'~/a.csv' (HEADER, HEADER false)`, 'QUERY_VALIDATION', 'given twice'],
  [`'~/a.csv' (DELIMITER '"')`, 'QUERY_VALIDATION', 'must differ'],
  [`'~/a.csv' (NULL 'a,b')`, 'QUERY_VALIDATION', 'nullstr cannot hold'],
  [`'~/a.csv' (FORCE_QUOTE (x))`, 'QUERY_VALIDATION', 'no column'],
  [`'~/a.csv' (QUOTE '')`, 'DATA_ERROR', 'would not be read back'],
  [`'~/a.csv' (APPEND)`, 'QUERY_VALIDATION', 'cannot append'],
  [`'~/a.csv' (COMPRESSION_LEVEL 3)`, 'QUERY_VALIDATION', 'gzip or zstd'],
  [`'~/a.parquet' (HEADER)`, 'QUERY_VALIDATION', 'header'],
  [`'~/a.parquet' (ROW_GROUP_SIZE 0)`, 'QUERY_VALIDATION', 'row_group_size'],
  [`'~/a.parquet' (FIELD_IDS 'auto')`, 'NOT_SUPPORTED', 'field_ids'],
  [`'~/a' (FORMAT avro)`, 'NOT_SUPPORTED', "no format 'avro'"],
  [`'~/a.xlsx'`, 'NOT_SUPPORTED', '.xlsx'],
  [`'~/a' (PARTITION_BY (x))`, 'QUERY_VALIDATION', 'no column'],
  [`'~/a' (PARTITION_BY (n, s, d))`, 'QUERY_VALIDATION', 'leaves no column'],
  [`'~/a' (PARTITION_BY (n), FILENAME_PATTERN '../a')`, 'QUERY_VALIDATION', 'without slashes'],
  [`'~/missing/a.csv'`, 'FILE_ERROR', 'missing/a.csv'],
  [`'~'`, 'FILE_ERROR', 'it is a folder'],
])('refuses %s, and leaves nothing', async (target, code, message) => {
  const empty = inFolder(db);
  await expect(empty.run(`COPY t TO ${target}`)).rejects.toMatchObject(failing(code, message));
  expect(empty.names()).toEqual([]);
});
