import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canCast, formatDatum, parseDatum } from '../../operators/functions/casts/index.ts';
import { functions } from '../../operators/functions/index.ts';
import { duck } from './compare.ts';
import * as sql from '../../planner/index.ts';

const { BOOLEAN, DATE, DOUBLE, FLOAT, INTERVAL, TIMESTAMP, TIMESTAMPTZ, VARCHAR, decimal, typeName } = sql;
const INTEGERS = [
  sql.TINYINT,
  sql.SMALLINT,
  sql.INTEGER,
  sql.BIGINT,
  sql.HUGEINT,
  sql.unsigned(8),
  sql.unsigned(64),
];
const DECIMALS = [
  decimal(2, 2),
  decimal(5, 2),
  decimal(18, 0),
  decimal(18, 6),
  decimal(38, 2),
  decimal(38, 30),
];
const NUMBERS = [BOOLEAN, ...INTEGERS, ...DECIMALS, FLOAT, DOUBLE];
const SEED = { seed: 7 };

const cast = (operand, type, orNull = true) => ({ kind: 'cast', type, orNull, args: [operand] });
const castAll = (data, from, to) =>
  functions.evaluate(data.map((datum) => cast(sql.constant(datum, from), to)));

/** Takes the texts through each type in turn and back to text, here and in DuckDB. */
async function expectLikeDuckDb(texts, types) {
  let data = texts;
  const path = [VARCHAR, ...types, VARCHAR];
  for (let step = 1; step < path.length; step++) {
    const before = data;
    data = castAll(before, path[step - 1], path[step]);
    if (step < path.length - 1) continue;
    expect(data).toEqual(before.map((datum) => (datum === null ? null : formatDatum(datum, path[step - 1]))));
  }
  const expr = path.slice(1).reduce((inner, type) => `TRY_CAST(${inner} AS ${typeName(type)})`, 'text');
  const list = texts.map((text) => `'${text}'`).join();
  const rows = (await duck.runAndReadAll(`SELECT ${expr} FROM unnest([${list}]) t(text)`)).getRows();
  const differences = texts
    .map(
      (text, index) =>
        `${text} as ${types.map(typeName).join(', ')}: ${data[index]}, not ${String(rows[index][0])}`,
    )
    .filter((_, index) => data[index] !== rows[index][0]);
  expect.soft(differences).toEqual([]);
}

const NUMERALS = [
  ...'0 1 -1 0.5 1.5 2.5 -2.5 0.125 1.005 -1.005 0.994 0.995 127 128 -128 -129 255 256 999.994 999.995'.split(
    ' ',
  ),
  ...'32767 32768 2147483647 -2147483648 2147483648 9223372036854775807 -9223372036854775808'.split(' '),
  ...'9223372036854775808 18446744073709551615 18446744073709551616 999999999999999999 12345678.25'.split(
    ' ',
  ),
  '170141183460469231731687303715884105727',
  '-170141083460469231731687303715884105728',
  '170141183460469231731687303715884105728',
  '-123456789012345678901234567.5',
];

describe('agrees with DuckDB', () => {
  test('on spellings of numbers', async () => {
    const texts =
      '| 1 |+1|1.|.5|.|-|1e2|1.5e1|15e-1|1e|1_000|1__0|_1|1_|0x1F|0b11|1 2|1.2.3|007|1e-100|1,5|é|inf|-Infinity|nan';
    for (const type of [sql.INTEGER, sql.BIGINT, decimal(5, 2), DOUBLE])
      await expectLikeDuckDb(texts.split('|'), [type]);
    await expectLikeDuckDb('t|T|yes|Y|n|No|1|0|on|TRUE|false|2| true|truer|'.split('|'), [BOOLEAN]);
  });

  test('between every two numeric types', async () => {
    for (const from of NUMBERS) {
      const texts = NUMERALS.filter((text) => parseDatum(text, from) !== undefined);
      // DuckDB makes TRUE a decimal that overflows.
      const targets = NUMBERS.filter((to) => from !== BOOLEAN || typeName(to) !== 'DECIMAL(2,2)');
      for (const to of targets) await expectLikeDuckDb(texts, [from, to]);
    }
  });

  test('on the text of floats', async () => {
    const texts =
      '1e15 1e16 1e21 1e-4 1e-5 1.5e-7 -0.0 0.1 1e400 1e-400 5e-324 1e39 123456789012345678 16777217';
    for (const type of [FLOAT, DOUBLE]) await expectLikeDuckDb(texts.split(' '), [type]);
  });

  test('and JavaScript on the fewest digits of a float, at every exponent', () => {
    const powers = Array.from({ length: 2098 }, (_, index) => 2 ** (index - 1074));
    const samples = [
      [DOUBLE, [...powers, ...fc.sample(fc.double(), { ...SEED, numRuns: 3000 }), 1e23, 2 ** 50 + 0.25]],
      [FLOAT, [...fc.sample(fc.float(), { ...SEED, numRuns: 3000 }), 1938396.25, Math.fround(1e-4)]],
    ] as const;
    for (const [type, numbers] of samples) {
      const column = new sql.ColumnIds().fresh('x', type);
      const texts = functions.evaluateOver(
        cast(column, VARCHAR),
        [column],
        numbers.map((number) => [number]),
      );
      expect(texts).toEqual(numbers.map((number) => formatDatum(number, type)));
    }
  });

  test('on dates and timestamps', async () => {
    const days =
      '2020-01-02|2020-1-2|2020/01/02|20-01-02|2020.01.02|20200102|2020-02-29|1900-02-29|2020-13-01|2020-00-10|2020-04-31|0000-01-01|0044-03-15 (BC)|-0001-01-01|12345-01-01|5881580-07-10|5881580-07-11|epoch|2020-01-02x|';
    const times =
      '03:04|3:4:5|03|03:04:05Z|03:04:05+02|03:04:05-02:30|03:04:05+0230|23:59:59.9999999|03:04:05.25|24:00:00|24:00:01|03:04:60|03:60:00|03:04:05+2|03:04:05 UTC|03:04:05 America/New_York';
    const texts = [
      ...days.split('|'),
      ...times.split('|').flatMap((time) => [`1969-12-31 ${time}`, `2024-07-01T${time}`]),
    ];
    const types = [DATE, TIMESTAMP, TIMESTAMPTZ];
    for (const from of types) for (const to of types) await expectLikeDuckDb(texts, [from, to]);
  });

  test('on intervals', async () => {
    const texts =
      '1|1.5|1.5 days|1.3 months|1.55 years|1.5 weeks|1.4 quarters|1.5 us|1.5 ms|1 year 2 mons 3 d 04:05:06.7|-1 day -01:00:00|1 day ago|@ 1 DAY|100:00:00|1:2|1h30m|1 decade||1 day 1|-14 months|0 days|1:60:00|3000000000 days';
    await expectLikeDuckDb(texts.split('|'), [INTERVAL]);
  });
});

describe('generated code reads what JavaScript reads', () => {
  const digits = (maxLength) =>
    fc.string({ unit: fc.constantFrom(...'0123456789'.split('')), maxLength, size: 'max' });
  const numeral = fc
    .tuple(
      fc.constantFrom('', '-'),
      digits(12),
      fc.constantFrom('', '.', '.', '.', ':', '/'),
      digits(12),
      fc.constantFrom('', '', '', 'e5', 'E-07', 'e+21', 'e', 'e-'),
    )
    .map((parts) => parts.join(''));
  const printed = fc.integer({ min: 1 }).chain((a) => fc.integer({ min: 1 }).map((b) => String(a / b)));
  const expectSame = (texts, type) =>
    expect(castAll(texts, VARCHAR, type)).toEqual(texts.map((text) => parseDatum(text, type) ?? null));

  test.each([sql.SMALLINT, sql.BIGINT, decimal(18, 6), decimal(38, 12), FLOAT, DOUBLE])(
    'numbers: %j',
    (type) => {
      expectSame(fc.sample(fc.oneof(numeral, printed), { ...SEED, numRuns: 4000 }), type);
    },
  );

  test.each([DATE, TIMESTAMP, TIMESTAMPTZ])('times: %j', (type) => {
    const damaged = fc
      .tuple(
        fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true }),
        fc.constantFrom('Z', '+01', '-03:30'),
        fc.constantFrom(10, 10, 13, 16, 19, 21, 23, 25, 30, 30),
        fc.nat(50),
        fc.constantFrom(...'0369-: T.é'.split('')),
      )
      .map(([date, zone, length, at, character]) => {
        const text = date.toISOString().replace('Z', zone);
        return (text.slice(0, at) + character + text.slice(at + 1)).slice(0, length);
      });
    expectSame(fc.sample(damaged, { ...SEED, numRuns: 3000 }), type);
  });
});

test('text is rounded once on its way to FLOAT', () => {
  const texts = ['16777217', '16777217.0000000001', '16777218.9999999999', '16777219'];
  expect(castAll(texts, VARCHAR, FLOAT)).toEqual([16777216, 16777218, 16777218, 16777220]);
});

test('the least HUGEINT comes back from text and from DOUBLE', () => {
  const least = -(2n ** 127n);
  expect(castAll([String(least), String(least - 1n)], VARCHAR, sql.HUGEINT)).toEqual([least, null]);
  expect(castAll([Number(least), -Number(least)], DOUBLE, sql.HUGEINT)).toEqual([least, null]);
});

test('a failure shows the value', () => {
  const failures = functions.evaluate([
    cast(sql.constant('12x', VARCHAR), sql.INTEGER, false),
    cast(sql.constant(30050n, decimal(5, 2)), sql.TINYINT, false),
    cast(sql.constant(NaN, DOUBLE), sql.BIGINT, false),
    cast(sql.constant('infinity', VARCHAR), DATE),
  ]);
  expect(failures.map(({ code, message }) => `${code}: ${message}`)).toEqual([
    "DATA_ERROR: Cannot convert '12x' to INTEGER",
    'DATA_ERROR: The DECIMAL(5,2) value 300.50 is out of range for TINYINT',
    'DATA_ERROR: The DOUBLE value nan is out of range for BIGINT',
    'NOT_SUPPORTED: Infinite dates and timestamps are not supported',
  ]);
});

test('numbers, times and intervals meet only through text', () => {
  expect([canCast(DATE, sql.INTEGER), canCast(DOUBLE, INTERVAL), canCast(INTERVAL, TIMESTAMP)]).not.toContain(
    true,
  );
  expect([canCast(VARCHAR, INTERVAL), canCast(DATE, TIMESTAMPTZ), canCast(BOOLEAN, DOUBLE)]).not.toContain(
    false,
  );
});
