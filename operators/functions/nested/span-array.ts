/** The elements of a list, indexed, for the functions that reorder them or look them up. */
import { compareText, type Emitter } from '../../values/index.ts';
import { type FunctionBuilder, I32, i32, routine, select } from '../../wasm/index.ts';
import type { Span } from '../bytes-builder.ts';
import { countElements, forEachSpan, type List } from './elements.ts';

/** `[start:4][end:4][position:4]`, and room to move it as one vector. */
const ENTRY_BYTES = 16;

function compareEntries(f: FunctionBuilder, a: I32, b: I32): I32 {
  const bytes = (entry: I32): [I32, I32] => [entry.loadI32(), entry.loadI32(4).sub(entry.loadI32())];
  return f.call(compareText, ...bytes(a), ...bytes(b))[0];
}

/** A stable merge sort between two arrays. Gives the one that holds the result. `sign` is 1, or -1 to descend. */
const sortSpans = routine('sortSpans', [I32, I32, I32, I32], [I32], (f, source, target, bytes, sign) => {
  const upTo = (offset: I32): I32 => f.let(source.add(select(offset.ltU(bytes), offset, bytes)));
  const run = f.let(i32(ENTRY_BYTES));
  f.while(run.ltU(bytes), () => {
    const done = f.let(i32(0));
    f.while(done.ltU(bytes), () => {
      const [middle, end] = [upTo(done.add(run)), upTo(done.add(run.shl(1)))];
      const [left, right] = [f.let(source.add(done)), f.let(middle)];
      f.while(source.add(done).ltU(end), () => {
        const takesRight = f.let(left.eq(middle));
        f.if(left.ne(middle).and(right.ne(end)), () =>
          takesRight.set(compareEntries(f, left, right).mul(sign).gt(0)),
        );
        f.storeV128(target.add(done), select(takesRight, right, left).loadV128());
        right.set(right.at(takesRight, ENTRY_BYTES));
        left.set(left.at(takesRight.isZero(), ENTRY_BYTES));
        done.set(done.add(ENTRY_BYTES));
      });
    });
    const sorted = f.let(target);
    target.set(source);
    source.set(sorted);
    run.set(run.shl(1));
  });
  return [source];
});

/** Gives the position of the first entry with these bytes, or -1. The entries ascend. */
const findSpan = routine('findSpan', [I32, I32, I32, I32], [I32], (f, entries, count, start, end) => {
  const [low, found] = [f.let(i32(0)), f.let(i32(-1))];
  f.while(low.ltU(count), () => {
    const middle = f.let(low.add(count).shrU(1));
    const entry = f.let(entries.at(middle, ENTRY_BYTES));
    const [order] = f.call(
      compareText,
      entry.loadI32(),
      entry.loadI32(4).sub(entry.loadI32()),
      start,
      end.sub(start),
    );
    f.if(order.isZero(), () => found.set(entry.loadI32(8)));
    f.if(
      order.lt(0),
      () => low.set(middle.add(1)),
      () => count.set(middle),
    );
  });
  return [found];
});

export class SpanArray {
  private constructor(
    private readonly e: Emitter,
    private readonly entries: I32,
    readonly count: I32,
  ) {}

  /** `compared` picks the part of each element that sorting and finding look at. */
  static of(e: Emitter, list: List, compared = (element: Span): Span => element): SpanArray {
    const { f } = e;
    const count = countElements(f, list);
    f.if(count.geU(2 ** 31 / ENTRY_BYTES), () => e.fail('The list has too many elements to index'));
    const entries = e.allocate(f.let(count.mul(ENTRY_BYTES)));
    const position = f.let(i32(0));
    forEachSpan(f, list, (element) => {
      const { start, end } = compared(element);
      const entry = f.let(entries.at(position, ENTRY_BYTES));
      for (const [index, word] of [start, end, position].entries()) f.store32(entry, word, 4 * index);
      position.set(position.add(1));
    });
    return new SpanArray(e, entries, count);
  }

  /** `position` is where the element stood in the list, from 0. */
  at(index: I32): Span & { readonly position: I32 } {
    const entry = this.e.f.let(this.entries.at(index, ENTRY_BYTES));
    return { start: entry.loadI32(), end: entry.loadI32(4), position: entry.loadI32(8) };
  }

  /** Equal elements keep their order, and NULL is the greatest. This array is spent. */
  sorted(isDescending = false): SpanArray {
    const { e, count } = this;
    const bytes = e.f.let(count.mul(ENTRY_BYTES));
    const [entries] = e.f.call(sortSpans, this.entries, e.allocate(bytes), bytes, i32(isDescending ? -1 : 1));
    return new SpanArray(e, entries, count);
  }

  /** In an ascending array: the first position in the list that has these bytes, or -1. */
  find({ start, end }: Span): I32 {
    return this.e.f.call(findSpan, this.entries, this.count, start, end)[0];
  }
}
