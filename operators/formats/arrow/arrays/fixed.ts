/** Arrays of numbers, dates, times, intervals and UUIDs. Each value that is not NULL is verified as it is converted. */
import {
  type Range,
  rangeOfType,
  required,
  type SqlType,
  sameType,
  scaleOf,
  signedRange,
  typeName,
} from '../../../../planner/index.ts';
import {
  checkedMultiply,
  checkRange,
  type Checked,
  exactConstant,
  floorDivide,
  isExactZero,
} from '../../../functions/wide.ts';
import {
  INT64_RANGE,
  INT128_RANGE,
  shapeOfType,
  type Vector,
  widthOf,
  ZEROS,
} from '../../../memory/index.ts';
import { type ExactValue, exact, exactToF64, store, type Value } from '../../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  type I64,
  i32,
  i64,
  routine,
  select,
  type Width,
} from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { Problem } from '../../files/problems.ts';
import { factorBetween, FINITE_RANGES } from '../../files/unified-types.ts';
import { specialized } from '../../specialized.ts';
import { loadFloat, loadUuid } from '../../stored-numbers.ts';
import { nullFlagAt } from '../../vectors.ts';
import type { FieldOf, Storage } from '../description.ts';
import { readNulls } from './bits.ts';
import { type Arrays, type Slice } from './slice.ts';

const OUTCOMES = { done: 0, outOfRange: 1, fraction: 2 };
const MILLIS_A_DAY = 86_400_000n;

export function decodeFixed(arrays: Arrays, { node, storage, type }: FieldOf<'fixed'>, slice: Slice): Vector {
  const { first, count } = slice;
  const source = arrays.body.buffer(node, 1).read(first * storage.bytes, (first + count) * storage.bytes);
  const nulls = readNulls(arrays, node, slice);
  const width = widthOf(shapeOfType(type, false));
  if (width === storage.bytes && isHeldAsStored(storage, type)) return { data: source, nulls, width };
  const data = arrays.bench.take(count * width);
  const outcome = converter(JSON.stringify([storage, type]), Number(nulls !== 0))(source, nulls, count, data);
  if (outcome === OUTCOMES.fraction) throw fractionIn(storage);
  if (outcome === OUTCOMES.outOfRange)
    throw new Problem(`a value lies outside the range of ${typeName(type)}`);
  return { data, nulls, width };
}

function isHeldAsStored({ layout, type: stored }: Storage, type: SqlType): boolean {
  return layout === 'float' || (layout === 'signed' && type.kind === 'integer' && sameType(stored, type));
}

function fractionIn({ layout }: Storage): Problem {
  const [problem, option] =
    layout === 'dateMillis'
      ? ['a date has a time of day', 'date64_as_timestamp=true keeps it']
      : ['an interval is finer than a microsecond', 'round_intervals=true rounds it down'];
  return new Problem(problem, 'DATA_ERROR', `The read_arrow option ${option}.`);
}

const converter = specialized((spelled: string, hasNulls: number) =>
  routine('convertFixed', [I32, I32, I32, I32], [I32], (f, source, nulls, count, target) => {
    const [storage, type] = JSON.parse(spelled) as [Storage, SqlType];
    const shape = shapeOfType(type, false);
    f.for(0, count, (row) => {
      const stored = source.at(row, storage.bytes);
      // Zeros are a value of every type, while what lies under a NULL may not be.
      const address = f.let(hasNulls ? select(nullFlagAt(nulls, row), i32(ZEROS), stored) : stored);
      const place = { base: f.let(target.at(row, widthOf(shape))), offset: 0 };
      store(bareEmitter(f), { shape, value: place, nullFlag: place }, loadValue(f, address, storage, type));
    });
    return [i32(OUTCOMES.done)];
  }),
);

function loadValue(f: FunctionBuilder, address: I32, storage: Storage, type: SqlType): Value {
  if (storage.layout === 'flag') return { kind: 'boolean', bit: address.loadU8().ne(0) };
  if (storage.layout === 'float') return { kind: 'float', number: loadFloat(f, storage.bytes, address) };
  if (type.kind === 'interval') return loadInterval(f, address, storage);
  const value = inUnit(f, loadExact(f, address, storage), storage, finiteRange(storage.type));
  if (type.kind === 'float')
    return { kind: 'float', number: exactToF64(f, value).div(Number(`1e${scaleOf(storage.type)}`)) };
  return multiplied(f, value, factorBetween(storage.type, type), finiteRange(type));
}

function finiteRange(type: SqlType): Range {
  return FINITE_RANGES[type.kind] ?? required(rangeOfType(type), 'range');
}

function loadInterval(f: FunctionBuilder, address: I32, storage: Storage): Value {
  const interval = (months: I32, days: I32, micros: I64): Value => ({
    kind: 'interval',
    months,
    days,
    micros,
  });
  const micros = (offset: number): I64 =>
    inUnit(f, exact(INT64_RANGE, f.let(address.loadI64(offset))), storage, INT64_RANGE).low;
  switch (storage.layout) {
    case 'months':
      return interval(address.loadI32(), i32(0), i64(0));
    case 'dayTime':
      return interval(i32(0), address.loadI32(), address.loadSigned(4, 4).mul(1000));
    case 'monthDayNano':
      return interval(address.loadI32(), address.loadI32(4), micros(8));
    default:
      return interval(i32(0), i32(0), micros(0));
  }
}

function loadExact(f: FunctionBuilder, address: I32, { layout, bytes }: Storage): ExactValue {
  if (layout === 'uuid') return loadUuid(f, address);
  if (bytes > 8) {
    const [low, high] = [f.let(address.loadI64()), f.let(address.loadI64(8))];
    const fill = layout === 'uhugeint' ? i64(0) : high.shr(63);
    if (bytes === 32)
      leaveIf(f, address.loadI64(16).ne(fill).or(address.loadI64(24).ne(fill)), OUTCOMES.outOfRange);
    return exact(INT128_RANGE, low, layout === 'uhugeint' ? f.let(high.xor(INT64_RANGE.min)) : high);
  }
  const signed = address.loadSigned(bytes as Width);
  if (layout !== 'unsigned') return exact(signedRange(8 * bytes), f.let(signed));
  const max = 2n ** BigInt(8 * bytes) - 1n;
  return exact({ min: 0n, max }, f.let(signed.and(max)), i64(0));
}

function inUnit(f: FunctionBuilder, value: ExactValue, storage: Storage, limit: Range): ExactValue {
  const { layout, exponent = 0 } = storage;
  const power = 10n ** BigInt(Math.abs(exponent));
  if (layout !== 'dateMillis' && exponent >= 0) return multiplied(f, value, power, limit);
  const { quotient, remainder } = floorDivide(f, value, layout === 'dateMillis' ? MILLIS_A_DAY : power);
  if (layout === 'dateMillis' || storage.isExact)
    leaveIf(f, isExactZero(remainder).isZero(), OUTCOMES.fraction);
  return accepted(f, checkRange(quotient, limit));
}

function multiplied(f: FunctionBuilder, value: ExactValue, factor: bigint, limit: Range): ExactValue {
  return accepted(
    f,
    factor === 1n ? checkRange(value, limit) : checkedMultiply(f, value, exactConstant(factor), limit),
  );
}

function accepted(f: FunctionBuilder, { value, overflow }: Checked): ExactValue {
  if (overflow !== undefined) leaveIf(f, overflow, OUTCOMES.outOfRange);
  return value;
}

function leaveIf(f: FunctionBuilder, condition: I32, outcome: number): void {
  f.if(condition, () => f.return(i32(outcome)));
}
