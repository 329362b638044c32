/**
 * Keeps a join on inequalities from comparing every pair. Where a hash table's chains turn out long, the build's
 * rows are sorted by the hash of their keys and then by the first inequality, so that a probe finds its stretch by
 * binary search. A tree of maxima over the second inequality then leads from one candidate to the next in
 * logarithmic time. That covers bands, points in intervals, and overlaps.
 *
 * The index works on 64-bit words that keep the order of values, and may let too much through: the probe still
 * tests every condition.
 */
import type { JoinBound } from '../../../planner/index.ts';
import { emitExpression, type Scope } from '../../expressions/index.ts';
import { arena, kernels } from '../../memory/index.ts';
import { BARRIER_BYTES, Barrier } from '../../pipeline/barrier.ts';
import { type StageCompiler, stateOf, wordsAt } from '../../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../../pipeline/context.ts';
import type { RowStore } from '../../pipeline/row-store.ts';
import { type Shared, type Sharing, sharedBase } from '../../pipeline/sharing.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import { allocateZeroed } from '../../pipeline/zeroed.ts';
import { anyNull, type Emitter, hashValues, type Value } from '../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, routine, select } from '../../wasm/index.ts';
import { ENTRY_BYTES, ENTRY_ROW } from '../sort/entries.ts';
import { orderWord } from '../sort/order-word.ts';
import { radixSort } from '../sort/radix-sort.ts';
import { hasNullKey, type JoinKeys, keyValues } from './keys.ts';

const LONG_CHAIN_ROWS = 32;
const ROWS_AT_ONCE = 8192;

const ENTRY_HASH = 12;
/** A row's first word, which otherwise links its chain. */
const ROW_POSITION = 0;

/** The words that all instances share. `TREE` is 0 until the index is ready. */
const ENTRIES = 0;
const COUNT = 4;
const TREE = 8;
const LEAVES = 12;
const BARRIERS = 16;

export interface RangeIndexSpec {
  readonly shared: Shared;
  /** With chains shorter than this, walking them is faster. */
  readonly longChainRows: number;
  /** Takes rows, their number, and where to write their entries. */
  readonly list: LoopSpec;
  /** These take a first position and a number of entries. */
  readonly sortByKeys?: LoopSpec;
  readonly describe: LoopSpec;
}

/** The index as code: first that which builds it, and then, for the probe, that which searches it. */
export class RangeIndexCode {
  readonly spec: RangeIndexSpec;
  /** For each bound, whether different values of the build side have different words. */
  private readonly isExact: boolean[] = [];
  /** By probe position: where its stretch ends, and the least second word that can match. */
  private readonly ends: number;
  private readonly floors: number;

  constructor(
    c: StageCompiler,
    sharing: Sharing,
    private readonly join: JoinKeys,
    rowBytes: number,
    storedRow: (e: Emitter, row: I32) => { scope: Scope; keys: readonly Value[] },
  ) {
    const shared = sharing.place(BARRIERS + 3 * BARRIER_BYTES);
    [this.ends, this.floors] = [c.array(4), c.array(8)];
    const forEachEntry = (
      purpose: string,
      body: (e: Emitter, entry: I32, row: I32, position: I32) => void,
    ): LoopSpec =>
      c.loop(purpose, (e, first, count) => {
        e.f.for(first, first.add(count), (position) => {
          const entry = e.f.let(sharedWord(e, shared, ENTRIES).at(position, ENTRY_BYTES));
          body(e, entry, e.f.let(entry.loadI32(ENTRY_ROW)), position);
        });
      });
    const list = c.loop('listRows', (e, row, count, entries) => {
      e.f.for(0, count, (index) => {
        e.f.store64(entries.at(index, ENTRY_BYTES), this.storedWord(storedRow(e, row).scope, 0));
        e.f.store32(entries.at(index, ENTRY_BYTES), row, ENTRY_ROW);
        row.set(row.add(rowBytes));
      });
    });
    const sortByKeys =
      join.keys.length === 0
        ? undefined
        : forEachEntry('sortByKeys', (e, entry, row) =>
            e.f.store64(entry, this.hashOf(e.f, storedRow(e, row).keys).toI64U()),
          );
    const describe = forEachEntry('describeRows', (e, entry, row, position) => {
      const { scope, keys } = storedRow(e, row);
      e.f.store64(entry, this.storedWord(scope, 0));
      e.f.store32(entry, this.hashOf(e.f, keys), ENTRY_HASH);
      e.f.store32(row, position, ROW_POSITION);
      const leaf = sharedWord(e, shared, TREE).at(sharedWord(e, shared, LEAVES).add(position), 8);
      if (join.bounds.length > 1) e.f.store64(leaf, this.storedWord(scope, 1));
    });
    this.spec = { shared, longChainRows: c.query.threshold(LONG_CHAIN_ROWS, 1), list, sortByKeys, describe };
  }

  /** Whether this run of the query built the index. */
  isBuilt(e: Emitter): I32 {
    return sharedWord(e, this.spec.shared, TREE);
  }

  /** The first build row that may match a probe row, or 0. */
  first(row: Scope, position: I32): I32 {
    const { e } = row;
    const values = this.join.bounds.map(({ left }) => emitExpression(row, left));
    const [floor, secondFloor = i64(0)] = values.map((value, index) => this.floorOf(e, value, index));
    const hash = e.f.let(this.hashOf(e.f, keyValues(row, this.join.keys, 'left'), 2));
    const [entries, count] = [ENTRIES, COUNT].map((word) => sharedWord(e, this.spec.shared, word));
    const [start] = e.f.call(firstNotBelow, entries, count, hash, floor);
    const [end] =
      this.join.keys.length === 0 ? [count] : e.f.call(firstNotBelow, entries, count, hash.add(1), i64(0));
    wordsAt(e, this.ends).set(position, select(anyNull(values) ?? i32(0), i32(0), end));
    e.f.store64(stateOf(e).at(position, 8), secondFloor, this.floors);
    return this.search(e, start, position);
  }

  /** The next one after `row`, or 0. */
  next(e: Emitter, row: I32, position: I32): I32 {
    return this.search(e, row.loadI32(ROW_POSITION).add(1), position);
  }

  private search(e: Emitter, from: I32, position: I32): I32 {
    const { f } = e;
    const [entries, tree, leaves] = [ENTRIES, TREE, LEAVES].map((word) =>
      sharedWord(e, this.spec.shared, word),
    );
    const end = f.let(wordsAt(e, this.ends).get(position));
    const at = f.let(from);
    if (this.join.bounds.length > 1) {
      const floor = f.let(stateOf(e).at(position, 8).loadI64(this.floors));
      f.if(at.ltU(end).and(tree.at(leaves.add(at), 8).loadI64().ltU(floor)), () =>
        at.set(f.call(firstReaching, tree, leaves, at, floor)[0]),
      );
    }
    const row = f.let(i32(0));
    f.if(at.ltU(end), () => row.set(entries.at(at, ENTRY_BYTES).loadI32(ENTRY_ROW)));
    return row;
  }

  /** One more than a multiple of four. A NULL key gets `ofNull`, which differs between the sides. */
  private hashOf(f: FunctionBuilder, keys: readonly Value[], ofNull = 0): I32 {
    if (keys.length === 0) return i32(1);
    const hash = hashValues(f, keys).shrU(32).toI32().and(~3).or(1);
    return select(hasNullKey(this.join.keys, keys) ?? i32(0), i32(ofNull), hash);
  }

  private storedWord(row: Scope, index: number): I64 {
    const bound = this.join.bounds[index];
    const value = emitExpression(row, bound.right);
    const { word, isExact } = orderWord(row.e, value);
    this.isExact[index] = isExact;
    return select(value.isNull ?? i32(0), i64(0), oriented(word, bound));
  }

  private floorOf(e: Emitter, value: Value, index: number): I64 {
    const bound = this.join.bounds[index];
    const { word, isExact } = orderWord(e, value);
    const floor = e.f.let(oriented(word, bound));
    return bound.isStrict && isExact && this.isExact[index] ? floor.add(floor.ne(-1).toI64U()) : floor;
  }
}

/** Turned so that the build rows that match have the greater words. */
function oriented(word: I64, { rightIsGreater }: JoinBound): I64 {
  return rightIsGreater ? word : word.xor(-1);
}

function sharedWord(e: Emitter, shared: Shared, word: number): I32 {
  return e.f.onEntry(sharedBase(e, shared).loadI32(shared.offset + word));
}

const firstNotBelow = routine(
  'firstNotBelow',
  [I32, I32, I32, I64],
  [I32],
  (f, entries, count, hash, word) => {
    const low = f.let(i32(0));
    f.while(low.ltU(count), () => {
      const middle = f.let(low.add(count).shrU(1));
      const entry = f.let(entries.at(middle, ENTRY_BYTES));
      const own = f.let(entry.loadI32(ENTRY_HASH));
      const isBelow = f.let(own.ltU(hash).or(own.eq(hash).and(entry.loadI64().ltU(word))));
      low.set(select(isBelow, middle.add(1), low));
      count.set(select(isBelow, count, middle));
    });
    return [low];
  },
);

/** The first leaf from `at` on that is at least `floor`, or −1. Node n has children 2n and 2n + 1. */
const firstReaching = routine('firstReaching', [I32, I32, I32, I64], [I32], (f, tree, leaves, at, floor) => {
  const node = f.let(leaves.add(at));
  const fallsShort = tree.at(node, 8).loadI64().ltU(floor);
  f.while(fallsShort, () => {
    node.set(node.add(1).shrU(node.add(1).ctz()));
    f.if(node.eq(1), () => f.return(i32(-1)));
  });
  f.while(node.ltU(leaves), () => {
    node.set(node.shl(1));
    node.set(node.add(fallsShort));
  });
  return [node.sub(leaves)];
});

const treeKernels = kernels(() => ({
  /** Fills the nodes below `end`, down to `first`. */
  takeMaxima: routine('takeMaxima', [I32, I32, I32], [], (f, tree, first, end) => {
    f.while(end.gtU(first), () => {
      end.set(end.sub(1));
      const [left, right] = [0, 8].map((offset) => f.let(tree.at(end, 16).loadI64(offset)));
      f.store64(tree.at(end, 8), select(left.gtU(right), left, right));
    });
  }),
}));

/** Every instance lists its own rows, which follow `rowsBefore` others, and the first sorts them all. */
export function* buildRangeIndex(
  spec: RangeIndexSpec,
  context: Context,
  store: RowStore,
  rowsBefore: number,
  rows: number,
): Work {
  const { around } = context;
  const shared = context.addressOf(spec.shared);
  const barrier = (index: number, on: string): Work =>
    new Barrier(context, spec.shared.offset + BARRIERS + index * BARRIER_BYTES, on).meet();
  if (around.index === 0)
    arena().view.setUint32(shared + ENTRIES, around.workspace.allocate(rows * ENTRY_BYTES), true);
  yield* barrier(0, 'room for the range index');
  const list = context.loop(spec.list);
  let entry = arena().pointerAt(shared + ENTRIES) + rowsBefore * ENTRY_BYTES;
  for (const slice of store.slices(ROWS_AT_ONCE)) {
    list(slice.address, slice.rows, entry);
    entry += slice.rows * ENTRY_BYTES;
    yield NO_ROWS;
  }
  yield* barrier(1, 'the rows of the range index');
  if (around.index === 0) yield* sortAndDescribe(spec, context, rows);
  yield* barrier(2, 'the range index to be sorted');
}

function* sortAndDescribe(spec: RangeIndexSpec, context: Context, rows: number): Work {
  const { workspace } = context.around;
  const shared = context.addressOf(spec.shared);
  const set = (word: number, value: number): void => arena().view.setUint32(shared + word, value, true);
  function* sort(): Work {
    set(ENTRIES, yield* radixSort(workspace, arena().pointerAt(shared + ENTRIES), rows * ENTRY_BYTES));
  }
  function* overEntries(loop: LoopSpec): Work {
    const run = context.loop(loop);
    for (let first = 0; first < rows; first += ROWS_AT_ONCE) {
      run(first, Math.min(ROWS_AT_ONCE, rows - first));
      yield NO_ROWS;
    }
  }
  yield* sort();
  if (spec.sortByKeys !== undefined) {
    yield* overEntries(spec.sortByKeys);
    yield* sort();
  }
  const leaves = 2 ** Math.ceil(Math.log2(rows));
  const tree = yield* allocateZeroed(workspace, 2 * leaves * 8);
  set(COUNT, rows);
  set(TREE, tree);
  set(LEAVES, leaves);
  yield* overEntries(spec.describe);
  for (let end = leaves; end > 1; end -= ROWS_AT_ONCE) {
    treeKernels().takeMaxima(tree, Math.max(1, end - ROWS_AT_ONCE), end);
    yield NO_ROWS;
  }
}
