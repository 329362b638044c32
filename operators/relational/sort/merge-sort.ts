/**
 * Finishes a sort by prefix: it merge-sorts each tie, a stretch of entries with one prefix, by their rows. A short tie
 * is sorted at once, within the cache. A long one is sorted in such runs, which are then merged a slice at a time.
 * It is stable.
 */
import { arena, copy } from '../../memory/index.ts';
import { type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../../pipeline/context.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import { firstPassing } from '../../spill/row-table.ts';
import type { Emitter } from '../../values/index.ts';
import { type I32, i32, type Local, select } from '../../wasm/index.ts';
import { ENTRY_BYTES, ENTRY_ROW } from './entries.ts';

const RUN_BYTES = 2048 * ENTRY_BYTES;
const MERGED_AT_ONCE = 8192 * ENTRY_BYTES;

export interface MergeSortSpec {
  /** Takes entries and spare room for a run. Sorts the ties that begin in the first run, and gives where it stopped. */
  readonly sortTies: LoopSpec;
  readonly merge: LoopSpec;
  /** Two words of the state: how far the merge has come in each run. */
  readonly cursors: number;
}

/** Whether row `a` comes strictly before row `b`, which has the same prefix. */
type BreakTie = (e: Emitter, a: I32, b: I32) => I32;

interface Merge {
  readonly a: Local<I32>;
  readonly aEnd: I32;
  readonly b: Local<I32>;
  readonly bEnd: I32;
  readonly out: Local<I32>;
  readonly outEnd: I32;
}

export function compileMergeSort(c: StageCompiler, breakTie: BreakTie): MergeSortSpec {
  const sortTies = c.loop('sortTies', (e, start, end, spare) => {
    const { f } = e;
    const first = f.let(start);
    f.while(start.ltU(end).and(start.sub(first).ltU(RUN_BYTES)), (isLong) => {
      const next = f.let(start.add(ENTRY_BYTES));
      f.while(next.ltU(end).and(next.loadI64().eq(start.loadI64())), () => {
        next.set(next.add(ENTRY_BYTES));
        isLong.jumpIf(next.sub(start).gtU(RUN_BYTES));
      });
      emitSortRun(e, breakTie, { entries: start, spare, bytes: f.let(next.sub(start)) });
      start.set(next);
    });
    return start;
  });
  const cursors = c.reserve(8);
  const merge = c.loop('merge', (e, aEnd, bEnd, out, outEnd) => {
    const [a, b] = [cursors, cursors + 4].map((offset) => e.f.let(stateOf(e).loadI32(offset)));
    emitMerge(e, breakTie, { a, aEnd, b, bEnd, out, outEnd });
    e.f.store32(stateOf(e), a, cursors);
    e.f.store32(stateOf(e), b, cursors + 4);
  });
  return { sortTies, merge, cursors };
}

function emitSortRun(e: Emitter, breakTie: BreakTie, run: { entries: I32; spare: I32; bytes: I32 }): void {
  const { f } = e;
  const { entries, spare, bytes } = run;
  const [from, to] = [f.let(entries), f.let(spare)];
  const width = f.let(i32(ENTRY_BYTES));
  f.while(width.ltU(bytes), () => {
    const [a, out, end] = [f.let(from), f.let(to), f.let(from.add(bytes))];
    const after = (start: I32): I32 => f.let(select(end.sub(start).ltU(width), end, start.add(width)));
    f.while(a.ltU(end), () => {
      const aEnd = after(a);
      const bEnd = after(aEnd);
      emitMerge(e, breakTie, { a, aEnd, b: f.let(aEnd), bEnd, out, outEnd: i32(-1) });
      a.set(bEnd);
    });
    const merged = f.let(to);
    to.set(from);
    from.set(merged);
    width.set(width.shl(1));
  });
  f.if(from.ne(entries), () => f.copy(entries, from, bytes));
}

function emitMerge(e: Emitter, breakTie: BreakTie, { a, aEnd, b, bEnd, out, outEnd }: Merge): void {
  const { f } = e;
  const move = (entry: I32): void => {
    f.storeV128(out, entry.loadV128());
    out.set(out.add(ENTRY_BYTES));
  };
  f.while(a.ltU(aEnd).and(b.ltU(bEnd)).and(out.ltU(outEnd)), () => {
    const [rowB, rowA] = [b, a].map((entry) => f.let(entry.loadI32(ENTRY_ROW)));
    const takesB = f.let(breakTie(e, rowB, rowA));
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
}

/** Sorts in place entries that are in the order of their prefixes. */
export function* sortTies(spec: MergeSortSpec, context: Context, entries: number, bytes: number): Work {
  const { workspace } = context.around;
  const sortShortTies = context.loop(spec.sortTies);
  const spare = workspace.allocate(bytes);
  const end = entries + bytes;
  for (let start = entries; start < end; ) {
    const reached = sortShortTies(start, end, spare) >>> 0;
    yield NO_ROWS;
    const next = reached > start ? reached : endOfTie(start, end);
    if (reached === start) yield* sortLongTie(spec, context, { entries: start, spare, bytes: next - start });
    start = next;
  }
  workspace.free(spare);
}

function endOfTie(start: number, end: number): number {
  const prefixAt = (index: number): bigint => arena().view.getBigUint64(start + index * ENTRY_BYTES, true);
  const count = (end - start) / ENTRY_BYTES;
  return start + firstPassing(1, count, (index) => prefixAt(index) !== prefixAt(0)) * ENTRY_BYTES;
}

function* sortLongTie(
  spec: MergeSortSpec,
  context: Context,
  { entries, spare, bytes }: { entries: number; spare: number; bytes: number },
): Work {
  const [sortRun, merge] = [context.loop(spec.sortTies), context.loop(spec.merge)];
  for (let start = 0; start < bytes; start += RUN_BYTES) {
    sortRun(entries + start, entries + Math.min(bytes, start + RUN_BYTES), spare);
    yield NO_ROWS;
  }
  let [from, to] = [entries, spare];
  for (let width = RUN_BYTES; width < bytes; width *= 2) {
    for (let start = 0; start < bytes; start += 2 * width) {
      const middle = Math.min(bytes, start + width);
      const end = Math.min(bytes, middle + width);
      context.setWord(spec.cursors, from + start);
      context.setWord(spec.cursors + 4, from + middle);
      for (let out = start; out < end; out += MERGED_AT_ONCE) {
        merge(from + middle, from + end, to + out, to + Math.min(end, out + MERGED_AT_ONCE));
        yield NO_ROWS;
      }
    }
    [from, to] = [to, from];
  }
  for (let start = 0; from === spare && start < bytes; start += MERGED_AT_ONCE) {
    copy(entries + start, spare + start, Math.min(MERGED_AT_ONCE, bytes - start));
    yield NO_ROWS;
  }
}
