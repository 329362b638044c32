/**
 * While a scan's batch is still whole, its filters work on sixteen rows at a time, and keep a bit for each row that
 * is left. This is that mask, in the instance's state, and the way from it to a selection.
 */
import type { Emitter } from '../values/index.ts';
import { DATA_BASE, type FunctionBuilder, I32, i32, routine, V128 } from '../wasm/index.ts';
import { type StageCompiler, stateOf } from './compiler.ts';
import { tableOfSetBits } from './set-bits.ts';

export const ROWS_A_WORD = 16;
const WORD_BYTES = 2;

const POSITIONS_OF_BITS = tableOfSetBits((bit) => bit);

/** Offsets, or addresses. */
export interface Mask<Place = number> {
  /** In the state. */
  readonly bits: Place;
  /** In the state: the array that gets the positions of the rows that are left. */
  readonly kept: Place;
  /** In the query's data: the table above. */
  readonly positions: Place;
}

/** The word before the bits says how many rows the batch had. */
export const MASKED_ROWS = -4;

export function reserveMask(c: StageCompiler, kept: number): Mask {
  const bits = c.reserve((c.batchRows / ROWS_A_WORD + 4) * WORD_BYTES - MASKED_ROWS) - MASKED_ROWS;
  return { bits, kept, positions: c.query.data.add(POSITIONS_OF_BITS) };
}

export function maskInLoop(e: Emitter, { bits, kept, positions }: Mask): Mask<I32> {
  return {
    bits: e.f.onEntry(stateOf(e).add(bits)),
    kept: stateOf(e).add(kept),
    positions: DATA_BASE.add(positions),
  };
}

/**
 * Sets each word to what `passing` gives for the sixteen rows from `first`, which may reach past the batch.
 * With `isEarlierKept`, a row must have its bit already, and words without any are passed over. Gives how many are left.
 */
export function narrowMask(
  f: FunctionBuilder,
  { bits, kept, positions }: Mask<I32>,
  rows: I32,
  passing: (first: I32) => I32,
  isEarlierKept?: I32,
): I32 {
  const wordAt = (first: I32): I32 => bits.add(first.shrU(3));
  const narrowWord = (first: I32): void => {
    if (isEarlierKept === undefined) return f.store16(wordAt(first), passing(first));
    const word = f.let(wordAt(first).loadU16().or(isEarlierKept.sub(1)));
    f.if(word, () => f.store16(wordAt(first), word.and(passing(first))));
  };
  f.for(0, rows, narrowWord, ROWS_A_WORD);
  const last = f.let(wordAt(rows));
  f.store64(last, last.loadI64().and(i32(1).shl(rows.and(7)).sub(1).toI64U()));
  f.store32(bits.add(MASKED_ROWS), rows);
  return f.call(listRows, bits, rows, positions, kept)[0];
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
