/**
 * Sorts entries whose prefix leaves ties. Short runs are sorted within the cache, and then merged a slice at a
 * time, so that no call runs for long. It is stable.
 */
import { type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../../pipeline/context.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import type { Emitter } from '../../values/index.ts';
import { type I32, i32, type Local, select } from '../../wasm/index.ts';
import { ENTRY_BYTES, ENTRY_ROW } from './entries.ts';

const RUN_ENTRIES = 4096;
const MERGED_AT_ONCE = 16384 * ENTRY_BYTES;

export interface MergeSortSpec {
  readonly sortRun: LoopSpec;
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
  const emitMerge = (e: Emitter, { a, aEnd, b, bEnd, out, outEnd }: Merge): void => {
    const { f } = e;
    const move = (entry: I32): void => {
      f.storeV128(out, entry.loadV128());
      out.set(out.add(ENTRY_BYTES));
    };
    f.while(a.ltU(aEnd).and(b.ltU(bEnd)).and(out.ltU(outEnd)), () => {
      const takesB = f.let(b.loadI64().ltU(a.loadI64()));
      f.if(b.loadI64().eq(a.loadI64()), () => {
        const [rowB, rowA] = [b, a].map((entry) => f.let(entry.loadI32(ENTRY_ROW)));
        takesB.set(breakTie(e, rowB, rowA));
      });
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
  return { sortRun, merge, cursors };
}

/** Takes over the entries, and gives the address of the sorted ones. */
export function* mergeSort(
  spec: MergeSortSpec,
  context: Context,
  entries: number,
  bytes: number,
): Work<number> {
  const { workspace } = context.around;
  const [sortRun, merge] = [context.loop(spec.sortRun), context.loop(spec.merge)];
  let [from, to] = [entries, workspace.allocate(bytes)];
  const runBytes = RUN_ENTRIES * ENTRY_BYTES;
  for (let start = 0; start < bytes; start += runBytes) {
    sortRun(from + start, to, Math.min(runBytes, bytes - start));
    yield NO_ROWS;
  }
  for (let width = runBytes; width < bytes; width *= 2) {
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
  workspace.free(to);
  return from;
}
