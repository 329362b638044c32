/** Equality and order, for two values of one SQL type. NaN equals itself and follows all numbers. */
import { MICROS_A_DAY, type Comparison, internalError, type Interval } from '../../planner/index.ts';
import { INT128_RANGE } from '../memory/index.ts';
import { type F64, type FunctionBuilder, type I32, type I64, i64, select } from '../wasm/index.ts';
import type { Emitter } from './emitter.ts';
import { addWithin, exactEquals, exactLess } from './exact.ts';
import { compareText, decoded, textEquals } from './text.ts';
import {
  anyNull,
  type ExactValue,
  exact,
  expect,
  type IntervalValue,
  nullFlag,
  type Value,
} from './value.ts';

export const NAN_BITS = 0x7ff8_0000_0000_0000n;

/** An integer that is equal and ordered as SQL has the number. */
export function floatOrderKey(f: FunctionBuilder, number: F64): I64 {
  // Adding zero turns -0 into 0.
  const bits = f.let(select(number.eq(number), number.add(0).bits(), i64(NAN_BITS)));
  return f.let(bits.xor(bits.shr(63).shrU(1)));
}

/** Its length in microseconds, at 30 days a month. That can pass 64 bits. */
export function intervalLength(f: FunctionBuilder, { months, days, micros }: IntervalValue): ExactValue {
  const wholeDays = f.let(months.toI64().mul(30).add(days.toI64()));
  // A day is 2^13 times an odd number, and the product with that number fits 64 bits.
  const product = f.let(wholeDays.mul(MICROS_A_DAY >> 13n));
  const dayPart = exact(INT128_RANGE, f.let(product.shl(13)), product.shr(64 - 13));
  return addWithin(f, INT128_RANGE, dayPart, exact(INT128_RANGE, micros));
}

/** The same, in JavaScript. */
export function intervalMicros({ months, days, micros }: Interval): bigint {
  return BigInt(months * 30 + days) * MICROS_A_DAY + micros;
}

/** Ignores NULL flags. */
export function equals(e: Emitter, a: Value, b: Value): I32 {
  if (a.kind === 'coded' && b.kind === 'coded' && a.dictionary.address === b.dictionary.address) {
    return a.code.eq(b.code);
  }
  switch (a.kind) {
    case 'boolean':
      return a.bit.eq(expect('boolean', b).bit);
    case 'exact':
      return exactEquals(a, expect('exact', b));
    case 'float': {
      const [x, y] = [a.number, expect('float', b).number];
      return x.eq(y).or(x.ne(x).and(y.ne(y)));
    }
    case 'text':
    case 'coded':
      return textEquals(e.f, expect('text', decoded(e, a)), expect('text', decoded(e, b)));
    case 'interval':
      return exactEquals(intervalLength(e.f, a), intervalLength(e.f, expect('interval', b)));
    case 'tuple':
      throw internalError('Tuples have no equality');
  }
}

/** Ignores NULL flags. */
export function less(e: Emitter, a: Value, b: Value): I32 {
  switch (a.kind) {
    case 'boolean':
      return a.bit.ltU(expect('boolean', b).bit);
    case 'exact':
      return exactLess(a, expect('exact', b));
    case 'float': {
      const [x, y] = [a.number, expect('float', b).number];
      return x.lt(y).or(y.ne(y).and(x.eq(x)));
    }
    case 'text':
    case 'coded':
      return order(e, a, b).lt(0);
    case 'interval':
      return exactLess(intervalLength(e.f, a), intervalLength(e.f, expect('interval', b)));
    case 'tuple':
      throw internalError('Tuples have no order');
  }
}

/** Negative, zero or positive. Ignores NULL flags. */
export function order(e: Emitter, a: Value, b: Value): I32 {
  if (a.kind !== 'text' && a.kind !== 'coded') return less(e, b, a).sub(less(e, a, b));
  const [x, y] = [a, b].map((value) => expect('text', decoded(e, value)));
  return e.f.call(compareText, x.pointer, x.length, y.pointer, y.length)[0];
}

/** Equality as GROUP BY has it: NULL is NULL. */
export function notDistinct(e: Emitter, a: Value, b: Value): I32 {
  const either = anyNull([a, b]);
  const same = equals(e, a, b);
  return either === undefined ? same : select(either, nullFlag(a).and(nullFlag(b)), same);
}

export function compareValues(e: Emitter, op: Comparison, a: Value, b: Value): Value {
  const bit = e.f.let(comparisonBit(e, op, a, b));
  const isNull = op === 'is' || op === 'is not' ? undefined : anyNull([a, b]);
  return { kind: 'boolean', bit, isNull: isNull && e.f.let(isNull) };
}

function comparisonBit(e: Emitter, op: Comparison, a: Value, b: Value): I32 {
  switch (op) {
    case '=':
      return equals(e, a, b);
    case '<>':
      return equals(e, a, b).isZero();
    case '<':
      return less(e, a, b);
    case '>':
      return less(e, b, a);
    case '<=':
      return less(e, b, a).isZero();
    case '>=':
      return less(e, a, b).isZero();
    case 'is':
      return notDistinct(e, a, b);
    case 'is not':
      return notDistinct(e, a, b).isZero();
  }
}
