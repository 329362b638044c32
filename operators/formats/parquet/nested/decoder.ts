/**
 * Decodes a column of lists, structs or maps into the form of `values/packed.ts`.
 *
 *   pages of a leaf ─leaf-queue.ts→ levels and packed elements ─┬─assemble.ts→ whole values → vector of views
 *   pages of a leaf ─leaf-queue.ts→ levels and packed elements ─┘
 */
import { arena, type Vector } from '../../../memory/index.ts';
import type { Bench, ColumnDecoder } from '../chunk-decoder.ts';
import type { NestedChunks, PlannedColumn } from '../description.ts';
import type { OpenFile } from '../../files/file.ts';
import { verify } from '../../files/problems.ts';
import { Scratch } from '../../scratch.ts';
import { nullKernels } from '../../vectors.ts';
import { assemblers, BAD_LEVELS, CURSOR, CURSOR_BYTES, NODE, NODE_BYTES } from './assemble.ts';
import { checkedSize } from './byte-queue.ts';
import { elementBytes } from './elements.ts';
import { LeafQueue } from './leaf-queue.ts';
import { levelTable } from './levels.ts';
import { NodeOutline, type PlacedLeaf } from './outline.ts';

export class NestedDecoder implements ColumnDecoder {
  row = 0;
  available = 0;
  private readonly levelTable: number;
  private readonly table: Scratch;
  private readonly output: Scratch;
  /** By path. Their buffers serve one row group after another. */
  private readonly queues = new Map<string, LeafQueue>();
  private leaves: readonly { readonly queue: LeafQueue; readonly tagBytes: number }[] = [];
  /** The leaves before this one want no more. */
  private filled = 0;
  private root = 0;
  private cursors = 0;

  constructor(
    private readonly bench: Bench,
    private readonly column: PlannedColumn,
  ) {
    this.levelTable = levelTable(bench.workspace);
    this.table = new Scratch(bench.workspace);
    this.output = new Scratch(bench.workspace);
  }

  get pageStart(): number {
    return (this.leaves.at(this.filled) ?? this.leaves[0]).queue.pageStart;
  }

  open(file: OpenFile, { root, chunks }: NestedChunks, rows: number): this {
    const outline = new NodeOutline(root, this.column.type);
    this.leaves = outline.leaves.map((placed) => {
      const queue = this.queueFor(placed);
      queue.open(file, chunks[placed.leaf.index - chunks[0].leaf.index], rows);
      return { queue, tagBytes: placed.tagBytes };
    });
    this.writeTable(outline);
    this.filled = 0;
    this.row = 0;
    this.available = 0;
    return this;
  }

  load(): number {
    const bytes = this.leaves[this.filled].queue.step();
    this.countAvailable();
    return bytes;
  }

  decode({ data, nulls, width }: Vector, rows: number): Vector {
    const { shape } = this.column;
    const most = this.leaves.reduce(
      (sum, { queue, tagBytes }) => sum + queue.elements.bytes + queue.entries * tagBytes,
      0,
    );
    const assemble = assemblers()[shape.kind === 'interval' ? 'intervals' : 'views'];
    this.writeCursors();
    assemble(this.root, rows, this.output.take(checkedSize(most)).address, data, nulls);
    this.readCursors(rows);
    this.row += rows;
    this.filled = 0;
    this.countAvailable();
    const hasNulls = nullKernels().countNulls(nulls, rows) > 0;
    verify(shape.nullable || !hasNulls, 'it has NULLs, though it should have none');
    return { data, nulls: hasNulls ? nulls : 0, width };
  }

  /** No row is offered while a leaf wants more, so that batches are large. */
  private countAvailable(): void {
    const { leaves } = this;
    while (this.filled < leaves.length && !leaves[this.filled].queue.wantsMore) this.filled++;
    this.available =
      this.filled < leaves.length
        ? 0
        : leaves.reduce((rows, { queue }) => Math.min(rows, queue.wholeRows), Infinity);
  }

  private queueFor({ path, type }: PlacedLeaf): LeafQueue {
    const queue = this.queues.get(path) ?? new LeafQueue(this.bench, type, this.levelTable);
    this.queues.set(path, queue);
    return queue;
  }

  private writeTable({ records, leaves }: NodeOutline): void {
    this.root = this.table.take(records.length * NODE_BYTES + leaves.length * CURSOR_BYTES).address;
    this.cursors = this.root + records.length * NODE_BYTES;
    for (const [index, { kind, node, firstLeaf, leavesEnd, end }] of records.entries()) {
      const record = this.root + index * NODE_BYTES;
      setWord(record + NODE.kind, kind);
      setWord(record + NODE.end, this.root + end * NODE_BYTES);
      if (node === undefined) continue;
      setWord(record + NODE.floor, node.floor);
      setWord(record + NODE.defined, node.defined);
      setWord(record + NODE.repetition, node.repetition + 1);
      setWord(record + NODE.bytes, elementBytes(leaves[firstLeaf].type));
      setWord(record + NODE.cursors, this.cursors + firstLeaf * CURSOR_BYTES);
      setWord(record + NODE.cursorsEnd, this.cursors + leavesEnd * CURSOR_BYTES);
    }
  }

  private writeCursors(): void {
    for (const [index, { queue }] of this.leaves.entries()) {
      const cursor = this.cursors + index * CURSOR_BYTES;
      setWord(cursor + CURSOR.repetition, queue.repetitions.start);
      setWord(cursor + CURSOR.definition, queue.definitions.start);
      setWord(cursor + CURSOR.element, queue.elements.start);
    }
  }

  private readCursors(rows: number): void {
    const memory = arena();
    for (const [index, { queue }] of this.leaves.entries()) {
      const cursor = this.cursors + index * CURSOR_BYTES;
      queue.repetitions.start = memory.pointerAt(cursor + CURSOR.repetition);
      queue.definitions.start = memory.pointerAt(cursor + CURSOR.definition);
      queue.elements.start = memory.pointerAt(cursor + CURSOR.element);
      // The last row must have ended in every leaf.
      verify(memory.view.getUint16(queue.repetitions.start, true) === 0, BAD_LEVELS);
      queue.dropRows(rows);
    }
  }
}

function setWord(address: number, value: number): void {
  arena().words[address >>> 2] = value;
}
