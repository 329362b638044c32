import { type Range, rangeUnion, required } from '../../planner/index.ts';
import { F64, I32, I64, i32, type Local } from '../wasm/index.ts';
import type { Emitter } from './emitter.ts';
import { decoded } from './text.ts';
import { type CodedValue, exact, highOf, nullFlag, type Value } from './value.ts';

/**
 * A value that different branches give, as in CASE. Call `set` in each branch and `result` after them all.
 * Its range and nullability are those of all the branches together.
 */
export class Choice {
  private kind: Value['kind'] | undefined;
  private range: Range | undefined;
  private dictionary: CodedValue['dictionary'] | undefined;
  private nullable = false;
  private pinned = true;
  private readonly isNull: Local<I32>;
  private readonly small: Local<I32>[];
  private readonly large: Local<I64>[];
  private readonly number: Local<F64>;

  /** Where only one branch gives anything but NULL, text can stay in that branch's codes. */
  constructor(
    private readonly e: Emitter,
    private readonly keepsCodes = false,
  ) {
    const { f } = e;
    this.isNull = f.local(I32);
    this.small = [f.local(I32), f.local(I32)];
    this.large = [f.local(I64), f.local(I64)];
    this.number = f.local(F64);
  }

  setNull(): void {
    this.nullable = true;
    this.isNull.set(i32(1));
    for (const part of this.small) part.set(i32(0));
  }

  set(given: Value): void {
    const value = this.keepsCodes ? given : decoded(this.e, given);
    this.kind = value.kind;
    this.nullable ||= value.isNull !== undefined;
    this.isNull.set(nullFlag(value));
    if (value.kind === 'boolean') this.small[0].set(value.bit);
    if (value.kind === 'float') this.number.set(value.number);
    if (value.kind === 'exact') {
      this.range = rangeUnion(this.range ?? value.range, value.range);
      this.large[0].set(value.low);
      this.large[1].set(highOf(value));
    }
    if (value.kind === 'text') {
      this.pinned &&= value.pinned;
      this.small[0].set(value.pointer);
      this.small[1].set(value.length);
    }
    if (value.kind === 'coded') {
      this.dictionary = value.dictionary;
      this.small[0].set(value.code);
    }
    if (value.kind === 'interval') {
      this.small[0].set(value.months);
      this.small[1].set(value.days);
      this.large[0].set(value.micros);
    }
  }

  result(): Value {
    const isNull = this.nullable ? this.isNull : undefined;
    const [first, second] = this.small;
    switch (this.kind) {
      case 'boolean':
        return { kind: 'boolean', bit: first, isNull };
      case 'float':
        return { kind: 'float', number: this.number, isNull };
      case 'text':
        return { kind: 'text', pointer: first, length: second, pinned: this.pinned, isNull };
      case 'coded':
        return { kind: 'coded', code: first, dictionary: required(this.dictionary, 'dictionary'), isNull };
      case 'interval':
        return { kind: 'interval', months: first, days: second, micros: this.large[0], isNull };
      default:
        return { ...exact(required(this.range, 'branch'), this.large[0], this.large[1]), isNull };
    }
  }
}

/** NULL where `isNull` holds. Elsewhere, and only there, `compute` runs. */
export function unlessNull(
  e: Emitter,
  isNull: I32 | undefined,
  compute: () => Value,
  keepsCodes = false,
): Value {
  if (isNull === undefined) return compute();
  const choice = new Choice(e, keepsCodes);
  e.f.if(
    isNull,
    () => choice.setNull(),
    () => choice.set(compute()),
  );
  return choice.result();
}
