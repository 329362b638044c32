/**
 * Lists, structs and maps are byte strings, behind the same views as text. Their form is canonical, and their
 * bytes sort as their values do, so comparing, hashing, grouping and sorting them needs no code of its own.
 *
 *   element   1 payload | 2                   NULL is 2, and so sorts last
 *   list      element… 0                      a map is a list of (key, value) structs
 *   struct    element…
 *   exact     big-endian, sign bit flipped, in the width of its type
 *   float     the same of its order key, so −0.0 becomes 0.0
 *   interval  its length in 16 bytes, then its months and days
 *   text      bytes… 0, with 0 written as 1 1 and 1 as 1 2
 *
 * A list's or struct's own value is its payload. `packed-host.ts` reads and writes the same form in JavaScript.
 */
import {
  MICROS_A_DAY,
  elementOf,
  isByteString,
  isNested,
  rangeOfType,
  required,
  SqlError,
  type SqlType,
} from '../../planner/index.ts';
import { exactWidth } from '../memory/index.ts';
import {
  type FunctionBuilder,
  hostRoutine,
  I32,
  type I64,
  i32,
  i64,
  type Local,
  routine,
  V128,
} from '../wasm/index.ts';
import { Choice } from './choice.ts';
import { floatOrderKey, intervalLength } from './compare.ts';
import type { Emitter } from './emitter.ts';
import { copyBytes, decoded } from './text.ts';
import { exact, expect, highOf, type TextValue, type Value } from './value.ts';

export const END_TAG = 0;
export const VALUE_TAG = 1;
export const NULL_TAG = 2;
export const ESCAPE = 1;

const REVERSED = [7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/** Text is reckoned at twice its length, in case every byte needs an escape. */
const MAX_PACKED_BYTES = 2 ** 30;

const raiseTooLarge = hostRoutine('raisePackedTooLarge', [], [], () => {
  throw new SqlError(
    'LIMIT_EXCEEDED',
    'The parts of one value, or the arguments of one call, are too large together',
  );
});

/** The bytes of a payload, if every value of the type has the same number. */
export function payloadWidth(type: SqlType): number | undefined {
  if (type.kind === 'boolean') return 1;
  if (type.kind === 'float') return 8;
  if (type.kind === 'interval') return 24;
  const range = rangeOfType(type);
  return range && exactWidth(range);
}

/** At most this many bytes hold the value as an element. */
export function packedBytes(e: Emitter, value: Value, type: SqlType): I32 {
  const width = payloadWidth(type);
  if (width !== undefined) return i32(1 + width);
  const { length } = expect('text', decoded(e, value));
  return isNested(type) ? length.add(1) : length.shl(1).add(2);
}

/** Writes an element at `at` and moves past it. Up to 16 more bytes may be overwritten. */
export function emitPack(e: Emitter, at: Local<I32>, value: Value, type: SqlType): void {
  const { f } = e;
  const tag = (byte: number): void => {
    f.store8(at, byte);
    at.set(at.add(1));
  };
  const packValue = (): void => {
    tag(VALUE_TAG);
    packPayload(f, at, decoded(e, value), type);
  };
  if (value.isNull === undefined) packValue();
  else f.if(value.isNull, () => tag(NULL_TAG), packValue);
}

/** The given elements, one after another, as a struct, or with `isList` as a list. */
export function emitPackAll(
  e: Emitter,
  values: readonly Value[],
  types: readonly SqlType[],
  isList: boolean,
): TextValue {
  const { f } = e;
  const bytes = f.let(i64(1));
  for (const [index, value] of values.entries())
    bytes.set(bytes.add(packedBytes(e, value, types[index]).toI64U()));
  if (types.some(isByteString)) f.if(bytes.gtU(MAX_PACKED_BYTES), () => f.call(raiseTooLarge));
  const pointer = e.allocate(f.let(bytes.toI32()));
  const at = f.let(pointer);
  for (const [index, value] of values.entries()) emitPack(e, at, value, types[index]);
  if (isList) f.store8(at, END_TAG);
  return { kind: 'text', pointer, length: f.let(at.sub(pointer).add(isList ? 1 : 0)), pinned: false };
}

/** Reads the element at `at` and moves past it. A string may point into the packed bytes. */
export function emitUnpack(e: Emitter, at: Local<I32>, type: SqlType): Value {
  const choice = new Choice(e);
  e.f.if(
    takeTag(e.f, at).eq(VALUE_TAG),
    () => choice.set(unpackPayload(e, at, type)),
    () => choice.setNull(),
  );
  return choice.result();
}

/** Moves past the element at `at`. */
export function emitSkip(f: FunctionBuilder, at: Local<I32>, type: SqlType): void {
  f.if(takeTag(f, at).eq(VALUE_TAG), () => skipPayload(f, at, type));
}

/** Runs `body` while a list has elements. It must move `at` past one each time. */
export function whileElements(
  f: FunctionBuilder,
  at: I32,
  body: Parameters<FunctionBuilder['while']>[1],
): void {
  f.while(at.loadU8().ne(END_TAG), body);
}

function takeTag(f: FunctionBuilder, at: Local<I32>): I32 {
  const tag = f.let(at.loadU8());
  at.set(at.add(1));
  return tag;
}

export function reversedBytes(f: FunctionBuilder, word: I64): I64 {
  const vector = f.let(V128.splat64(word));
  return vector.shuffle(vector, REVERSED).lane64(0);
}

function putWord(f: FunctionBuilder, at: Local<I32>, word: I64, width: number, isSigned = true): void {
  const leading = word.shl(64 - 8 * width);
  f.store64(at, reversedBytes(f, isSigned ? leading.xor(-(2n ** 63n)) : leading));
  at.set(at.add(width));
}

function takeWord(f: FunctionBuilder, at: Local<I32>, width: number, isSigned = true): I64 {
  const leading = reversedBytes(f, at.loadI64());
  const word = f.let((isSigned ? leading.xor(-(2n ** 63n)) : leading).shr(64 - 8 * width));
  at.set(at.add(width));
  return word;
}

function packPayload(f: FunctionBuilder, at: Local<I32>, value: Value, type: SqlType): void {
  if (value.kind === 'boolean') return putWord(f, at, value.bit.toI64U(), 1, false);
  if (value.kind === 'float') return putWord(f, at, floatOrderKey(f, value.number), 8);
  if (value.kind === 'interval') {
    packExact(f, at, intervalLength(f, value), 16);
    putWord(f, at, value.months.toI64(), 4);
    return putWord(f, at, value.days.toI64(), 4);
  }
  if (value.kind === 'exact') return packExact(f, at, value, required(payloadWidth(type), 'width'));
  const { pointer, length } = expect('text', value);
  if (!isNested(type)) return at.set(f.call(escapeText, at, pointer, length)[0]);
  copyBytes(f, at, pointer, length);
  at.set(at.add(length));
}

function packExact(f: FunctionBuilder, at: Local<I32>, value: Value, width: number): void {
  const number = expect('exact', value);
  if (width === 16) putWord(f, at, highOf(number), 8);
  putWord(f, at, number.low, Math.min(width, 8), width < 16);
}

function unpackPayload(e: Emitter, at: Local<I32>, type: SqlType): Value {
  const { f } = e;
  if (type.kind === 'boolean') return { kind: 'boolean', bit: takeWord(f, at, 1, false).toI32() };
  if (type.kind === 'float') {
    const key = takeWord(f, at, 8);
    return { kind: 'float', number: key.xor(key.shr(63).shrU(1)).bitsAsF64() };
  }
  if (type.kind === 'interval') {
    at.set(at.add(8));
    const [length, months, days] = [takeWord(f, at, 8, false), takeWord(f, at, 4), takeWord(f, at, 4)];
    const micros = length.sub(months.mul(30).add(days).mul(i64(MICROS_A_DAY)));
    return { kind: 'interval', months: months.toI32(), days: days.toI32(), micros };
  }
  const range = rangeOfType(type);
  if (range !== undefined) {
    const first = takeWord(f, at, Math.min(8, exactWidth(range)));
    return exactWidth(range) < 16 ? exact(range, first) : exact(range, takeWord(f, at, 8, false), first);
  }
  const pointer = f.let(at);
  if (isNested(type)) {
    skipPayload(f, at, type);
    return { kind: 'text', pointer, length: at.sub(pointer), pinned: false };
  }
  const [end, hasEscapes] = f.call(measureText, at);
  const length = f.let(end.sub(at));
  f.if(hasEscapes, () => {
    pointer.set(e.allocate(length));
    length.set(f.call(unescapeText, pointer, at)[0]);
  });
  at.set(end.add(1));
  return { kind: 'text', pointer, length, pinned: false };
}

function skipPayload(f: FunctionBuilder, at: Local<I32>, type: SqlType): void {
  const width = payloadWidth(type);
  if (width !== undefined) return at.set(at.add(width));
  if (type.kind === 'struct') return type.fields.forEach((field) => emitSkip(f, at, field.type));
  if (type.kind !== 'list' && type.kind !== 'map') return at.set(f.call(measureText, at)[0].add(1));
  whileElements(f, at, () => emitSkip(f, at, elementOf(type)));
  at.set(at.add(1));
}

/** Gives the address after the text's end mark. */
const escapeText = routine('escapeText', [I32, I32, I32], [I32], (f, at, pointer, length) => {
  const end = f.let(pointer.add(length));
  f.while(pointer.ltU(end), () => {
    const bytes = f.let(pointer.loadV128());
    const special = bytes.and(V128.splat(1, 0xfe)).eq(1, V128.splat(1, 0)).bitmask(1);
    const plain = f.let(special.or(1 << 16).ctz());
    f.if(plain.gtU(end.sub(pointer)), () => plain.set(end.sub(pointer)));
    f.storeV128(at, bytes);
    at.set(at.add(plain));
    pointer.set(pointer.add(plain));
    f.if(plain.ltU(16).and(pointer.ltU(end)), () => {
      f.store8(at, ESCAPE);
      f.store8(at, pointer.loadU8().add(1), 1);
      at.set(at.add(2));
      pointer.set(pointer.add(1));
    });
  });
  f.store8(at, END_TAG);
  return [at.add(1)];
});

/** Gives the address of the end mark, and whether an escape comes before it. */
const measureText = routine('measurePackedText', [I32], [I32, I32], (f, at) => {
  const escapes = f.let(i32(0));
  f.loop(() => {
    const bytes = f.let(at.loadV128());
    const ends = f.let(bytes.eq(1, V128.splat(1, END_TAG)).bitmask(1));
    const beforeEnd = ends.sub(1).and(ends.xor(-1));
    escapes.set(escapes.or(bytes.eq(1, V128.splat(1, ESCAPE)).bitmask(1).and(beforeEnd)));
    f.if(ends, () => f.return(at.add(ends.ctz()), escapes));
    at.set(at.add(16));
  });
});

/** Gives the length written. */
const unescapeText = routine('unescapeText', [I32, I32], [I32], (f, target, at) => {
  const length = f.let(i32(0));
  f.while(at.loadU8().ne(END_TAG), () => {
    const isEscape = f.let(at.loadU8().eq(ESCAPE));
    f.store8(target.add(length), at.add(isEscape).loadU8().sub(isEscape));
    length.set(length.add(1));
    at.set(at.add(1).add(isEscape));
  });
  return [length];
});
