import { describe, expect, test } from 'vitest';
import { functions } from '../../operators/functions/index.ts';
import { nearForms } from '../../planner/bind/near-forms.ts';
import * as sql from '../../planner/index.ts';
import { call, constants, expectLikeDuckDb, values } from './compare.ts';
import { formatDatum } from '../../operators/functions/casts/index.ts';

const { BIGINT, DOUBLE, FLOAT, HUGEINT, INTEGER, TINYINT, constant, decimal, unsigned } = sql;

/** Both ends of the type, and some ordinary values. */
function extremes(type) {
  const { min, max } = sql.rangeOfType(type);
  const data = [min, max, max / 7n, -1n, 0n, 25n, -(2n ** 63n)].filter(
    (datum) => datum >= min && datum <= max,
  );
  return values(
    type,
    [...new Set(data)].map((datum) => formatDatum(datum, type)),
  );
}

const INTEGERS = [TINYINT, INTEGER, BIGINT, HUGEINT, unsigned(8), unsigned(64)].map(extremes);
const DECIMALS = [decimal(2, 2), decimal(15, 2), decimal(18, 0), decimal(30, 10), decimal(38, 0)].map(
  extremes,
);
const DOUBLES = values(DOUBLE, '0|-0.0|0.49999999999999994|1|-1|2.5|-1234.5678|1e308|inf|-inf|nan');
const FLOATS = values(FLOAT, '0|1.55|-2.5|3e38');

describe('agrees with DuckDB', () => {
  test.each(['+', '-', '*', '//', '%'])('on %s', async (name) => {
    for (const column of [...INTEGERS, ...DECIMALS, FLOATS, DOUBLES])
      await expectLikeDuckDb(name, column, column);
    await expectLikeDuckDb(name, INTEGERS[0], INTEGERS[4]);
    await expectLikeDuckDb(name, INTEGERS[5], INTEGERS[1]);
    await expectLikeDuckDb(name, DECIMALS[1], INTEGERS[1]);
    await expectLikeDuckDb(name, DECIMALS[0], DECIMALS[4]);
    await expectLikeDuckDb(name, DECIMALS[3], DECIMALS[1]);
    await expectLikeDuckDb(name, FLOATS, values(INTEGER, ['3', null]));
  });

  test('on /', async () => {
    for (const column of [INTEGERS[2], DECIMALS[1], FLOATS, DOUBLES])
      await expectLikeDuckDb('/', column, column);
  });

  test.each(['-', 'abs', 'sign', 'round', 'trunc', 'floor', 'ceil'])('on %s of one number', async (name) => {
    const halves = values(decimal(4, 2), '1.5|-1.5|2.49|-2.49|2|99.99|-0.01');
    for (const column of [...INTEGERS, ...DECIMALS, halves, FLOATS, DOUBLES])
      await expectLikeDuckDb(name, column);
  });

  test.each(['round', 'trunc', 'round_even'])('on %s to places', async (name) => {
    for (const column of DECIMALS) await expectLikeDuckDb(name, column, constants(INTEGER, '-40|-1|0|1|12'));
    for (const column of [...INTEGERS, FLOATS, DOUBLES])
      await expectLikeDuckDb(name, column, values(INTEGER, '-300|-38|-2|-1|1|400'));
  });

  test('on halves that go to the even neighbour', async () => {
    for (const type of [decimal(5, 2), DOUBLE, FLOAT])
      await expectLikeDuckDb(
        'round_even',
        values(type, '0.5|1.5|-2.5|-3.5|2.51|0.25|0.75|25|-35'),
        constants(INTEGER, '-1|0|1'),
      );
  });

  test('on divisors and combinations', async () => {
    const small = values(INTEGER, '-6|0|1|4|33|34|130|2147483647');
    for (const column of [small, INTEGERS[2], INTEGERS[3], INTEGERS[5]])
      for (const name of ['gcd', 'lcm']) await expectLikeDuckDb(name, column, column);
    await expectLikeDuckDb('factorial', small);
    await expectLikeDuckDb('binom', small, small);
  });

  test('on the gamma function, to thirteen digits', async () => {
    const texts = '0|1|2|0.5|1e-300|-0.5|-3|-7.25|3.7|14.9|15.1|100.5|171|171.5|172|1e10|-150.5|inf|-inf|nan';
    for (const name of ['gamma', 'lgamma'])
      await expectLikeDuckDb(name, { ...values(DOUBLE, texts), tolerance: 1e-13 });
  });

  test('on neighbouring floats', async () => {
    for (const column of [DOUBLES, FLOATS]) {
      await expectLikeDuckDb('nextafter', { ...column, tolerance: 0 }, column);
      await expectLikeDuckDb('signbit', column);
    }
  });

  test('on bits', async () => {
    for (const column of INTEGERS) {
      await expectLikeDuckDb('~', column);
      if (column.type !== HUGEINT) await expectLikeDuckDb('bit_count', column);
      for (const name of ['&', '|', 'xor']) await expectLikeDuckDb(name, column, column);
      for (const name of ['<<', '>>'])
        await expectLikeDuckDb(name, column, values(column.type, '0|3|63|64|70|127'));
    }
  });

  test('on mathematical functions', async () => {
    const names = 'sqrt cbrt exp ln log log2 log10 sin cos tan cot asin acos atan sinh cosh tanh asinh acosh';
    for (const name of `${names} atanh degrees radians even isnan isinf isfinite`.split(' '))
      await expectLikeDuckDb(name, DOUBLES);
    for (const name of ['pow', 'atan2', 'log', 'fdiv', 'fmod'])
      await expectLikeDuckDb(name, DOUBLES, DOUBLES);
    for (const name of ['fdiv', 'fmod'])
      await expectLikeDuckDb(name, values(FLOAT, '-2.5|1'), values(FLOAT, '0.1'));
  });

  test.each(['least', 'greatest'])('on %s', async (name) => {
    const some = values(INTEGER, ['1', '-5', null]);
    await expectLikeDuckDb(name, some, some, values(decimal(3, 1), ['0.5', null]));
    await expectLikeDuckDb(name, values(DOUBLE, '1|inf|nan'), values(DOUBLE, '2|nan'));
    await expectLikeDuckDb(name, values(sql.VARCHAR, ['a', 'é', null]), values(sql.VARCHAR, ['', 'b', null]));
  });
});

test('a failure shows its operands', () => {
  const [overflow, division] = functions.evaluate([
    call('+', [constant(2147483647n, INTEGER), constant(1n, INTEGER)]),
    call('%', [constant(15n, decimal(2, 1)), constant(0n, decimal(2, 1))]),
  ]);
  expect(overflow).toMatchObject({ code: 'DATA_ERROR', message: 'INTEGER overflow in 2147483647 + 1' });
  expect(division).toMatchObject({ code: 'DATA_ERROR', message: 'Division by zero in 1.5 % 0.0' });
});

test('a wrong call is shown the nearest forms first', () => {
  const forms = ['*(INTEGER, INTEGER)', '*(INTERVAL)', '*(INTERVAL, DOUBLE)'];
  expect(nearForms(forms, [constant(null, sql.INTERVAL), constant('a', sql.VARCHAR)])).toBe(
    'It has INTERVAL * DOUBLE, INTEGER * INTEGER, * INTERVAL.',
  );
});
