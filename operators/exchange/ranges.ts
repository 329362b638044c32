/**
 * The sending side of a range exchange. Boundaries that share the rows out evenly can only be chosen from all
 * of them, so each instance holds its rows back and publishes a sample of their sort prefixes. Once all have,
 * each derives the same boundaries and lets its rows go. Equal prefixes, and so equal keys, stay together.
 * Rows that it cannot hold wait in a file, and are sampled before they leave.
 */
import type { Edge, SortKey } from '../../planner/index.ts';
import { arena } from '../memory/index.ts';
import { BARRIER_BYTES, Barrier } from '../pipeline/barrier.ts';
import { type StageCompiler, stateOf } from '../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../pipeline/context.ts';
import { type Flow, Frame } from '../pipeline/flow.ts';
import { RowStore, slicesOf } from '../pipeline/row-store.ts';
import { BATCH_ROWS, NO_ROWS, type Step, type Work } from '../pipeline/step.ts';
import { appendRows, consecutiveRows, StoredColumns, yieldRows } from '../pipeline/stored-rows.ts';
import { compileMakeEntries, ENTRY_BYTES } from '../relational/sort/entries.ts';
import { sortPrefix } from '../relational/sort/keys.ts';
import { Overflow } from '../spill/overflow.ts';
import { compileRowFile, readRows, type RowFileSpec } from '../spill/row-file.ts';
import { i32 } from '../wasm/index.ts';
import { releaseBlock } from './block.ts';
import type { Partitioning } from './partitioning.ts';

const SAMPLES = 128;
/** A sample is a sort entry whose last word says how many rows it stands for. */
const SAMPLE_WEIGHT = 12;
/** Samples of rows that have left are thinned to half of this whenever they pass it. */
const MAX_KEPT_SAMPLES = 32 * SAMPLES;

interface Sample {
  readonly prefix: bigint;
  readonly weight: number;
}

export interface RangesSpec {
  readonly kind: 'ranges';
  readonly rowBytes: number;
  readonly append: LoopSpec;
  readonly makeEntries: LoopSpec;
  readonly partitions: number;
  /** Offsets in the query's data. */
  readonly samples: number;
  readonly barrier: number;
  /** Offsets in the state. */
  readonly boundaries: number;
  readonly firstRow: number;
  readonly overflow?: RowFileSpec;
}

export function compileRanges(
  c: StageCompiler,
  input: Flow,
  { columns }: Edge,
  keys: readonly SortKey[],
  partitions: number,
): { spec: RangesSpec; flow: Flow; partitioning: Partitioning } {
  const stored = new StoredColumns(columns, c.maySpill(input));
  const append = stored.compileAppend(c, input);
  const spec: RangesSpec = {
    kind: 'ranges',
    rowBytes: stored.layout.bytes,
    append,
    makeEntries: compileMakeEntries(c, keys, stored).loop,
    partitions,
    samples: c.query.data.reserve(c.instances * SAMPLES * ENTRY_BYTES),
    barrier: c.query.data.reserve(BARRIER_BYTES),
    boundaries: c.reserve(partitions * 8),
    firstRow: c.reserve(4),
    overflow: stored.maySpill ? compileRowFile(c, stored) : undefined,
  };
  const frame = new Frame();
  const flow = {
    ...input,
    frame,
    columns: stored.columnsOf(consecutiveRows(frame, spec.firstRow, spec.rowBytes)),
  };
  const partitioning: Partitioning = {
    partitions,
    partitionOf(row) {
      const { e } = row;
      const prefix = sortPrefix(
        e,
        keys,
        keys.map(({ column }) => row.column(column.id)),
      );
      const passed = e.f.let(i32(0));
      e.f.for(0, partitions - 1, (boundary) =>
        passed.set(passed.add(prefix.word.gtU(stateOf(e).at(boundary, 8).loadI64(spec.boundaries)))),
      );
      return passed;
    },
  };
  return { spec, flow, partitioning };
}

export function rangesStep(spec: RangesSpec, context: Context): Step {
  const store = new RowStore(context.around.workspace, spec.rowBytes);
  const append = context.loop(spec.append);
  const overflow = spec.overflow && new Overflow(spec.overflow, context);
  let samples: Sample[] = [];
  function spill(to: Overflow): Work {
    samples.push(...samplesOf(spec, context, store));
    if (samples.length > MAX_KEPT_SAMPLES) samples = thinned(samples, MAX_KEPT_SAMPLES / 2);
    return to.add(store);
  }
  return {
    push(batch) {
      appendRows(append, batch, store);
      return overflow === undefined || overflow.mayHold(store, 0) ? NO_ROWS : spill(overflow);
    },
    *finish() {
      // The receivers will be short of memory too.
      if (overflow?.hasSpilled) yield* spill(overflow);
      publish(
        spec,
        context,
        overflow?.hasSpilled ? thinned(samples, SAMPLES) : samplesOf(spec, context, store),
      );
      yield* new Barrier(context, spec.barrier, 'the other senders to sample their rows').meet();
      chooseBoundaries(spec, context);
      context.around.reach('statisticsMerged');
      if (overflow?.hasSpilled) yield* yieldOverflow(spec, context, overflow);
      yield* yieldRows(context, store.slices(BATCH_ROWS), spec.firstRow);
      store.clear();
    },
  };
}

function* yieldOverflow({ rowBytes, firstRow }: RangesSpec, context: Context, overflow: Overflow): Work {
  const extents = yield* overflow.finish();
  try {
    for (const extent of extents) {
      const loaded = readRows(overflow.spec, context, extent);
      try {
        yield* yieldRows(context, slicesOf(loaded, rowBytes, BATCH_ROWS), firstRow);
      } finally {
        releaseBlock(loaded.block);
      }
    }
  } finally {
    context.around.files.remove(extents);
  }
}

function placeOfSample(spec: RangesSpec, context: Context, instance: number, index: number): number {
  return context.around.data + spec.samples + (instance * SAMPLES + index) * ENTRY_BYTES;
}

function samplesOf(spec: RangesSpec, context: Context, store: RowStore): Sample[] {
  const makeEntries = context.loop(spec.makeEntries);
  // Nobody reads this place before the samples are published.
  const entry = placeOfSample(spec, context, context.around.index, 0);
  const weight = Math.ceil(store.rows / SAMPLES);
  const samples: Sample[] = [];
  let row = 0;
  for (const { address, rows } of store.slices(store.rows)) {
    for (; row < rows; row += weight) {
      makeEntries(address + row * spec.rowBytes, 1, entry);
      samples.push({ prefix: arena().view.getBigUint64(entry, true), weight });
    }
    row -= rows;
  }
  return samples;
}

/** So many samples of one weight that stand for the same rows. Each lies at `within` of the way through its share. */
function thinned(samples: readonly Sample[], count: number, within = 0.5): Sample[] {
  const share = samples.reduce((sum, { weight }) => sum + weight, 0) / count;
  const chosen: Sample[] = [];
  let rows = 0;
  for (const { prefix, weight } of samples.toSorted((a, b) => Number(a.prefix - b.prefix))) {
    rows += weight;
    while (chosen.length < count && rows >= share * (chosen.length + within))
      chosen.push({ prefix, weight: share });
  }
  return chosen;
}

function publish(spec: RangesSpec, context: Context, samples: readonly Sample[]): void {
  const { view } = arena();
  for (const [index, { prefix, weight }] of samples.entries()) {
    const at = placeOfSample(spec, context, context.around.index, index);
    view.setBigUint64(at, prefix, true);
    view.setUint32(at + SAMPLE_WEIGHT, Math.ceil(weight), true);
  }
}

function chooseBoundaries(spec: RangesSpec, context: Context): void {
  const { view } = arena();
  const samples = Array.from({ length: context.around.instances * SAMPLES }, (_, index): Sample => {
    const at = placeOfSample(spec, context, 0, index);
    return { prefix: view.getBigUint64(at, true), weight: view.getUint32(at + SAMPLE_WEIGHT, true) };
  });
  const ends = thinned(samples, spec.partitions, 1).slice(0, spec.partitions - 1);
  for (const [index, { prefix }] of ends.entries())
    view.setBigUint64(context.state + spec.boundaries + index * 8, prefix, true);
}
