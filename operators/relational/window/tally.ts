/** Keeps how often each value occurs in the frame, by counting only the rows that enter or leave it. */
import { required } from '../../../planner/index.ts';
import { log2 } from '../../functions/aggregates/frequencies.ts';
import { floatValue } from '../../functions/overloads.ts';
import { stateWord } from '../../pipeline/compiler.ts';
import { type F64, type FunctionBuilder, type I32, i32, select } from '../../wasm/index.ts';
import type { Span, Words } from './compiler.ts';
import { firstsOfValues, inOrderOfValues } from './equal-values.ts';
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

/** Tells only of the values that the frame gains or loses altogether. */
function followValues(site: Site, counts: Words, visit: Recount): void {
  const { e } = site;
  moveToFrame(site, (value, change) => {
    const before = e.f.let(counts.get(e, value));
    counts.set(e, value, before.add(change));
    e.f.if(before.gt(0).ne(before.add(change).gt(0)), () => visit(value, change));
  });
}

/** DISTINCT under EXCLUDE: a tree takes the first row of each value that the frame has. */
export const BY_TREE_OF_VALUES: Method = {
  visits: 'in blocks',
  emit(site) {
    const { w, e, state, row } = site;
    const counts = w.words(true);
    const tree = new SegmentTree(w, state, (within, value) => counts.get(within, value).gt(0));
    followValues(site, counts, (value) => tree.refresh(e, value));
    return tree.result(site, [w.partitions.around(e, row)]);
  },
};

/** Quantiles of DISTINCT values: a Fenwick tree counts the frame's values by their rank. */
export const BY_DISTINCT_RANK: Method = {
  visits: 'in blocks',
  emit(site) {
    const { w, e, state, budget } = site;
    const { f } = e;
    const [rankOfRow, rowOfRank, sums, values] = [w.words(), w.words(), w.words(true), w.variable()];
    inOrderOfValues(w, state.call, (within, { rank, row }) => {
      rankOfRow.set(within, row, rank);
      rowOfRank.set(within, rank, row);
    });
    followValues(site, w.words(true), (value, change) => {
      values.set(e, values.get(e).add(change));
      const at = f.let(rankOfRow.get(e, value));
      f.while(at.ltU(w.rows(e)), () => {
        sums.set(e, at, sums.get(e, at).add(change));
        at.set(at.or(at.add(1)));
      });
    });
    const nth = (index: I32): I32 => {
      const [rank, toSkip] = [f.let(i32(0)), f.let(index)];
      const step = f.let(i32(1).shl(i32(31).sub(w.rows(e).clz())));
      f.while(step, () => {
        const last = f.let(rank.add(step).sub(1));
        f.if(last.ltU(w.rows(e)), () =>
          f.if(sums.get(e, last).leU(toSkip), () => {
            toSkip.set(toSkip.sub(sums.get(e, last)));
            rank.set(last.add(1));
          }),
        );
        step.set(step.shrU(1));
      });
      budget.spend(REFRESH_WORK);
      return f.let(rowOfRank.get(e, rank));
    };
    const fromSorted = required(state.call.fn.fromSorted?.bind(state.call.fn), 'quantile');
    const count = f.let(values.get(e));
    return state.overCount(e, count, () =>
      fromSorted(e, (index) => state.argumentsAt(e, nth(index.toI32()))[0], count.toI64U(), state.types),
    );
  },
};

/**
 * The entropy of n rows is (n log n − Σ c log c) / n, over the count c of each value. A binary tree keeps the sum,
 * since a running total would carry the rounding of earlier frames.
 */
export const ENTROPY: Method = {
  visits: 'in blocks',
  emit(site) {
    const { w, e, state } = site;
    const { f } = e;
    const counts = w.words(true);
    if (state.call.distinct) {
      const values = w.variable();
      followValues(site, counts, (_, change) => values.set(e, values.get(e).add(change)));
      return floatValue(e, f.call(log2, atLeastOne(f, values.get(e)))[0]);
    }
    const table = w.table(16, true);
    const node = (index: I32): I32 => stateWord(e, table).at(index, 8);
    const timesLog = (count: F64): F64 => count.mul(f.call(log2, count)[0]);
    moveToFrame(site, (value, change) => {
      counts.set(e, value, counts.get(e, value).add(change));
      const at = f.let(w.rows(e).add(value));
      f.storeF64(node(at), timesLog(atLeastOne(f, counts.get(e, value))));
      f.while(at.gtU(1), () => {
        f.storeF64(
          node(at.shrU(1)),
          node(at)
            .loadF64()
            .add(node(at.xor(1)).loadF64()),
        );
        at.set(at.shrU(1));
      });
    });
    const rows = atLeastOne(f, admittedRows(site));
    return floatValue(
      e,
      timesLog(rows)
        .sub(node(i32(1)).loadF64())
        .div(rows),
    );
  },
};

function atLeastOne(f: FunctionBuilder, count: I32): F64 {
  return f.let(select(count.gt(0), count, i32(1)).toI64().toF64());
}
