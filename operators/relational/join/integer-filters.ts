/**
 * Runtime filters on integer columns, which most are. Their loops differ only by the column's width, so they are
 * kernels: no query generates them, and they are already optimized when it starts.
 */
import type { Range } from '../../../planner/index.ts';
import { kernels } from '../../memory/index.ts';
import { compact } from '../../pipeline/compact.ts';
import { narrowMask, ROWS_A_WORD } from '../../pipeline/mask.ts';
import {
  type FunctionBuilder,
  I32,
  type I64,
  i32,
  routine,
  select,
  V128,
  type Width,
} from '../../wasm/index.ts';
import { bitAt } from './filter-bitmap.ts';
import { KeyMapCode } from './key-map.ts';

const WINDOW_SLOTS = 128;
/** How far the window begins before the first row's slot. */
const WINDOW_LEAD = 24;
const BIT_OF_SLOT = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

/** Slots are computed in 32 bits. */
export function suitsDenseLoop(keys: Range | undefined): boolean {
  return keys !== undefined && keys.min >= -(2n ** 31n) && keys.max < 2n ** 31n;
}

const sparseKernel = (width: Width) =>
  kernels(() => ({
    keep: routine(
      `runtimeFilter${width}`,
      [I32, I32, I32, I32, I32, I32, I32],
      [I32],
      (f, column, mapAddress, selection, count, flags, shuffles, into) => {
        const map = new KeyMapCode({ f }, mapAddress);
        const flagPresent = (slotOf: (word: I64) => I32): void =>
          f.for(0, count, (index) => {
            const key = column.at(selection.at(index, 2).loadU16(), width).loadSigned(width);
            f.store8(flags.add(index), bitAt(f, map.slots, slotOf(key)));
          });
        f.if(
          map.isDirect,
          () => flagPresent((word) => map.directSlot(word)),
          () => flagPresent((word) => map.slot(word)),
        );
        return f.call(compact, selection, count, flags, shuffles, into);
      },
    ),
  }));

/**
 * For an exact bitmap and a whole batch, sixteen rows at a time. Tables are often clustered by their keys, and then
 * the sixteen lie within 128 slots: one load fetches all their bits, and a shuffle hands them out.
 * The word at `scattered` gets the number of rows whose neighbours were too far off for that.
 */
const denseKernel = (width: Width) =>
  kernels(() => ({
    keep: routine(
      `denseRuntimeFilter${width}`,
      [I32, I32, I32, I32, I32, I32, I32, I32],
      [I32],
      (f, column, mapAddress, rows, isMasked, bits, positions, kept, scattered) => {
        const misses = f.let(i32(0));
        const test = sixteenTests(f, new KeyMapCode({ f }, mapAddress), () =>
          misses.set(misses.add(ROWS_A_WORD)),
        );
        const passing = (first: I32): I32 => test(keysFrom(f, f.let(column.at(first, width)), width));
        const left = narrowMask(f, { bits, positions, kept }, rows, passing, isMasked);
        f.store32(scattered, misses);
        return [left];
      },
    ),
  }));

/** By the column's width. */
export const SPARSE_KERNELS = new Map(
  ([1, 2, 4, 8] as const).map((width) => [Number(width), sparseKernel(width)]),
);
export const DENSE_KERNELS = new Map(
  ([1, 2, 4] as const).map((width) => [Number(width), denseKernel(width)]),
);

/** Gives the code for a word with a bit for each of sixteen keys. */
function sixteenTests(f: FunctionBuilder, map: KeyMapCode, noteScattered: () => void): (keys: V128[]) => I32 {
  const splat = (lane: 1 | 4, value: I32 | number): V128 => f.onEntry(V128.splat(lane, value));
  const [min, size, seven] = [splat(4, map.min.toI32()), splat(4, map.size.toI32()), splat(1, 7)];
  const [outside, bitOfSlot] = [splat(4, -WINDOW_SLOTS), f.onEntry(V128.ofBytes(BIT_OF_SLOT))];
  return (keys) => {
    const slots = keys.map((four) => f.let(four.sub(4, min).minU32(size)));
    const lead = f.let(slots[0].lane32(0).sub(WINDOW_LEAD));
    const base = f.let(select(lead.lt(0), i32(0), lead).and(-8));
    const bases = f.let(V128.splat(4, base));
    const near = slots.map((four) => f.let(four.sub(4, bases)));
    const passed = f.local(I32);
    f.if(
      near[0].or(near[1]).or(near[2].or(near[3])).and(outside).anyTrue(),
      () => {
        const bits = slots.flatMap((four) =>
          [0, 1, 2, 3].map((lane) => bitAt(f, map.slots, four.lane32(lane))),
        );
        passed.set(bits.map((bit, row) => bit.shl(row)).reduce((a, b) => a.or(b)));
        noteScattered();
      },
      () => {
        const offsets = f.let(near[0].narrow(4, near[1]).narrow(2, near[2].narrow(4, near[3])));
        const bytes = map.slots.add(base.shrU(3)).loadV128().swizzle(offsets.shrU8(3));
        const wanted = f.let(bitOfSlot.swizzle(offsets.and(seven)));
        passed.set(bytes.and(wanted).eq(1, wanted).bitmask(1));
      },
    );
    return passed;
  };
}

/** Sixteen, four to a vector. */
function keysFrom(f: FunctionBuilder, address: I32, width: number): V128[] {
  let vectors: V128[] = Array.from({ length: width }, (_, part) => f.let(address.loadV128(16 * part)));
  for (const lane of ([1, 2] as const).filter((narrow) => narrow >= width))
    vectors = vectors.flatMap((vector) => [f.let(vector.widenLow(lane)), f.let(vector.widenHigh(lane))]);
  return vectors;
}
