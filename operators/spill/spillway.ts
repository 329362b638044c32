/**
 * The way by which an operator's rows go to a file and come back. Code is generated for one flow, and rows that come
 * back are a new one. So an operator that must treat both alike reads only the new flow, and `pass` brings it the rows
 * that never left.
 */
import { type ColumnRef, required } from '../../planner/index.ts';
import { type Append, appender, type AppendSpec, compileAppends } from '../exchange/append.ts';
import {
  type Block,
  allocateBlock,
  bytesOfBlock,
  chunkOf,
  emptyBlock,
  releaseBlock,
  stringBytesOf,
} from '../exchange/block.ts';
import { compileRouting } from '../exchange/partitioning.ts';
import { type FillingSpec, MIN_STRING_BYTES, rowsInOpenBlock, Send } from '../exchange/send.ts';
import type { Scope } from '../expressions/index.ts';
import { PAGE_BYTES } from '../memory/index.ts';
import { type StageCompiler, stateWord } from '../pipeline/compiler.ts';
import type { Context } from '../pipeline/context.ts';
import type { Flow } from '../pipeline/flow.ts';
import { Pacer } from '../pipeline/pacer.ts';
import { BATCH_ROWS, type Batch, NO_ROWS, type Work } from '../pipeline/step.ts';
import { compileVectors, VectorFeed, type VectorSlot } from '../pipeline/vectors.ts';
import { rehash, unpinned } from '../values/index.ts';
import type { I64 } from '../wasm/index.ts';
import { type BlockFile, byPart, type Extent } from './temp-files.ts';

/** The open blocks of an operator's instances take about this share of the memory limit, before their strings. */
const BUFFER_SHARE = 1 / 32;
const MIN_PARTITIONS = 4;
const MAX_PARTITIONS = 32;

/** Rows that have been partitioned this often and are still together will stay so. */
export const MAX_DEPTH = 8;

export const STRING_BYTES_AT_ONCE = 4 * PAGE_BYTES;

export interface SpillWriterSpec extends FillingSpec {
  /** The word of the state that says how often the rows have been partitioned before. */
  readonly depth: number;
}

export interface SpillwaySpec {
  readonly entrance: AppendSpec;
  readonly slots: readonly VectorSlot[];
}

/** Rows with equal hashes go to one partition. */
export type HashOf = (row: Scope) => I64;

/** Without `hashOf`, the rows are one partition. */
export function compileSpillWriter(
  c: StageCompiler,
  flow: Flow,
  columns: readonly ColumnRef[],
  hashOf?: HashOf,
): SpillWriterSpec {
  const { layout, appends } = compileAppends(c, flow, columns, (_, value) => unpinned(value));
  const depth = c.reserve(4);
  const affordable = (c.query.options.memoryLimit * BUFFER_SHARE) / (Math.max(2, c.instances) * PAGE_BYTES);
  const partitions = Math.floor(Math.min(MAX_PARTITIONS, Math.max(MIN_PARTITIONS, affordable)));
  const routing =
    hashOf &&
    compileRouting(c, flow, {
      partitions,
      partitionOf: (row) =>
        rehash(row.e.f, hashOf(row), stateWord(row.e, depth)).shrU(32).mul(partitions).shrU(32).toI32(),
    });
  const blockRows = Math.min(rowsInOpenBlock(layout, partitions), 4 * BATCH_ROWS);
  return {
    layout,
    appends,
    blockRows,
    maxStringBytes: MIN_STRING_BYTES,
    endsWithMorsel: false,
    routing,
    depth,
  };
}

/** Gives the flow of the rows that come back. */
export function compileSpillway(
  c: StageCompiler,
  input: Flow,
  columns: readonly ColumnRef[],
): { spec: SpillwaySpec; flow: Flow } {
  const entrance = compileAppends(c, input, columns, (_, value) => unpinned(value));
  const shapes = entrance.layout.fields.map(({ shape }) => shape);
  const { slots, flow } = compileVectors(c, columns, shapes, input.maxRows);
  return { spec: { entrance, slots }, flow };
}

/** Writes the batches that it is given to one file. */
export class SpillWriter {
  /** Of the blocks that it holds back. */
  heldBytes = 0;
  private held: [partition: number, block: Block][] | undefined;
  private readonly file: BlockFile;
  private readonly send: Send;

  constructor(
    private readonly spec: SpillWriterSpec,
    private readonly context: Context,
    private readonly depth = 0,
  ) {
    const { files, room } = context.around;
    this.file = files.create();
    const blockRows = Math.max(1, Math.min(spec.blockRows, room.maxRows ?? Infinity));
    this.send = new Send({ ...spec, blockRows }, context, {
      deliver: (partition, block) => this.deliver(partition, block),
      advance: () => {},
    });
  }

  /** Keeps its blocks in memory, until `letGo` or `takeHeld`. */
  holdingBack(): this {
    this.held = [];
    return this;
  }

  push(batch: Batch): Work {
    this.context.setWord(this.spec.depth, this.depth);
    return this.send.push(batch);
  }

  *letGo(): Work {
    const { held = [] } = this;
    this.held = undefined;
    for (const [partition, block] of held) {
      yield* this.deliver(partition, block);
      yield NO_ROWS;
    }
  }

  /** In place of `finish`. The caller releases them. */
  *takeHeld(): Work<Block[]> {
    yield* this.send.finish();
    return required(this.held, 'held blocks').map(([, block]) => block);
  }

  /** Gives the extents of each partition. */
  *finish(): Work<Extent[][]> {
    yield* this.letGo();
    yield* this.send.finish();
    return byPart(this.file.finish(), this.spec.routing?.partitions ?? 1);
  }

  private *deliver(partition: number, block: Block): Work {
    if (this.held === undefined) return yield* this.file.append(block, this.spec.layout, partition);
    this.held.push([partition, block]);
    this.heldBytes += bytesOfBlock(block);
  }
}

export class Spillway {
  private readonly feed: VectorFeed;
  private readonly append: Append;
  private readonly pacer = new Pacer(STRING_BYTES_AT_ONCE);
  private passing: Block | undefined;

  constructor(
    private readonly spec: SpillwaySpec,
    private readonly context: Context,
  ) {
    this.feed = new VectorFeed(spec.slots, context);
    this.append = appender(spec.entrance, context);
  }

  /** Yields the same rows in the flow that comes back. */
  *pass({ selection, count }: Batch): Work {
    const { layout } = this.spec.entrance;
    const block = (this.passing ??= allocateBlock(
      this.context.around.workspace.owner,
      layout,
      BATCH_ROWS,
      0,
    ));
    for (let done = 0; done < count; ) {
      const rows = Math.min(count - done, this.pacer.rows);
      emptyBlock(block);
      this.append(block, selection + 2 * done, rows);
      this.pacer.note(rows, stringBytesOf(block));
      done += rows;
      yield* this.batchesOf(block);
    }
  }

  batchesOf(block: Block, layout = this.spec.entrance.layout): Work {
    return this.feed.batches(chunkOf(block, layout));
  }

  /** Any writer's blocks will do, if their columns have the same widths. */
  *read(extents: readonly Extent[], layout = this.spec.entrance.layout): Work {
    for (const extent of extents) {
      const block = this.context.around.files.load(extent, layout);
      try {
        yield* this.batchesOf(block, layout);
      } finally {
        releaseBlock(block);
      }
    }
  }

  /** Call when no more rows will pass. */
  close(): void {
    if (this.passing !== undefined) releaseBlock(this.passing);
    this.passing = undefined;
  }
}
