/** Reads row groups. A batch ends where any column's page does, so its strings can stay in their page. */
import { type Datum, type Range, required } from '../../../planner/index.ts';
import {
  arena,
  type Chunk,
  rewindHeap,
  type Vector,
  type Workspace,
  widthOf,
  writeDatum,
} from '../../memory/index.ts';
import { TARGET_SLACK } from '../codecs/index.ts';
import { OpenFile } from '../files/file.ts';
import { requireBytes } from '../files/mirror.ts';
import { unifiedRange } from '../files/unified-types.ts';
import type { Reader } from '../source.ts';
import type { Bench, ColumnDecoder } from './chunk-decoder.ts';
import type { ColumnChunk, Morsel, NestedChunks, ParquetDetails, Route } from './description.ts';
import { FlatDecoder } from './flat-decoder.ts';
import { NestedDecoder } from './nested/decoder.ts';
import { PageLoader } from './pages.ts';
import { located, locatedInSegment } from '../files/problems.ts';
import { bytesToRead, type Selection, type Stretch, selectionOf } from './pruning/index.ts';
import { Scratch } from '../scratch.ts';
import { countingKernel, repeatKernel } from '../vectors.ts';

const MAX_BATCH_ROWS = 4096;
const MIN_BATCH_ROWS = 256;
/** A batch of this size stays in a core's own cache. */
const BATCH_BYTES = 2 ** 18;
/** After loading this much, a call returns, so that its thread can run other actors. */
const BYTES_A_CALL = 2 ** 21;

export class ParquetReader implements Reader {
  private readonly bench: Bench;
  private readonly explain: typeof located;
  /** By column, each made when it is first needed. Files may hold one column in both ways. */
  private readonly flat: FlatDecoder[] = [];
  private readonly nested: NestedDecoder[] = [];
  /** For each column of the open morsel that has pages. */
  private decoders: readonly (ColumnDecoder | undefined)[] = [];
  private readonly vectors: readonly Vector[];
  /** Holds the strings of constant columns. */
  private readonly heap: number;
  private file: OpenFile | undefined;
  private morsel: Morsel | undefined;
  private row = 0;
  /** The rows still to be given, from the last to the next. */
  private wanted: Stretch<number>[] = [];
  private selected: { readonly morsel: number; readonly selection: Selection } | undefined;

  constructor(
    private readonly details: Omit<ParquetDetails, 'codecs'>,
    workspace: Workspace,
    isSegment = false,
  ) {
    this.explain = isSegment ? locatedInSegment : located;
    const widths = details.columns.map(({ shape }) => widthOf(shape));
    const batchRows = batchRowsFor(widths);
    const staging = new Scratch(workspace);
    const flags = workspace.reserve(3);
    arena().slice(flags, 3).set([1, 0, 1]);
    this.bench = {
      workspace,
      batchRows,
      staging,
      isSegment,
      pages: new PageLoader(workspace, staging),
      nullFlags: { address: flags, size: 2, width: 1 },
      booleans: { address: flags + 1, size: 2, width: 1 },
    };
    this.vectors = allocateVectors(workspace, widths, batchRows);
    this.heap = workspace.heap();
  }

  bounds(morsel: number, column: number): Range | undefined {
    const { parts, rows } = this.details.morsels[morsel];
    const part = parts.at(column);
    switch (part?.kind) {
      case 'pages':
        return unifiedRange(part.range, part.leaf.storage.type, this.details.columns[column].type);
      case 'nested':
      case undefined:
        return undefined;
      case 'constant':
        return typeof part.value === 'bigint' ? { min: part.value, max: part.value } : undefined;
      case 'rowNumber':
        return { min: BigInt(part.first), max: BigInt(part.first + rows - 1) };
    }
  }

  rulesOut(morsel: number): boolean {
    return this.selectionIn(morsel).rows.length === 0;
  }

  open(index: number): void {
    const morsel = this.details.morsels[index];
    const selection = this.selectionIn(index);
    requireBytes(morsel.file, bytesToRead(morsel, selection));
    if (morsel.file !== this.morsel?.file) this.close();
    this.morsel = morsel;
    this.row = 0;
    this.wanted = selection.rows.toReversed();
    rewindHeap(this.heap);
    this.decoders = morsel.parts.map((part, column) => {
      if (part.kind === 'constant') this.fill(this.vectors[column], part.value);
      return part.kind === 'pages' || part.kind === 'nested'
        ? this.openColumn(morsel, column, part, selection.routes.at(column))
        : undefined;
    });
  }

  next(): Chunk | undefined {
    const morsel = required(this.morsel, 'open morsel');
    if (this.row === this.wanted.at(-1)?.to) this.wanted.pop();
    const stretch = this.wanted.at(-1);
    if (stretch === undefined) return undefined;
    this.row = Math.max(this.row, stretch.from);
    const rows = this.loadPages(morsel, stretch.to - this.row);
    if (rows === 0) return { rows, vectors: this.vectors.map((vector) => ({ ...vector, nulls: 0 })) };
    const vectors = morsel.parts.map((_, column) => this.decode(morsel, column, rows));
    this.row += rows;
    return { rows, vectors };
  }

  close(): void {
    this.file?.close();
    this.file = undefined;
  }

  private selectionIn(morsel: number): Selection {
    if (this.selected?.morsel !== morsel) {
      this.selected = { morsel, selection: selectionOf(this.details.morsels[morsel], this.details.columns) };
    }
    return this.selected.selection;
  }

  private openColumn(
    morsel: Morsel,
    column: number,
    part: ColumnChunk | NestedChunks,
    route: Route | undefined,
  ): ColumnDecoder {
    const planned = this.details.columns[column];
    this.file ??= this.openFile(morsel);
    try {
      if (part.kind === 'pages') {
        this.flat[column] ??= new FlatDecoder(this.bench, planned);
        return this.flat[column].open(this.file, part, route);
      }
      this.nested[column] ??= new NestedDecoder(this.bench, planned);
      return this.nested[column].open(this.file, part, morsel.rows);
    } catch (error) {
      throw this.locate(error, morsel, column);
    }
  }

  /** Gives the rows that every column has ready, which is none if there is more to load. */
  private loadPages(morsel: Morsel, most: number): number {
    let rows = Math.min(this.bench.batchRows, most);
    let loaded = 0;
    for (const [column, decoder] of this.decoders.entries()) {
      if (decoder === undefined) continue;
      while (decoder.available === 0 || decoder.row < this.row) {
        if (loaded >= BYTES_A_CALL) return 0;
        try {
          loaded += decoder.available === 0 ? decoder.load() : this.discard(decoder, this.vectors[column]);
        } catch (error) {
          throw this.locate(error, morsel, column, decoder);
        }
      }
      rows = Math.min(rows, decoder.available);
    }
    return rows;
  }

  /** Pages of different columns end at different rows, so some rows that nobody wants are decoded. */
  private discard(decoder: ColumnDecoder, vector: Vector): number {
    const rows = Math.min(decoder.available, this.bench.batchRows, this.row - decoder.row);
    decoder.decode(vector, rows);
    return rows * vector.width;
  }

  private decode(morsel: Morsel, column: number, rows: number): Vector {
    const part = morsel.parts[column];
    const vector = this.vectors[column];
    if (part.kind === 'constant') return part.value === null ? vector : { ...vector, nulls: 0 };
    if (part.kind === 'rowNumber') {
      countingKernel(vector.width)(BigInt(part.first + this.row), rows, vector.data);
      return { ...vector, nulls: 0 };
    }
    const decoder = required(this.decoders[column], 'decoder');
    try {
      return decoder.decode(vector, rows);
    } catch (error) {
      throw this.locate(error, morsel, column, decoder);
    }
  }

  private fill(vector: Vector, value: Datum): void {
    writeDatum(vector, 0, value, this.heap);
    repeatKernel(vector.width)(vector.data, this.bench.batchRows);
    repeatKernel(1)(vector.nulls, this.bench.batchRows);
  }

  private locate(error: unknown, { file }: Morsel, column: number, decoder?: ColumnDecoder): unknown {
    const page = decoder === undefined ? '' : `, in the page at byte ${decoder.pageStart}`;
    return this.explain(error, `column "${this.details.columns[column].name}" of ${file.path}${page}`);
  }

  private openFile({ file }: Morsel): OpenFile {
    try {
      return new OpenFile(file);
    } catch (error) {
      throw this.explain(error, file.path);
    }
  }
}

function batchRowsFor(widths: readonly number[]): number {
  const rowBytes = widths.reduce((sum, width) => sum + width, 0);
  let rows = MAX_BATCH_ROWS;
  while (rows > MIN_BATCH_ROWS && rows * rowBytes > BATCH_BYTES) rows /= 2;
  return rows;
}

function allocateVectors(workspace: Workspace, widths: readonly number[], rows: number): Vector[] {
  const bytesFor = (width: number): number => rows * width + TARGET_SLACK;
  let next = workspace.reserve(widths.reduce((sum, width) => sum + bytesFor(width) + bytesFor(1), 0));
  return widths.map((width) => {
    const vector = { data: next, nulls: next + bytesFor(width), width };
    next = vector.nulls + bytesFor(1);
    return vector;
  });
}
