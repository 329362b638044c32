/** Bitwise operators, on integers in two's complement. */
import { BIGINT, type Range, SMALLINT, type SqlType, TINYINT } from '../../../planner/index.ts';
import { type Emitter, type ExactValue, exact, highOf } from '../../values/index.ts';
import { type FunctionBuilder, type I64, i64, select } from '../../wasm/index.ts';
import { takesIntegers } from './arithmetic.ts';
import { CAN_FAIL, type CallSite, type Overload, resultLimit, scalar, takesExact } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedMultiply, isExactZero, isNegative, rangeOf } from '../wide.ts';

/** Every value that needs no more bits than these do. */
function sameBits(a: Range, b: Range): Range {
  const { min, max } = rangeOf(a.min, a.max, b.min, b.max);
  const largest = ~min > max ? ~min : max;
  const end = largest === 0n ? 1n : 1n << BigInt(largest.toString(2).length);
  return { min: min < 0n ? -end : 0n, max: end - 1n };
}

/** A mask that is not negative bounds the result. */
function maskedRange(a: Range, b: Range): Range {
  const masks = [a, b].filter(({ min }) => min >= 0n).map(({ max }) => max);
  return masks.length === 0 ? sameBits(a, b) : { min: 0n, max: rangeOf(...masks).min };
}

function bitwise(operation: 'and' | 'or' | 'xor', rangeOfResult = sameBits): Overload {
  return takesIntegers(2, ({ f }, [a, b]) =>
    exact(
      rangeOfResult(a.range, b.range),
      f.let(a.low[operation](b.low)),
      f.let(highOf(a)[operation](highOf(b))),
    ),
  );
}

function complement({ f }: Emitter, [value]: readonly ExactValue[], call: CallSite): ExactValue {
  const { min, max } = resultLimit(call);
  return Whole.constant(f, min + max).minus(new Whole(f, value)).value;
}

/** `count` is from 0 to 126. */
function powerOfTwo(f: FunctionBuilder, count: Whole): ExactValue {
  const bit = f.let(i64(1).shl(count.value.low));
  const half = (isSet: I64): I64 => f.let(select(isSet.eq(count.value.low.shrU(6)), bit, i64(0)));
  return exact(rangeOf(1n << count.range.min, 1n << count.range.max), half(i64(0)), half(i64(1)));
}

function shiftLeft({ f }: Emitter, [value, count]: readonly ExactValue[], call: CallSite): ExactValue {
  const { checks } = call;
  const places = new Whole(f, count);
  checks.refuse(isNegative(value).or(isNegative(count)), 'Negative operand');
  checks.refuseOverflow(places.isAbove(126n).gtU(isExactZero(value)));
  return checks.passed(checkedMultiply(f, value, powerOfTwo(f, places.clamped(0n, 126n)), resultLimit(call)));
}

/** A count that is negative, or not less than the type's width, gives 0. */
function shiftRight({ f }: Emitter, [value, count]: readonly ExactValue[], { type }: CallSite): ExactValue {
  const bits = widthOf(type);
  const places = new Whole(f, count);
  const isOutside = f.let(places.isBelow(0n).or(places.isAbove(BigInt(bits - 1))));
  const low = f.let(value.low.shr(count.low));
  const high = f.let(highOf(value).shr(count.low));
  if (bits > 64 || value.high !== undefined) {
    // Shifts count modulo 64, so the bits that cross the halves move in two steps.
    low.set(value.low.shrU(count.low).or(highOf(value).shl(1).shl(count.low.xor(63))));
    f.if(count.low.geU(64), () => {
      low.set(high);
      high.set(high.shr(63));
    });
  }
  const shifted = exact(rangeOf(value.range.min, value.range.max, 0n), low, high);
  return new Whole(f, shifted).unless(isOutside, 0n).value;
}

function widthOf(type: SqlType): number {
  return type.kind === 'integer' ? type.bits : 0;
}

/** All 128 bits of a HUGEINT may be set, which is more than a TINYINT can say. */
const BIT_COUNT = takesExact(
  ['INTEGER'],
  ([{ type }]) => {
    if (type.kind === 'decimal') return undefined;
    return {
      parameters: [type.kind === 'null' ? BIGINT : type],
      returns: widthOf(type) > 64 ? SMALLINT : TINYINT,
    };
  },
  ({ f }, [value], { args: [{ type }] }) => {
    const bits = widthOf(type);
    const low = value.low.shl(Math.max(0, 64 - bits)).popcnt();
    return exact(rangeOf(0n, BigInt(bits)), f.let(bits > 64 ? low.add(highOf(value).popcnt()) : low));
  },
);

export const BIT_FUNCTIONS = [
  scalar('&', [bitwise('and', maskedRange)], {
    about: 'The bits that are set in both.',
    example: ['12 & 10', '8'],
  }),
  scalar('|', [bitwise('or')], {
    about: 'The bits that are set in either.',
    example: ['12 | 10', '14'],
  }),
  scalar('xor', [bitwise('xor')], {
    about: 'The bits that are set in just one.',
    example: ['xor(12, 10)', '6'],
  }),
  scalar('~', [takesIntegers(1, complement)], {
    about: 'Flips every bit.',
    example: ['~12', '-13'],
  }),
  scalar('<<', [takesIntegers(2, shiftLeft)], {
    ...CAN_FAIL,
    about: 'Shifts left. A negative operand or an overflow is an error.',
    example: ['3 << 4', '48'],
  }),
  scalar('>>', [takesIntegers(2, shiftRight)], {
    about:
      "Shifts right, and keeps the sign. A count that is negative, or not less than the type's width, gives 0.",
    example: ['48 >> 4', '3'],
  }),
  scalar('bit_count', [BIT_COUNT], {
    about: "The number of bits that are set, in the type's width.",
    example: ['bit_count(-1::SMALLINT)', '16'],
  }),
];
