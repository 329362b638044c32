/**
 * A whole number in generated code, for formulas that cannot pass 128 bits, such as the calendar's.
 * Its range follows it through every step, so a result is as narrow as its inputs allow.
 */
import type { Range } from '../../planner/index.ts';
import { type ExactValue, exact, exactLess, exactToF64 } from '../values/index.ts';
import type { F64, FunctionBuilder, I32 } from '../wasm/index.ts';
import {
  checkedAdd,
  checkedMultiply,
  checkedSubtract,
  divideExact,
  exactConstant,
  floorDivide,
  knownWithin,
  selectExact,
} from './wide.ts';

type Operand = Whole | bigint;

function valueOf(operand: Operand): ExactValue {
  return typeof operand === 'bigint' ? exactConstant(operand) : operand.value;
}

export class Whole {
  constructor(
    readonly f: FunctionBuilder,
    readonly value: ExactValue,
  ) {}

  static ofI32(f: FunctionBuilder, number: I32, range: Range): Whole {
    return new Whole(f, exact(range, f.let(number.toI64())));
  }

  static constant(f: FunctionBuilder, number: bigint): Whole {
    return new Whole(f, exactConstant(number));
  }

  get range(): Range {
    return this.value.range;
  }

  plus(other: Operand): Whole {
    return this.with(checkedAdd(this.f, this.value, valueOf(other)).value);
  }
  minus(other: Operand): Whole {
    return this.with(checkedSubtract(this.f, this.value, valueOf(other)).value);
  }
  times(other: Operand): Whole {
    return this.with(checkedMultiply(this.f, this.value, valueOf(other)).value);
  }

  /** Truncates toward zero. The divisor is positive. */
  over(divisor: Operand): Whole {
    return this.with(divideExact(this.f, this.value, valueOf(divisor)).quotient);
  }
  /** What `over` leaves, which has this number's sign. */
  remainder(divisor: Operand): Whole {
    return this.with(divideExact(this.f, this.value, valueOf(divisor)).remainder);
  }
  /** Rounds down. The divisor is positive. */
  floorOver(divisor: bigint): Whole {
    return this.with(floorDivide(this.f, this.value, divisor).quotient);
  }
  /** What `floorOver` leaves, which is never negative. */
  modulo(divisor: bigint): Whole {
    return this.with(floorDivide(this.f, this.value, divisor).remainder);
  }

  isBelow(other: Operand): I32 {
    return exactLess(this.value, valueOf(other));
  }
  isAbove(other: Operand): I32 {
    return exactLess(valueOf(other), this.value);
  }
  /** This number, but `other` where the test holds. */
  unless(test: I32, other: Operand): Whole {
    return this.with(selectExact(this.f, this.f.let(test), valueOf(other), this.value));
  }
  clamped(min: bigint, max: bigint): Whole {
    return this.unless(this.isBelow(min), min).unless(this.isAbove(max), max).knownWithin({ min, max });
  }
  /** For what the caller knows and the formula does not show. */
  knownWithin(range: Range): Whole {
    return this.with(knownWithin(this.value, range));
  }

  toI32(): I32 {
    return this.f.let(this.value.low.toI32());
  }
  toF64(): F64 {
    return exactToF64(this.f, this.value);
  }

  private with(value: ExactValue): Whole {
    return new Whole(this.f, value);
  }
}
