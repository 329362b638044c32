/** Calls the loops that `aggregate.ts` generates. */
import { required } from '../../../planner/index.ts';
import { freeHeap, usedHeapBytes, zero } from '../../memory/index.ts';
import type { Context, Loop } from '../../pipeline/context.ts';
import { type RowRun, RowStore } from '../../pipeline/row-store.ts';
import { BATCH_ROWS, type Batch, NO_ROWS, type Step, type Work } from '../../pipeline/step.ts';
import { yieldRows } from '../../pipeline/stored-rows.ts';
import type { Need } from '../../spill/allowance.ts';
import type { AggregateSpec } from './aggregate.ts';
import type { FindGroupsSpec } from './find-groups.ts';
import { GroupIndex, INDEX_USE, SLOT_BYTES, USE } from './group-index.ts';
import { type SlowResult, slowResult } from './results.ts';
import { inSlices } from './slices.ts';

/** A smaller table stays in the cache. */
const LOOK_AHEAD_SLOTS = 2 ** 15;
/** A partial aggregate that gains little by combining rows tries again after so many. */
const UNCOMBINED_ROWS = 2 ** 21;
const STATE_BYTES_AT_ONCE = 2 ** 18;

export function aggregateStep(spec: AggregateSpec, context: Context): Step {
  return spec.find === undefined ? oneGroup(spec, context) : new Groups(spec, context);
}

/** Gives the work that yields groups whose rows lie side by side. */
function groupYielder(spec: AggregateSpec, context: Context): SlowResult {
  const results = spec.slowResults.map((loop) => slowResult(loop, context));
  return function* (firstRow, groups) {
    for (const compute of results) yield* compute(firstRow, groups);
    context.setWord(spec.firstRow, firstRow);
    yield context.wholeBatch(groups);
  };
}

function oneGroup(spec: AggregateSpec, context: Context): Step {
  const { workspace } = context.around;
  const updates = spec.updates.map((loop) => context.loop(loop));
  const yieldGroups = groupYielder(spec, context);
  const heap = workspace.heap();
  const row = workspace.reserve(spec.rowBytes);
  zero(row, spec.rowBytes);
  let taken = 0;
  function* passOn(): Work {
    yield* yieldGroups(row, 1);
    zero(row, spec.rowBytes);
    freeHeap(heap);
    taken = 0;
  }
  const push: Step['push'] = ({ selection, count }) => {
    for (const update of updates) update(selection, count, heap, row);
    taken += count;
    return taken < spec.rowsAtOnce ? NO_ROWS : passOn();
  };
  return { push: inSlices(push, spec.sliceLength, context), finish: passOn };
}

export class Groups implements Step {
  readonly push: Step['push'];
  private readonly finder: FindGroupsSpec;
  private readonly store: RowStore;
  private readonly index: GroupIndex;
  private readonly keyLoops: readonly Loop[];
  private readonly find: Loop;
  private readonly lookAhead: Loop | undefined;
  private readonly updates: readonly Loop[];
  private readonly yieldGroups: SlowResult;
  /** The rows taken since it last started afresh. */
  private taken = 0;
  /** How many more rows it passes on without an index. */
  private uncombined = 0;

  constructor(
    private readonly spec: AggregateSpec,
    private readonly context: Context,
  ) {
    this.store = new RowStore(context.around.workspace, spec.rowBytes);
    this.finder = required(spec.find, 'group keys');
    this.index = new GroupIndex(this.finder, context);
    this.find = context.loop(this.finder.loop);
    this.lookAhead = this.finder.lookAhead && context.loop(this.finder.lookAhead);
    this.push = inSlices((batch) => this.take(batch), spec.sliceLength, context);
    this.keyLoops = spec.keyLoops.map((loop) => context.loop(loop));
    this.updates = spec.updates.map((loop) => context.loop(loop));
    this.yieldGroups = groupYielder(spec, context);
  }

  /** A direct index is left out: it is small by its making, and starting afresh would not shrink it. */
  get need(): Need {
    const { store, index } = this;
    const growth = store.rows + this.spec.batchRows > index.room ? this.nextSlots * SLOT_BYTES : 0;
    return { rows: store.rows, held: store.bytes + index.slots * SLOT_BYTES, coming: growth };
  }

  /** With all else that its states have collected. */
  get stringBytes(): number {
    return usedHeapBytes(this.store.heap);
  }

  /** It may then take rows again. */
  *finish(): Work {
    this.dropIndex();
    yield* this.passOn();
  }

  /** Yields the groups to the flow of their states, and forgets them. */
  *giveUpStates(): Work {
    this.dropIndex();
    yield* yieldRows(this.context, this.portions(), this.spec.firstRow);
    this.store.clear();
  }

  /** Whoever takes a batch of groups may copy all that their states have collected. */
  private portions(): RowRun[] {
    const { store } = this;
    const atOnce = Math.ceil((store.rows * STATE_BYTES_AT_ONCE) / Math.max(1, this.stringBytes));
    return store.slices(Math.min(BATCH_ROWS, atOnce));
  }

  private take(batch: Batch): Batch | Work {
    if (this.uncombined > 0) return this.passOnUncombined(batch);
    const { store, spec, index } = this;
    const fits =
      store.rows + batch.count <= index.room &&
      store.rows < spec.groupsAtOnce &&
      this.taken < spec.rowsAtOnce;
    return fits ? this.absorb(batch) : this.makeRoomAndAbsorb(batch);
  }

  private get nextSlots(): number {
    const { slots } = this.index;
    return slots === 0 ? 4 * this.spec.batchRows : slots * (slots < 2 ** 17 ? 4 : 2);
  }

  private dropIndex(): void {
    this.index.drop();
    this.uncombined = 0;
  }

  private *passOn(): Work {
    for (const { address, rows } of this.portions()) yield* this.yieldGroups(address, rows);
    this.store.clear();
    this.taken = 0;
  }

  private absorb({ selection, count }: Batch): Batch {
    const { store } = this;
    for (const compute of this.keyLoops) compute(selection, count);
    const isAhead =
      this.lookAhead !== undefined && this.index.slots >= LOOK_AHEAD_SLOTS && this.uncombined <= 0;
    if (isAhead) this.lookAhead(selection, count);
    this.context.setWord(
      this.finder.index + INDEX_USE,
      this.uncombined > 0 ? USE.none : isAhead ? USE.hashed : USE.plain,
    );
    store.commit(this.find(selection, count, store.reserve(count), store.heap));
    for (const update of this.updates) update(selection, count, store.heap);
    this.taken += count;
    return NO_ROWS;
  }

  /** A few at a time, so that they leave while they are still in the cache. */
  private *passOnUncombined(batch: Batch): Work {
    this.absorb(batch);
    this.uncombined -= batch.count;
    if (this.store.rows >= this.spec.batchRows || this.uncombined <= 0) yield* this.passOn();
  }

  private *makeRoomAndAbsorb(batch: Batch): Work {
    const { spec, store, index } = this;
    if (store.rows < spec.groupsAtOnce && this.taken < spec.rowsAtOnce) yield* index.grow(this.nextSlots);
    else if (this.finder.directSlots !== undefined) {
      yield* this.finish();
      yield* index.grow(this.nextSlots);
    } else {
      if (store.rows > spec.uselessShare * this.taken) this.uncombined = UNCOMBINED_ROWS;
      yield* this.passOn();
      index.empty();
    }
    this.absorb(batch);
  }
}
