/** Divisors and combinations. */
import { HUGEINT, rangeOfType, required, SqlError, type SqlType, typeName } from '../../../planner/index.ts';
import { CAN_FAIL, type Overload, scalar, TYPES } from '../overloads.ts';
import { inJavaScript } from '../in-javascript.ts';

function within(type: SqlType, value: bigint, call: () => string): bigint {
  if (value <= required(rangeOfType(type), 'range').max) return value;
  throw new SqlError('DATA_ERROR', `${typeName(type)} overflow in ${call()}`);
}

function magnitude(value: bigint): bigint {
  return value < 0n ? -value : value;
}

function gcd(a: bigint, b: bigint): bigint {
  return b === 0n ? magnitude(a) : gcd(b, a % b);
}

function lcm(a: bigint, b: bigint): bigint {
  return a === 0n ? 0n : magnitude(a * b) / gcd(a, b);
}

function ofTwoIntegers(name: string, compute: typeof gcd): Overload[] {
  return (['BIGINT', 'HUGEINT'] as const).map((type) =>
    inJavaScript(name, [type, type], TYPES[type], (a, b) =>
      within(TYPES[type], compute(a, b), () => `${name}(${a}, ${b})`),
    ),
  );
}

function factorial(n: bigint): bigint {
  if (n < 0n) throw new SqlError('DATA_ERROR', `Negative operand in factorial(${n})`);
  let product = 1n;
  for (let factor = 2n; factor <= n; factor++)
    product = within(HUGEINT, product * factor, () => `factorial(${n})`);
  return product;
}

function binomial(n: bigint, k: bigint): bigint {
  const call = (): string => `binom(${n}, ${k})`;
  if (n < 0n || k < 0n) throw new SqlError('DATA_ERROR', `Negative operand in ${call()}`);
  let ways = k > n ? 0n : 1n;
  for (let taken = 0n; taken < k && taken < n - k; taken++)
    ways = within(HUGEINT, (ways * (n - taken)) / (taken + 1n), call);
  return ways;
}

export const INTEGER_FUNCTIONS = [
  scalar('gcd', ofTwoIntegers('gcd', gcd), {
    ...CAN_FAIL,
    aliases: ['greatest_common_divisor'],
    about: 'The greatest common divisor, which is never negative.',
    example: ['gcd(12, -18)', '6'],
  }),
  scalar('lcm', ofTwoIntegers('lcm', lcm), {
    ...CAN_FAIL,
    aliases: ['least_common_multiple'],
    about: 'The least common multiple, which is never negative.',
    example: ['lcm(4, 6)', '12'],
  }),
  scalar('factorial', [inJavaScript('factorial', ['INTEGER'], HUGEINT, factorial)], {
    ...CAN_FAIL,
    about: 'The product of 1 to `n`, for `n` from 0 to 33. It is also written `n!`.',
    example: ['factorial(5)', '120'],
  }),
  scalar('binom', [inJavaScript('binom', ['INTEGER', 'INTEGER'], HUGEINT, binomial)], {
    ...CAN_FAIL,
    about: 'The number of ways to choose `k` of `n` things.',
    example: ['binom(5, 2)', '10'],
  }),
];
