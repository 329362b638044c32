/**
 * Tests a narrow column against an exact bitmap, sixteen rows at a time. Tables are often clustered by their keys,
 * and then the sixteen lie within 128 slots: one load fetches all their bits, and a shuffle hands them out.
 */
import type { Range } from '../../../planner/index.ts';
import { widthOf } from '../../memory/index.ts';
import { type StageCompiler, stateOf, stateWord } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Mask, narrowMask, ROWS_A_WORD } from '../../pipeline/mask.ts';
import type { Shared } from '../../pipeline/sharing.ts';
import type { VectorSlot } from '../../pipeline/vectors.ts';
import { type FunctionBuilder, I32, i32, select, V128 } from '../../wasm/index.ts';
import { KeyMapCode } from './key-map.ts';

export interface DenseRuntimeFilter {
  /** Takes the batch's rows, and whether the mask already says which are left. */
  readonly loop: LoopSpec;
  /** The word of the state that then says how many rows had neighbours too far off for the short way. */
  readonly scattered: number;
}

const WINDOW_SLOTS = 128;
/** How far the window begins before the first row's slot. */
const WINDOW_LEAD = 24;
const BIT_OF_SLOT = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

/** Slots are computed in 32 bits. */
export function suitsDenseLoop(keys: Range | undefined): boolean {
  return keys !== undefined && keys.min >= -(2n ** 31n) && keys.max < 2n ** 31n;
}

export function compileDenseRuntimeFilter(
  c: StageCompiler,
  { shape, data }: VectorSlot,
  place: Shared,
  mask: Mask,
): DenseRuntimeFilter | undefined {
  const width = widthOf(shape);
  if (shape.kind !== 'exact' || width > 4) return undefined;
  const scattered = c.reserve(4);
  const loop = c.loop('denseRuntimeFilter', (e, rows, isMasked) => {
    const { f } = e;
    const map = new KeyMapCode(e, place);
    const splat = (lane: 1 | 4, value: I32 | number): V128 => f.onEntry(V128.splat(lane, value));
    const [min, size, seven] = [splat(4, map.min.toI32()), splat(4, map.size.toI32()), splat(1, 7)];
    const [outside, bitOfSlot] = [splat(4, -WINDOW_SLOTS), f.onEntry(V128.ofBytes(BIT_OF_SLOT))];
    const [column, misses] = [stateWord(e, data), f.let(i32(0))];
    const passing = (first: I32): I32 => {
      const slots = keysFrom(f, f.let(column.at(first, width)), width).map((keys) =>
        f.let(keys.sub(4, min).minU32(size)),
      );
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
          misses.set(misses.add(ROWS_A_WORD));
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
    const left = narrowMask(e, mask, rows, passing, isMasked);
    f.store32(stateOf(e), misses, scattered);
    return left;
  });
  return { loop, scattered };
}

/** Sixteen, four to a vector. */
function keysFrom(f: FunctionBuilder, address: I32, width: number): V128[] {
  let vectors: V128[] = Array.from({ length: width }, (_, part) => f.let(address.loadV128(16 * part)));
  for (const lane of ([1, 2] as const).filter((narrow) => narrow >= width))
    vectors = vectors.flatMap((vector) => [f.let(vector.widenLow(lane)), f.let(vector.widenHigh(lane))]);
  return vectors;
}

function bitAt(f: FunctionBuilder, bitmap: I32, lane: I32): I32 {
  const slot = f.let(lane);
  return bitmap.at(slot.shrU(5), 4).loadI32().shrU(slot).and(1);
}
