/** `x IN (constants)`. A long list is data that one small loop searches, never code. */
import {
  type Datum,
  type InList,
  type Interval,
  type Range,
  rangeContains,
  type SqlType,
} from '../../planner/index.ts';
import { INLINE_BYTES, VIEW_BYTES } from '../memory/index.ts';
import {
  type Emitter,
  equals,
  exact,
  type ExactValue,
  intervalLength,
  intervalMicros,
  less,
  nullFlag,
  type TextValue,
  type Value,
  viewWords,
} from '../values/index.ts';
import { type I32, i32, select } from '../wasm/index.ts';

const MAX_INLINE_VALUES = 4;
const MAX_INLINE_STRINGS = 16;
const MAX_TABLE_SPAN = 1n << 16n;
const ENTRY_BYTES = 16;

export function emitInList(e: Emitter, operand: Value, list: InList): Value {
  const values = list.values.filter((value) => value !== null && mayHold(operand, value));
  const bit = e.f.let(contains(e, operand, values, list.args[0].type));
  if (!list.values.includes(null)) return { kind: 'boolean', bit, isNull: operand.isNull };
  return { kind: 'boolean', bit, isNull: e.f.let(nullFlag(operand).or(bit.isZero())) };
}

function mayHold(operand: Value, value: Datum): boolean {
  if (operand.kind !== 'exact' || typeof value !== 'bigint') return true;
  return rangeContains(operand.range, { min: value, max: value });
}

function contains(e: Emitter, operand: Value, values: readonly Datum[], type: SqlType): I32 {
  if (operand.kind === 'text')
    return containsText(
      e,
      operand,
      values.map((value) => Buffer.from(value as string | Uint8Array)),
    );
  if (values.length > MAX_INLINE_VALUES) {
    if (operand.kind === 'exact') return containsExact(e, operand, values as readonly bigint[]);
    if (operand.kind === 'float') return containsFloat(e, operand, values as readonly number[]);
    if (operand.kind === 'interval')
      return containsExact(
        e,
        intervalLength(e.f, operand),
        (values as readonly Interval[]).map(intervalMicros),
      );
  }
  const found = e.f.let(i32(0));
  for (const value of new Set(values)) found.set(found.or(equals(e, operand, e.constant(value, type))));
  return found;
}

function containsExact(e: Emitter, operand: ExactValue, values: readonly bigint[]): I32 {
  const sorted = values.toSorted((a, b) => (a < b ? -1 : Number(a > b)));
  const bounds: Range = { min: sorted[0], max: sorted[sorted.length - 1] };
  const span = bounds.max - bounds.min;
  if (operand.high === undefined && span < MAX_TABLE_SPAN) {
    // The entry past the end is the "no" for every value outside the table.
    const table = new Uint8Array(Number(span) + 2);
    for (const value of sorted) table[Number(value - bounds.min)] = 1;
    const index = e.f.let(operand.low.sub(bounds.min));
    return e
      .bytes(table)
      .add(select(index.leU(span), index.toI32(), i32(table.length - 1)))
      .loadU8();
  }
  const entries = new BigInt64Array(sorted.flatMap((value) => [value, value >> 64n]));
  return binarySearch(e, operand, new Uint8Array(entries.buffer), (entry) =>
    exact(bounds, e.f.let(entry.loadI64()), e.f.let(entry.loadI64(8))),
  );
}

function containsFloat(e: Emitter, operand: Value, values: readonly number[]): I32 {
  const entries = new Float64Array(2 * values.length);
  for (const [index, value] of Float64Array.from(values).sort().entries()) entries[2 * index] = value;
  return binarySearch(e, operand, new Uint8Array(entries.buffer), (entry) => ({
    kind: 'float',
    number: e.f.let(entry.loadF64()),
  }));
}

function containsText(e: Emitter, operand: TextValue, values: readonly Buffer[]): I32 {
  const { f } = e;
  if (values.length <= MAX_INLINE_STRINGS && values.every((value) => value.length <= INLINE_BYTES)) {
    const words = viewWords(f, operand);
    const [head, tail] = [f.let(words.head), f.let(words.tail)];
    return values.reduce((found, value) => {
      const view = Buffer.alloc(VIEW_BYTES);
      view.writeUint32LE(value.length);
      view.set(value, 4);
      return found.or(head.eq(view.readBigInt64LE(0)).and(tail.eq(view.readBigInt64LE(8))));
    }, i32(0));
  }
  const sorted = values.toSorted((a, b) => a.compare(b));
  const entries = new Uint32Array(4 * sorted.length);
  let offset = 0;
  for (const [index, { length }] of sorted.entries()) {
    entries.set([offset, length], 4 * index);
    offset += length;
  }
  const strings = e.bytes(Buffer.concat(sorted));
  return binarySearch(e, operand, new Uint8Array(entries.buffer), (entry) => ({
    kind: 'text',
    pointer: f.let(strings.add(entry.loadI32())),
    length: f.let(entry.loadI32(4)),
    pinned: true,
  }));
}

function binarySearch(e: Emitter, operand: Value, entries: Uint8Array, read: (entry: I32) => Value): I32 {
  const { f } = e;
  const candidate = f.let(e.bytes(entries));
  const remaining = f.let(i32(entries.length / ENTRY_BYTES));
  f.while(remaining.gtU(1), () => {
    const half = f.let(remaining.shrU(1));
    const middle = f.let(candidate.at(half, ENTRY_BYTES));
    candidate.set(select(less(e, operand, read(middle)), candidate, middle));
    remaining.set(remaining.sub(half));
  });
  return equals(e, operand, read(candidate));
}
