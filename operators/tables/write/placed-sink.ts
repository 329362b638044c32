/**
 * Collects the rows of a table that has buckets or partitions. While an instance has met few places, each has an open
 * block, which becomes a segment when it is full. With more, such blocks would be too many to keep or too small to
 * write, so from then on rows are staged.
 */
import { type Append, appender } from '../../exchange/append.ts';
import { allocateBlock, type Block, bytesOfBlock, rowsIn } from '../../exchange/block.ts';
import { arena, copy, zero } from '../../memory/index.ts';
import type { Context } from '../../pipeline/context.ts';
import type { Batch, Sink, Work } from '../../pipeline/step.ts';
import type { Collecting, Destination } from './destination.ts';
import { SELECTION_BYTES, writeKernels } from './kernels.ts';
import { Places, type PlacesSpec } from './places.ts';
import { placeNumbersIn, Staging } from './staging.ts';

export interface PlacedSpec extends Collecting {
  readonly kind: 'placed';
  readonly places: PlacesSpec;
  /** How many places may have an open block. */
  readonly maxOpen: number;
  /** The rows of a block that is staged. */
  readonly stagedRows: number;
}

export class PlacedSink implements Sink {
  private readonly append: Append;
  private readonly places: Places;
  private readonly staging: Staging;
  /** By the number of the place. */
  private readonly open = new Map<number, Block>();
  /** Of all places, once they are many. */
  private mixed: Block | undefined;
  /** For each place with an open block: how many rows of the batch are its own, and which. */
  private readonly counts: number;
  private readonly selections: number;

  constructor(
    private readonly spec: PlacedSpec,
    private readonly context: Context,
    private readonly destination: Destination,
  ) {
    const { workspace } = context.around;
    this.append = appender(spec, context);
    this.places = new Places(spec.places, context);
    this.staging = new Staging(spec, this.places.all, workspace, destination);
    this.counts = workspace.reserve(spec.maxOpen * 4);
    this.selections = workspace.reserve(spec.maxOpen * SELECTION_BYTES);
  }

  *push(batch: Batch): Work {
    const numbers = yield* this.places.numbersOf(batch);
    if (this.places.all.length <= this.spec.maxOpen) yield* this.deal(batch, numbers);
    else yield* this.stage(batch, numbers);
  }

  /** The rows of such a table have no order to keep. */
  *beginMorsel(): Work {}

  *finish(): Work {
    if (this.mixed !== undefined) yield* this.staging.add(this.mixed);
    const open = [...this.open.values()].reduce((rows, block) => rows + rowsIn(block), 0);
    this.destination.expectLast(open + this.staging.rows);
    for (const [place, block] of this.open) yield* this.write(place, block);
    yield* this.staging.writeAll();
  }

  private *deal({ selection, count }: Batch, numbers: number): Work {
    const { segmentRows } = this.spec;
    zero(this.counts, this.spec.maxOpen * 4);
    writeKernels().deal(numbers, selection, count, this.counts, this.selections);
    for (let place = 0; place < this.places.all.length; place++) {
      const dealt = arena().pointerAt(this.counts + place * 4);
      for (let done = 0; done < dealt; ) {
        const block = this.open.get(place) ?? this.allocate(segmentRows);
        this.open.set(place, block);
        const rows = Math.min(dealt - done, segmentRows - rowsIn(block));
        this.append(block, this.selections + place * SELECTION_BYTES + done * 2, rows);
        done += rows;
        if (rowsIn(block) === segmentRows) yield* this.write(place, block);
      }
    }
    yield* this.keepWithinBudget();
  }

  /** The blocks themselves fit, but their strings may not. */
  private *keepWithinBudget(): Work {
    let bytes = 0;
    for (const block of this.open.values()) bytes += bytesOfBlock(block);
    if (bytes <= this.spec.budget) return;
    for (const [place, block] of [...this.open].toSorted(([, a], [, b]) => rowsIn(b) - rowsIn(a))) {
      bytes -= bytesOfBlock(block);
      yield* this.write(place, block);
      if (bytes <= this.spec.budget) return;
    }
  }

  private *stage({ selection, count }: Batch, numbers: number): Work {
    const { layout, stagedRows, budget } = this.spec;
    if (this.open.size > 0) yield* this.stageOpenBlocks();
    for (let done = 0; done < count; ) {
      const block = (this.mixed ??= this.allocate(stagedRows));
      const rows = Math.min(count - done, stagedRows - rowsIn(block));
      copy(placeNumbersIn(block, layout) + rowsIn(block) * 4, numbers + done * 4, rows * 4);
      this.append(block, selection + done * 2, rows);
      done += rows;
      if (rowsIn(block) < stagedRows && bytesOfBlock(block) < budget / 2) continue;
      this.mixed = undefined;
      yield* this.staging.add(block);
      yield* this.staging.writeSome();
    }
  }

  private *stageOpenBlocks(): Work {
    for (const [place, block] of this.open) {
      const numbers = placeNumbersIn(block, this.spec.layout) >>> 2;
      arena().words.fill(place, numbers, numbers + rowsIn(block));
      yield* this.staging.add(block);
    }
    this.open.clear();
    // Mostly empty, they would count as a full staging area, and make tiny segments.
    yield* this.staging.compact();
  }

  private allocate(rows: number): Block {
    return allocateBlock(this.context.around.workspace.owner, this.spec.layout, rows, 0);
  }

  private write(place: number, block: Block): Work {
    this.open.delete(place);
    return this.destination.write(block, this.places.all[place]);
  }
}
