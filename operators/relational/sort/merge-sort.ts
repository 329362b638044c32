/**
 * Sorts entries of `[prefix][row]` that stand for stored rows. Short runs are sorted within the cache, and
 * then merged a slice at a time, so that no call runs for long. It is stable.
 */
import type { SortKey } from '../../../planner/index.ts';
import { type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../../pipeline/context.ts';
import { loadField } from '../../pipeline/row-layout.ts';
import type { RowStore } from '../../pipeline/row-store.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import type { StoredColumns } from '../../pipeline/stored-rows.ts';
import type { Emitter, Value } from '../../values/index.ts';
import { type I32, i32, type Local, select } from '../../wasm/index.ts';
import { comesBefore, sortPrefix } from './keys.ts';

export const ENTRY_BYTES = 16;
export const ENTRY_ROW = 8;
const RUN_ENTRIES = 4096;
const MERGED_AT_ONCE = 16384 * ENTRY_BYTES;

export interface MergeSortSpec {
  readonly makeEntries: LoopSpec;
  readonly sortRun: LoopSpec;
  readonly merge: LoopSpec;
  /** Two words of the state: how far the merge has come in each run. */
  readonly cursors: number;
}

interface Merge {
  readonly a: Local<I32>;
  readonly aEnd: I32;
  readonly b: Local<I32>;
  readonly bEnd: I32;
  readonly out: Local<I32>;
  readonly outEnd: I32;
}

export function keyOfRow(e: Emitter, stored: StoredColumns, row: I32): (key: SortKey) => Value {
  return ({ column }) => loadField(e, stored.field(column.id), row);
}

/** The loop takes rows, their number, and where to write their entries. */
export function compileMakeEntries(
  c: StageCompiler,
  keys: readonly SortKey[],
  stored: StoredColumns,
): { loop: LoopSpec; prefixDecides: boolean } {
  let prefixDecides = false;
  const loop = c.loop('sortEntries', (e, row, count, entries) => {
    e.f.for(0, count, (index) => {
      const prefix = sortPrefix(e, keys, keys.map(keyOfRow(e, stored, row)));
      prefixDecides = prefix.isComplete;
      e.f.store64(entries.at(index, ENTRY_BYTES), prefix.word);
      e.f.store32(entries.at(index, ENTRY_BYTES), row, ENTRY_ROW);
      row.set(row.add(stored.layout.bytes));
    });
  });
  return { loop, prefixDecides };
}

export function compileMergeSort(
  c: StageCompiler,
  keys: readonly SortKey[],
  stored: StoredColumns,
): MergeSortSpec {
  const { loop: makeEntries, prefixDecides } = compileMakeEntries(c, keys, stored);

  const emitMerge = (e: Emitter, { a, aEnd, b, bEnd, out, outEnd }: Merge): void => {
    const { f } = e;
    const move = (entry: I32): void => {
      f.storeV128(out, entry.loadV128());
      out.set(out.add(ENTRY_BYTES));
    };
    f.while(a.ltU(aEnd).and(b.ltU(bEnd)).and(out.ltU(outEnd)), () => {
      const takesB = f.let(b.loadI64().ltU(a.loadI64()));
      if (!prefixDecides) {
        f.if(b.loadI64().eq(a.loadI64()), () => {
          const [rowB, rowA] = [b, a].map((entry) => keyOfRow(e, stored, f.let(entry.loadI32(ENTRY_ROW))));
          takesB.set(comesBefore(e, keys, rowB, rowA));
        });
      }
      move(select(takesB, b, a));
      b.set(b.at(takesB, ENTRY_BYTES));
      a.set(a.at(takesB.xor(1), ENTRY_BYTES));
    });
    for (const [rest, end] of [
      [a, aEnd],
      [b, bEnd],
    ] as const) {
      f.while(rest.ltU(end).and(out.ltU(outEnd)), () => {
        move(rest);
        rest.set(rest.add(ENTRY_BYTES));
      });
    }
  };

  const sortRun = c.loop('sortRun', (e, entries, spare, bytes) => {
    const { f } = e;
    const [from, to] = [f.let(entries), f.let(spare)];
    const width = f.let(i32(ENTRY_BYTES));
    f.while(width.ltU(bytes), () => {
      const [a, out, end] = [f.let(from), f.let(to), f.let(from.add(bytes))];
      const after = (start: I32): I32 => f.let(select(end.sub(start).ltU(width), end, start.add(width)));
      f.while(a.ltU(end), () => {
        const aEnd = after(a);
        const bEnd = after(aEnd);
        emitMerge(e, { a, aEnd, b: f.let(aEnd), bEnd, out, outEnd: i32(-1) });
        a.set(bEnd);
      });
      const merged = f.let(to);
      to.set(from);
      from.set(merged);
      width.set(width.shl(1));
    });
    f.if(from.ne(entries), () => f.copy(entries, from, bytes));
  });

  const cursors = c.reserve(8);
  const merge = c.loop('merge', (e, aEnd, bEnd, out, outEnd) => {
    const [a, b] = [cursors, cursors + 4].map((offset) => e.f.let(stateOf(e).loadI32(offset)));
    emitMerge(e, { a, aEnd, b, bEnd, out, outEnd });
    e.f.store32(stateOf(e), a, cursors);
    e.f.store32(stateOf(e), b, cursors + 4);
  });
  return { makeEntries, sortRun, merge, cursors };
}

export class MergeSort {
  private readonly loops;

  constructor(
    private readonly spec: MergeSortSpec,
    private readonly context: Context,
  ) {
    const [makeEntries, sortRun, merge] = [spec.makeEntries, spec.sortRun, spec.merge].map((loop) =>
      context.loop(loop),
    );
    this.loops = { makeEntries, sortRun, merge };
  }

  /** Gives the address of the entries, which the caller frees. */
  *sort(store: RowStore): Work<number> {
    const { workspace } = this.context.around;
    const bytes = store.rows * ENTRY_BYTES;
    let [entries, spare] = [workspace.allocate(bytes), workspace.allocate(bytes)];
    let filled = 0;
    for (const { address, rows } of store.slices(RUN_ENTRIES)) {
      this.loops.makeEntries(address, rows, entries + filled * ENTRY_BYTES);
      filled += rows;
      yield NO_ROWS;
    }
    const runBytes = RUN_ENTRIES * ENTRY_BYTES;
    for (let start = 0; start < bytes; start += runBytes) {
      this.loops.sortRun(entries + start, spare, Math.min(runBytes, bytes - start));
      yield NO_ROWS;
    }
    for (let width = runBytes; width < bytes; width *= 2) {
      yield* this.mergePairs(entries, spare, bytes, width);
      [entries, spare] = [spare, entries];
    }
    workspace.free(spare);
    return entries;
  }

  private *mergePairs(from: number, to: number, bytes: number, width: number): Work {
    const { context, spec } = this;
    for (let start = 0; start < bytes; start += 2 * width) {
      const middle = Math.min(bytes, start + width);
      const end = Math.min(bytes, middle + width);
      context.setWord(spec.cursors, from + start);
      context.setWord(spec.cursors + 4, from + middle);
      for (let out = start; out < end; out += MERGED_AT_ONCE) {
        this.loops.merge(from + middle, from + end, to + out, to + Math.min(end, out + MERGED_AT_ONCE));
        yield NO_ROWS;
      }
    }
  }
}
