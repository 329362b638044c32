/** Loads the pages of one leaf, a row group at a time, and decodes their values. Levels are left to the caller. */
import { isUtf8 } from 'node:buffer';
import { isJson, rangeIntersection, required } from '../../../planner/index.ts';
import { arena, type Vector, type Workspace, widthOf, writeExact } from '../../memory/index.ts';
import { after, type Span } from '../codecs/index.ts';
import type { OpenFile } from '../files/file.ts';
import { verifyJson } from '../files/json-cells.ts';
import { FINITE_RANGES, unifiedRange } from '../files/unified-types.ts';
import { converterFor, LIMITS_BYTES, OUT_OF_RANGE, PAGE_ENDED } from './convert.ts';
import type { ByteRange, ColumnChunk, Leaf, PlannedColumn, Storage } from './description.ts';
import { type DataPage, PageSplitter } from './data-page.ts';
import { HybridStream, type Lookup } from './hybrid.ts';
import { isDictionaryEncoding, readPageHeader, unsupportedEncoding } from './page-header.ts';
import { CUT_SHORT, checkedPageSize, type PageLoader, splitPrefixed } from './pages.ts';
import { PlainPages } from './plain.ts';
import { contradiction, unsupported, verify } from '../files/problems.ts';
import { Scratch } from '../scratch.ts';
import { ENCODINGS } from './spec.ts';
import { holdsInfinity } from './units.ts';

/** What the columns of a reader share. Nothing in its buffers outlives a call. */
export interface Bench {
  readonly workspace: Workspace;
  readonly batchRows: number;
  readonly staging: Scratch;
  readonly pages: PageLoader;
  /** From a definition level to a NULL flag. */
  readonly nullFlags: Lookup;
  readonly booleans: Lookup;
  /** Its checksums vouch for what we wrote, so JSON need not be parsed. */
  readonly isSegment: boolean;
}

interface OpenChunk {
  readonly file: OpenFile;
  readonly chunk: ColumnChunk;
  /** The pages between these are the next to load. */
  position: number;
  end: number;
  /** In the pages still to be loaded. */
  entries: number;
  dictionary?: Lookup;
}

/** What a reader needs of a column, flat or nested. */
export interface ColumnDecoder {
  /** The next row of the group that it will decode. */
  readonly row: number;
  /** Where in the file the page lies that it last turned to. */
  readonly pageStart: number;
  /** Rows that are ready to decode. */
  readonly available: number;
  /** Takes a short step towards having some, and gives the bytes that it handled. */
  load(): number;
  /** Decodes `rows` of the available rows into the vector's memory. */
  decode(vector: Vector, rows: number): Vector;
}

type ValueDecoder = (target: number, count: number) => void;

const INFINITY = 'an infinite date or timestamp';

const NO_VALUES: ValueDecoder = () => {};

/** The memory of a page, both as stored and as PLAIN. */
interface PageBuffers {
  readonly body: Scratch;
  readonly plain: PlainPages;
}

export class ChunkDecoder {
  /** Writes the open page's next values side by side. */
  decodeValues = NO_VALUES;
  pageStart = 0;
  readonly width: number;
  private readonly limits: number;
  private readonly codes: HybridStream;
  private readonly dataPage: PageBuffers;
  private readonly dictionaryPage: PageBuffers;
  private readonly dictionaryValues: Scratch;
  private readonly splitter: PageSplitter;
  private current: OpenChunk | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly column: Omit<PlannedColumn, 'name'>,
  ) {
    const { workspace, staging } = bench;
    const buffers = (): PageBuffers => ({
      body: new Scratch(workspace),
      plain: new PlainPages(workspace, staging),
    });
    this.width = widthOf(column.shape);
    this.limits = workspace.reserve(LIMITS_BYTES);
    this.codes = new HybridStream(workspace);
    this.dataPage = buffers();
    // Views point into their page. Other values leave it behind once they are converted.
    this.dictionaryPage = column.shape.kind === 'text' ? buffers() : this.dataPage;
    this.dictionaryValues = new Scratch(workspace);
    this.splitter = new PageSplitter(workspace);
  }

  /** The values of the chunk's dictionary, once it is loaded. */
  get dictionary(): Lookup | undefined {
    return this.current?.dictionary;
  }

  open(file: OpenFile, chunk: ColumnChunk): void {
    this.current = { file, chunk, position: chunk.start, end: chunk.end, entries: chunk.entries };
    const { shape, type } = this.column;
    if (shape.kind !== 'exact') return;
    const claimed = unifiedRange(chunk.range, chunk.leaf.storage.type, type);
    const possible = (claimed && rangeIntersection(claimed, shape.range)) ?? shape.range;
    const allowed = rangeIntersection(possible, FINITE_RANGES[type.kind] ?? possible);
    if (allowed === undefined) throw unsupported(INFINITY);
    writeExact(this.limits, 16, allowed.min);
    writeExact(this.limits + 16, 16, allowed.max);
  }

  /** Whether the pages of the chunk, or those last sought, have all been loaded. */
  get isAtEnd(): boolean {
    return this.current?.position === this.current?.end;
  }

  /** Goes on with the pages in this part of the chunk. */
  seek({ start, end }: ByteRange): void {
    Object.assign(required(this.current, 'open column chunk'), { position: start, end });
  }

  /** Loads the next page, and gives its size. It is not always one with entries. */
  loadPage(): { bytes: number; page?: DataPage } {
    const current = required(this.current, 'open column chunk');
    const { file, chunk } = current;
    this.pageStart = current.position;
    const header = readPageHeader(file, current.position, current.end);
    const { content } = header;
    const read = ({ body }: PageBuffers): Span => this.bench.pages.load(file, chunk.codec, header, body);
    current.position = header.start + header.storedBytes;
    if (content.kind === 'dictionary') {
      verify(current.dictionary === undefined, 'it has two dictionaries in one row group');
      const isPlain = content.encoding === ENCODINGS.plain || content.encoding === ENCODINGS.plainDictionary;
      if (!isPlain) throw unsupportedEncoding(content.encoding, 'a dictionary');
      current.dictionary = this.loadDictionary(chunk.leaf, read(this.dictionaryPage), content.values);
    } else if (content.kind !== 'index' && content.values > 0) {
      verify(content.values <= current.entries, 'it has more values than its footer says');
      current.entries -= content.values;
      return { bytes: header.bytes, page: this.splitter.split(content, read(this.dataPage), chunk.leaf) };
    }
    return { bytes: header.bytes };
  }

  /** Some encodings cannot be read without knowing how many values there are, so the caller counts them first. */
  openValues({ encoding, values }: DataPage, count: number): void {
    const current = required(this.current, 'open column chunk');
    this.decodeValues = count === 0 ? NO_VALUES : this.valueDecoder(current, encoding, values, count);
  }

  private loadDictionary({ storage }: Leaf, page: Span, size: number): Lookup {
    const isBoolean = storage.layout === 'boolean';
    if (isBoolean) verify(size <= 8 * page.bytes, CUT_SHORT);
    const plain = isBoolean ? page : this.dictionaryPage.plain.rewrite(page, ENCODINGS.plain, size, storage);
    const { address } = this.dictionaryValues.take(checkedPageSize(size * this.width));
    this.plainDecoder(plain, storage)(address, size);
    return { address, size, width: this.width };
  }

  private valueDecoder(
    { chunk, dictionary }: OpenChunk,
    encoding: number,
    page: Span,
    count: number,
  ): ValueDecoder {
    const { storage } = chunk.leaf;
    if (isDictionaryEncoding(encoding)) {
      verify(dictionary !== undefined, 'its dictionary is missing');
      verify(page.bytes > 0, CUT_SHORT);
      this.codes.open(after(page, 1), arena().bytes[page.address], dictionary);
    } else if (storage.layout !== 'boolean') {
      return this.plainDecoder(this.dataPage.plain.rewrite(page, encoding, count, storage), storage);
    } else if (encoding === ENCODINGS.rle) {
      this.codes.open(splitPrefixed(page)[0], 1, this.bench.booleans);
    } else {
      if (encoding !== ENCODINGS.plain) throw unsupportedEncoding(encoding, 'booleans');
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
    const checksJson = isJson(this.column.type) && !this.bench.isSegment;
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
      if (checksJson) verifyJson({ data: target, nulls: 0 }, count);
      cursor = next;
    };
  }
}
