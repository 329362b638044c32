/** Mathematical functions. As in IEEE 754, an argument outside a function's domain gives NaN or infinity. */
import { BOOLEAN, DOUBLE, TINYINT } from '../../../planner/index.ts';
import type { Emitter, ExactValue } from '../../values/index.ts';
import { F64, f64, hostRoutine, type I32 } from '../../wasm/index.ts';
import { keepsExactType } from './arithmetic.ts';
import type { ScalarFunction } from '../definition.ts';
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

function inline(compute: (number: F64) => F64): Overload {
  return takes(['DOUBLE'], DOUBLE, (e, [{ number }]) => floatValue(e, compute(number)));
}

/** WebAssembly has no instruction for these. */
function onHost(name: string, compute: (x: number) => number): Overload {
  const routine = hostRoutine(name, [F64], [F64], compute);
  return takes(['DOUBLE'], DOUBLE, (e, [x]) => floatValue(e, e.f.call(routine, x.number)[0]));
}

function binaryOnHost(name: string, compute: (x: number, y: number) => number): Overload {
  const routine = hostRoutine(name, [F64, F64], [F64], compute);
  return takes(['DOUBLE', 'DOUBLE'], DOUBLE, (e, [x, y]) =>
    floatValue(e, e.f.call(routine, x.number, y.number)[0]),
  );
}

/** JavaScript alone makes 1 to the power of NaN or infinity NaN. */
function power(base: number, exponent: number): number {
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}

function floatTest(name: string, test: (number: F64) => I32): ScalarFunction {
  return scalar(name, [takes(['DOUBLE'], BOOLEAN, (e, [{ number }]) => booleanValue(e, test(number)))]);
}

function absolute({ f }: Emitter, [value]: readonly ExactValue[], call: CallSite): ExactValue {
  if (value.range.min >= 0n) return value;
  const negated = call.checks.passed(checkedNegate(f, value, resultLimit(call)));
  const chosen = selectExact(f, f.let(isNegative(value)), negated, value);
  return knownWithin(chosen, rangeOf(0n, largestMagnitude(value.range)));
}

const LOG10 = onHost('log10', Math.log10);
const SAME_NAMED = [
  ...(['exp', 'log2', 'cbrt'] as const),
  ...(['sin', 'cos', 'tan', 'asin', 'acos', 'atan'] as const),
  ...(['sinh', 'cosh', 'tanh', 'asinh', 'acosh', 'atanh'] as const),
];

const nextRandom = hostRoutine('random', [], [F64], Math.random);

export const MATH_FUNCTIONS = [
  scalar('abs', [keepsExactType(absolute), takesFloats(1, (_, [number]) => number.abs())], {
    ...CAN_FAIL,
    aliases: ['@'],
  }),
  scalar('sign', [
    takes(
      ['DOUBLE'],
      TINYINT,
      ({ f }, [{ number }]) => Whole.ofI32(f, number.gt(0).sub(number.lt(0)), rangeOf(-1n, 1n)).value,
    ),
  ]),
  scalar('sqrt', [inline((number) => number.sqrt())]),
  scalar('pow', [binaryOnHost('pow', power)], { aliases: ['power', '^', '**'] }),
  scalar('ln', [onHost('ln', Math.log)]),
  scalar('log10', [LOG10]),
  scalar('log', [LOG10, binaryOnHost('log', (base, x) => Math.log10(x) / Math.log10(base))]),
  ...SAME_NAMED.map((name) => scalar(name, [onHost(name, Math[name])])),
  scalar('cot', [onHost('cot', (x) => 1 / Math.tan(x))]),
  scalar('atan2', [binaryOnHost('atan2', Math.atan2)]),
  scalar('degrees', [inline((number) => number.mul(180 / Math.PI))]),
  scalar('radians', [inline((number) => number.mul(Math.PI / 180))]),
  scalar('pi', [takes([], DOUBLE, (e) => floatValue(e, f64(Math.PI)))]),
  scalar('random', [takes([], DOUBLE, (e) => floatValue(e, e.f.call(nextRandom)[0]))], { volatile: true }),
  floatTest('isnan', (number) => number.ne(number)),
  floatTest('isinf', (number) => number.abs().eq(Infinity)),
  floatTest('isfinite', (number) => number.abs().lt(Infinity)),
];
