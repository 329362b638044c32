/**
 * A sort stores its input, sorts it and yields it. A top-N does the same, except that whenever it holds
 * twice what it needs it keeps the best half, whose last row then turns away most of the input unstored.
 * Either writes what it holds as a sorted run when memory is short, and then yields the merge of its runs.
 */
import { outputsOf, type Sort } from '../../../planner/index.ts';
import { copy } from '../../memory/index.ts';
import { type StageCompiler, stateOf, stateWord } from '../../pipeline/compiler.ts';
import type { Context, Loop, LoopSpec } from '../../pipeline/context.ts';
import { type Flow, Frame, keepRows } from '../../pipeline/flow.ts';
import { RowStore } from '../../pipeline/row-store.ts';
import { BATCH_ROWS, type Batch, NO_ROWS, type Step, type Work } from '../../pipeline/step.ts';
import { appendRows, type RowFinder, StoredColumns } from '../../pipeline/stored-rows.ts';
import { narrow } from '../filter.ts';
import { ENTRY_BYTES, ENTRY_ROW, keyOfRow } from './entries.ts';
import { comesBefore, sortPrefix } from './keys.ts';
import { compileRowSort, type RowSortSpec, SORTING_BYTES_A_ROW, sortRows } from './row-sort.ts';
import type { RunMergeSpec } from './run-merge.ts';
import { compileSortedRuns, SortedRuns } from './sorted-runs.ts';

const MIN_SURPLUS_ROWS = 256;

export interface SortSpec {
  readonly kind: 'sort';
  readonly rowBytes: number;
  readonly append: LoopSpec;
  readonly rowSort: RowSortSpec;
  /** The word of the state through which sorted entries are yielded. */
  readonly firstEntry: number;
  readonly top?: TopSpec;
  readonly runs?: RunMergeSpec;
}

interface TopSpec {
  readonly limit: number;
  /** With so many rows it keeps only the best. */
  readonly mostRows: number;
  /** Appends sorted rows to a new store. */
  readonly keep: LoopSpec;
  /** A filter for the rows that beat the entry at `threshold` in the state. */
  readonly admit: LoopSpec;
  readonly admitted: number;
  readonly threshold: number;
}

export function compileSort(c: StageCompiler, input: Flow, plan: Sort): { spec: SortSpec; flow: Flow } {
  const { keys, limit } = plan;
  const maySpill = c.maySpill(input) && (limit === undefined || c.maySpill({ maxRows: 2n * BigInt(limit) }));
  const stored = new StoredColumns(outputsOf(plan), maySpill);
  const append = stored.compileAppend(c, input);
  const frame = new Frame();
  const firstEntry = c.reserve(4);
  const rowOf: RowFinder = (scope) =>
    scope.once(rowOf, () =>
      scope.e.f.let(stateWord(scope.e, firstEntry).at(frame.position(scope), ENTRY_BYTES).loadI32(ENTRY_ROW)),
    );
  const flow = { frame, columns: stored.columnsOf(rowOf), maxRows: input.maxRows };
  const rowSort = compileRowSort(c, keys, stored);
  const runs = maySpill ? compileSortedRuns(c, keys, stored) : undefined;
  const spec: SortSpec = { kind: 'sort', rowBytes: stored.layout.bytes, append, rowSort, firstEntry, runs };
  if (limit === undefined) return { spec, flow };

  const admitted = c.array(2);
  const threshold = c.reserve(ENTRY_BYTES);
  const admit = c.loop('admit', (e, selection, count) => {
    const { f } = e;
    const toBeat = f.onEntry(stateOf(e).loadI64(threshold));
    return keepRows(e, input, { selection, count }, { kept: admitted, batchRows: c.batchRows }, (row) => {
      const prefix = sortPrefix(
        e,
        keys,
        keys.map(({ column }) => row.column(column.id)),
      );
      const beats = f.let(prefix.word.ltU(toBeat));
      if (prefix.isComplete) return beats;
      const last = keyOfRow(e, stored, stateWord(e, threshold + ENTRY_ROW));
      f.if(prefix.word.eq(toBeat), () =>
        beats.set(comesBefore(e, keys, ({ column }) => row.column(column.id), last)),
      );
      return beats;
    });
  });
  const mostRows = limit + Math.max(limit, c.query.threshold(MIN_SURPLUS_ROWS, 1));
  const top = { limit, mostRows, keep: stored.compileAppend(c, flow), admit, admitted, threshold };
  return { spec: { ...spec, top }, flow };
}

export function sortStep(spec: SortSpec, context: Context): Step {
  return spec.top === undefined ? new FullSort(spec, context) : new TopN(spec, spec.top, context);
}

class FullSort implements Step {
  protected store: RowStore;
  protected readonly runs: SortedRuns | undefined;
  private readonly append: Loop;

  constructor(
    protected readonly spec: SortSpec,
    protected readonly context: Context,
  ) {
    this.store = new RowStore(context.around.workspace, spec.rowBytes);
    this.append = context.loop(spec.append);
    this.runs = spec.runs && new SortedRuns(spec.runs, spec.rowSort, context, spec.top?.limit);
  }

  push(batch: Batch): Batch | Work {
    const { runs, store } = this;
    this.take(batch);
    return runs === undefined || runs.mayHold(store, SORTING_BYTES_A_ROW) ? NO_ROWS : runs.add(store);
  }

  *finish(): Work {
    const { runs, store } = this;
    runs?.release();
    if (runs?.hasSpilled) {
      yield* runs.add(store);
      return yield* runs.merge((entries, rows) => this.batchesOf(entries, rows));
    }
    if (store.rows === 0) return;
    const entries = yield* sortRows(this.spec.rowSort, this.context, store);
    yield* this.batchesOf(entries, Math.min(store.rows, this.spec.top?.limit ?? Infinity));
    this.context.around.workspace.free(entries);
    store.clear();
  }

  protected take(batch: Batch): void {
    appendRows(this.append, batch, this.store);
  }

  protected *batchesOf(entries: number, rows: number): Generator<Batch, void, void> {
    for (let first = 0; first < rows; first += BATCH_ROWS) {
      this.context.setWord(this.spec.firstEntry, entries + first * ENTRY_BYTES);
      yield this.context.wholeBatch(Math.min(BATCH_ROWS, rows - first));
    }
  }
}

class TopN extends FullSort {
  private spare: RowStore;
  private readonly keep: Loop;
  private readonly admit: Loop;
  private hasThreshold = false;

  constructor(
    spec: SortSpec,
    private readonly top: TopSpec,
    context: Context,
  ) {
    super(spec, context);
    this.spare = new RowStore(context.around.workspace, spec.rowBytes);
    this.keep = context.loop(top.keep);
    this.admit = context.loop(top.admit);
  }

  isSatisfied(): boolean {
    return this.top.limit === 0;
  }

  override push(input: Batch): Batch | Work {
    const { mostRows, admitted } = this.top;
    const batch = this.hasThreshold ? narrow(input, this.admit, this.context.state + admitted) : input;
    if (batch.count === 0) return NO_ROWS;
    this.take(batch);
    const { runs, store } = this;
    // Keeping the best copies up to half of the rows, with their strings.
    if (runs !== undefined && !runs.mayHold(store, SORTING_BYTES_A_ROW + store.bytes / store.rows / 2)) {
      // The row to beat leaves with the rest.
      this.hasThreshold = false;
      return runs.add(store);
    }
    return store.rows >= mostRows ? this.keepBest() : NO_ROWS;
  }

  private *keepBest(): Work {
    const { context, store, spare } = this;
    const { limit, threshold } = this.top;
    this.runs?.release();
    const entries = yield* sortRows(this.spec.rowSort, this.context, store);
    for (const batch of this.batchesOf(entries, limit)) {
      appendRows(this.keep, batch, spare);
      yield NO_ROWS;
    }
    copy(context.state + threshold, entries + (limit - 1) * ENTRY_BYTES, ENTRY_BYTES);
    context.setWord(threshold + ENTRY_ROW, spare.reserve(0) - spare.rowBytes);
    this.hasThreshold = true;
    context.around.workspace.free(entries);
    store.clear();
    [this.store, this.spare] = [spare, store];
  }
}
