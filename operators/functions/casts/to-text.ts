import { type Range, type SqlType, scaleOf } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { type Emitter, type ExactValue, expect, type TextValue, type Value } from '../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, routine, select } from '../../wasm/index.ts';
import { daysFromCivil, emitCivilFromDays } from '../time/calendar.ts';
import { isOutside, largestMagnitude } from '../wide.ts';
import { formatOnHost, wordsOfValue } from './host.ts';
import { code, type Span } from './scan-number.ts';
import { typeCode } from './type-code.ts';
import { uuidText } from './uuid.ts';

const DATE_BYTES = 10;
const FOUR_DIGIT_YEARS: Range = {
  min: BigInt(daysFromCivil({ year: 1, month: 1, day: 1 })),
  max: BigInt(daysFromCivil({ year: 9999, month: 12, day: 31 })),
};

export function castToText(e: Emitter, value: Value, from: SqlType): TextValue {
  if (value.kind === 'boolean') return booleanText(e, value.bit);
  return { kind: 'text', pinned: false, ...format(e, value, from) };
}

function booleanText(e: Emitter, bit: I32): TextValue {
  const pointer = e.f.let(select(bit, e.text('true').pointer, e.text('false').pointer));
  return { kind: 'text', pinned: true, pointer, length: e.f.let(i32('false'.length).sub(bit)) };
}

function format(e: Emitter, value: Value, from: SqlType): Span {
  const { f } = e;
  const onHost = (): Span => {
    const [pointer, length] = f.call(
      formatOnHost,
      e.instance.scratchHeap(),
      typeCode(from),
      ...wordsOfValue(value),
    );
    return { pointer, length };
  };
  if (from.kind === 'uuid') return uuidText(e, expect('exact', value));
  if (from.kind !== 'integer' && from.kind !== 'decimal' && from.kind !== 'date') return onHost();
  const number = expect('exact', value);
  const inline = (): Span => (from.kind === 'date' ? dateText(e, number.low) : numberText(e, number, from));
  const isRare = isOutside(number, from.kind === 'date' ? FOUR_DIGIT_YEARS : INT64_RANGE);
  if (isRare === undefined) return inline();
  const [pointer, length] = [f.local(I32), f.local(I32)];
  const take = (make: () => Span) => (): void => {
    const text = make();
    pointer.set(text.pointer);
    length.set(text.length);
  };
  f.if(isRare, take(onHost), take(inline));
  return { pointer, length };
}

/** Writes backwards from `end`, and tells where the text starts. */
const writeNumber = routine(
  'writeNumber',
  [I32, I64, I32, I32],
  [I32],
  (f, end, value, scale, leastDigits) => {
    const put = (byte: I32 | number): void => {
      end.set(end.sub(1));
      f.store8(end, byte);
    };
    const rest = f.let(select(value.lt(0), i64(0).sub(value), value));
    const written = f.let(i32(0));
    f.while(rest.ne(0).or(written.ltU(leastDigits)), () => {
      const tenth = f.let(rest.divU(10));
      put(rest.sub(tenth.mul(10)).toI32().add(code('0')));
      rest.set(tenth);
      written.set(written.add(1));
      f.if(written.eq(scale), () => put(code('.')));
    });
    f.if(value.lt(0), () => put(code('-')));
    return [end];
  },
);

function numberText(e: Emitter, value: ExactValue, type: SqlType): Span {
  const scale = scaleOf(type);
  const leastDigits = type.kind === 'decimal' ? Math.min(type.precision, scale + 1) : 1;
  // Room for any 64-bit number, whatever its range promises, with a sign and a point.
  const room = Math.max(leastDigits, String(largestMagnitude(INT64_RANGE)).length) + 2;
  const end = e.f.let(e.allocate(i32(room)).add(room));
  const [pointer] = e.f.call(writeNumber, end, value.low, i32(scale), i32(leastDigits));
  return { pointer, length: e.f.let(end.sub(pointer)) };
}

function storePair(f: FunctionBuilder, pointer: I32, offset: number, given: I32): void {
  const number = f.let(given);
  const tens = f.let(number.divU(10));
  f.store16(pointer, number.sub(tens.mul(10)).shl(8).or(tens).or(0x3030), offset);
}

const writeDate = routine('writeDate', [I32, I64], [], (f, pointer, days) => {
  const { year, month, day } = emitCivilFromDays(f, days);
  storePair(f, pointer, 0, year.divU(100));
  storePair(f, pointer, 2, year.remU(100));
  f.store8(pointer, code('-'), 4);
  storePair(f, pointer, 5, month);
  f.store8(pointer, code('-'), 7);
  storePair(f, pointer, 8, day);
});

function dateText(e: Emitter, days: I64): Span {
  const length = i32(DATE_BYTES);
  const pointer = e.allocate(length);
  e.f.call(writeDate, pointer, days);
  return { pointer, length };
}
