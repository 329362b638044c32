/** Runs a compiled window. */
import { copy, rewindHeap } from '../../memory/index.ts';
import type { Context, Loop, LoopSpec } from '../../pipeline/context.ts';
import { RowStore, slicesOf } from '../../pipeline/row-store.ts';
import { BATCH_ROWS, type Batch, NO_ROWS, type Step, type Work } from '../../pipeline/step.ts';
import { appendRows } from '../../pipeline/stored-rows.ts';
import { allocateZeroed } from '../../pipeline/zeroed.ts';
import { projectStep } from '../project.ts';
import { ENTRY_BYTES } from '../sort/entries.ts';
import { sortRows } from '../sort/row-sort.ts';
import { FINISHED, PAUSED_IN_RESULT, type Preparation } from './compiler.ts';
import type { WindowSpec } from './window.ts';

const ROWS_BETWEEN_PAUSES = 4096;
/** A table has a few more entries than there are rows. */
const SPARE_ROWS = 32;

type RowLoop = (from: number, to: number, extra: number) => Work;

export class WindowStep implements Step {
  private readonly store: RowStore;
  private readonly operands: Step;
  private readonly append: Loop;
  private readonly tables = new Set<number>();

  constructor(
    private readonly spec: WindowSpec,
    private readonly context: Context,
  ) {
    this.store = new RowStore(context.around.workspace, spec.rowBytes);
    this.operands = projectStep(spec.operands, context);
    this.append = context.loop(spec.append);
  }

  push(batch: Batch): Batch {
    this.operands.push(batch);
    appendRows(this.append, batch, this.store);
    return NO_ROWS;
  }

  *finish(): Work {
    const { spec, context } = this;
    const { rows } = this.store;
    if (rows === 0) return;
    const firstRow = yield* this.arrangeRows();
    this.keep(spec.firstRow, firstRow);
    context.setWord(spec.rowCount, rows);
    for (const preparation of spec.preparations) yield* this.prepare(preparation, rows);
    const calls = spec.calls.map((call) => this.rowLoop(call));
    for (let first = 0; first < rows; first += BATCH_ROWS) {
      const count = Math.min(BATCH_ROWS, rows - first);
      this.forgetResults();
      for (const call of calls) {
        yield* call(first, first + count, first);
        if (calls.length > 1) yield NO_ROWS;
      }
      context.setWord(spec.firstOfBatch, firstRow + first * spec.rowBytes);
      yield context.wholeBatch(count);
    }
    for (const word of this.tables) this.free(word);
    this.store.clear();
  }

  /** Moves the rows side by side, in their order. Their strings stay in the store's heap. */
  private *arrangeRows(): Work<number> {
    const { context, store } = this;
    const { sorting, rowBytes } = this.spec;
    const { workspace } = context.around;
    const entries = sorting && (yield* sortRows(sorting.rowSort, context, store));
    const gather = sorting && context.loop(sorting.gather);
    const firstRow = workspace.allocate((store.rows + SPARE_ROWS) * rowBytes);
    let done = 0;
    for (const { address, rows } of store.slices(BATCH_ROWS)) {
      const target = firstRow + done * rowBytes;
      if (entries === undefined) copy(target, address, rows * rowBytes);
      else gather?.(entries + done * ENTRY_BYTES, rows, target);
      done += rows;
      yield NO_ROWS;
    }
    if (entries !== undefined) workspace.free(entries);
    store.dropRows();
    return firstRow;
  }

  private *prepare(preparation: Preparation, rows: number): Work {
    const { context, spec } = this;
    const { workspace } = context.around;
    switch (preparation.kind) {
      case 'table': {
        const bytes = (rows + SPARE_ROWS) * preparation.rowBytes;
        const address = preparation.zeroed
          ? yield* allocateZeroed(workspace, bytes)
          : workspace.allocate(bytes);
        return this.keep(preparation.word, address);
      }
      case 'sort': {
        const all = { address: context.word(spec.firstRow), rows };
        const source = { rows, slices: (maxRows: number) => slicesOf(all, spec.rowBytes, maxRows) };
        return this.keep(preparation.word, yield* sortRows(preparation.rowSort, context, source));
      }
      case 'free':
        return this.free(preparation.word);
      case 'heap':
        workspace.heap(context.state + preparation.record);
        return;
      case 'pass':
      case 'passEachBit': {
        const loop = this.rowLoop(preparation.loop);
        const passes = preparation.kind === 'pass' ? 1 : 32 - Math.clz32(rows - 1);
        for (let bit = passes - 1; bit >= 0; bit--) {
          for (let from = 0; from < rows; from += ROWS_BETWEEN_PAUSES) {
            yield* loop(from, Math.min(rows, from + ROWS_BETWEEN_PAUSES), bit);
            yield NO_ROWS;
          }
        }
      }
    }
  }

  /** Calls the loop until it has finished its range. */
  private rowLoop({ name, scratch }: LoopSpec): RowLoop {
    const { context, spec } = this;
    const loop = context.loop({ name });
    const heap = scratch === undefined ? undefined : context.around.workspace.heap(context.state + scratch);
    return function* (from, to, extra) {
      for (let next = from; ; next = context.word(spec.progress)) {
        const status = loop(next, to, extra);
        if (heap !== undefined && status !== PAUSED_IN_RESULT) rewindHeap(heap);
        if (status === FINISHED) return;
        yield NO_ROWS;
      }
    };
  }

  /** A lone result stays, since a whole partition may share it and it may have taken long. */
  private forgetResults(): void {
    const { context } = this;
    for (const { record, results } of this.spec.resultHeaps) {
      if (context.word(results) <= 1) continue;
      rewindHeap(context.state + record);
      context.setWord(results, 0);
    }
  }

  private keep(word: number, address: number): void {
    this.context.setWord(word, address);
    this.tables.add(word);
  }

  private free(word: number): void {
    this.context.around.workspace.free(this.context.word(word));
    this.tables.delete(word);
  }
}
