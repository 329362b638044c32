/**
 * A window stores its input, sorts it by partition and order, and prepares whatever tables its calls ask for.
 * Then it yields the rows a batch at a time, and a loop for each call computes their results.
 * An input that does not fit goes to a sorted file, and the same code runs over portions of that (`spill/`).
 */
import {
  type Assignment,
  type ColumnRef,
  canFail,
  constant,
  type Expr,
  exprKey,
  isVolatile,
  mapWindowCall,
  outputsOf,
  passThrough,
  project,
  type Window,
  type WindowCall,
} from '../../../planner/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import { columnAt } from '../../pipeline/computed-columns.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Flow, Frame } from '../../pipeline/flow.ts';
import { consecutiveRows, StoredColumns } from '../../pipeline/stored-rows.ts';
import { compileProject, type ProjectSpec } from '../project.ts';
import { ENTRY_BYTES, ENTRY_ROW } from '../sort/entries.ts';
import type { Key } from '../sort/keys.ts';
import { compileRowSort, type RowSortSpec } from '../sort/row-sort.ts';
import { isSteady } from './aggregates.ts';
import { compileCall } from './calls.ts';
import { ascending, MAX_ROWS, WindowCompiler } from './compiler.ts';
import type { PortionSpec } from './portion.ts';
import { compileWindowSpill, type WindowSpillSpec } from './spill/spill-code.ts';

export interface WindowSpec {
  readonly kind: 'window';
  readonly operands: ProjectSpec;
  readonly rowBytes: number;
  readonly append: LoopSpec;
  /** Absent when rows keep their order. `gather` takes entries, their number, and where to copy their rows. */
  readonly sorting?: { readonly rowSort: RowSortSpec; readonly gather: LoopSpec };
  readonly portion: PortionSpec;
  readonly spill?: WindowSpillSpec;
}

/** A smaller result may well be read by a person, who is helped by partitions in order. */
const MIN_ROWS_IN_ANY_ORDER = 10_000;

export function compileWindow(c: StageCompiler, input: Flow, plan: Window): { spec: WindowSpec; flow: Flow } {
  const { partition, order } = plan;
  const { calls, assignments } = withStoredOperands(plan);
  const operands = compileProject(c, input, project(plan.inputs[0], assignments));
  const stored = new StoredColumns(
    assignments.map(({ column }) => column),
    c.maySpill(input),
  );
  const append = stored.compileAppend(c, operands.flow);
  const rowBytes = stored.layout.bytes;
  const isLarge = c.query.estimate(plan) >= c.query.threshold(MIN_ROWS_IN_ANY_ORDER, 0);
  const partitionKeys = partition.map((column): Key => ({ ...ascending(column), onlyGroups: isLarge }));
  const keys = [...partitionKeys, ...order];
  const sorting =
    keys.length === 0
      ? undefined
      : { rowSort: compileRowSort(c, keys, stored), gather: compileGather(c, rowBytes) };

  const from = c.stateBytes;
  const maxRows = input.maxRows < MAX_ROWS ? input.maxRows : BigInt(MAX_ROWS);
  const w = new WindowCompiler(c, stored, partitionKeys, order, maxRows);
  const frame = new Frame();
  const firstOfBatch = c.reserve(4);
  const columns = stored.columnsOf(consecutiveRows(frame, firstOfBatch, rowBytes));
  const compiled = calls.map((call, index) => compileCall(w, call, isSteady(plan.calls[index].frame)));
  for (const { call, placeOf } of compiled) columns.set(call.column.id, columnAt(placeOf, frame));
  const { preparations, firstRow, rowCount, progress } = w;
  const portion: PortionSpec = {
    rowBytes,
    preparations,
    calls: compiled.map(({ loop }) => loop),
    state: { from, to: c.stateBytes, progress, resultHeaps: compiled.flatMap(({ heap }) => heap ?? []) },
    firstRow,
    rowCount,
    firstOfBatch,
  };
  const spill = stored.maySpill ? compileWindowSpill(w, compiled) : undefined;
  return {
    spec: { kind: 'window', operands: operands.spec, rowBytes, append, sorting, portion, spill },
    flow: { frame, columns, maxRows: input.maxRows },
  };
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
