/** What statistics, page indexes and Bloom filters spare a scan, and that they never change its answer. */
import fs from 'node:fs';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { indexedFile } from '../support/indexed-parquet.ts';
import { saved, written } from '../support/parquet-files.ts';

const db = await open(undefined, { threads: 2 });
afterAll(() => db.close());

const query = (sql: string) => db.query(sql, { rowMode: 'array', types: { bigint: 'string' } });
const upTo = (length: number) => Array.from({ length }, (_, at) => at);

async function scanned(path: string, predicate: string, options = '') {
  const { rows, stats } = await query(`FROM read_parquet('${path}'${options}) WHERE ${predicate}`);
  return { found: rows.length, read: stats.rowsScanned, pruned: stats.segmentsPruned };
}

describe('statistics', () => {
  const path = indexedFile(
    {
      n: { kind: 'int', pageRows: 2, values: [1, 2, 3, 4, null, null, 7, null] },
      x: { kind: 'double', pageRows: 2, values: [-2, -0, 1.5, NaN, 3, 4, 5, 6], countsNans: true },
      y: { kind: 'double', pageRows: 2, values: [-2, -0, 1.5, 2, 3, 4, 5, 6] },
      s: {
        kind: 'text',
        pageRows: 2,
        values: ['ant', 'bee', 'cat', 'dogs', 'eel', 'fox', 'yak', 'émeu'],
        bounds: 'cut',
      },
      old: { kind: 'text', pageRows: 2, values: ['a', 'é', 'b', 'c', 'd', 'e', 'f', 'g'], bounds: 'legacy' },
    },
    2,
  );

  test.each([
    ['n IN (1, 7)', 2, 2],
    ['n = 1 OR x > 5.5', 3, 1],
    ['n IS NULL', 3, 2],
    ['n IS NOT NULL', 5, 1],
    ['NOT (n < 5)', 1, 3],
    ['x = 0', 1, 3],
    ['x > 100', 1, 3],
    ['y < 0', 1, 3],
    ['y > 100', 0, 0],
    ["s = 'dogs'", 1, 3],
    ["s LIKE 'f%'", 1, 3],
    ["s > 'z'", 1, 3],
    ["old = 'é'", 1, 0],
  ])('%s', async (predicate, found, pruned) => {
    expect(await scanned(path, predicate)).toEqual({ found, pruned, read: 8 - 2 * pruned });
  });

  test('options say how far they are believed', async () => {
    expect(await scanned(path, 'y > 100', ', can_have_nan = false')).toMatchObject({ pruned: 4 });
    expect(await scanned(path, 'n = 1', ', use_statistics = false')).toMatchObject({ found: 1, pruned: 0 });
  });

  test('a NaN, which they leave out, is above every number', async () => {
    const readings = indexedFile({
      sensor: { kind: 'int', pageRows: 3, values: [7, 8, 9] },
      level: { kind: 'double', pageRows: 3, values: [0.25, NaN, 2] },
    });
    expect((await query(`SELECT sensor FROM '${readings}' WHERE level > 50`)).rows).toEqual([[8]]);
  });
});

describe('count(*), min and max of whole files', () => {
  const answered = async (sql: string) => {
    const { rows, stats } = await query(sql);
    return [...rows[0], stats.rowsScanned > 0 ? 'read' : 'known'];
  };

  test('come from footers whose bounds are exact, in the common type', async () => {
    const paths = [
      await written("SELECT 7 n, 'é' s, DATE '2001-02-03' t UNION ALL SELECT -2, NULL, NULL"),
      await written("SELECT 2.5 n, 'z' s, TIMESTAMP '2001-01-01 10:00:00' t"),
      await written('SELECT NULL::INTEGER n'),
    ];
    const from = `read_parquet(['${paths.join("', '")}'], union_by_name = true)`;
    expect(await answered(`SELECT count(*), min(n), max(n), min(s), max(s), max(t) FROM ${from}`)).toEqual([
      '4',
      '-2.0',
      '7.0',
      'z',
      'é',
      '2001-02-03T00:00:00',
      'known',
    ]);
    expect(await answered(`SELECT max(n) FILTER (n < 5) FROM ${from}`)).toEqual(['2.5', 'read']);
    expect(await answered(`SELECT count(*) FROM ${from} WHERE n < 5`)).toEqual(['2', 'read']);
    expect(await answered(`SELECT count(s), max(-n) FROM ${from}`)).toEqual(['2', '2.0', 'read']);
  });

  test('come from the rows where bounds are cut, leave out NaN, or are not vouched for', async () => {
    const path = await written("SELECT repeat('a', 999) s, unnest([1, 'NaN'::DOUBLE]) x, 'infinity'::DATE d");
    expect(await answered(`SELECT length(max(s)) FROM '${path}'`)).toEqual(['999', 'read']);
    expect(await answered(`SELECT max(x) FROM '${path}'`)).toEqual([NaN, 'read']);
    await expect(query(`SELECT max(d) FROM '${path}'`)).rejects.toThrow(/infinite/);
    const silent = indexedFile({ n: { kind: 'int', pageRows: 2, values: [1, 2] } });
    expect(await answered(`SELECT max(n) FROM '${silent}'`)).toEqual([2, 'read']);
  });
});

describe('page indexes', () => {
  const path = indexedFile({
    n: { kind: 'int', pageRows: 10, values: upTo(100), pageIndex: true },
    s: {
      kind: 'text',
      pageRows: 7,
      values: upTo(100).map((n) => `row ${n}`),
      pageIndex: true,
      dictionary: true,
    },
    bare: { kind: 'int', pageRows: 33, values: upTo(100).map((n) => -n) },
  });

  test('only the rows of pages that may match are read, and columns stay in step', async () => {
    const { rows, stats } = await query(
      `FROM read_parquet('${path}', file_row_number = true) WHERE n IN (25, 71)`,
    );
    expect(rows).toEqual([25, 71].map((n) => [n, `row ${n}`, -n, String(n)]));
    expect(stats.rowsScanned).toBe(20);
    expect(await scanned(path, "n < 10 AND s = 'row 8'")).toMatchObject({ found: 1, read: 3 });
  });

  test('pages that are left out are not loaded', async () => {
    const bytes = fs.readFileSync(path);
    const damaged = saved(bytes.fill(0xff, 4, 20));
    expect(await scanned(damaged, 'n = 55')).toMatchObject({ found: 1 });
    await expect(scanned(damaged, 'n = 5')).rejects.toMatchObject({ code: 'FILE_ERROR' });
  });
});

test("DuckDB's Bloom filters rule out values between the bounds, and no others", async () => {
  const forms = [
    'k::TINYINT',
    '(k - 60)::INTEGER',
    'k::UBIGINT',
    '(k / 4)::DECIMAL(12, 2)',
    '(k / 4)::FLOAT',
    'k / 4',
    "DATE '2020-01-01' + k::INTEGER",
    'k::VARCHAR',
    "k || repeat('longer than a stripe', 3)",
  ];
  const columns = forms.map((form, at) => `${form} AS c${at}`).join();
  const path = await written(`SELECT ${columns} FROM (SELECT range % 50 * 2 AS k FROM range(2000))`);
  for (const [at, form] of forms.entries()) {
    const is = (k: number) => `c${at} = ${form.replace(/\bk\b/, String(k))}`;
    expect([form, await scanned(path, is(42))]).toMatchObject([form, { found: 40 }]);
    expect([form, await scanned(path, is(43))]).toMatchObject([form, { found: 0, pruned: 1 }]);
  }
});

test('a Bloom filter that holds one zero lets the other pass', async () => {
  const path = indexedFile({ x: { kind: 'double', pageRows: 3, values: [-1, -0, 1], bloom: true } });
  expect(await scanned(path, 'x = 0')).toMatchObject({ found: 1 });
  expect(await scanned(path, 'x = 0.5')).toMatchObject({ pruned: 1 });
});

/** For each kind, stored values, and how SQL spells one. */
const DOMAINS = {
  int: [[-(2 ** 31), -3, 0, 1, 2, 5, 2 ** 31 - 1], String],
  unsigned: [[0n, 1n, 2n, 2n ** 63n, 2n ** 64n - 1n], String],
  millis: [
    [-1001, -1, 0, 1, 86_400_000],
    (value) => `TIMESTAMP '${new Date(value).toISOString().slice(0, -1)}'`,
  ],
  cents: [[-70_000, -129, -1, 0, 100, 128, 250], (value) => String(value / 100)],
  float: [[-Infinity, -0, 0, 0.1, 1, NaN], (value) => `'${value}'::FLOAT`],
  double: [[-Infinity, -1, -0, 0, 0.1, 1, Infinity, NaN], (value) => `'${value}'::DOUBLE`],
  text: [['', 'a', 'ab', 'abc', 'abd', 'b', 'zzz', 'é', 'éa', '\uffee', '😀'], (value) => `'${value}'`],
};
const ROWS = 36;

function columnOf(kind: string) {
  const runs = fc.tuple(fc.constantFrom(null, ...DOMAINS[kind][0]), fc.integer({ min: 1, max: 5 }));
  return fc.record({
    kind: fc.constant(kind),
    values: fc
      .array(runs, { minLength: ROWS, maxLength: ROWS })
      .map((all) => all.flatMap(([value, times]) => Array(times).fill(value)).slice(0, ROWS)),
    pageRows: fc.integer({ min: 1, max: 6 }),
    dictionary: fc.boolean(),
    pageIndex: fc.constantFrom(true, true, false),
    bloom: fc.boolean(),
    countsNans: fc.boolean(),
    bounds: fc.constantFrom('exact', 'cut', 'legacy', 'none'),
  });
}

function testOf(kind: string) {
  const [values, spell] = DOMAINS[kind];
  const between = { text: ["'aa'"], millis: ["TIMESTAMP '1970-01-01 00:00:00.0005'"] }[kind] ?? [
    '0.1',
    '1e0',
    '3',
  ];
  const literal = fc.constantFrom(...values.map(spell), ...between, 'NULL');
  const operators = ['=', '<>', '<', '<=', '>', '>=', 'IS DISTINCT FROM', 'IS NOT DISTINCT FROM'];
  const others = kind === 'text' ? ["LIKE 'ab%'", "LIKE 'a_'", "LIKE 'é%a'", "NOT LIKE 'a%'"] : [];
  const comparison = fc.tuple(fc.constantFrom(...operators), literal).map((parts) => parts.join(' '));
  const listed = fc.array(literal, { minLength: 1, maxLength: 4 }).map((list) => `IN (${list.join()})`);
  return fc
    .oneof(comparison, comparison, listed, fc.constantFrom('IS NULL', 'IS NOT NULL', ...others))
    .map((rest) => `"${kind}" ${rest}`);
}

function trialOf(kinds: string[]) {
  const { predicate } = fc.letrec((tie) => ({
    predicate: fc.oneof(
      { maxDepth: 2 },
      { weight: 3, arbitrary: fc.oneof(...kinds.map(testOf)) },
      tie('predicate').map((inner: string) => `NOT (${inner})`),
      {
        weight: 2,
        arbitrary: fc
          .tuple(tie('predicate'), fc.constantFrom('AND', 'OR'), tie('predicate'))
          .map((parts) => `(${parts.join(' ')})`),
      },
    ),
  }));
  return fc.record({
    columns: fc.record(Object.fromEntries(kinds.map((kind) => [kind, columnOf(kind)]))),
    groupRows: fc.constantFrom(4, 13, ROWS),
    predicates: fc.array(predicate, { minLength: 5, maxLength: 5 }),
  });
}

test('pruning never changes an answer', async () => {
  const trials = fc.shuffledSubarray(Object.keys(DOMAINS), { minLength: 2, maxLength: 2 }).chain(trialOf);
  const rows = { read: 0, stored: 0 };
  const property = fc.asyncProperty(fc.noBias(trials), async ({ columns, groupRows, predicates }) => {
    const file = `read_parquet('${indexedFile(columns, groupRows)}', file_row_number = true)`;
    const all = await query(`SELECT *, ${predicates.join()} FROM ${file}`);
    for (const [at, predicate] of predicates.entries()) {
      const kept = await query(`FROM ${file} WHERE ${predicate}`);
      expect(kept.rows).toEqual(all.rows.filter((row) => row[3 + at]).map((row) => row.slice(0, 3)));
      rows.read += kept.stats.rowsScanned;
      rows.stored += ROWS;
    }
  });
  await fc.assert(property, { seed: 8, numRuns: 20 });
  expect(rows.read).toBeLessThan(0.8 * rows.stored);
});
