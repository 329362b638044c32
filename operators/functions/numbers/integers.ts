/** Divisors and combinations. */
import { HUGEINT, SqlError, signedRange } from '../../../planner/index.ts';
import { type Emitter, type ExactValue, exact, highOf } from '../../values/index.ts';
import type { FunctionBuilder } from '../../wasm/index.ts';
import { inJavaScript } from '../in-javascript.ts';
import { CAN_FAIL, type CallSite, type Overload, resultLimit, scalar, TYPES, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedMultiply, clampRange, divideExact, isExactZero, largestMagnitude, rangeOf } from '../wide.ts';
import { absolute } from './math.ts';

/** Euclid's algorithm. Its signs mean nothing, so nothing overflows before the end. */
function commonDivisor(f: FunctionBuilder, args: readonly ExactValue[]): ExactValue {
  const largest = rangeOf(...args.map(({ range }) => largestMagnitude(range))).max;
  const range = clampRange(rangeOf(-largest, largest), signedRange(128));
  const [a, b] = args.map((arg) => ({ low: f.let(arg.low), high: f.let(highOf(arg)) }));
  const valueOf = ({ low, high }: typeof a): ExactValue => exact(range, low, high);
  f.while(isExactZero(valueOf(b)).isZero(), () => {
    const { remainder } = divideExact(f, valueOf(a), valueOf(b));
    const [low, high] = [f.let(remainder.low), f.let(highOf(remainder))];
    a.low.set(b.low);
    a.high.set(b.high);
    b.low.set(low);
    b.high.set(high);
  });
  return valueOf(a);
}

function gcd(e: Emitter, args: readonly ExactValue[], call: CallSite): ExactValue {
  return call.checks.within(absolute(e, [commonDivisor(e.f, args)], call), resultLimit(call));
}

function lcm(e: Emitter, [a, b]: readonly ExactValue[], call: CallSite): ExactValue {
  const { f } = e;
  const divisor = commonDivisor(f, [a, b]);
  const { quotient } = divideExact(f, a, new Whole(f, divisor).unless(isExactZero(divisor), 1n).value);
  return absolute(e, [call.checks.passed(checkedMultiply(f, quotient, b, resultLimit(call)))], call);
}

function ofTwoIntegers(emit: typeof gcd): Overload[] {
  return (['BIGINT', 'HUGEINT'] as const).map((type) => takes([type, type], TYPES[type], emit));
}

function asHugeint(value: bigint, call: () => string): bigint {
  if (value < 2n ** 127n) return value;
  throw new SqlError('DATA_ERROR', `HUGEINT overflow in ${call()}`);
}

function factorial(n: bigint): bigint {
  if (n < 0n) throw new SqlError('DATA_ERROR', `Negative operand in factorial(${n})`);
  let product = 1n;
  for (let factor = 2n; factor <= n; factor++) product = asHugeint(product * factor, () => `factorial(${n})`);
  return product;
}

function binomial(n: bigint, k: bigint): bigint {
  const call = (): string => `binom(${n}, ${k})`;
  if (n < 0n || k < 0n) throw new SqlError('DATA_ERROR', `Negative operand in ${call()}`);
  let ways = k > n ? 0n : 1n;
  for (let taken = 0n; taken < k && taken < n - k; taken++)
    ways = asHugeint((ways * (n - taken)) / (taken + 1n), call);
  return ways;
}

export const INTEGER_FUNCTIONS = [
  scalar('gcd', ofTwoIntegers(gcd), {
    ...CAN_FAIL,
    aliases: ['greatest_common_divisor'],
    about: 'The greatest common divisor, which is never negative.',
    example: ['gcd(12, -18)', '6'],
  }),
  scalar('lcm', ofTwoIntegers(lcm), {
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
