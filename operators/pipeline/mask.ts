/**
 * While a scan's batch is still whole, its filters work on sixteen rows at a time, and keep a bit for each row that
 * is left. This is that mask, in the instance's state, and the way from it to a selection.
 */
import type { Emitter } from '../values/index.ts';
import { I32, i32, routine, V128 } from '../wasm/index.ts';
import { type StageCompiler, stateOf } from './compiler.ts';

export const ROWS_A_WORD = 16;
const WORD_BYTES = 2;

/** For each byte, the positions of its set bits, as eight 16-bit lanes. */
const POSITIONS_OF_BITS = new Uint8Array(256 * 16);
for (let byte = 0; byte < 256; byte++) {
  const bits = [0, 1, 2, 3, 4, 5, 6, 7].filter((bit) => byte & (1 << bit));
  for (const [lane, bit] of bits.entries()) POSITIONS_OF_BITS[byte * 16 + lane * 2] = bit;
}

/** Offsets in the state. */
export interface Mask {
  readonly bits: number;
  /** The word that says how many rows the batch had. */
  readonly rows: number;
  /** The array that gets the positions of those that are left. */
  readonly kept: number;
}

export function reserveMask(c: StageCompiler, kept: number): Mask {
  return { bits: c.reserve((c.batchRows / ROWS_A_WORD + 4) * WORD_BYTES), rows: c.reserve(4), kept };
}

/**
 * Sets each word to what `passing` gives for the sixteen rows from `first`, which may reach past the batch.
 * With `isEarlierKept`, a row must have its bit already, and words without any are passed over. Gives how many are left.
 */
export function narrowMask(
  e: Emitter,
  mask: Mask,
  rows: I32,
  passing: (first: I32) => I32,
  isEarlierKept?: I32,
): I32 {
  const { f } = e;
  const wordAt = (first: I32): I32 => stateOf(e).add(first.shrU(3));
  const narrowWord = (first: I32): void => {
    if (isEarlierKept === undefined) return f.store16(wordAt(first), passing(first), mask.bits);
    const word = f.let(wordAt(first).loadU16(mask.bits).or(isEarlierKept.sub(1)));
    f.if(word, () => f.store16(wordAt(first), word.and(passing(first)), mask.bits));
  };
  f.for(0, rows, narrowWord, ROWS_A_WORD);
  const last = f.let(wordAt(rows));
  f.store64(last, last.loadI64(mask.bits).and(i32(1).shl(rows.and(7)).sub(1).toI64U()), mask.bits);
  f.store32(stateOf(e), rows, mask.rows);
  return f.call(
    listRows,
    stateOf(e).add(mask.bits),
    rows,
    e.bytes(POSITIONS_OF_BITS),
    stateOf(e).add(mask.kept),
  )[0];
}

const listRows = routine('listRows', [I32, I32, I32, I32], [I32], (f, bits, rows, table, into) => {
  const end = f.let(into);
  const eight = f.let(V128.splat(2, 8));
  const listSixtyFour = (first: I32): void => {
    const at = f.let(bits.add(first.shrU(3)));
    f.if(at.loadI64().ne(0), () => {
      const position = f.let(V128.splat(2, first));
      for (let offset = 0; offset < 8; offset++) {
        const byte = f.let(at.loadU8(offset));
        f.storeV128(end, table.at(byte, 16).loadV128().add(2, position));
        end.set(end.at(byte.popcnt(), 2));
        position.set(position.add(2, eight));
      }
    });
  };
  f.for(0, rows, listSixtyFour, 64);
  return [end.sub(into).shrU(1)];
});
