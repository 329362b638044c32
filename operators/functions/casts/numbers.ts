/** Casts among booleans and numbers. */
import { type Range, rangeOfType, required, type SqlType, scaleOf } from '../../../planner/index.ts';
import { type ExactValue, exact, exactToF64, expect, isWide, type Value } from '../../values/index.ts';
import { type F64, type FunctionBuilder, f64, type I32 } from '../../wasm/index.ts';
import {
  checkedMultiply,
  checkRange,
  divideExact,
  exactConstant,
  isExactZero,
  isOutside,
  roundedDivide,
} from '../wide.ts';

/** Under TRY_CAST the code goes on after a failure, so what follows must not trap on any value. */
export type FailIf = (condition: I32) => void;

const EXACT_IN_DOUBLE: Range = { min: -(2n ** 53n), max: 2n ** 53n };
/** Adding a whole half would carry the double just below it up to 1. */
const NEARLY_HALF = 0.49999999999999994;

export function castNumber(
  f: FunctionBuilder,
  given: Value,
  from: SqlType,
  to: SqlType,
  failIf: FailIf,
): Value {
  if (given.kind === 'float') return castFloat(f, given.number, to, failIf);
  const value =
    given.kind === 'boolean'
      ? exact({ min: 0n, max: 1n }, f.let(given.bit.toI64U()))
      : expect('exact', given);
  if (to.kind === 'boolean') return { kind: 'boolean', bit: f.let(isExactZero(value).isZero()) };
  if (to.kind === 'float') return { kind: 'float', number: exactToFloat(f, value, scaleOf(from), to.bits) };
  const limit = required(rangeOfType(to), 'range');
  const shift = BigInt(scaleOf(to) - scaleOf(from));
  if (shift > 0n) return scaleUp(f, value, 10n ** shift, limit, failIf);
  return narrow(shift === 0n ? value : roundedDivide(f, value, 10n ** -shift), limit, failIf);
}

function narrow(given: ExactValue, limit: Range, failIf: FailIf): ExactValue {
  const { value, overflow } = checkRange(given, limit);
  if (overflow !== undefined) failIf(overflow);
  return value;
}

/** Checking first leaves a product that cannot overflow, and often one of 64 bits. */
function scaleUp(
  f: FunctionBuilder,
  value: ExactValue,
  factor: bigint,
  limit: Range,
  failIf: FailIf,
): ExactValue {
  const checked = narrow(value, { min: limit.min / factor, max: limit.max / factor }, failIf);
  return checkedMultiply(f, checked, exactConstant(factor)).value;
}

function exactToFloat(f: FunctionBuilder, value: ExactValue, scale: number, bits: 32 | 64): F64 {
  if (scale === 0 && bits === 32 && value.high === undefined) return f.let(value.low.toFloat());
  const number = f.let(exactToF64(f, value));
  if (scale > 0) {
    const power = 10n ** BigInt(scale);
    number.set(number.div(Number(power)));
    const isInexact = isOutside(value, EXACT_IN_DOUBLE);
    // Converting the whole part by itself keeps a whole number whole.
    if (isInexact !== undefined) {
      f.if(isInexact, () => {
        const { quotient, remainder } = divideExact(f, value, exactConstant(power));
        number.set(exactToF64(f, quotient).add(exactToF64(f, remainder).div(Number(power))));
      });
    }
  }
  return bits === 32 ? f.let(number.toFloat()) : number;
}

function castFloat(f: FunctionBuilder, number: F64, to: SqlType, failIf: FailIf): Value {
  if (to.kind === 'boolean') return { kind: 'boolean', bit: f.let(number.ne(0)) };
  if (to.kind === 'float') {
    if (to.bits === 64) return { kind: 'float', number };
    const narrowed = f.let(number.toFloat());
    failIf(narrowed.abs().eq(Infinity).and(number.abs().ne(Infinity)));
    return { kind: 'float', number: narrowed };
  }
  const limit = required(rangeOfType(to), 'range');
  // Halves go to the even integer, but to the decimal that is further from zero.
  const whole = f.let(
    to.kind === 'decimal' ? roundAway(f.let(number.mul(Number(`1e${to.scale}`)))) : number.nearest(),
  );
  const isAboveMin = to.kind === 'decimal' ? whole.gt(Number(limit.min - 1n)) : whole.ge(Number(limit.min));
  failIf(isAboveMin.and(whole.lt(Number(limit.max + 1n))).isZero());
  return wholeToExact(f, whole, limit);
}

/** Halves go away from zero. `number` is a variable. */
export function roundAway(number: F64): F64 {
  return number.add(f64(NEARLY_HALF).copySign(number)).trunc();
}

function wholeToExact(f: FunctionBuilder, whole: F64, range: Range): ExactValue {
  const low = f.let(whole.toI64());
  if (!isWide(range)) return exact(range, low);
  const high = f.let(low.shr(63));
  f.if(whole.abs().ge(2 ** 63), () => {
    // So large a double has no bits below 2^11, and so its low half is exact too.
    const upper = f.let(whole.mul(2 ** -64).floor());
    high.set(upper.toI64());
    low.set(whole.sub(upper.mul(2 ** 64)).toI64U());
  });
  return exact(range, low, high);
}
