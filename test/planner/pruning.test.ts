/** Tables here are rows, dealt into segments in this file, so that what each segment holds is known. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { atOnce } from '../../planner/pausable.ts';
import { functions } from '../../operators/index.ts';
import {
  and,
  bind,
  bindPartitionKeys,
  bucketOf,
  type Catalog,
  ColumnIds,
  type ColumnRef,
  type Datum,
  type Distribution,
  DATE,
  DOUBLE,
  datumKey,
  decimal,
  INTEGER,
  optimize,
  type Plan,
  type PruningOptions,
  parse,
  type Scan,
  survivingSegments,
  type Table,
  VARCHAR,
} from '../../planner/index.ts';

const TYPES = { k: INTEGER, m: decimal(6, 1), s: VARCHAR, x: DOUBLE, d: DATE };
const COLUMNS = Object.entries(TYPES).map(([name, type]) => ({ name, type, notNull: false }));
const REFS = COLUMNS.map(({ name, type }, id): ColumnRef => ({ kind: 'column', id, name, type, args: [] }));

type Row = readonly Datum[];

interface Layout {
  readonly distribution?: Distribution;
  readonly partitionBy?: readonly string[];
  readonly segmentRows?: number;
  /** Leaves out the minimum and maximum. */
  readonly isBlind?: boolean;
}

function tableOf(
  rows: readonly Row[],
  { distribution, partitionBy, segmentRows = Infinity, isBlind }: Layout,
) {
  const keyed = {
    columns: COLUMNS,
    keys: [],
    partitionBy: partitionBy?.map((sql) => ({ sql, type: VARCHAR })),
  };
  const over = (expr: Parameters<typeof and>[0][0]) => functions.evaluateOver(expr, REFS, rows) as Datum[];
  const keys = bindPartitionKeys(keyed, functions).map(over);
  const { method, columns, buckets } = distribution ?? { method: 'hash', columns: [0], buckets: 1 };
  const bucketKeys = columns.map((index) => REFS[index]);
  const inBuckets = over(bucketOf(method, bucketKeys, buckets, functions));
  const latest = new Map<string, Row[]>();
  const places: { bucket: number; partition: Datum[]; rows: Row[] }[] = [];
  for (const [at, row] of rows.entries()) {
    // Zeros of either sign share a partition.
    const partition = keys.map((values) => (values[at] === 0 ? 0 : values[at]));
    const name = [inBuckets[at], ...partition].map(datumKey).join();
    let held = latest.get(name);
    if (held === undefined || held.length >= segmentRows) {
      held = [];
      latest.set(name, held);
      places.push({ bucket: Number(inBuckets[at]), partition, rows: held });
    }
    held.push(row);
  }
  const segments = places.map((place) => ({
    ...place,
    liveRows: place.rows.length,
    rangeOf(column: number) {
      const values = place.rows.map((row) => row[column]).filter((value) => typeof value === 'bigint');
      if (isBlind || values.length === 0) return undefined;
      return { min: values.reduce((a, b) => (a < b ? a : b)), max: values.reduce((a, b) => (a > b ? a : b)) };
    },
  }));
  return {
    name: 't',
    columns: COLUMNS.map((column) => ({ ...column, statistics: { nullable: true } })),
    rows: rows.length,
    morsels: segments.length,
    definition: { ...keyed, distribution },
    segments,
  } satisfies Table;
}

function scanOf(table: Table, where: string, disabledRewrites: string[] = []): Scan | undefined {
  const catalog = { functions, relation: () => ({ kind: 'table', table }) } as unknown as Catalog;
  const ids = new ColumnIds();
  const options = {
    parameters: [],
    integerDivision: false,
    defaultNullOrder: 'nulls_last',
    now: 0n,
  } as const;
  const bound = bind(parse(`SELECT * FROM t WHERE ${where}`)[0], catalog, options, ids);
  if (bound.kind !== 'query') throw new Error('Not a query');
  let plan: Plan = atOnce(
    optimize(bound.query, { functions, ids, joinOrder: 'auto', disabledRewrites }),
  ).plan;
  while (plan.inputs.length > 0) plan = plan.inputs[0];
  return plan.kind === 'scan' ? plan : undefined;
}

function survivors(table: ReturnType<typeof tableOf>, where: string, options: Partial<PruningOptions> = {}) {
  const scan = scanOf(table, where, ['unwrap_casts']) as Scan;
  const positions = survivingSegments(scan, { functions, usePartitionPruning: true, ...options });
  return positions.map((position) => table.segments[position]);
}

const NAMES = ['Ada', 'ada', 'Bob', 'Cy'];
const rowAt = (at: number): Row => [BigInt(at), BigInt(at * 5), NAMES[at % 4], at / 2, BigInt(at * 10)];
const ROWS = [...Array.from({ length: 64 }, (_, at) => rowAt(at)), COLUMNS.map(() => null)];
const ALL = [0, 1, 2, 3, 4, 5, 6, 7];
const MODULO_8: Distribution = { method: 'modulo', columns: [0], buckets: 8 };

describe('by bucket', () => {
  const table = tableOf(ROWS, { distribution: MODULO_8, isBlind: true });
  const bucketsLeft = (where: string, options?: Partial<PruningOptions>) =>
    survivors(table, where, options).map(({ bucket }) => bucket);

  test.each<[string, number[]]>([
    ['k = 11', [3]],
    ['-1 = k', [7]],
    ['k IN (1, 2, NULL)', [1, 2]],
    ['k IS NULL OR k IS NOT DISTINCT FROM 3', [0, 3]],
    ['k > 6 AND k <= 9', [0, 1, 7]],
    ['k IN (1, 2, 3) AND k <> 2', [1, 3]],
    ["(k = 1 AND s = 'a') OR (k = 2 AND x > 0)", [1, 2]],
    ['k::HUGEINT = 5', [5]],
    ['k IN (4.0, 4.5)', [4]],
    ['k = 6e0', [6]],
    ['k = 1.5', []],
    ['k > 3', ALL],
    ['k NOT IN (1, 2)', ALL],
    ["k = 1 OR s = 'Bob'", ALL],
    ['TRY_CAST(k AS TINYINT) IS NULL', ALL],
  ])('%s', (where, buckets) => expect(bucketsLeft(where)).toEqual(buckets));

  test('with several keys', () => {
    const pairs = tableOf(ROWS, { distribution: { method: 'hash', columns: [2, 3], buckets: 8 } });
    expect(survivors(pairs, "s = 'Bob' AND x = 1")).toMatchObject([
      { rows: expect.arrayContaining([rowAt(2)]) },
    ]);
    expect(survivors(pairs, "s = 'Bob'")).toHaveLength(8);
    expect(survivors(pairs, 'x IS NULL')).toMatchObject([{ bucket: 0 }]);
  });

  test('not when switched off', () =>
    expect(bucketsLeft('k = 1', { usePartitionPruning: false })).toEqual(ALL));

  test('a pruner that fails keeps everything, and the others still count', () => {
    const fail = () => {
      throw new Error('Broken');
    };
    expect(bucketsLeft('k = 1', { pruners: [fail] })).toEqual(ALL);
    expect(bucketsLeft('k = 1', { pruners: [fail, () => [true, false, true]] })).toEqual([1, 3, 4, 5, 6, 7]);
    expect(bucketsLeft('k = 1', { functions: { ...functions, evaluateOver: fail } })).toEqual(ALL);
  });
});

test.each<[key: string, where: string, values: Datum[]]>([
  ['s', "s > 'B' AND k > 0", ['ada', 'Bob', 'Cy']],
  ['s', "upper(s) LIKE 'A%' OR s IS NULL", ['Ada', 'ada', null]],
  ['s', 's::INTEGER = 1', NAMES],
  ['s', "s = 'Cy' OR random() < 0", [...NAMES, null]],
  ['lower(s)', "lower(s) <> 'ada'", ['bob', 'cy']],
  ['lower(s)', "s = 'Ada'", ['ada']],
  ['k % 5', 'k IN (7, 13)', [2n, 3n]],
  ['year(d)', 'year(d) = 1971', [1971n]],
  ['year(d)', "d = '1970-03-02'", [1970n]],
])('by partition %s, where %s', (key, where, values) => {
  const table = tableOf(ROWS, { partitionBy: [key], isBlind: true });
  expect(survivors(table, where).map(({ partition }) => partition[0])).toEqual(values);
  expect(survivors(table, where, { usePartitionPruning: false })).toEqual(table.segments);
});

test.each<[string, number[]]>([
  ['k BETWEEN 15 AND 16', [0, 16]],
  ['k IN (3, 60)', [0, 48]],
  ['k < 2 OR m > 30', [0, 48]],
  ['k = 3 OR k IS NULL', [0, 16, 32, 48]],
  ['k > 63', []],
])('by minimum and maximum, where %s', (where, firstKeys) => {
  const table = tableOf(ROWS.slice(0, 64), { segmentRows: 16 });
  const left = survivors(table, where, { usePartitionPruning: false });
  expect(left.map(({ rows }) => Number(rows[0][0]))).toEqual(firstKeys);
});

test('10,000 segments and a list of 100,000 values', () => {
  const rows = Array.from({ length: 10_000 }, (_, at) => rowAt(at));
  const table = tableOf(rows, { distribution: MODULO_8, partitionBy: ['d'] });
  const scan = scanOf(table, "k IN (0, 8) AND d IN (DATE '1970-01-01', DATE '1970-01-02')") as Scan;
  const values = Array.from({ length: 100_000 }, (_, at) => BigInt(at * 8));
  const filters = scan.filters.map((filter) => ({ ...filter, values }));
  expect(survivingSegments({ ...scan, filters }, { functions, usePartitionPruning: true })).toHaveLength(
    1250,
  );
});

test('a pruned segment never holds a matching row', () => {
  const orNull = <T>(...values: T[]) => fc.constantFrom<T | null>(...values, null);
  const row = fc.tuple(
    orNull(-300n, -2n, -1n, 0n, 1n, 2n, 3n, 300n),
    orNull(-15n, -10n, 0n, 5n, 10n, 20n),
    orNull('', '1', ...NAMES),
    orNull(0, -0, 1, 1.5, Number.NaN),
    orNull(-1n, 0n, 1n, 400n),
  );
  const distribution = fc
    .tuple(
      fc.constantFrom<Omit<Distribution, 'buckets'>>(
        ...[[0], [1]].map((columns) => ({ method: 'modulo' as const, columns })),
        ...[[0], [1], [2], [3], [0, 2]].map((columns) => ({ method: 'hash' as const, columns })),
      ),
      fc.constantFrom(3, 8),
    )
    .map(([key, buckets]) => ({ ...key, buckets }));
  const layout = fc.record({
    distribution,
    partitionBy: fc.subarray(['k % 2', 's', 'lower(s)', 'x', 'x::VARCHAR', 'year(d)'], { maxLength: 2 }),
    segmentRows: fc.constantFrom(1, 3),
    isBlind: fc.boolean(),
  });
  const tests = (operands: string[], constants: string[]) =>
    fc
      .tuple(
        fc.constantFrom(...operands),
        fc.constantFrom(
          '= A',
          '= A',
          '<> A',
          '< A',
          '<= A',
          '> A',
          '>= A',
          'IN (A, B)',
          'NOT IN (A, B)',
          'BETWEEN A AND B',
          'IS NULL',
          'IS NOT DISTINCT FROM A',
          'IS DISTINCT FROM A',
        ),
        fc.constantFrom(...constants, 'NULL'),
        fc.constantFrom(...constants),
      )
      .map(
        ([operand, form, a, b]) =>
          `${operand} ${form.replace(/\b[AB]\b/g, (name) => (name === 'A' ? a : b))}`,
      );
  const leaf = fc.oneof(
    tests(['k', 'm', 'x'], ['-1', '0', '1', '2', '1.5', '-1.50', '1e0']),
    tests(
      ['k % 2', 'k::FLOAT', 'm::INTEGER', 'm::DECIMAL(9,3)', 'TRY_CAST(k AS TINYINT)', 'x::FLOAT'],
      ['-1', '0', '1', '0.5'],
    ),
    tests(['s', 'lower(s)', 'x::VARCHAR'], ["'ada'", "'Bob'", "''", "'-0.0'"]),
    tests(['d', 'd::TIMESTAMP'], ["'1970-01-01'", "'1969-12-31'"]),
  );
  const joined = (part: fc.Arbitrary<string>) =>
    fc
      .tuple(fc.array(part, { minLength: 1, maxLength: 3 }), fc.constantFrom(' AND ', ' OR '))
      .map(([parts, word]) => `(${parts.join(word)})`);
  let pruned = 0;
  const property = fc.property(
    fc.array(row, { minLength: 30, maxLength: 40 }),
    layout,
    fc.array(fc.oneof(leaf, joined(leaf), joined(joined(leaf))), { minLength: 8, maxLength: 8 }),
    fc.subarray(['unwrap_casts', 'simplify_booleans']),
    (rows, shape, conditions, disabled) => {
      const table = tableOf(rows, shape);
      for (const scan of conditions.flatMap((where) => scanOf(table, where, disabled) ?? [])) {
        const left = survivingSegments(scan, { functions, usePartitionPruning: true });
        const dropped = table.segments
          .filter((_, at) => !left.includes(at))
          .flatMap((segment) => segment.rows);
        const columns = scan.columns.map(({ column }) => column);
        expect(functions.evaluateOver(and(scan.filters), columns, dropped)).not.toContain(true);
        pruned += dropped.length;
      }
    },
  );
  fc.assert(property, { seed: 5, numRuns: 80 });
  expect(pruned).toBeGreaterThan(1000);
});
