/**
 * A window stores its input, sorts it by partition and order, and prepares whatever tables its calls ask for.
 * Then it yields the rows a batch at a time, and a loop for each call computes their results.
 */
import {
  type Assignment,
  type ColumnRef,
  type Expr,
  exprKey,
  isVolatile,
  mapWindowCall,
  outputsOf,
  passThrough,
  project,
  type Window,
  type WindowCall,
  canFail,
  constant,
} from '../../../planner/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Flow, Frame } from '../../pipeline/flow.ts';
import { consecutiveRows, StoredColumns } from '../../pipeline/stored-rows.ts';
import { type Emitter, shapeOf, store, type Value } from '../../values/index.ts';
import type { I32 } from '../../wasm/index.ts';
import { columnAt, compileProject, type ProjectSpec, reserveColumn } from '../project.ts';
import { ENTRY_BYTES, ENTRY_ROW } from '../sort/entries.ts';
import type { Key } from '../sort/keys.ts';
import { compileRowSort, type RowSortSpec } from '../sort/row-sort.ts';
import { compileFrameAggregate, isSteady, type ResultHeap } from './aggregates.ts';
import { ascending, type Preparation, WindowCompiler } from './compiler.ts';
import type { AggregateOverFrame } from './frame-state.ts';
import { emitNthValue, emitOffset } from './navigation.ts';
import { emitRanking } from './ranking.ts';

export interface WindowSpec {
  readonly kind: 'window';
  readonly operands: ProjectSpec;
  readonly rowBytes: number;
  readonly append: LoopSpec;
  /** Absent when rows keep their order. `gather` takes entries, their number, and where to copy their rows. */
  readonly sorting?: { readonly rowSort: RowSortSpec; readonly gather: LoopSpec };
  readonly preparations: readonly Preparation[];
  /** Each takes a range of rows, and the first row of their batch. */
  readonly calls: readonly LoopSpec[];
  readonly resultHeaps: readonly ResultHeap[];
  /** Words of the state. */
  readonly firstRow: number;
  readonly rowCount: number;
  readonly progress: number;
  readonly firstOfBatch: number;
}

/** A row takes at least four bytes of the arena. */
const MAX_ROWS = 2n ** 30n;
/** A smaller result may well be read by a person, who is helped by partitions in order. */
const MIN_ROWS_IN_ANY_ORDER = 10_000;

export function compileWindow(c: StageCompiler, input: Flow, plan: Window): { spec: WindowSpec; flow: Flow } {
  const { partition, order } = plan;
  const { calls, assignments } = withStoredOperands(plan);
  const operands = compileProject(c, input, project(plan.inputs[0], assignments));
  const stored = new StoredColumns(assignments.map(({ column }) => column));
  const append = stored.compileAppend(c, operands.flow);
  const rowBytes = stored.layout.bytes;
  const isLarge = c.query.estimate(plan) >= MIN_ROWS_IN_ANY_ORDER;
  const partitionKeys = partition.map((column): Key => ({ ...ascending(column), onlyGroups: isLarge }));
  const keys = [...partitionKeys, ...order];
  const sorting =
    keys.length === 0
      ? undefined
      : { rowSort: compileRowSort(c, keys, stored), gather: compileGather(c, rowBytes) };

  const w = new WindowCompiler(
    c,
    stored,
    partitionKeys,
    order,
    input.maxRows < MAX_ROWS ? input.maxRows : MAX_ROWS,
  );
  const frame = new Frame();
  const firstOfBatch = c.reserve(4);
  const columns = stored.columnsOf(consecutiveRows(frame, firstOfBatch, rowBytes));
  const resultHeaps: ResultHeap[] = [];
  const loops = calls.map((call, index) => {
    const { emit, heap } = compileCall(w, call, isSteady(plan.calls[index].frame));
    if (heap !== undefined) resultHeaps.push(heap);
    return w.loop(typeof call.fn === 'string' ? call.fn : call.fn.name, (e, row, first) => {
      const value = emit(e, row);
      // A string may lie in the window's own memory, which does not last.
      const placeOf = reserveColumn(c, shapeOf(value.kind === 'text' ? { ...value, pinned: false } : value));
      store(e, placeOf(e, row.sub(first)), value);
      columns.set(call.column.id, columnAt(placeOf, frame));
    });
  });
  const { preparations, firstRow, rowCount, progress } = w;
  const words = { firstRow, rowCount, progress, firstOfBatch };
  return {
    spec: {
      kind: 'window',
      operands: operands.spec,
      rowBytes,
      append,
      sorting,
      preparations,
      calls: loops,
      resultHeaps,
      ...words,
    },
    flow: { frame, columns, maxRows: input.maxRows },
  };
}

function compileCall(
  w: WindowCompiler,
  call: WindowCall,
  hasSteadyFrame: boolean,
): { emit: (e: Emitter, row: I32) => Value; heap?: ResultHeap } {
  const { fn } = call;
  if (typeof fn !== 'string') return compileFrameAggregate(w, call as AggregateOverFrame, hasSteadyFrame);
  switch (fn) {
    case 'lag':
    case 'lead':
      return { emit: (e, row) => emitOffset(w, e, call, row) };
    case 'first_value':
    case 'last_value':
    case 'nth_value':
      return { emit: (e, row) => emitNthValue(w, e, call, row) };
    default:
      return { emit: (e, row) => emitRanking(w, e, fn, call, row) };
  }
}

/**
 * Whatever the calls compute from one row is computed once, before the sort, and stored with it.
 * The columns made for that are seen only within the window.
 */
function withStoredOperands(plan: Window): { calls: WindowCall[]; assignments: Assignment[] } {
  const assignments = outputsOf(plan.inputs[0]).map(passThrough);
  let lastId = outputsOf(plan).reduce((last, { id }) => Math.max(last, id), 0);
  const known = new Map<string, ColumnRef>();
  const columnFor = (expr: Expr): ColumnRef => {
    if (expr.kind === 'column') return expr;
    const found = isVolatile(expr) ? undefined : known.get(exprKey(expr));
    if (found !== undefined) return found;
    const column: ColumnRef = { kind: 'column', id: ++lastId, name: 'operand', type: expr.type, args: [] };
    known.set(exprKey(expr), column);
    assignments.push({ column, expr });
    return column;
  };
  const calls = plan.calls.map((call) => {
    const { fn, args, filter } = call;
    const guarded = (arg: Expr): Expr =>
      filter && canFail(arg)
        ? { kind: 'case', type: arg.type, args: [filter, arg, constant(null, arg.type)] }
        : arg;
    const operands =
      typeof fn === 'string'
        ? {}
        : { args: args.map(guarded).map(columnFor), filter: filter && columnFor(filter) };
    return mapWindowCall({ ...call, ...operands }, (expr) =>
      expr.kind === 'constant' ? expr : columnFor(expr),
    );
  });
  return { calls, assignments };
}

/** Later passes then read memory in order. A copy overruns its row, into the place of the next. */
function compileGather(c: StageCompiler, rowBytes: number): LoopSpec {
  return c.loop('gather', ({ f }, entries, count, target) =>
    f.for(0, count, (index) => {
      const row = f.let(entries.at(index, ENTRY_BYTES).loadI32(ENTRY_ROW));
      for (let offset = 0; offset < rowBytes; offset += 16) f.storeV128(target, row.loadV128(offset), offset);
      target.set(target.add(rowBytes));
    }),
  );
}
