/**
 * Collects the rows of a table that has one place. Where their order matters, a block holds only a run of consecutive
 * morsels, and segments are sorted by the run's first morsel when they are committed.
 */
import { type Append, appender } from '../../exchange/append.ts';
import { allocateBlock, type Block, bytesOfBlock, rowsIn } from '../../exchange/block.ts';
import type { Context } from '../../pipeline/context.ts';
import type { Batch, Sink, Work } from '../../pipeline/step.ts';
import { type Collecting, type Destination, ONLY_PLACE } from './destination.ts';
import { NO_MORE_RUNS, SmallRuns, type SmallRunsSpec } from './small-runs.ts';

export interface FlatSpec extends Collecting {
  readonly kind: 'flat';
  /** Set when several instances must keep the order of the rows. */
  readonly smallRuns?: SmallRunsSpec;
}

export class FlatSink implements Sink {
  private readonly append: Append;
  private readonly smallRuns: SmallRuns | undefined;
  private block: Block | undefined;
  private run = { first: 0, last: -1, hasWritten: false };

  constructor(
    private readonly spec: FlatSpec,
    private readonly context: Context,
    private readonly destination: Destination,
  ) {
    this.append = appender(spec, context);
    this.smallRuns = spec.smallRuns && new SmallRuns(spec.smallRuns, spec, context.around);
  }

  *push({ selection, count }: Batch): Work {
    const { layout, segmentRows, budget } = this.spec;
    for (let done = 0; done < count; ) {
      const { owner } = this.context.around.workspace;
      const block = (this.block ??= allocateBlock(owner, layout, segmentRows, this.run.first));
      const rows = Math.min(count - done, segmentRows - rowsIn(block));
      this.append(block, selection + done * 2, rows);
      done += rows;
      if (rowsIn(block) < segmentRows && bytesOfBlock(block) <= budget) continue;
      this.block = undefined;
      this.run.hasWritten = true;
      yield* this.destination.write(block, ONLY_PLACE);
    }
  }

  *beginMorsel(sequence: number): Work {
    if (this.smallRuns === undefined) return;
    if (sequence !== this.run.last + 1) {
      for (const block of yield* this.endRun(sequence)) yield* this.destination.write(block, ONLY_PLACE);
      this.run = { first: sequence, last: sequence, hasWritten: false };
    }
    this.run.last = sequence;
  }

  *finish(): Work {
    const blocks = yield* this.endRun(NO_MORE_RUNS);
    this.destination.expectLast(blocks.reduce((rows, block) => rows + rowsIn(block), 0));
    for (const block of blocks) yield* this.destination.write(block, ONLY_PLACE);
  }

  /** Gives the blocks that this instance must now write. */
  private *endRun(next: number): Work<Block[]> {
    const { block, run, smallRuns } = this;
    this.block = undefined;
    if (smallRuns === undefined) return block === undefined ? [] : [block];
    return yield* smallRuns.end({ sequence: run.first, hasWritten: run.hasWritten, block }, next);
  }
}
