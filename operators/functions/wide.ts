/**
 * Arithmetic on exact values of up to 128 bits. Each operation works out its result's range from its
 * operands' ranges, stays in 64 bits when that range allows, and checks only what the range leaves open.
 */
import { type Range, rangeContains, rangeIntersection } from '../../planner/index.ts';
import { INT64_RANGE, INT128_RANGE } from '../memory/index.ts';
import {
  addWithin,
  type ExactValue,
  exact,
  exactEquals,
  exactLess,
  highOf,
  isWide,
} from '../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, routine, select } from '../wasm/index.ts';

export interface Checked {
  /** Meaningless when `overflow` is set. */
  readonly value: ExactValue;
  /** 0 or 1. Absent when the ranges rule it out. */
  readonly overflow?: I32;
}

export interface Division {
  readonly quotient: ExactValue;
  readonly remainder: ExactValue;
}

const LOW_HALF = 0xffff_ffffn;

export function exactConstant(value: bigint): ExactValue {
  return exact({ min: value, max: value }, i64(value), i64(value >> 64n));
}

/** The least range that holds all these values. */
export function rangeOf(...values: readonly bigint[]): Range {
  return { min: values.reduce((a, b) => (a < b ? a : b)), max: values.reduce((a, b) => (a > b ? a : b)) };
}

export function largestMagnitude({ min, max }: Range): bigint {
  return -min > max ? -min : max;
}

export function holds({ min, max }: Range, value: bigint): boolean {
  return min <= value && value <= max;
}

/** What is left of `range` once values outside `limit` are refused. If that is nothing, any range is true. */
export function clampRange(range: Range, limit: Range): Range {
  return rangeIntersection(range, limit) ?? rangeOf(limit.min);
}

function eitherFlag(a: I32 | undefined, b: I32 | undefined): I32 | undefined {
  return a === undefined || b === undefined ? (a ?? b) : a.or(b);
}

/** Whether the value lies outside `limit`. Undefined when it cannot. */
export function isOutside(value: ExactValue, limit: Range): I32 | undefined {
  const { range } = value;
  if (rangeContains(limit, range)) return undefined;
  const kept = rangeIntersection(range, limit);
  if (kept === undefined) return i32(1);
  if (!isWide(kept)) {
    const lowIsOutside = value.low.sub(kept.min).gtU(kept.max - kept.min);
    return eitherFlag(lowIsOutside, value.high?.ne(value.low.shr(63)));
  }
  return eitherFlag(
    range.min < kept.min ? exactLess(value, exactConstant(kept.min)) : undefined,
    range.max > kept.max ? exactLess(exactConstant(kept.max), value) : undefined,
  );
}

export function checkRange(value: ExactValue, limit: Range): Checked {
  const narrowed = exact(clampRange(value.range, limit), value.low, value.high);
  return { value: narrowed, overflow: isOutside(value, limit) };
}

/** Narrows the range of a value that is known to lie in `range`. */
export function knownWithin(value: ExactValue, range: Range): ExactValue {
  return checkRange(value, range).value;
}

/** Undefined when it cannot be. */
export function isEqualTo(value: ExactValue, constant: bigint): I32 | undefined {
  return holds(value.range, constant) ? exactEquals(value, exactConstant(constant)) : undefined;
}

export function isNegative(value: ExactValue): I32 {
  return value.range.min >= 0n ? i32(0) : (value.high ?? value.low).lt(0);
}

export function isExactZero({ low, high }: ExactValue): I32 {
  return (high === undefined ? low : low.or(high)).isZero();
}

/** Chooses without a branch. */
export function selectExact(f: FunctionBuilder, test: I32, a: ExactValue, b: ExactValue): ExactValue {
  const range = rangeOf(a.range.min, a.range.max, b.range.min, b.range.max);
  const low = f.let(select(test, a.low, b.low));
  return exact(range, low, isWide(range) ? f.let(select(test, highOf(a), highOf(b))) : undefined);
}

/** The caller knows that the difference lies in `range`. Past 128 bits it wraps. */
function subtractWithin(f: FunctionBuilder, range: Range, a: ExactValue, b: ExactValue): ExactValue {
  const low = f.let(a.low.sub(b.low));
  if (!isWide(range)) return exact(range, low);
  return exact(range, low, f.let(highOf(a).sub(highOf(b)).sub(a.low.ltU(b.low).toI64U())));
}

/** `wrapped` tells whether a result passed 128 bits, and is asked only if `range` says that it may. */
function finish(value: ExactValue, range: Range, limit: Range, wrapped: () => I32): Checked {
  const checked = checkRange(value, limit);
  if (rangeContains(INT128_RANGE, range)) return checked;
  return { value: checked.value, overflow: eitherFlag(checked.overflow, wrapped()) };
}

/** The range to compute in: the true one, short of wrapping. */
function workingRange(range: Range): Range {
  return rangeIntersection(range, INT128_RANGE) ?? INT128_RANGE;
}

export function checkedAdd(f: FunctionBuilder, a: ExactValue, b: ExactValue, limit = INT128_RANGE): Checked {
  const range = { min: a.range.min + b.range.min, max: a.range.max + b.range.max };
  const sum = addWithin(f, workingRange(range), a, b);
  const high = highOf(sum);
  return finish(sum, range, limit, () =>
    high
      .xor(highOf(a))
      .and(high.xor(highOf(b)))
      .lt(0),
  );
}

export function checkedSubtract(
  f: FunctionBuilder,
  a: ExactValue,
  b: ExactValue,
  limit = INT128_RANGE,
): Checked {
  const range = { min: a.range.min - b.range.max, max: a.range.max - b.range.min };
  const difference = subtractWithin(f, workingRange(range), a, b);
  const [aHigh, high] = [highOf(a), highOf(difference)];
  return finish(difference, range, limit, () => aHigh.xor(highOf(b)).and(aHigh.xor(high)).lt(0));
}

export function checkedNegate(f: FunctionBuilder, value: ExactValue, limit = INT128_RANGE): Checked {
  return checkedSubtract(f, exactConstant(0n), value, limit);
}

/** Negates 128 bits where `sign` is -1, and leaves them where it is 0. */
function applySign(f: FunctionBuilder, low: I64, high: I64, sign: I64): [I64, I64] {
  const flipped = f.let(low.xor(sign));
  return [f.let(flipped.sub(sign)), f.let(high.xor(sign).sub(sign).sub(flipped.ltU(sign).toI64U()))];
}

/** The absolute value, as unsigned low and high halves. */
function magnitude(f: FunctionBuilder, low: I64, high: I64): [I64, I64] {
  return applySign(f, low, high, f.let(high.shr(63)));
}

/** The top 64 bits of an unsigned product. */
export function multiplyHigh(f: FunctionBuilder, a: I64, b: I64): I64 {
  const [a0, a1, b0, b1] = [a.and(LOW_HALF), a.shrU(32), b.and(LOW_HALF), b.shrU(32)].map((x) => f.let(x));
  const middle = f.let(a1.mul(b0).add(a0.mul(b0).shrU(32)));
  const carry = a0.mul(b1).add(middle.and(LOW_HALF)).shrU(32);
  return f.let(a1.mul(b1).add(middle.shrU(32)).add(carry));
}

const multiplyWide = routine(
  'multiplyWide',
  [I64, I64, I64, I64],
  [I64, I64, I32],
  (f, aLow, aHigh, bLow, bHigh) => {
    const [a0, a1] = magnitude(f, aLow, aHigh);
    const [b0, b1] = magnitude(f, bLow, bHigh);
    // Unless the product overflows, at most one operand has a high half.
    const upper = f.let(a1.or(b1));
    const other = f.let(select(a1.isZero(), a0, b0));
    const cross = f.let(upper.mul(other));
    const top = f.let(multiplyHigh(f, a0, b0).add(cross));
    const carried = a1
      .ne(0)
      .and(b1.ne(0))
      .or(multiplyHigh(f, upper, other).ne(0))
      .or(top.ltU(cross));
    const sign = f.let(aHigh.xor(bHigh).shr(63));
    const [low, high] = applySign(f, f.let(a0.mul(b0)), top, sign);
    const wrongSign = high.xor(sign).lt(0).and(low.or(high).ne(0));
    return [low, high, carried.or(wrongSign)];
  },
);

/** Whether the high half is more than the low half's sign. Undefined when there is none. */
function usesHigh({ low, high }: ExactValue): I32 | undefined {
  return high?.ne(low.shr(63));
}

export function checkedMultiply(
  f: FunctionBuilder,
  a: ExactValue,
  b: ExactValue,
  limit = INT128_RANGE,
): Checked {
  const [x, y] = [a.range, b.range];
  const range = rangeOf(x.min * y.min, x.min * y.max, x.max * y.min, x.max * y.max);
  const low = f.let(a.low.mul(b.low));
  if (!isWide(range)) return checkRange(exact(range, low), limit);
  const high = f.let(low.shr(63));
  const wrapped = f.let(i32(0));
  // A floating-point estimate shows that nearly every real product fits 64 bits.
  const isLarge = a.low.toF64().mul(b.low.toF64()).abs().ge(9e18);
  f.if(isLarge.or(eitherFlag(usesHigh(a), usesHigh(b)) ?? 0), () => {
    const [, wideHigh, overflow] = f.call(multiplyWide, a.low, highOf(a), b.low, highOf(b));
    high.set(wideHigh);
    wrapped.set(overflow);
  });
  return finish(exact(workingRange(range), low, high), range, limit, () => wrapped);
}

/** Long division, a bit at a time. Gives the halves of the quotient, then of the remainder. */
const divideWide = routine(
  'divideWide',
  [I64, I64, I64, I64],
  [I64, I64, I64, I64],
  (f, aLow, aHigh, bLow, bHigh) => {
    const [q0, q1] = magnitude(f, aLow, aHigh).map((half) => f.let(half));
    const [d0, d1] = magnitude(f, bLow, bHigh);
    const [r0, r1] = [f.local(I64), f.local(I64)];
    f.for(0, 128, () => {
      r1.set(r1.shl(1).or(r0.shrU(63)));
      r0.set(r0.shl(1).or(q1.shrU(63)));
      q1.set(q1.shl(1).or(q0.shrU(63)));
      q0.set(q0.shl(1));
      f.if(r1.gtU(d1).or(r1.eq(d1).and(r0.geU(d0))), () => {
        r1.set(r1.sub(d1).sub(r0.ltU(d0).toI64U()));
        r0.set(r0.sub(d0));
        q0.set(q0.or(1));
      });
    });
    const quotient = applySign(f, q0, q1, f.let(aHigh.xor(bHigh).shr(63)));
    return [...quotient, ...applySign(f, r0, r1, f.let(aHigh.shr(63)))];
  },
);

function quotientRange(a: Range, b: Range): Range {
  const divisors = [b.min, b.max, -1n, 1n].filter((divisor) => divisor !== 0n && holds(b, divisor));
  if (divisors.length === 0) return rangeOf(0n);
  return workingRange(rangeOf(...divisors.flatMap((divisor) => [a.min / divisor, a.max / divisor])));
}

function remainderRange(a: Range, b: Range): Range {
  const most = largestMagnitude(b) - 1n;
  return clampRange(rangeOf(a.min, a.max, 0n), rangeOf(-most, most));
}

/**
 * Truncates toward zero; the remainder has the dividend's sign. The caller has ruled out a zero divisor,
 * and -2^127 / -1.
 */
export function divideExact(f: FunctionBuilder, a: ExactValue, b: ExactValue): Division {
  const [q0, q1, r0, r1] = [f.local(I64), f.local(I64), f.local(I64), f.local(I64)];
  const narrow = (): void => {
    q0.set(a.range.min >= 0n && b.range.min >= 0n ? a.low.divU(b.low) : a.low.div(b.low));
    r0.set(a.low.sub(q0.mul(b.low)));
    q1.set(q0.shr(63));
    r1.set(r0.shr(63));
  };
  const wide = (): void => {
    const halves = f.call(divideWide, a.low, highOf(a), b.low, highOf(b));
    for (const [index, half] of [q0, q1, r0, r1].entries()) half.set(halves[index]);
  };
  const mayTrap = holds(a.range, INT64_RANGE.min) && holds(b.range, -1n);
  const needsWide = eitherFlag(
    eitherFlag(usesHigh(a), usesHigh(b)),
    mayTrap ? a.low.eq(INT64_RANGE.min) : undefined,
  );
  if (needsWide === undefined) narrow();
  else f.if(needsWide, wide, narrow);
  return {
    quotient: exact(quotientRange(a.range, b.range), q0, q1),
    remainder: exact(remainderRange(a.range, b.range), r0, r1),
  };
}

export function floorQuotient(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

/** Rounds down, so the remainder is never negative. `divisor` is positive. */
export function floorDivide(f: FunctionBuilder, value: ExactValue, divisor: bigint): Division {
  const truncated = divideExact(f, value, exactConstant(divisor));
  if (value.range.min >= 0n) return truncated;
  const borrow = f.let(isNegative(truncated.remainder));
  const range = rangeOf(floorQuotient(value.range.min, divisor), floorQuotient(value.range.max, divisor));
  const owed = selectExact(f, borrow, exactConstant(divisor), exactConstant(0n));
  return {
    quotient: subtractWithin(f, range, truncated.quotient, exact(rangeOf(0n, 1n), borrow.toI64U())),
    remainder: addWithin(f, rangeOf(0n, divisor - 1n), truncated.remainder, owed),
  };
}

/** Rounds halves away from zero. `divisor` is a positive even number, such as a power of ten. */
export function roundedDivide(f: FunctionBuilder, value: ExactValue, divisor: bigint): ExactValue {
  const half = divisor / 2n;
  const rounded = (bound: bigint): bigint => (bound + (bound < 0n ? -half : half)) / divisor;
  const { quotient, remainder } = divideExact(f, value, exactConstant(divisor));
  const up = exactLess(exactConstant(half - 1n), remainder);
  const down = exactLess(remainder, exactConstant(1n - half));
  const step = exact(rangeOf(-1n, 1n), f.let(up.sub(down).toI64()));
  return addWithin(f, rangeOf(rounded(value.range.min), rounded(value.range.max)), quotient, step);
}
