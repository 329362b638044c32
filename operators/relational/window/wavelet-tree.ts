/**
 * Finds the k-th smallest value of any frame in logarithmic time, for medians and quantiles.
 *
 * Every row has a rank of its own. The level for bit b lists the ranks, stably sorted by their bits above b, and
 * keeps just bit b of each. Ranks that share those higher bits, a node, then lie at the very positions that they
 * span, and a frame's rows are side by side among them. Counting the frame's zeros says which half holds the k-th.
 */
import { required } from '../../../planner/index.ts';
import { stateWord } from '../../pipeline/compiler.ts';
import { type Emitter, expect } from '../../values/index.ts';
import { type I32, i32, i64, select } from '../../wasm/index.ts';
import type { Span, WindowCompiler, Words } from './compiler.ts';
import { inOrderOfValues } from './equal-values.ts';
import type { AggregateOverFrame } from './frame-state.ts';
import { piecesOf } from './frames.ts';
import type { Method } from './method.ts';
import { admittedRows } from './scanning.ts';

/** For 32 positions: a mask of those whose bit is zero, then the number of zeros before them all. */
const BLOCK_BYTES = 8;
const ZEROS_BEFORE = 4;
const SEARCH_WORK = 32;

class WaveletTree {
  private readonly blocks: number;
  private readonly rowOfRank: Words;

  constructor(
    private readonly w: WindowCompiler,
    call: AggregateOverFrame,
  ) {
    this.blocks = w.table(BLOCK_BYTES);
    this.rowOfRank = w.words();
    // Each level reads one of a position's two words, and writes the other for the next.
    const ranks = w.table(8);
    const rankAt = (e: Emitter, position: I32, bit: I32): I32 =>
      stateWord(e, ranks).at(position, 8).at(bit.and(1), 4);
    inOrderOfValues(w, call, (e, { rank, row }) => {
      this.rowOfRank.set(e, rank, row);
      for (const bit of [0, 1]) e.f.store32(rankAt(e, row, i32(bit)), rank);
    });
    const buildLevel = (e: Emitter, position: I32, bit: I32): void => {
      const { f } = e;
      const block = this.block(e, bit, position);
      f.if(position.isZero(), () => f.store64(block, i64(0)));
      const rank = f.let(rankAt(e, position, bit).loadI32());
      const isOne = f.let(rank.shrU(bit).and(1));
      const zeros = this.zerosBefore(e, bit, position);
      f.store32(block, block.loadI32().or(isOne.isZero().shl(position)));
      f.if(position.and(31).eq(31), () =>
        f.store64(block, zeros.add(isOne.isZero()).toI64U().shl(32), BLOCK_BYTES),
      );
      const node = rank.and(i32(-2).shl(bit));
      f.store32(rankAt(e, below({ node, bit, isOne }, position, zeros), bit.add(1)), rank);
    };
    w.pass('buildWavelet', buildLevel, 'passEachBit');
    w.preparations.push({ kind: 'free', word: ranks });
  }

  /** The row with the `index`-th least rank among these spans of a partition. */
  nth(e: Emitter, partition: Span, spans: readonly Span[], index: I32): I32 {
    const { f } = e;
    const toSkip = f.let(index);
    const edges = spans.flatMap(({ start, end }) => [f.let(start), f.let(end)]);
    // The levels at which the whole partition is in one half move nothing.
    const bit = f.let(i32(32).sub(partition.start.xor(partition.end.sub(1)).clz()));
    const node = f.let(partition.start.and(i32(-1).shl(bit)));
    f.while(bit, () => {
      bit.set(bit.sub(1));
      const zeros = edges.map((edge) => this.zerosBefore(e, bit, edge));
      const inLowerHalf = f.let(
        zeros.reduce((sum, count, at) => (at % 2 ? sum.add(count) : sum.sub(count)), i32(0)),
      );
      const isOne = f.let(toSkip.ge(inLowerHalf));
      for (const [at, edge] of edges.entries()) edge.set(below({ node, bit, isOne }, edge, zeros[at]));
      toSkip.set(toSkip.sub(inLowerHalf.mul(isOne)));
      node.set(node.or(isOne.shl(bit)));
    });
    return f.let(this.rowOfRank.get(e, node));
  }

  private block(e: Emitter, bit: I32, position: I32): I32 {
    const blocksALevel = this.w.rows(e).shrU(5).add(1);
    return e.f.let(stateWord(e, this.blocks).at(bit.mul(blocksALevel).add(position.shrU(5)), BLOCK_BYTES));
  }

  private zerosBefore(e: Emitter, bit: I32, position: I32): I32 {
    const block = this.block(e, bit, position);
    return e.f.let(
      block.loadI32(ZEROS_BEFORE).add(block.loadI32().and(i32(1).shl(position).sub(1)).popcnt()),
    );
  }
}

/** Where a position lies one level down, in one half of its node. Of the ranks before the node, half are zeros. */
function below({ node, bit, isOne }: { node: I32; bit: I32; isOne: I32 }, position: I32, zeros: I32): I32 {
  return node.shrU(1).add(select(isOne, i32(1).shl(bit).add(position).sub(zeros), zeros));
}

export const BY_RANK: Method = {
  emit(site) {
    const { w, e, state, row, frame, budget } = site;
    const tree = new WaveletTree(w, state.call);
    const partition = w.partitions.around(e, row);
    const fromSorted = required(state.call.fn.fromSorted?.bind(state.call.fn), 'quantile');
    return state.overCount(e, admittedRows(site), (count) =>
      fromSorted(
        e,
        (index) => {
          budget.spend(SEARCH_WORK);
          return state.argumentsAt(e, tree.nth(e, partition, piecesOf(frame), index.toI32()))[0];
        },
        expect('exact', count).low,
        state.types,
      ),
    );
  },
};
