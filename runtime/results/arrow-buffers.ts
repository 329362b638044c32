/** Copies vectors out of the arena in Arrow's layouts. Values under a NULL are zero. */
import { arena, INLINE_BYTES, type Vector, VIEW_BYTES } from '../../operators/index.ts';
import { type Interval, SqlError } from '../../planner/index.ts';
import { nullsOf, numbersOf, valuesOf } from './vectors.ts';

const MAX_TEXT_BYTES = 2 ** 31 - 1;
/** Up to here a loop copies faster than making a slice does. */
const SHORT_COPY_BYTES = 48;

interface Validity {
  readonly nullCount: number;
  readonly nullBitmap?: Uint8Array;
}

export function validityOf(vector: Vector, rows: number): Validity {
  return vector.nulls === 0 ? { nullCount: 0 } : validityOfFlags(nullsOf(vector, rows));
}

export function validityOfFlags(nulls: Uint8Array): Validity {
  const rows = nulls.length;
  const nullBitmap = new Uint8Array(Math.ceil(rows / 8));
  let nullCount = 0;
  for (let row = 0; row < rows; row++) {
    if (nulls[row] === 0) nullBitmap[row >> 3] |= 1 << (row & 7);
    else nullCount++;
  }
  return nullCount === 0 ? { nullCount } : { nullCount, nullBitmap };
}

export function copyBooleans(vector: Vector, rows: number): Uint8Array {
  const values = valuesOf(vector, rows);
  const nulls = nullsOf(vector, rows);
  const bits = new Uint8Array(Math.ceil(rows / 8));
  for (let row = 0; row < rows; row++) {
    if (nulls[row] === 0 && values.getUint8(row) !== 0) bits[row >> 3] |= 1 << (row & 7);
  }
  return bits;
}

/** For floats, and for exact types of up to 32 bits. */
export function copyNumbers<Into extends { [row: number]: number }>(
  vector: Vector,
  rows: number,
  kind: 'exact' | 'float',
  into: Into,
): Into {
  const nulls = nullsOf(vector, rows);
  if (kind === 'exact') {
    const numbers = numbersOf(vector, rows);
    for (let row = 0; row < rows; row++) if (nulls[row] === 0) into[row] = numbers[row];
  } else {
    const values = valuesOf(vector, rows);
    for (let row = 0; row < rows; row++) if (nulls[row] === 0) into[row] = values.getFloat64(row * 8, true);
  }
  return into;
}

/** Integers of two or four 32-bit words. A narrower vector is sign-extended; a wider one has only zeros to drop. */
export function copyWords(vector: Vector, rows: number, words: 2 | 4): ArrayBuffer {
  const into = new Int32Array(rows * words);
  const nulls = nullsOf(vector, rows);
  const values = valuesOf(vector, rows);
  const narrow = vector.width <= 4 ? numbersOf(vector, rows) : undefined;
  const stored = Math.max(1, vector.width / 4);
  for (let row = 0; row < rows; row++) {
    if (nulls[row] !== 0) continue;
    let word = 0;
    for (let index = 0; index < words; index++) {
      if (index >= stored) word >>= 31;
      else word = narrow ? narrow[row] : values.getInt32((row * stored + index) * 4, true);
      into[row * words + index] = word;
    }
  }
  return into.buffer;
}

export function copyIntervals(vector: Vector, rows: number): Int32Array {
  const into = new DataView(new ArrayBuffer(rows * 16));
  const values = valuesOf(vector, rows);
  const nulls = nullsOf(vector, rows);
  for (let row = 0; row < rows; row++) {
    if (nulls[row] !== 0) continue;
    const [months, days] = [values.getInt32(row * 16, true), values.getInt32(row * 16 + 4, true)];
    putInterval(into, row, { months, days, micros: values.getBigInt64(row * 16 + 8, true) });
  }
  return new Int32Array(into.buffer);
}

export function putInterval(into: DataView, row: number, { months, days, micros }: Interval): void {
  const nanos = micros * 1000n;
  if (BigInt.asIntN(64, nanos) !== nanos) {
    throw new SqlError('DATA_ERROR', "An interval's time is too long for Arrow's 64 bits of nanoseconds");
  }
  into.setInt32(row * 16, months, true);
  into.setInt32(row * 16 + 4, days, true);
  into.setBigInt64(row * 16 + 8, nanos, true);
}

export function copyText(vector: Vector, rows: number): { valueOffsets: Int32Array; data: Uint8Array } {
  const memory = arena();
  const { starts, valueOffsets } = locateText(vector, rows);
  const data = new Uint8Array(valueOffsets[rows]);
  for (let row = 0; row < rows; row++) {
    const [start, offset] = [starts[row], valueOffsets[row]];
    const length = valueOffsets[row + 1] - offset;
    if (length > SHORT_COPY_BYTES) data.set(memory.slice(start, length), offset);
    else for (let index = 0; index < length; index++) data[offset + index] = memory.bytes[start + index];
  }
  return { valueOffsets, data };
}

/** Where each string starts in the arena, and where it will start in the copy. */
function locateText(vector: Vector, rows: number): { starts: Uint32Array; valueOffsets: Int32Array } {
  const { view } = arena();
  const nulls = nullsOf(vector, rows);
  const codes = vector.dictionary === undefined ? undefined : numbersOf(vector, rows);
  const views = (vector.dictionary ?? vector.data) >>> 0;
  const starts = new Uint32Array(rows);
  const valueOffsets = new Int32Array(rows + 1);
  let total = 0;
  for (let row = 0; row < rows; row++) {
    if (nulls[row] === 0) {
      const address = views + (codes ? codes[row] : row) * VIEW_BYTES;
      const length = view.getUint32(address, true);
      starts[row] = length <= INLINE_BYTES ? address + 4 : view.getUint32(address + 12, true);
      total += length;
    }
    valueOffsets[row + 1] = total;
  }
  checkTextBytes(total);
  return { starts, valueOffsets };
}

export function checkTextBytes(total: number): void {
  if (total <= MAX_TEXT_BYTES) return;
  throw new SqlError('LIMIT_EXCEEDED', 'One Arrow batch cannot hold more than 2 GiB of text in a column', {
    hint: 'Lower blockRows.',
  });
}
