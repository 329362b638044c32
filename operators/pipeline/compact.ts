/**
 * Narrows a selection to the rows whose flag is set, eight at a time.
 *
 * Testing and compacting are separate loops because a store whose address depends on the row before
 * can hold up the loads that follow it. Flags go to addresses that are known in advance.
 */
import type { Emitter } from '../values/index.ts';
import { I32, i32, i64, routine } from '../wasm/index.ts';
import { tableOfSetBits } from './set-bits.ts';

const ROWS_AT_ONCE = 8;
/** Multiplying by this gathers the low bits of eight bytes in the top byte. */
const GATHER_BITS = 0x0102040810204080n;

/** For each set of eight flags, the shuffle that moves the flagged 16-bit lanes to the front. */
export const SHUFFLES = tableOfSetBits((lane) => (2 * lane) | ((2 * lane + 1) << 8));

export const compact = routine(
  'compact',
  [I32, I32, I32, I32, I32],
  [I32],
  (f, selection, count, flags, shuffles, into) => {
    const kept = f.let(i32(0));
    f.store64(flags.add(count), i64(0));
    const moveEight = (first: I32): void => {
      const bits = f.let(flags.add(first).loadI64().mul(GATHER_BITS).shrU(56).toI32());
      const positions = selection.at(first, 2).loadV128();
      f.storeV128(into.at(kept, 2), positions.swizzle(shuffles.at(bits, 16).loadV128()));
      kept.set(kept.add(bits.popcnt()));
    };
    f.for(0, count, moveEight, ROWS_AT_ONCE);
    return [kept];
  },
);

/** Flags are a byte for each row of a selection, to be set to 0 or 1. */
export function bytesOfFlags(batchRows: number): number {
  return batchRows + ROWS_AT_ONCE;
}

export function reserveFlags(e: Emitter, batchRows: number): I32 {
  return e.f.onEntry(e.instance.reserve(bytesOfFlags(batchRows)));
}

/** `into` may be the selection itself. Gives how many rows are kept. */
export function emitCompact(e: Emitter, selection: I32, count: I32, flags: I32, into: I32): I32 {
  return e.f.call(compact, selection, count, flags, e.bytes(SHUFFLES), into)[0];
}
