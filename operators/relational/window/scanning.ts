/**
 * Takes a frame's rows into one state. Where the frame only extends the one before, it takes just the new rows,
 * so running and whole-partition frames cost one pass. Otherwise it starts afresh.
 */
import { rewindHeap } from '../../memory/index.ts';
import { stateOf } from '../../pipeline/compiler.ts';
import { hostRoutine, I32 } from '../../wasm/index.ts';
import { candidatesWhere, EVERY_ROW } from './candidates.ts';
import { greater, holds, lengthOf, type Words } from './compiler.ts';
import { linkEqualValues } from './equal-values.ts';
import { piecesOf } from './frames.ts';
import type { Method, Site } from './method.ts';

const rewindStateHeap = hostRoutine('rewindStateHeap', [I32], [], (heap) => rewindHeap(heap >>> 0));

export const SCANNING: Method = {
  emit(site) {
    const { w, e, state, row, frame, budget } = site;
    const { f } = e;
    const target = { address: f.onEntry(e.instance.reserve(state.bytes)), heap: stateOf(e).add(w.heap()) };
    const previous = state.call.distinct ? linkEqualValues(w, state.call).previous : undefined;
    // The state holds the rows before `reached` of the frame that `owner` names.
    const [owner, reached] = [w.variable(), w.variable()];
    const name = frame.hole === undefined ? frame.start : row;
    f.if(owner.get(e).ne(name).or(reached.get(e).gt(frame.end)), () => {
      state.clear(e, target.address);
      if (state.grows) f.call(rewindStateHeap, target.heap);
      owner.set(e, name);
      reached.set(e, 0);
    });
    for (const piece of piecesOf(frame)) {
      f.for(greater(piece.start, reached.get(e)), piece.end, (next) => {
        budget.pauseIfSpent();
        const admits = state.admits(e, next);
        f.if(previous === undefined ? admits : admits.and(isFirstInFrame(site, previous, next)), () =>
          state.update(e, target, next),
        );
        reached.set(e, next.add(1));
        budget.spend(1);
      });
    }
    if (state.grows) budget.spend(lengthOf(frame));
    return state.result(e, target.address);
  },
};

function isFirstInFrame({ e, frame, budget }: Site, previous: Words, row: I32): I32 {
  const { start, hole, kept } = frame;
  const earlier = e.f.let(previous.get(e, row));
  if (hole !== undefined) {
    const isExcluded =
      kept === undefined ? holds(hole, earlier) : holds(hole, earlier).gtU(holds(kept, earlier));
    e.f.while(isExcluded, () => {
      earlier.set(previous.get(e, earlier));
      budget.spend(1);
    });
  }
  return earlier.lt(start);
}

/** For an aggregate that needs only the number of its rows. */
export const COUNTING: Method = {
  emit: (site) =>
    site.state.overCount(site.e, admittedRows(site), (count) =>
      site.state.call.fn.result(site.e, [], count, site.state.types),
    ),
};

/** How many rows of the frame the aggregate takes, in constant time. */
export function admittedRows({ w, e, state, frame }: Site): I32 {
  const admitted = state.admitsEveryRow
    ? EVERY_ROW
    : candidatesWhere(w, (within, row) => state.admits(within, row));
  const counts = piecesOf(frame).map((piece) => lengthOf(admitted.within(e, piece)));
  return e.f.let(counts.reduce((sum, count) => sum.add(count)));
}
