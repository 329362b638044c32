/** Decodes text vectors, which is where most of the time of a large result goes. */
import { ARENA_BYTES, arena, INLINE_BYTES, type Vector, VIEW_BYTES } from '../../operators/index.ts';
import { nullsOf, numbersOf, valuesOf } from './vectors.ts';

/** Buffer's offsets stop at 2 GiB. Overlapping windows reach every string without a slice for each. */
const WINDOW_STRIDE = 2 ** 29;
const WINDOW_BYTES = 2 ** 31 - 1;
const windows: Buffer[] = [];

/** An argument list for `String.fromCharCode`, of each length that fits inside a view. */
const CHAR_CODES = Array.from({ length: INLINE_BYTES + 1 }, (_, length) => new Array<number>(length).fill(0));

export function readStrings(vector: Vector, rows: number, into: unknown[]): void {
  if (vector.dictionary !== undefined) {
    readCodes(vector, vector.dictionary >>> 0, rows, into);
    return;
  }
  const views = valuesOf(vector, rows);
  const nulls = nullsOf(vector, rows);
  const base = vector.data >>> 0;
  for (let row = 0; row < rows; row++) {
    into[row] = nulls[row] === 0 ? decodeView(views, base, row * VIEW_BYTES) : null;
  }
}

/** Each entry is decoded once a chunk. An address says nothing of what will lie there in the next one. */
function readCodes(vector: Vector, dictionary: number, rows: number, into: unknown[]): void {
  const codes = numbersOf(vector, rows);
  const nulls = nullsOf(vector, rows);
  let entries = 0;
  for (let row = 0; row < rows; row++) entries = Math.max(entries, codes[row] + 1);
  const views = new DataView(arena().memory.buffer, dictionary, entries * VIEW_BYTES);
  const decoded = new Array<string | undefined>(entries);
  for (let row = 0; row < rows; row++) {
    const code = codes[row] | 0;
    if (nulls[row] !== 0) into[row] = null;
    else into[row] = decoded[code] ??= decodeView(views, dictionary, code * VIEW_BYTES);
  }
}

/** `views` starts at the address `base`. */
function decodeView(views: DataView, base: number, offset: number): string {
  const length = views.getUint32(offset, true);
  if (length > INLINE_BYTES) return decodeUtf8(views.getUint32(offset + 12, true), length);
  const charCodes = CHAR_CODES[length];
  let highBits = 0;
  for (let index = 0; index < length; index++) {
    const byte = views.getUint8(offset + 4 + index);
    charCodes[index] = byte;
    highBits |= byte;
  }
  return highBits < 0x80 ? String.fromCharCode.apply(null, charCodes) : decodeUtf8(base + offset + 4, length);
}

function decodeUtf8(address: number, length: number): string {
  const index = Math.floor(address / WINDOW_STRIDE);
  const origin = index * WINDOW_STRIDE;
  windows[index] ??= arena().slice(origin, Math.min(WINDOW_BYTES, ARENA_BYTES - origin));
  return windows[index].toString(undefined, address - origin, address - origin + length);
}
