/** Decodes the pages of one column, a row group at a time. */
import { isUtf8 } from 'node:buffer';
import { rangeIntersection, required } from '../../../planner/index.ts';
import { arena, type Vector, type Workspace, widthOf, writeExact } from '../../memory/index.ts';
import { after, type Span } from '../codecs/index.ts';
import type { OpenFile } from './file.ts';
import { converterFor, LIMITS_BYTES, OUT_OF_RANGE, PAGE_ENDED } from './convert.ts';
import type { ColumnChunk, PlannedColumn, Storage } from './description.ts';
import { HybridStream, type Lookup } from './hybrid.ts';
import { ENCODINGS, isDictionaryEncoding, type PageContent, readPageHeader } from './page-header.ts';
import { CUT_SHORT, type PageLoader, splitPrefixed } from './pages.ts';
import { PlainPages } from './plain.ts';
import { contradiction, unsupported, verify } from './problems.ts';
import { Scratch } from './scratch.ts';
import { FINITE_RANGES, holdsInfinity, unifiedRange } from './units.ts';
import { nullKernels, spreadKernel } from './vectors.ts';

/** What the columns of a reader share. Nothing in its buffers outlives a call. */
export interface Bench {
  readonly workspace: Workspace;
  readonly batchRows: number;
  readonly staging: Scratch;
  readonly pages: PageLoader;
  /** From a definition level to a NULL flag. */
  readonly nullFlags: Lookup;
  readonly booleans: Lookup;
}

interface OpenChunk {
  readonly file: OpenFile;
  readonly chunk: ColumnChunk;
  position: number;
  /** In the pages still to be loaded. */
  rows: number;
  dictionary?: Lookup;
}

type DataContent = Extract<PageContent, { kind: 'data' | 'dataV2' }>;

/** Writes a page's next values side by side. */
type ValueDecoder = (target: number, count: number) => void;

const INFINITY = 'an infinite date or timestamp';

const NO_VALUES: ValueDecoder = () => {};

/** The memory of a page, both as stored and as PLAIN. */
interface PageBuffers {
  readonly body: Scratch;
  readonly plain: PlainPages;
}

export class ChunkDecoder {
  /** Rows of the loaded page that are still to be decoded. */
  available = 0;
  private readonly width: number;
  private readonly limits: number;
  private readonly levels: HybridStream;
  private readonly codes: HybridStream;
  private readonly dataPage: PageBuffers;
  private readonly dictionaryPage: PageBuffers;
  private readonly dictionaryValues: Scratch;
  private current: OpenChunk | undefined;
  private decodeValues = NO_VALUES;
  private pageHasNulls = false;

  constructor(
    private readonly bench: Bench,
    private readonly column: PlannedColumn,
  ) {
    const { workspace, staging } = bench;
    const buffers = (): PageBuffers => ({
      body: new Scratch(workspace),
      plain: new PlainPages(workspace, staging),
    });
    this.width = widthOf(column.shape);
    this.limits = workspace.reserve(LIMITS_BYTES);
    this.levels = new HybridStream(workspace);
    this.codes = new HybridStream(workspace);
    this.dataPage = buffers();
    // Views point into their page. Other values leave it behind once they are converted.
    this.dictionaryPage = column.shape.kind === 'text' ? buffers() : this.dataPage;
    this.dictionaryValues = new Scratch(workspace);
  }

  open(file: OpenFile, chunk: ColumnChunk, rows: number): void {
    this.current = { file, chunk, position: chunk.start, rows };
    this.available = 0;
    const { shape, type } = this.column;
    if (shape.kind !== 'exact') return;
    const claimed = unifiedRange(chunk.range, chunk.storage.type, type);
    const possible = (claimed && rangeIntersection(claimed, shape.range)) ?? shape.range;
    const allowed = rangeIntersection(possible, FINITE_RANGES[type.kind] ?? possible);
    if (allowed === undefined) throw unsupported(INFINITY);
    writeExact(this.limits, 16, allowed.min);
    writeExact(this.limits + 16, 16, allowed.max);
  }

  /** Loads the next page, which may hold no rows, and gives its size. */
  loadPage(): number {
    const current = required(this.current, 'open column chunk');
    const { file, chunk } = current;
    const header = readPageHeader(file, current.position, chunk.end);
    const { content } = header;
    const read = ({ body }: PageBuffers): Span => this.bench.pages.load(file, chunk.codec, header, body);
    current.position = header.start + header.storedBytes;
    if (content.kind === 'dictionary') {
      verify(current.dictionary === undefined, 'it has two dictionaries in one row group');
      const isPlain = content.encoding === ENCODINGS.plain || content.encoding === ENCODINGS.plainDictionary;
      if (!isPlain) throw unsupported(`a dictionary in encoding ${content.encoding}`);
      current.dictionary = this.loadDictionary(chunk, read(this.dictionaryPage), content.values);
    } else if (content.kind !== 'index' && content.values > 0) {
      verify(content.values <= current.rows, 'it has more values than its row group has rows');
      this.openData(current, content, read(this.dataPage));
      current.rows -= content.values;
      this.available = content.values;
    }
    return header.bytes;
  }

  /** Decodes `rows` of the available rows into the vector's memory. */
  decode({ data, nulls, width }: Vector, rows: number): Vector {
    this.available -= rows;
    const nullCount = this.pageHasNulls ? this.decodeLevels(nulls, rows) : 0;
    if (nullCount === 0) {
      this.decodeValues(data, rows);
      return { data, nulls: 0, width };
    }
    const values = this.bench.staging.take(rows * width).address;
    this.decodeValues(values, rows - nullCount);
    spreadKernel(width)(values, nulls, rows, data);
    return { data, nulls, width };
  }

  private loadDictionary({ storage }: ColumnChunk, page: Span, size: number): Lookup {
    const isBoolean = storage.layout === 'boolean';
    if (isBoolean) verify(size <= 8 * page.bytes, CUT_SHORT);
    const plain = isBoolean ? page : this.dictionaryPage.plain.rewrite(page, ENCODINGS.plain, size, storage);
    const { address } = this.dictionaryValues.take(size * this.width);
    this.plainDecoder(plain, storage)(address, size);
    return { address, size, width: this.width };
  }

  private openData(current: OpenChunk, content: DataContent, page: Span): void {
    const { storage } = current.chunk;
    const [levels, values] = splitLevels(content, page, storage.optional);
    const nullCount = storage.optional ? this.openLevels(levels, content.values) : 0;
    if (nullCount > 0 && !this.column.shape.nullable) {
      throw contradiction('it has NULLs, though its statistics say it has none');
    }
    this.pageHasNulls = nullCount > 0;
    const count = content.values - nullCount;
    this.decodeValues = count === 0 ? NO_VALUES : this.valueDecoder(current, content.encoding, values, count);
  }

  /** Counts the page's NULLs, since some encodings cannot be read without knowing how many values there are. */
  private openLevels(levels: Span, rows: number): number {
    const { staging, batchRows, nullFlags } = this.bench;
    const flags = staging.take(batchRows).address;
    let nullCount = 0;
    this.levels.open(levels, 1, nullFlags);
    for (let row = 0; row < rows; row += batchRows) {
      nullCount += this.decodeLevels(flags, Math.min(batchRows, rows - row));
    }
    this.levels.open(levels, 1, nullFlags);
    return nullCount;
  }

  private decodeLevels(flags: number, rows: number): number {
    this.levels.decode(flags, rows);
    return nullKernels().countNulls(flags, rows);
  }

  private valueDecoder(
    { chunk, dictionary }: OpenChunk,
    encoding: number,
    page: Span,
    count: number,
  ): ValueDecoder {
    const { storage } = chunk;
    if (isDictionaryEncoding(encoding)) {
      verify(dictionary !== undefined, 'its dictionary is missing');
      verify(page.bytes > 0, CUT_SHORT);
      this.codes.open(after(page, 1), arena().bytes[page.address], dictionary);
    } else if (storage.layout !== 'boolean') {
      return this.plainDecoder(this.dataPage.plain.rewrite(page, encoding, count, storage), storage);
    } else if (encoding === ENCODINGS.rle) {
      this.codes.open(splitPrefixed(page)[0], 1, this.bench.booleans);
    } else {
      if (encoding !== ENCODINGS.plain) throw unsupported(`encoding ${encoding}`);
      return this.plainDecoder(page, storage);
    }
    return (target, values) => this.codes.decode(target, values);
  }

  private plainDecoder(page: Span, storage: Storage): ValueDecoder {
    if (storage.layout === 'boolean') {
      this.codes.openBits(page, this.bench.booleans);
      return (target, count) => this.codes.decode(target, count);
    }
    const convert = converterFor(storage, this.column.type, this.width);
    const isText = this.column.type.kind === 'varchar';
    const end = page.address + page.bytes;
    let cursor = page.address;
    return (target, count) => {
      const next = convert(cursor, end, count, target, this.limits) >>> 0;
      verify(next !== PAGE_ENDED, CUT_SHORT);
      if (next === OUT_OF_RANGE && holdsInfinity(arena().slice(cursor, end - cursor), storage))
        throw unsupported(INFINITY);
      if (next === OUT_OF_RANGE)
        throw contradiction('a value lies outside the range of its type or its statistics');
      verify(!isText || isUtf8(arena().slice(cursor, next - cursor)), 'a string is not valid UTF-8');
      cursor = next;
    };
  }
}

function splitLevels(content: DataContent, page: Span, optional: boolean): [levels: Span, values: Span] {
  if (content.kind === 'dataV2') {
    const { repetitionBytes, definitionBytes } = content;
    verify(repetitionBytes + definitionBytes <= page.bytes, CUT_SHORT);
    const levels = { address: page.address + repetitionBytes, bytes: definitionBytes };
    return [levels, after(page, repetitionBytes + definitionBytes)];
  }
  if (!optional) return [{ address: page.address, bytes: 0 }, page];
  if (content.levelEncoding !== ENCODINGS.rle)
    throw unsupported(`encoding ${content.levelEncoding} for levels`);
  return splitPrefixed(page);
}
