/**
 * A segment tree holds the state of every aligned run of 4, 16, 64, … rows that lies within one partition.
 * Any span is a logarithmic number of such runs and single rows, which are merged from left to right.
 */
import { stateOf, stateWord } from '../../pipeline/compiler.ts';
import type { Emitter, Value } from '../../values/index.ts';
import { type I32, i32 } from '../../wasm/index.ts';
import { lesser, NO_ROW, type Span, type WindowCompiler } from './compiler.ts';
import { linkEqualValues } from './equal-values.ts';
import type { FrameState, Target } from './frame-state.ts';
import { piecesOf } from './frames.ts';
import type { Method, Site } from './method.ts';

const FAN_OUT = 4;
/** About what bringing the runs around one row up to date costs. */
export const REFRESH_WORK = 32;
/** The same for merging a state that lies in a heap. */
const SKETCH_WORK = 512;

export class SegmentTree {
  private readonly nodes: number;
  private readonly heap: number;

  /** It starts empty. `takes` says whether a row counts. */
  constructor(
    private readonly w: WindowCompiler,
    private readonly state: FrameState,
    private readonly takes: (e: Emitter, row: I32) => I32,
  ) {
    this.nodes = w.table(state.bytes / 2, true);
    this.heap = w.heap();
  }

  /** Fills it before any result. Each run is computed at its last row. */
  build(): this {
    this.w.pass('buildTree', (e, row) => this.recompute(e, row, ({ end }) => end.eq(row.add(1))));
    return this;
  }

  /** Call when `takes` has changed for the row. */
  refresh(e: Emitter, row: I32): void {
    this.recompute(e, row, () => i32(1));
  }

  result({ e, budget }: Site, spans: readonly Span[]): Value {
    const { f } = e;
    const target = {
      address: f.onEntry(e.instance.reserve(this.state.bytes)),
      heap: e.instance.scratchHeap(),
    };
    this.state.clear(e, target.address);
    for (const { start, end } of spans) {
      const at = f.let(start);
      f.while(at.lt(end), () => {
        const bits = lesser(f.let(at.ctz()), f.let(i32(31).sub(end.sub(at).clz())));
        const length = f.let(i32(1).shl(bits.and(~1)));
        this.absorb(e, target, at, length);
        at.set(at.add(length));
        budget.spend(this.state.grows ? SKETCH_WORK : 1);
      });
    }
    return this.state.result(e, target.address);
  }

  /** Recomputes the runs that hold a row, shortest first, while they are due. */
  private recompute(e: Emitter, row: I32, isDue: (run: Span) => I32): void {
    const { f } = e;
    const partition = this.w.partitions.around(e, row);
    const part = f.let(i32(1));
    f.loop((done) => {
      const length = f.let(part.mul(FAN_OUT));
      const start = f.let(row.and(i32(0).sub(length)));
      const end = f.let(start.add(length));
      done.jumpIf(start.lt(partition.start).or(end.gt(partition.end)).or(isDue({ start, end }).isZero()));
      const target = { address: this.node(e, start, length), heap: stateOf(e).add(this.heap) };
      this.state.clear(e, target.address);
      f.for(0, FAN_OUT, (child) => this.absorb(e, target, f.let(start.add(child.mul(part))), part));
      part.set(length);
    });
  }

  private absorb(e: Emitter, target: Target, start: I32, length: I32): void {
    e.f.if(
      length.eq(1),
      () => e.f.if(this.takes(e, start), () => this.state.update(e, target, start)),
      () => this.state.merge(e, target, this.node(e, start, length)),
    );
  }

  /** No two runs have the same middle, and every middle is even. */
  private node(e: Emitter, start: I32, length: I32): I32 {
    return e.f.let(stateWord(e, this.nodes).at(start.add(length.shrU(1)).shrU(1), this.state.bytes));
  }
}

export const BY_TREE: Method = {
  emit(site) {
    const { w, state, frame } = site;
    return new SegmentTree(w, state, (e, row) => state.admits(e, row)).build().result(site, piecesOf(frame));
  },
};

/**
 * For DISTINCT, the tree takes a row only if no row from the frame's start up to it has its value.
 * When the start moves by a row, that changes for just one: the next with the same value.
 */
export const BY_TREE_OF_FIRSTS: Method = {
  visits: 'by start',
  emit(site) {
    const { w, e, state, frame, budget } = site;
    const { f } = e;
    const { previous, next } = linkEqualValues(w, state.call);
    const start = w.variable();
    const tree = new SegmentTree(w, state, (within, row) =>
      state.admits(within, row).and(previous.get(within, row).lt(start.get(within))),
    ).build();
    f.while(start.get(e).ne(frame.start), () => {
      budget.pauseIfSpent();
      const isBackward = f.let(start.get(e).gt(frame.start));
      const passed = f.let(start.get(e).sub(isBackward));
      start.set(e, passed.add(isBackward.isZero()));
      const changed = f.let(next.get(e, passed));
      f.if(changed.ne(NO_ROW), () => tree.refresh(e, changed));
      budget.spend(REFRESH_WORK);
    });
    return tree.result(site, [frame]);
  },
};
