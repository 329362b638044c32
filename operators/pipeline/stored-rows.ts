/** Copying a flow's rows into a `RowStore`, and reading them out as a new flow. */
import { type ColumnId, type ColumnRef, required } from '../../planner/index.ts';
import { Scope } from '../expressions/index.ts';
import type { Shape } from '../memory/index.ts';
import { type Emitter, shapeOf, store, unpinned } from '../values/index.ts';
import type { I32 } from '../wasm/index.ts';
import { type StageCompiler, stateWord } from './compiler.ts';
import type { Context, Loop, LoopSpec } from './context.ts';
import { type Column, type Flow, type Frame, forEachRow } from './flow.ts';
import { type Field, loadField, placeInRow, RowLayout } from './row-layout.ts';
import type { RowRun, RowStore } from './row-store.ts';
import type { Batch, Work } from './step.ts';

export class StoredColumns {
  readonly layout = new RowLayout();
  private readonly fields = new Map<ColumnId, Field>();

  /** Rows that may spill still take pinned text without a copy, but whoever reads them cannot count on it. */
  constructor(
    private readonly columns: readonly ColumnRef[],
    readonly maySpill = false,
  ) {}

  /** The loop that `appendRows` calls. The first one generated settles the layout. */
  compileAppend(c: StageCompiler, flow: Flow): LoopSpec {
    return c.loop('storeRows', (e, selection, count, target, heap) => {
      forEachRow(e, flow, { selection, count }, (row) => {
        for (const { id } of this.columns) {
          const value = row.column(id);
          const field =
            this.fields.get(id) ?? this.layout.add(shapeOf(this.maySpill ? unpinned(value) : value));
          this.fields.set(id, field);
          store(e, placeInRow(field, target), value, heap);
        }
        target.set(target.add(this.layout.bytes));
      });
    });
  }

  field(id: ColumnId): Field {
    return required(this.fields.get(id), `stored column ${id}`);
  }

  /** In the order in which they lie in a row. */
  get shapes(): Shape[] {
    return [...this.fields.values()].map(({ shape }) => shape);
  }

  rowAt(e: Emitter, address: I32): Scope {
    return new Scope(e, (_, id) => loadField(e, this.field(id), address));
  }

  columnsOf(rowOf: RowFinder): Map<ColumnId, Column> {
    return new Map(
      [...this.fields].map(([id, field]) => [id, (scope) => loadField(scope.e, field, rowOf(scope))]),
    );
  }
}

/** Gives the address of the current row. */
export type RowFinder = (scope: Scope) => I32;

/** For rows that lie one after another, from the address in a word of the state. */
export function consecutiveRows(frame: Frame, firstRow: number, rowBytes: number): RowFinder {
  const rowOf: RowFinder = (scope) =>
    scope.once(rowOf, () => scope.e.f.let(stateWord(scope.e, firstRow).at(frame.position(scope), rowBytes)));
  return rowOf;
}

export function appendRows(append: Loop, { selection, count }: Batch, into: RowStore): void {
  append(selection, count, into.reserve(count), into.heap);
  into.commit(count);
}

/** Yields runs of at most a batch each to a flow made by `consecutiveRows`. */
export function* yieldRows(context: Context, runs: readonly RowRun[], firstRow: number): Work {
  for (const { address, rows } of runs) {
    context.setWord(firstRow, address);
    yield context.wholeBatch(rows);
  }
}
