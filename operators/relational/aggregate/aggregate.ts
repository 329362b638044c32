/**
 * Aggregation is two loops a batch: find each row's group, then update the groups' states.
 * A partial aggregate yields states instead of results, and starts afresh whenever its hash table outgrows
 * the cache; the final one merges them.
 */
import type { Aggregate, ColumnId } from '../../../planner/index.ts';
import { POINTER_BYTES, zero } from '../../memory/index.ts';
import { type StageCompiler, wordsAt } from '../../pipeline/compiler.ts';
import type { Context, Loop, LoopSpec } from '../../pipeline/context.ts';
import { type Column, type Flow, Frame, forEachRow } from '../../pipeline/flow.ts';
import { loadField, RowLayout } from '../../pipeline/row-layout.ts';
import { RowStore } from '../../pipeline/row-store.ts';
import { BATCH_ROWS, type Batch, NO_ROWS, type Step, type Work } from '../../pipeline/step.ts';
import { consecutiveRows, yieldRows } from '../../pipeline/stored-rows.ts';
import { allocateZeroed } from '../../pipeline/zeroed.ts';
import {
  compileFindGroups,
  type FindGroupsSpec,
  groupIndexKernels,
  INDEX_ADDRESS,
  INDEX_SHIFT,
  SLOT_BYTES,
} from './find-groups.ts';
import { CallStates } from './states.ts';

const PARTIAL_GROUPS = 2 ** 17 - BATCH_ROWS;
const FIRST_SLOTS = 4 * BATCH_ROWS;
const SLOTS_MOVED_AT_ONCE = 65536;

export interface AggregateSpec {
  readonly kind: 'aggregate';
  readonly rowBytes: number;
  /** Absent when there is one group. */
  readonly find?: FindGroupsSpec;
  /** Takes a selection, the heap and, if there is one group, its row. */
  readonly update: LoopSpec;
  readonly isPartial: boolean;
  /** The word of the state through which groups are yielded. */
  readonly firstRow: number;
}

export function compileAggregate(
  c: StageCompiler,
  input: Flow,
  plan: Aggregate,
): { spec: AggregateSpec; flow: Flow } {
  const { groups, calls, phase } = plan;
  const isGrouped = groups.length > 0;
  const layout = new RowLayout();
  const states = new CallStates(calls, layout, isGrouped);
  const groupOfRow = isGrouped ? c.array(POINTER_BYTES) : 0;

  const update = c.loop('update', (e, selection, count, heap, onlyGroup) => {
    if (calls.length === 0) return;
    forEachRow(e, input, { selection, count }, (scope, _position, index) => {
      const target = { heap, row: isGrouped ? e.f.let(wordsAt(e, groupOfRow).get(index)) : onlyGroup };
      if (phase === 'final') states.emitMerge(scope, target);
      else states.emitUpdate(scope, target, input.maxRows);
    });
  });
  const maxDirectSlots = affordableSlots(c, plan);
  const found = isGrouped
    ? compileFindGroups(c, input, { groups, layout, into: groupOfRow, maxDirectSlots })
    : undefined;

  const frame = new Frame();
  const firstRow = c.reserve(4);
  const rowOf = consecutiveRows(frame, firstRow, layout.bytes);
  const columns = new Map<ColumnId, Column>();
  for (const [index, field] of found?.keyFields.entries() ?? []) {
    columns.set(groups[index].column.id, (scope) => loadField(scope.e, field, rowOf(scope)));
  }
  for (const call of calls) {
    columns.set(call.column.id, (scope) =>
      phase === 'partial'
        ? states.partialState(scope.e, call, rowOf(scope))
        : states.result(scope.e, call, rowOf(scope)),
    );
  }
  const isPartial = phase === 'partial';
  return {
    spec: { kind: 'aggregate', rowBytes: layout.bytes, find: found?.spec, update, isPartial, firstRow },
    flow: { frame, columns, maxRows: isGrouped ? input.maxRows : BigInt(c.instances) },
  };
}

/** Zeroing a slot costs a fraction of hashing a row, so a direct index may have several for each input row. */
function affordableSlots(c: StageCompiler, plan: Aggregate): number {
  const worthZeroing = Math.max(2 ** 16, 8 * c.query.estimate(plan.inputs[0]));
  const bytes = Math.min(2 ** 26, c.query.options.memoryLimit / 16);
  return Math.min(worthZeroing, bytes / POINTER_BYTES / Math.max(2, c.instances));
}

export function aggregateStep(spec: AggregateSpec, context: Context): Step {
  return spec.find === undefined ? oneGroup(spec, context) : new Groups(spec, spec.find, context);
}

function oneGroup(spec: AggregateSpec, context: Context): Step {
  const { workspace } = context.around;
  const update = context.loop(spec.update);
  const heap = workspace.heap();
  const row = workspace.reserve(spec.rowBytes);
  zero(row, spec.rowBytes);
  return {
    push({ selection, count }) {
      update(selection, count, heap, row);
      return NO_ROWS;
    },
    *finish() {
      context.setWord(spec.firstRow, row);
      yield context.wholeBatch(1);
    },
  };
}

class Groups implements Step {
  private readonly store: RowStore;
  private readonly find: Loop;
  private readonly update: Loop;
  private index = 0;
  private slots = 0;
  /** How many groups the index can take. */
  private room = 0;

  constructor(
    private readonly spec: AggregateSpec,
    private readonly finder: FindGroupsSpec,
    private readonly context: Context,
  ) {
    this.store = new RowStore(context.around.workspace, spec.rowBytes);
    this.find = context.loop(finder.loop);
    this.update = context.loop(spec.update);
  }

  push(batch: Batch): Batch | Work {
    return this.store.rows + batch.count <= this.room ? this.absorb(batch) : this.makeRoomAndAbsorb(batch);
  }

  *finish(): Work {
    this.context.around.workspace.free(this.index);
    yield* yieldRows(this.context, this.store, this.spec.firstRow);
    this.store.clear();
  }

  private absorb({ selection, count }: Batch): Batch {
    const { store } = this;
    store.commit(this.find(selection, count, store.reserve(count), store.heap));
    this.update(selection, count, store.heap);
    return NO_ROWS;
  }

  private *makeRoomAndAbsorb(batch: Batch): Work {
    const { context, finder, store } = this;
    if (finder.directSlots !== undefined) {
      this.index = yield* allocateZeroed(context.around.workspace, finder.directSlots * POINTER_BYTES);
      this.room = Infinity;
    } else if (this.spec.isPartial && store.rows >= PARTIAL_GROUPS) {
      yield* yieldRows(context, store, this.spec.firstRow);
      store.clear();
      zero(this.index, this.slots * SLOT_BYTES);
    } else {
      yield* this.grow();
    }
    context.setWord(finder.index + INDEX_ADDRESS, this.index);
    this.absorb(batch);
  }

  /** The table is never more than half full, so a search always ends, and soon. */
  private *grow(): Work {
    const { workspace } = this.context.around;
    const slots = this.slots === 0 ? FIRST_SLOTS : this.slots * (this.slots < 2 ** 17 ? 4 : 2);
    const shift = 32 - Math.log2(slots);
    const index = yield* allocateZeroed(workspace, slots * SLOT_BYTES);
    for (let first = 0; first < this.slots; first += SLOTS_MOVED_AT_ONCE) {
      const count = Math.min(SLOTS_MOVED_AT_ONCE, this.slots - first);
      groupIndexKernels().moveSlots(this.index + first * SLOT_BYTES, count, index, shift);
      yield NO_ROWS;
    }
    workspace.free(this.index);
    this.index = index;
    this.slots = slots;
    this.room = slots / 2;
    this.context.setWord(this.finder.index + INDEX_SHIFT, shift);
  }
}
