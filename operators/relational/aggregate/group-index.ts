/**
 * What leads from keys to their group's row. Keys with few possible values are packed into a number that indexes
 * an array of addresses; others go through open addressing with slots of `[hash][address]`.
 */
import { kernels, POINTER_BYTES, zero } from '../../memory/index.ts';
import type { Context } from '../../pipeline/context.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import { allocateZeroed } from '../../pipeline/zeroed.ts';
import { I32, i32, routine } from '../../wasm/index.ts';

export const SLOT_BYTES = 8;
export const SLOT_ROW = 4;

/** The words of `index` in the state. A hash table has 2^(32 − shift) slots. */
export const INDEX_ADDRESS = 0;
export const INDEX_SHIFT = 4;
export const INDEX_USE = 8;
export const INDEX_BYTES = 12;

export const USE = {
  plain: 0,
  /** `lookAhead` has run. */
  hashed: 1,
  /** Every row becomes a group of its own. */
  none: 2,
};

const SLOTS_MOVED_AT_ONCE = 65536;

export interface GroupIndexSpec {
  /** An offset in the state. */
  readonly index: number;
  /** Set when keys are packed. */
  readonly directSlots?: number;
}

const slotKernels = kernels(() => ({
  /** Slots are ordered by the top of the hash, so this reads and writes almost in sequence. */
  moveSlots: routine('moveSlots', [I32, I32, I32, I32], [], (f, from, count, table, shift) => {
    f.for(0, count, (index) => {
      const slot = f.let(from.at(index, SLOT_BYTES));
      f.if(slot.loadI32(SLOT_ROW), () => {
        const at = f.let(slot.loadI32().shrU(shift));
        f.while(table.at(at, SLOT_BYTES).loadI32(SLOT_ROW), () => at.set(at.add(1).and(i32(-1).shrU(shift))));
        f.store64(table.at(at, SLOT_BYTES), slot.loadI64());
      });
    });
  }),
}));

export class GroupIndex {
  /** Of its hash table, if it has one. */
  slots = 0;
  /** How many groups it can take. A hash table is never more than half full, so a search always ends, and soon. */
  room = 0;
  private address = 0;

  constructor(
    private readonly spec: GroupIndexSpec,
    private readonly context: Context,
  ) {}

  /** Moves to a hash table of so many slots, a power of two. A direct index is made instead, once and for all. */
  *grow(slots: number): Work {
    const { context } = this;
    const { workspace } = context.around;
    const { index, directSlots } = this.spec;
    if (directSlots !== undefined) {
      this.address = yield* allocateZeroed(workspace, directSlots * POINTER_BYTES);
      this.room = Infinity;
    } else {
      const shift = 32 - Math.log2(slots);
      const table = yield* allocateZeroed(workspace, slots * SLOT_BYTES);
      for (let first = 0; first < this.slots; first += SLOTS_MOVED_AT_ONCE) {
        const count = Math.min(SLOTS_MOVED_AT_ONCE, this.slots - first);
        slotKernels().moveSlots(this.address + first * SLOT_BYTES, count, table, shift);
        yield NO_ROWS;
      }
      workspace.free(this.address);
      [this.address, this.slots, this.room] = [table, slots, slots / 2];
      context.setWord(index + INDEX_SHIFT, shift);
    }
    context.setWord(index + INDEX_ADDRESS, this.address);
  }

  /** Forgets the groups of a hash table, and keeps its size. */
  empty(): void {
    zero(this.address, this.slots * SLOT_BYTES);
  }

  /** It may then grow again. */
  drop(): void {
    this.context.around.workspace.free(this.address);
    [this.address, this.slots, this.room] = [0, 0, 0];
  }
}
