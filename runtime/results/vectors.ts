/**
 * Reads whole vectors. Each gets a small view of its own, so that offsets stay small integers however
 * high in the arena it lies, and no alignment is assumed.
 */
import { arena, PAGE_BYTES, readExact, type Vector } from '../../operators/index.ts';

export function valuesOf(vector: Vector, rows: number): DataView {
  return new DataView(arena().memory.buffer, vector.data >>> 0, rows * vector.width);
}

/** A byte a row, nonzero for NULL. A vector without flags gets the arena's page of zeros, or fresh ones. */
export function nullsOf(vector: Vector, rows: number): Uint8Array {
  if (vector.nulls === 0 && rows > PAGE_BYTES) return new Uint8Array(rows);
  return new Uint8Array(arena().memory.buffer, vector.nulls >>> 0, rows);
}

let scratch = new Float64Array(0);

/**
 * An exact vector as numbers, with NaN where a number would round: `wideAt` reads those.
 * The array is valid until the next call.
 */
export function numbersOf(vector: Vector, rows: number): Float64Array {
  if (scratch.length < rows) scratch = new Float64Array(rows);
  const numbers = scratch;
  const values = valuesOf(vector, rows);
  switch (vector.width) {
    case 1:
      for (let row = 0; row < rows; row++) numbers[row] = values.getInt8(row);
      break;
    case 2:
      for (let row = 0; row < rows; row++) numbers[row] = values.getInt16(row * 2, true);
      break;
    case 4:
      for (let row = 0; row < rows; row++) numbers[row] = values.getInt32(row * 4, true);
      break;
    case 8:
      for (let row = 0; row < rows; row++) numbers[row] = safeInt64(values, row * 8);
      break;
    default:
      for (let row = 0; row < rows; row++) numbers[row] = safeInt128(values, row * 16);
  }
  return numbers;
}

export function wideAt(vector: Vector, row: number): bigint {
  return readExact((vector.data >>> 0) + row * vector.width, vector.width);
}

function safeInt64(values: DataView, offset: number): number {
  const value = values.getInt32(offset + 4, true) * 2 ** 32 + values.getUint32(offset, true);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : Number.NaN;
}

function safeInt128(values: DataView, offset: number): number {
  const sign = values.getInt32(offset + 4, true) >> 31;
  const fits = values.getInt32(offset + 8, true) === sign && values.getInt32(offset + 12, true) === sign;
  return fits ? safeInt64(values, offset) : Number.NaN;
}
