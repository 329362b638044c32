/** Keeps how often each value occurs in the frame, by counting only the rows that enter or leave it. */
import { stateWord } from '../../pipeline/compiler.ts';
import { type I32, i32, select } from '../../wasm/index.ts';
import type { Span } from './compiler.ts';
import { firstsOfValues } from './equal-values.ts';
import type { Method, Site } from './method.ts';
import { admittedRows } from './scanning.ts';
import { REFRESH_WORK, SegmentTree } from './segment-tree.ts';

/** `value` is the first row that has it. A count may be negative on the way from one frame to the next. */
type Recount = (value: I32, change: I32) => void;

function moveToFrame(site: Site, recount: Recount): void {
  const { w, e, state, frame } = site;
  const firsts = firstsOfValues(w, state.call);
  const follow = (span: Span | undefined, weight: number): void => {
    if (span === undefined) return;
    slide(site, span, (row, change) =>
      e.f.if(state.admits(e, row), () => recount(e.f.let(firsts.get(e, row)), e.f.let(change.mul(weight)))),
    );
  };
  follow(frame, 1);
  follow(frame.hole, -1);
  follow(frame.kept, 1);
}

/** Moves a span of the state to `goal` a row at a time. It shrinks first, and once empty it jumps. */
function slide({ w, e, budget }: Site, goal: Span, visit: (row: I32, change: I32) => void): void {
  const { f } = e;
  const held = { start: w.variable(), end: w.variable() };
  f.loop((arrived) => {
    const isEmpty = f.let(held.start.get(e).eq(held.end.get(e)));
    const [start, end] = [held.start, held.end].map((side) =>
      f.let(select(isEmpty, goal.start, side.get(e))),
    );
    arrived.jumpIf(start.eq(goal.start).and(end.eq(goal.end)));
    budget.pauseIfSpent();
    const shrinks = f.let(start.lt(goal.start).or(end.gt(goal.end)));
    const atStart = f.let(select(shrinks, start.lt(goal.start), start.gt(goal.start)));
    const change = f.let(select(shrinks, i32(-1), i32(1)));
    const row = f.let(select(atStart, start.sub(shrinks.isZero()), end.sub(shrinks)));
    held.start.set(e, select(atStart, start.sub(change), start));
    held.end.set(e, select(atStart, end, end.add(change)));
    visit(row, change);
    budget.spend(REFRESH_WORK);
  });
}

/** A binary tree keeps the greatest of `[count][~value]`, so a tie goes to the value that came first. */
export const MOST_FREQUENT: Method = {
  visits: 'in blocks',
  emit(site) {
    const { w, e, state } = site;
    const { f } = e;
    const table = w.table(16, true);
    const node = (index: I32): I32 => stateWord(e, table).at(index, 8);
    moveToFrame(site, (value, change) => {
      const at = f.let(w.rows(e).add(value));
      const best = f.let(node(at).loadI32(4).add(change).toI64().shl(32).or(value.xor(-1).toI64U()));
      f.while(at.ne(0).and(node(at).loadI64().ne(best)), () => {
        f.store64(node(at), best);
        const sibling = f.let(node(at.xor(1)).loadI64());
        best.set(select(sibling.gt(best), sibling, best));
        at.set(at.shrU(1));
      });
    });
    const winner = node(i32(1)).loadI32().xor(-1);
    return state.overCount(e, admittedRows(site), () => state.argumentsAt(e, f.let(winner))[0]);
  },
};

/** DISTINCT under EXCLUDE: a tree takes the first row of each value that the frame has. */
export const BY_TREE_OF_VALUES: Method = {
  visits: 'in blocks',
  emit(site) {
    const { w, e, state, row } = site;
    const counts = w.words(true);
    const tree = new SegmentTree(w, state, (within, value) => counts.get(within, value).gt(0));
    moveToFrame(site, (value, change) => {
      const before = e.f.let(counts.get(e, value));
      counts.set(e, value, before.add(change));
      e.f.if(before.gt(0).ne(before.add(change).gt(0)), () => tree.refresh(e, value));
    });
    return tree.result(site, [w.partitions.around(e, row)]);
  },
};
