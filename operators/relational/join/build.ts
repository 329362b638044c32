/** Calls the loops that `build-code.ts` generates. */
import { type Range, rangeUnion } from '../../../planner/index.ts';
import { arena, copy, POINTER_BYTES, Workspace } from '../../memory/index.ts';
import { BARRIER_BYTES, Barrier } from '../../pipeline/barrier.ts';
import type { Context, Loop } from '../../pipeline/context.ts';
import { RowStore } from '../../pipeline/row-store.ts';
import { type Batch, NO_ROWS, type Step, type Work } from '../../pipeline/step.ts';
import { allocateZeroed } from '../../pipeline/zeroed.ts';
import {
  ADVANCES,
  BARRIERS,
  BOUNDS_BYTES,
  type BuildSpec,
  CHAINS,
  DIRECTORY,
  HAS_CHAINS,
  HAS_NULL_KEY,
  HAS_ROWS,
  reportBytes,
} from './build-code.ts';
import { bitmapSizing, publishFilter } from './filter-bitmap.ts';
import { hasSlots, isDirect, planKeyMap, setKeyBounds, setSlots } from './key-map.ts';
import { Probe } from './probe.ts';
import type { ProbeSpec } from './probe-code.ts';
import { buildRangeIndex, type RangeIndexSpec } from './range-index.ts';

const LINKED_AT_ONCE = 16384;

export interface JoinBuild extends Step {
  /** True once it is known to have no row. */
  readonly isEmpty: boolean;
  probe(spec: ProbeSpec, context: Context): Step;
}

export class Build implements JoinBuild {
  readonly store: RowStore;
  private readonly append: Loop;
  private readonly table: number;
  private isComplete = false;

  constructor(
    readonly spec: BuildSpec,
    private readonly context: Context,
  ) {
    this.store = new RowStore(context.around.workspace, spec.rowBytes);
    this.append = context.loop(spec.append);
    this.table = context.addressOf(spec.table);
    for (const offset of spec.keyBounds) {
      if (offset === undefined) continue;
      arena().view.setBigInt64(context.state + offset, 2n ** 63n - 1n, true);
      arena().view.setBigInt64(context.state + offset + 8, -(2n ** 63n), true);
      context.setWord(offset + ADVANCES, 0);
    }
  }

  has(flag: typeof HAS_ROWS | typeof HAS_CHAINS): boolean {
    return arena().words[(this.table + flag) >>> 2] !== 0;
  }

  get isDirect(): boolean {
    return isDirect(this.table + DIRECTORY);
  }

  get isEmpty(): boolean {
    return this.isComplete && !this.has(HAS_ROWS);
  }

  probe(spec: ProbeSpec, context: Context): Probe {
    return new Probe(spec, context, this);
  }

  /** For a table of some of the rows: `IN` must answer as if it saw the others too. */
  standForAll(hasNullKey: boolean): void {
    arena().words[(this.table + HAS_ROWS) >>> 2] = 1;
    arena().words[(this.table + HAS_NULL_KEY) >>> 2] = Number(hasNullKey);
  }

  push({ selection, count }: Batch): Batch {
    const stored = this.append(selection, count, this.store.reserve(count), this.store.heap);
    this.store.commit(stored);
    if (stored < count) arena().words[(this.table + HAS_NULL_KEY) >>> 2] = 1;
    return NO_ROWS;
  }

  *finish(): Work {
    this.report();
    if (this.barrier(0, 'the other builders').arrive()) yield* this.allocate();
    yield* this.barrier(1, 'the hash table to be sized').meet();
    const fills = this.spec.filters
      .filter(({ map }) => hasSlots(this.context.addressOf(map)))
      .map(({ fill }) => fill);
    const [link, ...loops] = [this.spec.link, ...fills].map((loop) => this.context.loop(loop));
    for (const { address, rows } of this.store.slices(LINKED_AT_ONCE).reverse()) {
      Atomics.add(arena().words, (this.table + CHAINS) >>> 2, link(address, rows));
      for (const loop of loops) loop(address, rows);
      yield NO_ROWS;
    }
    yield* this.barrier(2, 'the hash table to be linked').meet();
    for (const { map } of this.spec.filters) publishFilter(this.context.addressOf(map));
    if (this.spec.ranges !== undefined) yield* this.indexLongChains(this.spec.ranges);
    this.isComplete = true;
  }

  private *indexLongChains(ranges: RangeIndexSpec): Work {
    const { view, words } = arena();
    const { index, instances } = this.context.around;
    const rowsOfFirst = (count: number): number =>
      Array.from({ length: count }, (_, instance) => view.getFloat64(this.reportOf(instance), true)).reduce(
        (a, b) => a + b,
        0,
      );
    const [rows, chains] = [rowsOfFirst(instances), words[(this.table + CHAINS) >>> 2]];
    if (chains > 0 && rows >= ranges.longChainRows * chains)
      yield* buildRangeIndex(ranges, this.context, this.store, rowsOfFirst(index), rows);
  }

  allProbesDone(): Work {
    return this.barrier(3, 'the other probes').meet();
  }

  private barrier(index: number, on: string): Barrier {
    return new Barrier(this.context, this.spec.table.offset + BARRIERS + index * BARRIER_BYTES, on);
  }

  private reportOf(instance: number): number {
    return this.context.shared + this.spec.reports + instance * reportBytes(this.spec.keyBounds.length);
  }

  private report(): void {
    const report = this.reportOf(this.context.around.index);
    arena().view.setFloat64(report, this.store.rows, true);
    for (const [key, offset] of this.spec.keyBounds.entries()) {
      if (offset !== undefined) copy(report + reportBytes(key), this.context.state + offset, BOUNDS_BYTES);
    }
  }

  private *allocate(): Work {
    const { view, words } = arena();
    const { instances, workspace } = this.context.around;
    const { classes, keySpacing: spacing, table, directory } = this.spec;
    const reports = Array.from({ length: instances }, (_, instance) => this.reportOf(instance));
    const rows = reports.reduce((sum, report) => sum + view.getFloat64(report, true), 0);
    const boundsOf = (key: number): Range | undefined => {
      if (rows === 0 || this.spec.keyBounds[key] === undefined) return undefined;
      return reports
        .map((report) => report + reportBytes(key))
        .map((at) => ({ min: view.getBigInt64(at, true), max: view.getBigInt64(at + 8, true) }))
        .reduce(rangeUnion);
    };
    words[(this.table + HAS_ROWS) >>> 2] = rows > 0 ? 1 : 0;

    const hashed = this.spec.keyBounds.length === 0 ? 2 : Math.max(1024, 2 * rows);
    const affordable = Math.max(directory.slots, directory.slotsARow * rows);
    const advancesIn = (report: number): number => view.getUint32(report + reportBytes(0) + ADVANCES, true);
    const areSpread =
      this.spec.hasOwnWord &&
      rows <= directory.rowsAStretch * reports.reduce((sum, at) => sum + advancesIn(at), 0);
    const sizing = { maxDirect: Math.min(2 ** 28, affordable), hashed, spacing, areSpread };
    const slots = planKeyMap(this.table + DIRECTORY, this.spec.hasOwnWord ? boundsOf(0) : undefined, sizing);
    setSlots(this.table + DIRECTORY, yield* allocateZeroed(workspace, slots * POINTER_BYTES));

    // Other stages read the filters, and may still be at it when this one has ended. Not so a class's.
    const lasting = table.isPerClass ? workspace : new Workspace(workspace.owner);
    for (const { key, map: place, maxBuildRows } of this.spec.filters) {
      const map = this.context.addressOf(place);
      setKeyBounds(map, boundsOf(key));
      if (rows === 0 || rows > maxBuildRows) continue;
      const bits = planKeyMap(map, boundsOf(key), bitmapSizing(rows, classes));
      setSlots(map, yield* allocateZeroed(lasting, Math.ceil(bits / 32) * 4));
    }
  }
}
