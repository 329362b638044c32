import type { Datum } from '../../planner/index.ts';
import { internalError } from '../../planner/index.ts';
import { arena } from './arena.ts';
import { allocateInHeap } from './heap.ts';
import { INLINE_BYTES, type Shape, VIEW_BYTES } from './shape.ts';

/**
 * One column's values, side by side in the arena.
 *
 * Under a NULL flag a number may be anything, but text must be a readable view and a code must be in its
 * dictionary: generated code reads first and looks at the flag afterwards. Zeros always do.
 */
export interface Vector {
  readonly data: number;
  /** A byte a row, 1 for NULL; or 0 when no row is NULL. */
  readonly nulls: number;
  /** Bytes a value. An exact value or a code may be narrower than its column's shape. */
  readonly width: number;
  /** Set when the values are codes: the address of the views that they index. */
  readonly dictionary?: number;
}

/** Rows that are ready to read. */
export interface Chunk {
  readonly rows: number;
  readonly vectors: readonly Vector[];
}

export const NO_CHUNK: Chunk = { rows: 0, vectors: [] };

/** The same values, from a row on. */
export function vectorFrom(vector: Vector, row: number): Vector {
  const { data, nulls, width } = vector;
  return { ...vector, data: data + row * width, nulls: nulls === 0 ? 0 : nulls + row };
}

/** The bytes are the arena's own. */
export function viewedBytes(address: number): Buffer {
  const memory = arena();
  const length = memory.view.getUint32(address, true);
  return memory.slice(
    length <= INLINE_BYTES ? address + 4 : memory.view.getUint32(address + 12, true),
    length,
  );
}

export function readView(address: number): string {
  return viewedBytes(address).toString();
}

export function writeView(address: number, bytes: Uint8Array, heap: number): void {
  const memory = arena();
  memory.slice(address, VIEW_BYTES).fill(0).set(bytes.subarray(0, INLINE_BYTES), 4);
  memory.view.setUint32(address, bytes.length, true);
  if (bytes.length <= INLINE_BYTES) return;
  const copy = allocateInHeap(heap, bytes.length);
  memory.slice(copy, bytes.length).set(bytes);
  memory.view.setUint32(address + 12, copy, true);
}

export function readExact(address: number, width: number): bigint {
  const { view } = arena();
  if (width === 1) return BigInt(view.getInt8(address));
  if (width === 2) return BigInt(view.getInt16(address, true));
  if (width === 4) return BigInt(view.getInt32(address, true));
  if (width === 8) return view.getBigInt64(address, true);
  return (view.getBigInt64(address + 8, true) << 64n) | view.getBigUint64(address, true);
}

export function writeExact(address: number, width: number, value: bigint): void {
  const { view } = arena();
  if (width === 1) view.setInt8(address, Number(value));
  else if (width === 2) view.setInt16(address, Number(value), true);
  else if (width === 4) view.setInt32(address, Number(value), true);
  else view.setBigInt64(address, value, true);
  if (width === 16) view.setBigInt64(address + 8, value >> 64n, true);
}

/** One value at a time, for small things. `bytes` reads a view that does not hold text. */
export function readDatum(kind: Shape['kind'] | 'bytes', vector: Vector, row: number): Datum {
  const { view, bytes } = arena();
  if (vector.nulls !== 0 && bytes[vector.nulls + row] !== 0) return null;
  const address = vector.data + row * vector.width;
  if (vector.dictionary !== undefined) {
    const entry = vector.dictionary + Number(readExact(address, vector.width)) * VIEW_BYTES;
    return kind === 'bytes' ? new Uint8Array(viewedBytes(entry)) : readView(entry);
  }
  switch (kind) {
    case 'boolean':
      return bytes[address] !== 0;
    case 'exact':
      return readExact(address, vector.width);
    case 'float':
      return view.getFloat64(address, true);
    case 'text':
      return readView(address);
    case 'bytes':
      return new Uint8Array(viewedBytes(address));
    case 'interval':
      return {
        months: view.getInt32(address, true),
        days: view.getInt32(address + 4, true),
        micros: view.getBigInt64(address + 8, true),
      };
    default:
      throw internalError(`Cannot read a ${kind} value`);
  }
}

export function writeDatum(vector: Vector, row: number, datum: Datum, heap: number): void {
  const memory = arena();
  const address = vector.data + row * vector.width;
  if (vector.nulls !== 0) memory.bytes[vector.nulls + row] = datum === null ? 1 : 0;
  if (datum === null) memory.slice(address, vector.width).fill(0);
  else if (typeof datum === 'boolean') memory.bytes[address] = datum ? 1 : 0;
  else if (typeof datum === 'bigint') writeExact(address, vector.width, datum);
  else if (typeof datum === 'number') memory.view.setFloat64(address, datum, true);
  else if (typeof datum === 'string') writeView(address, Buffer.from(datum), heap);
  else if (datum instanceof Uint8Array) writeView(address, datum, heap);
  else {
    memory.view.setInt32(address, datum.months, true);
    memory.view.setInt32(address + 4, datum.days, true);
    memory.view.setBigInt64(address + 8, datum.micros, true);
  }
}

/** At most `count` of its rows, where they lie. */
export function rowsFrom(chunk: Chunk, first: number, count: number): Chunk {
  if (first === 0 && count >= chunk.rows) return chunk;
  const vectors = chunk.vectors.map((vector) => vectorFrom(vector, first));
  return { rows: Math.min(count, chunk.rows - first), vectors };
}
