/** What casts leave to JavaScript. A value crosses over as two 64-bit words, beside its type's code. */
import {
  type Datum,
  internalError,
  isByteString,
  rangeOfType,
  required,
  SqlError,
  type SqlType,
  typeName,
} from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { exact, highOf, type Value } from '../../values/index.ts';
import { hostRoutine, I32, I64, i64 } from '../../wasm/index.ts';
import { textInHeap } from '../on-host.ts';
import { formatDatum } from './format.ts';
import { parseDatum } from './parse.ts';
import { typeOfCode } from './type-code.ts';

const SHOWN_CHARACTERS = 100;
const scratch = new DataView(new ArrayBuffer(8));

export function wordsOfValue(value: Value): [I64, I64] {
  switch (value.kind) {
    case 'boolean':
      return [value.bit.toI64U(), i64(0)];
    case 'exact':
      return [value.low, highOf(value)];
    case 'float':
      return [value.number.bits(), i64(0)];
    case 'text':
      return [value.pointer.toI64U(), value.length.toI64U()];
    case 'interval':
      return [value.months.toI64U().or(value.days.toI64U().shl(32)), value.micros];
    default:
      throw internalError(`Cannot cast a ${value.kind} value`);
  }
}

export function valueOfWords(type: SqlType, first: I64, second: I64): Value {
  switch (type.kind) {
    case 'boolean':
      return { kind: 'boolean', bit: first.toI32() };
    case 'float':
      return { kind: 'float', number: first.bitsAsF64() };
    case 'interval':
      return { kind: 'interval', months: first.toI32(), days: first.shr(32).toI32(), micros: second };
    default:
      return exact(required(rangeOfType(type), 'range'), first, second);
  }
}

export function datumOfWords(type: SqlType, first: bigint, second: bigint): Datum {
  switch (type.kind) {
    case 'boolean':
      return first !== 0n;
    case 'float':
      scratch.setBigInt64(0, first);
      return scratch.getFloat64(0);
    case 'varchar':
      return arena().text(Number(first), Number(second));
    case 'interval':
      return { months: Number(BigInt.asIntN(32, first)), days: Number(first >> 32n), micros: second };
    default:
      return (second << 64n) | BigInt.asUintN(64, first);
  }
}

function wordsOfDatum(datum: Exclude<Datum, string | Uint8Array | null>): [bigint, bigint] {
  switch (typeof datum) {
    case 'boolean':
      return [datum ? 1n : 0n, 0n];
    case 'number':
      scratch.setFloat64(0, datum);
      return [scratch.getBigInt64(0), 0n];
    case 'bigint':
      return [datum, datum >> 64n];
    default:
      return [(BigInt(datum.days) << 32n) | BigInt(datum.months >>> 0), datum.micros];
  }
}

/** Gives whether it failed, and the value's words. */
export const parseOnHost = hostRoutine(
  'parseText',
  [I32, I32, I32],
  [I32, I64, I64],
  (type, pointer, length): [number, bigint, bigint] => {
    const datum = parseDatum(arena().text(pointer, length), typeOfCode(type));
    return datum === undefined ? [1, 0n, 0n] : [0, ...wordsOfDatum(datum)];
  },
);

/** Gives the text's address, in the heap, and its length. */
export const formatOnHost = hostRoutine(
  'formatValue',
  [I32, I32, I64, I64],
  [I32, I32],
  (heap, code, ...words): [number, number] => {
    const type = typeOfCode(code);
    const text = formatDatum(datumOfWords(type, ...words), type);
    return textInHeap(heap, text);
  },
);

export const raiseCastError = hostRoutine(
  'raiseCastError',
  [I32, I32, I64, I64],
  [],
  (fromCode, toCode, ...words) => {
    const [from, to] = [typeOfCode(fromCode), typeOfCode(toCode)];
    throw castError(formatDatum(datumOfWords(from, ...words), from), from, to);
  },
);

/** `text` is that of the value. */
export function castError(text: string, from: SqlType, to: SqlType, reason?: string): SqlError {
  const message = isByteString(from)
    ? `Cannot convert ${quoteValue(text)} to ${typeName(to)}${reason === undefined ? '' : `: ${reason}`}`
    : `The ${typeName(from)} value ${text} is out of range for ${typeName(to)}`;
  return new SqlError('DATA_ERROR', message, { hint: 'TRY_CAST gives NULL for such a value.' });
}

/** For messages. */
export function quoteValue(text: string): string {
  return `'${text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : text}'`;
}
