/**
 * How a finished build maps keys to slots, in its directory or in a runtime filter's bitmap:
 *
 *   slot = ((word − min) × multiplier) >>> shift, or the empty slot at `size` if that is out of range
 *
 * Dense integer keys get multiplier 1 and shift 0, so that each has a slot of its own and neighbours stay
 * neighbours. The keys of a MODULO class lie evenly apart, and a shift closes the gaps. Sparse keys that came in order
 * share a slot with their near neighbours, so a probe in the same order reads on through memory. Other keys are hashed.
 * The choice is data, made once the keys are known, so one code serves both.
 */
import type { Range } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { type Shared, sharedBase } from '../../pipeline/sharing.ts';
import { type Emitter, GOLDEN } from '../../values/index.ts';
import { I32, type I64, select } from '../../wasm/index.ts';

const MIN = 0;
const MAX = 8;
const MULTIPLIER = 16;
const SHIFT = 24;
const SIZE = 32;
/** Of the slots; 0 when there are none. */
const ADDRESS = 40;
const HAS_BOUNDS = 44;
export const KEY_MAP_BYTES = 48;

/** A stretch of so many bits' worth of keys may share a slot. */
export const STRETCH_BITS = 5;

export interface Sizing {
  /** The most slots that giving each key its own may take. */
  readonly maxDirect: number;
  readonly hashed: number;
  /** Two keys, of either side, are equal or at least this far apart. */
  readonly spacing?: number;
  /** Whether the keys came in order, with few in any one stretch. */
  readonly areSpread?: boolean;
}

/** Chooses the mapping, and gives the number of slots to allocate. `keys` is known for plain integers. */
export function planKeyMap(
  map: number,
  keys: Range | undefined,
  { maxDirect, hashed, spacing = 1, areSpread = false }: Sizing,
): number {
  const { view } = arena();
  // Differences wrap round, and must not bring the least of all integers next to a key.
  const gapBits = keys !== undefined && keys.max < 2n ** 62n ? BigInt(31 - Math.clz32(spacing)) : 0n;
  const span = keys === undefined ? Infinity : Number((keys.max - keys.min) >> gapBits) + 1;
  const bits = Math.max(1, Math.ceil(Math.log2(hashed)));
  const stretches = Math.ceil(span / 2 ** STRETCH_BITS);
  let [multiplier, shift, size] = [GOLDEN, BigInt(64 - bits), 2 ** bits];
  if (span <= maxDirect) [multiplier, shift, size] = [1n, gapBits, span];
  // Only a multiplier of 1 promises that a slot has one key.
  else if (areSpread && gapBits === 0n && stretches <= maxDirect)
    [multiplier, shift, size] = [2n, BigInt(STRETCH_BITS + 1), stretches];
  view.setBigInt64(map + MULTIPLIER, multiplier, true);
  view.setBigInt64(map + SHIFT, shift, true);
  view.setBigInt64(map + SIZE, BigInt(size), true);
  setKeyBounds(map, keys);
  return size + 1;
}

export function setKeyBounds(map: number, keys: Range | undefined): void {
  if (keys === undefined) return;
  const { view } = arena();
  view.setBigInt64(map + MIN, keys.min, true);
  view.setBigInt64(map + MAX, keys.max, true);
  view.setInt32(map + HAS_BOUNDS, 1, true);
}

export function keyBounds(map: number): Range | undefined {
  const { view } = arena();
  if (view.getInt32(map + HAS_BOUNDS, true) === 0) return undefined;
  return { min: view.getBigInt64(map + MIN, true), max: view.getBigInt64(map + MAX, true) };
}

export function setSlots(map: number, address: number): void {
  arena().view.setUint32(map + ADDRESS, address, true);
}

export function hasSlots(map: number): boolean {
  return arena().pointerAt(map + ADDRESS) !== 0;
}

export function isDirect(map: number): boolean {
  return arena().view.getBigInt64(map + MULTIPLIER, true) === 1n;
}

/** A key map as generated code reads it. */
export class KeyMapCode {
  readonly slots: I32;
  private readonly base: I32;
  private readonly map: number;

  constructor(
    private readonly e: Pick<Emitter, 'f'>,
    map: Shared | I32,
  ) {
    [this.base, this.map] = map instanceof I32 ? [map, 0] : [sharedBase(e, map), map.offset];
    this.slots = e.f.onEntry(this.base.loadI32(this.map + ADDRESS));
  }

  get isDirect(): I32 {
    return this.base.loadI64(this.map + MULTIPLIER).eq(1);
  }

  get min(): I64 {
    return this.base.loadI64(this.map + MIN);
  }

  get size(): I64 {
    return this.base.loadI64(this.map + SIZE);
  }

  slot(word: I64): I32 {
    return this.clamped(word.sub(this.field(MIN)).mul(this.field(MULTIPLIER)).shrU(this.field(SHIFT)));
  }

  /** A shorter way, for a map that is known to be direct and has no spacing. */
  directSlot(word: I64): I32 {
    return this.clamped(word.sub(this.field(MIN)));
  }

  private clamped(unclamped: I64): I32 {
    const { f } = this.e;
    const slot = f.let(unclamped);
    const size = this.field(SIZE);
    return f.let(select(slot.ltU(size), slot, size).toI32());
  }

  private field(offset: number): I64 {
    return this.e.f.onEntry(this.base.loadI64(this.map + offset));
  }
}
