/** Mathematical functions. As in IEEE 754, an argument outside a function's domain gives NaN or infinity. */
import { BOOLEAN, DOUBLE, FLOAT, sameType, TINYINT } from '../../../planner/index.ts';
import type { Emitter, ExactValue } from '../../values/index.ts';
import { F64, f64, hostRoutine, type I32, i64, select } from '../../wasm/index.ts';
import { keepsExactType } from './arithmetic.ts';
import { gamma, logGamma } from './gamma.ts';
import {
  booleanValue,
  CAN_FAIL,
  type CallSite,
  floatValue,
  type Overload,
  resultLimit,
  scalar,
  takes,
  takesFloats,
} from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedNegate, isNegative, knownWithin, largestMagnitude, rangeOf, selectExact } from '../wide.ts';
import { power } from './power.ts';

export function inline(compute: (number: F64) => F64): Overload {
  return takes(['DOUBLE'], DOUBLE, (e, [{ number }]) => floatValue(e, compute(number)));
}

/** WebAssembly has no instruction for these. */
export function ofDouble(name: string, compute: (x: number) => number): Overload {
  const routine = hostRoutine(name, [F64], [F64], compute);
  return takes(['DOUBLE'], DOUBLE, (e, [x]) => floatValue(e, e.f.call(routine, x.number)[0]));
}

export function ofTwoDoubles(name: string, compute: (x: number, y: number) => number): Overload {
  const routine = hostRoutine(name, [F64, F64], [F64], compute);
  return takes(['DOUBLE', 'DOUBLE'], DOUBLE, (e, [x, y]) =>
    floatValue(e, e.f.call(routine, x.number, y.number)[0]),
  );
}

function floatTest(test: (number: F64) => I32): Overload {
  return takes(['DOUBLE'], BOOLEAN, (e, [{ number }]) => booleanValue(e, test(number)));
}

/** Neighbouring floats of one sign have neighbouring bits. */
function nextAfter(_: Emitter, [from, toward]: readonly F64[], { type }: CallSite): F64 {
  const isSingle = sameType(type, FLOAT);
  const step = select(from.lt(toward).eq(from.gt(0)), i64(1), i64(-1));
  const moved = isSingle
    ? from.floatBits().add(step.toI32()).bitsAsFloat()
    : from.bits().add(step).bitsAsF64();
  const next = select(from.eq(0), f64(isSingle ? 2 ** -149 : Number.MIN_VALUE).copySign(toward), moved);
  return select(from.lt(toward).or(from.gt(toward)), next, select(from.eq(from), toward, from));
}

export function absolute({ f }: Emitter, [value]: readonly ExactValue[], call: CallSite): ExactValue {
  if (value.range.min >= 0n) return value;
  const negated = call.checks.passed(checkedNegate(f, value, resultLimit(call)));
  const chosen = selectExact(f, f.let(isNegative(value)), negated, value);
  return knownWithin(chosen, rangeOf(0n, largestMagnitude(value.range)));
}

const LOG10 = ofDouble('log10', Math.log10);

const nextRandom = hostRoutine('random', [], [F64], Math.random);

export const MATH_FUNCTIONS = [
  scalar('abs', [keepsExactType(absolute), takesFloats(1, (_, [number]) => number.abs())], {
    ...CAN_FAIL,
    aliases: ['@'],
    about: 'The size of a number, in its own type.',
    example: ['abs(-1.50)', '1.50'],
  }),
  scalar(
    'sign',
    [
      takes(
        ['DOUBLE'],
        TINYINT,
        ({ f }, [{ number }]) => Whole.ofI32(f, number.gt(0).sub(number.lt(0)), rangeOf(-1n, 1n)).value,
      ),
    ],
    {
      about: '-1, 0 or 1.',
      example: ['sign(-7)', '-1'],
    },
  ),
  scalar('sqrt', [inline((number) => number.sqrt())], {
    about: 'The square root.',
    example: ['sqrt(2.25)', '1.5'],
  }),
  scalar('pow', [ofTwoDoubles('pow', power)], {
    aliases: ['power', '^', '**'],
    about: 'The first number to the power of the second.',
    example: ['2 ^ 10', '1024.0'],
  }),
  scalar('ln', [ofDouble('ln', Math.log)], {
    about: 'The natural logarithm.',
    example: ['ln(1)', '0.0'],
  }),
  scalar('log10', [LOG10], {
    about: 'The logarithm to base 10.',
    example: ['log10(1000)', '3.0'],
  }),
  scalar('log', [LOG10, ofTwoDoubles('log', (base, x) => Math.log10(x) / Math.log10(base))], {
    about: 'The logarithm to base 10, or with two arguments to the base that comes first.',
    example: ['log(2, 8)', '3.0'],
  }),
  scalar('log2', [ofDouble('log2', Math.log2)], {
    about: 'The logarithm to base 2.',
    example: ['log2(1024)', '10.0'],
  }),
  scalar('exp', [ofDouble('exp', Math.exp)], {
    about: 'e to this power.',
    example: ['round(exp(1), 3)', '2.718'],
  }),
  scalar('cbrt', [ofDouble('cbrt', Math.cbrt)], {
    about: 'The cube root.',
    example: ['cbrt(-27)', '-3.0'],
  }),
  scalar('gamma', [ofDouble('gamma', gamma)], {
    about: 'The gamma function: for a whole number, the factorial of the one before.',
    example: ['gamma(5)', '24.0'],
  }),
  scalar('lgamma', [ofDouble('lgamma', logGamma)], {
    about: 'The natural logarithm of the size of `gamma`.',
    example: ['round(lgamma(1000), 2)', '5905.22'],
  }),
  scalar('random', [takes([], DOUBLE, (e) => floatValue(e, e.f.call(nextRandom)[0]))], {
    volatile: true,
    about: 'A new number for each row, at least 0 and below 1.',
    example: ['random() < 1', 'true'],
  }),
  scalar('nextafter', [takesFloats(2, nextAfter)], {
    about: 'The nearest float to the first number, in the direction of the second.',
    example: ['nextafter(1, 2)', '1.0000000000000002'],
  }),
  scalar('isnan', [floatTest((number) => number.ne(number))], {
    about: 'Whether it is NaN.',
    example: ['isnan(0 / 0)', 'true'],
  }),
  scalar('isinf', [floatTest((number) => number.abs().eq(Infinity))], {
    about: 'Whether it is infinite.',
    example: ['isinf(1 / 0)', 'true'],
  }),
  scalar('isfinite', [floatTest((number) => number.abs().lt(Infinity))], {
    about: 'Whether it is neither infinite nor NaN.',
    example: ['isfinite(1 / 0)', 'false'],
  }),
  scalar('signbit', [floatTest((number) => number.bits().lt(0).and(number.eq(number)))], {
    about: 'Whether it is negative, or -0.0.',
    example: ['signbit(-2)', 'true'],
  }),
];
