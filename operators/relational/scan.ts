/** The source that reads a table or files. Instances claim morsels from one counter, so none falls behind. */
import {
  BIGINT,
  ColumnIds,
  canFail,
  compare,
  constant,
  type Range,
  type Scan,
  type Values,
} from '../../planner/index.ts';
import { NotFetched } from '../formats/files/mirror.ts';
import { formatNamed } from '../formats/readers.ts';
import type { Reader, ReaderPlan, ScanSource } from '../formats/source.ts';
import { valuesSource } from '../formats/values.ts';
import { arena } from '../memory/index.ts';
import type { StageCompiler } from '../pipeline/compiler.ts';
import type { Context } from '../pipeline/context.ts';
import type { Flow } from '../pipeline/flow.ts';
import { reserveMask } from '../pipeline/mask.ts';
import type { Shared } from '../pipeline/sharing.ts';
import { NO_ROWS, type Sink, type Work } from '../pipeline/step.ts';
import { compileVectors, VectorFeed, type VectorSlot } from '../pipeline/vectors.ts';
import { impliedBounds } from './bounds.ts';
import { compileDenseFilter, type DenseTest, denseTest } from './dense-filter.ts';
import { compileFilter, type FilterSpec, isPlainTest } from './filter.ts';
import { filterMap, isPublished } from './join/filter-bitmap.ts';
import { keyBounds } from './join/key-map.ts';
import { compileRuntimeFilters, type RuntimeFiltersSpec } from './join/runtime-filters.ts';

export interface ScanSpec {
  readonly kind: 'scan';
  readonly reader: ReaderPlan;
  /** Each class has a counter of its own. */
  readonly nextMorsel: Shared;
  /** An offset in the query's data. */
  readonly shared: number;
  readonly slots: readonly VectorSlot[];
  /** A morsel whose values all lie outside one of these is skipped. */
  readonly bounds: readonly { readonly column: number; readonly range: Range }[];
  readonly keyBounds: readonly { readonly column: number; readonly map: Shared }[];
  /** 1 for each morsel of a file whose path the filters rule out. */
  readonly pruned: Uint8Array | undefined;
  readonly countsAsScan: boolean;
  readonly batchRows: number;
}

export interface CompiledScan {
  readonly spec: ScanSpec;
  readonly filters: readonly (FilterSpec | RuntimeFiltersSpec)[];
  readonly flow: Flow;
}

export function compileValues(c: StageCompiler, plan: Values): CompiledScan {
  const columns = plan.columns.map((column, index) => ({ column, index }));
  const scan = compileScan(c, { kind: 'scan', inputs: [], table: valuesSource(plan), columns, filters: [] });
  return { ...scan, spec: { ...scan.spec, countsAsScan: false } };
}

/** Deleted rows are dropped by a filter, which goes before any that could fail on them. */
function withoutDeleted(plan: Scan, { deletedColumn: index }: ScanSource): Scan {
  if (index === undefined) return plan;
  const column = { ...new ColumnIds().fresh('deleted', BIGINT), id: 0 };
  const isLive = compare('=', column, constant(0n, BIGINT));
  return { ...plan, columns: [...plan.columns, { column, index }], filters: [isLive, ...plan.filters] };
}

/** How a compiled scan reads another source, which must have the same `fit` as its own. */
export function readingOf(written: Scan, source: ScanSource): ReaderPlan {
  return source.plan(withoutDeleted(written, source).columns.map(({ index }) => index));
}

export function compileScan(c: StageCompiler, written: Scan): CompiledScan {
  const source = written.table as ScanSource;
  const plan = withoutDeleted(written, source);
  const refs = plan.columns.map(({ column }) => column);
  const indices = plan.columns.map(({ index }) => index);
  const reader = source.plan(indices, plan.segments, plan);
  const shapes = reader.shapes ?? indices.map((index) => source.shape(index));
  const { slots, flow } = compileVectors(c, refs, shapes, source.maxRows);
  const positionOf = (id: number): number => refs.findIndex((ref) => ref.id === id);
  const spec: ScanSpec = {
    kind: 'scan',
    reader,
    nextMorsel: c.sharing(c.colocation !== undefined).place(4),
    shared: c.query.data.reserve(reader.sharedBytes ?? 0),
    slots,
    bounds: plan.filters
      .flatMap((filter) => impliedBounds(filter) ?? [])
      .map(({ column, range }) => ({ column: positionOf(column.id), range })),
    keyBounds: (plan.runtimeFilters ?? []).map((filter) => ({
      column: positionOf(filter.column.id),
      map: filterMap(c, filter.id, filter.isPerClass),
    })),
    pruned: prunedMorsels(plan, reader),
    countsAsScan: true,
    batchRows: c.batchRows,
  };
  return { spec, filters: compileScanFilters(c, plan, flow, slots), flow };
}

function prunedMorsels({ prunedFiles }: Scan, { morsels, fileEnds }: ReaderPlan): Uint8Array | undefined {
  if (prunedFiles === undefined || fileEnds === undefined) return undefined;
  const pruned = new Uint8Array(morsels);
  for (const [file, end] of fileEnds.entries())
    if (prunedFiles[file]) pruned.fill(1, fileEnds[file - 1] ?? 0, end);
  return pruned;
}

/** They all share one function. */
const MAX_DENSE_TESTS = 256;

/** The cheapest tests go first. One that can fail stays behind all that were written before it. */
function compileScanFilters(
  c: StageCompiler,
  plan: Scan,
  flow: Flow,
  slots: readonly VectorSlot[],
): CompiledScan['filters'] {
  const { filters, runtimeFilters = [] } = plan;
  if (filters.length === 0 && runtimeFilters.length === 0) return [];
  const slotsById = new Map(plan.columns.map(({ column }, index) => [column.id, slots[index]]));
  const dense: DenseTest[] = [];
  const others = filters.filter((filter) => {
    const test = dense.length < MAX_DENSE_TESTS ? denseTest(filter, slotsById) : undefined;
    if (test !== undefined) dense.push(test);
    return test === undefined;
  });
  const kept = c.array(2);
  const mask = reserveMask(c, kept);
  const plain = compileFilter(c, flow, others.filter(isPlainTest), kept);
  const first =
    dense.length === 0 ? plain : { ...plain, loops: [compileDenseFilter(c, dense, mask), ...plain.loops] };
  const costly = others.filter((filter) => !isPlainTest(filter));
  const safeFirst = [...costly.filter((filter) => !canFail(filter)), ...costly.filter(canFail)];
  const steps = [
    first,
    compileRuntimeFilters(c, flow, runtimeFilters, slotsById, {
      mask,
      rows: plain.loops.length > 0 ? 'selected' : dense.length > 0 ? 'masked' : 'whole',
    }),
    compileFilter(c, flow, safeFirst, kept),
  ];
  return steps.filter(({ loops }) => loops.length > 0);
}

/** One reader serves all the classes that an instance runs. */
export function openReader(spec: ScanSpec, { around, cleanups }: Context): Reader {
  const reader = formatNamed(spec.reader.format).reader(spec.reader.details, {
    workspace: around.workspace,
    shared: around.data + spec.shared,
    wakeOthers: () => around.wakeOthers(),
  });
  cleanups.push(() => reader.close?.());
  return reader;
}

export function* scan(spec: ScanSpec, reader: Reader, context: Context, sink: Sink): Work {
  const feed = new VectorFeed(spec.slots, context, spec.batchRows);
  const tally = spec.countsAsScan ? context.scanned : { ...context.scanned };
  const { from: first, to: end } = morselsOf(spec, context);
  const claim = (): number => first + Atomics.add(arena().words, context.addressOf(spec.nextMorsel) >>> 2, 1);
  for (let morsel = claim(); morsel < end; morsel = claim()) {
    context.around.reach('morsel');
    const segments = reader.continuesSegment?.(morsel) ? 0 : 1;
    if (yield* whenFetched(() => isRuledOut(spec, reader, morsel, context))) {
      tally.pruned += segments;
      yield NO_ROWS;
      continue;
    }
    tally.morsels += segments;
    yield* sink.beginMorsel(morsel);
    yield* whenFetched(() => reader.open(morsel));
    for (let next = nextOf(reader); next !== undefined; next = nextOf(reader)) {
      if ('isOver' in next) yield next;
      else if (next.rows === 0) yield NO_ROWS;
      else {
        tally.rows += next.rows;
        yield* feed.batches(next);
      }
    }
  }
}

function* whenFetched<Result>(call: () => Result): Work<Result> {
  for (;;) {
    try {
      return call();
    } catch (error) {
      if (!(error instanceof NotFetched)) throw error;
      yield error;
    }
  }
}

function nextOf(reader: Reader): ReturnType<Reader['next']> {
  try {
    return reader.next();
  } catch (error) {
    if (!(error instanceof NotFetched)) throw error;
    return error;
  }
}

function morselsOf(
  { reader, nextMorsel }: ScanSpec,
  { around, classPosition }: Context,
): { from: number; to: number } {
  if (around.share !== undefined && !nextMorsel.isPerClass) return around.share;
  const { morsels, listEnds = [morsels] } = reader;
  return { from: listEnds[classPosition - 1] ?? 0, to: listEnds[classPosition] };
}

function boundsSoFar(spec: ScanSpec, context: Context): ScanSpec['bounds'] {
  const ofKeys = spec.keyBounds.flatMap(({ column, map }) => {
    const address = context.addressOf(map);
    const range = isPublished(address) ? keyBounds(address) : undefined;
    return range === undefined ? [] : [{ column, range }];
  });
  return [...spec.bounds, ...ofKeys];
}

function isRuledOut(spec: ScanSpec, reader: Reader, morsel: number, context: Context): boolean {
  if (spec.pruned?.[morsel] === 1) return true;
  const liesOutside = boundsSoFar(spec, context).some(({ column, range }) => {
    const held = reader.bounds?.(morsel, column);
    return held !== undefined && (held.max < range.min || held.min > range.max);
  });
  return liesOutside || reader.rulesOut?.(morsel) === true;
}
