/**
 * The entries of one leaf that are decoded and not yet assembled: their levels, and their values as packed elements.
 * Nothing here points into a page, since a row may span many.
 */
import { isByteString, required, type SqlType } from '../../../../planner/index.ts';
import { shapeOfType } from '../../../memory/index.ts';
import { viewKernels } from '../../vectors.ts';
import { type Bench, ChunkDecoder } from '../chunk-decoder.ts';
import type { DataPage } from '../data-page.ts';
import type { ColumnChunk, Leaf } from '../description.ts';
import type { OpenFile } from '../../files/file.ts';
import { verify } from '../../files/problems.ts';
import { ByteQueue } from './byte-queue.ts';
import { elementBytes, LENGTH_BYTES, packerFor } from './elements.ts';
import { LEVEL_BYTES, LevelQueue } from './levels.ts';

const STEP_ENTRIES = 4096;
/** A queue that holds a whole row is filled no further than this. */
const FULL_BYTES = 2 ** 18;

/** No node has this definition level, so assembly stops at it. */
const NO_ENTRY = 0xffff;

export class LeafQueue {
  readonly repetitions: LevelQueue;
  readonly definitions: LevelQueue;
  readonly elements: ByteQueue;
  private readonly decoder: ChunkDecoder;
  private readonly pack: ReturnType<typeof packerFor>;
  private leaf: Leaf | undefined;
  /** What is not yet queued. */
  private left = { rows: 0, entries: 0, pageEntries: 0 };
  /** The rows that begin in the queue. */
  private begunRows = 0;
  private stepEntries = STEP_ENTRIES;

  /** With the NULL type, only levels are read. */
  constructor(
    private readonly bench: Bench,
    readonly type: SqlType,
    levelTable: number,
  ) {
    this.repetitions = new LevelQueue(bench.workspace, levelTable, 0);
    this.definitions = new LevelQueue(bench.workspace, levelTable, NO_ENTRY);
    this.elements = new ByteQueue(bench.workspace);
    this.decoder = new ChunkDecoder(bench, { type, shape: shapeOfType(type, true) });
    this.pack = packerFor(type);
  }

  get pageStart(): number {
    return this.decoder.pageStart;
  }

  get entries(): number {
    return this.definitions.bytes / LEVEL_BYTES;
  }

  /** A row of lists is known to be whole only when the next begins. */
  get wholeRows(): number {
    const mayGoOn = this.left.entries > 0 && this.leaf?.repetition !== 0;
    return mayGoOn ? Math.max(0, this.begunRows - 1) : this.begunRows;
  }

  get wantsMore(): boolean {
    if (this.left.entries === 0) return false;
    const bytes = 2 * this.definitions.bytes + this.elements.bytes;
    return this.wholeRows === 0 || (this.wholeRows < this.bench.batchRows && bytes < FULL_BYTES);
  }

  open(file: OpenFile, chunk: ColumnChunk, rows: number): void {
    // No plan rests on a leaf's statistics, so wrong ones do no harm.
    this.decoder.open(file, { ...chunk, range: undefined });
    this.leaf = chunk.leaf;
    this.left = { rows, entries: chunk.entries, pageEntries: 0 };
    this.begunRows = 0;
    this.stepEntries = STEP_ENTRIES;
    for (const queue of [this.repetitions, this.definitions, this.elements]) queue.clear();
  }

  /** Loads a page or queues some of its entries, and gives the bytes that it handled. */
  step(): number {
    const leaf = required(this.leaf, 'open leaf');
    if (this.left.pageEntries > 0) return this.queueEntries(leaf);
    const { bytes, page } = this.decoder.loadPage();
    if (page === undefined) this.limitSteps();
    else this.openPage(page, leaf);
    return bytes;
  }

  /** The assembler has moved the queues past this many rows. */
  dropRows(rows: number): void {
    this.begunRows -= rows;
  }

  /** Every entry of a step may stand for the dictionary's longest string. */
  private limitSteps(): void {
    const { dictionary } = this.decoder;
    if (dictionary === undefined || !isByteString(this.type)) return;
    const [, longest] = viewKernels().measureViews(dictionary.address, dictionary.size);
    this.stepEntries = Math.min(STEP_ENTRIES, Math.ceil(FULL_BYTES / longest));
  }

  private openPage(page: DataPage, { defined, repetition }: Leaf): void {
    const levels = this.bench.staging.take(STEP_ENTRIES * LEVEL_BYTES).address;
    let values = 0;
    this.definitions.openPage(page.definitions, defined);
    for (let entry = 0; entry < page.entries; entry += STEP_ENTRIES) {
      values += this.definitions.read(levels, Math.min(STEP_ENTRIES, page.entries - entry), defined);
    }
    this.definitions.openPage(page.definitions, defined);
    this.repetitions.openPage(page.repetitions, repetition);
    if (this.type.kind !== 'null') this.decoder.openValues(page, values);
    this.left.pageEntries = page.entries;
  }

  private queueEntries({ defined }: Leaf): number {
    const { left } = this;
    const entries = Math.min(this.stepEntries, left.pageEntries);
    const rows = this.repetitions.add(entries, 0);
    const values = this.definitions.add(entries, defined);
    this.begunRows += rows;
    left.rows -= rows;
    left.entries -= entries;
    left.pageEntries -= entries;
    verify(left.entries === 0 ? left.rows === 0 : left.rows >= 0, 'its levels do not add up to its rows');
    return 2 * LEVEL_BYTES * entries + (this.type.kind === 'null' ? 0 : this.queueValues(values));
  }

  private queueValues(count: number): number {
    const { address } = this.bench.staging.take(count * this.decoder.width);
    this.decoder.decodeValues(address, count);
    // Text has a tag and an end mark, and each of its bytes may need an escape.
    const bytes = isByteString(this.type)
      ? count * (LENGTH_BYTES + 2) + 2 * Number(viewKernels().measureViews(address, count)[0])
      : count * elementBytes(this.type);
    this.elements.end = this.pack(address, count, this.elements.reserve(bytes)) >>> 0;
    return bytes;
  }
}
