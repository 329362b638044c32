/** What a footer says of one column chunk. */
import { unsupported, verify } from '../files/problems.ts';
import type { ByteRange, ColumnChunk, Leaf, Storage } from './description.ts';
import { isDictionaryEncoding } from './page-header.ts';
import type { ChunkIndexes, Claims } from './pruning/index.ts';
import { CHUNK, CODECS, METADATA, ORDERS, PAGE_COUNT, PAGE_TYPES, STATISTICS } from './spec.ts';
import type { Struct } from './thrift.ts';
import { decodeRange } from './units.ts';

/** Nothing lies before the end of the magic. */
export const DATA_START = 4;

/** Arrow before version 4 compared decimals wrongly when it gathered statistics. */
const MISORDERS_DECIMALS = /^parquet-cpp( version|-arrow version [0-3]\.)/;
/** These compared everything as signed. */
const MISORDERS_UNSIGNED = /^(parquet-cpp version 1\.[0-2]|parquet-mr version 1\.\d)\./;

/** These left the header of the dictionary's page out of a chunk's size. */
const UNDERSTATES_CHUNKS = /^parquet-mr($| \(| version 1\.[0-2]\.)/;
const DICTIONARY_HEADER_BYTES = 100;

/** A larger index costs more to read than it can save. */
const MAX_INDEX_BYTES = 2 ** 22;

export interface ChunkFacts extends Claims {
  readonly chunk: ColumnChunk;
  readonly indexes?: ChunkIndexes;
  readonly distinct: number | undefined;
  /** Some pages are known to do without the dictionary, so its size says little. */
  readonly outgrewDictionary: boolean;
}

/** Whether the file's bounds for a leaf follow the order of its type. `order` is the one that it declares. */
export function hasTrueBounds({ storage }: Leaf, writer: string, order: Struct | undefined): boolean {
  if (storage.hasUnknownOrder) return false;
  // A file that declares no order promises only the signed one of the older fields.
  if (order === undefined) return sortsAsSigned(storage);
  const isKnown = order.has(ORDERS.ofType) || (order.has(ORDERS.ieee754) && storage.layout === 'float');
  if (!isKnown || (storage.layout === 'bigEndian' && MISORDERS_DECIMALS.test(writer))) return false;
  return sortsAsSigned(storage) || !MISORDERS_UNSIGNED.test(writer);
}

function sortsAsSigned({ layout, bytes }: Storage): boolean {
  return layout === 'float' ? bytes > 2 : ['boolean', 'signed', 'millis', 'nanos'].includes(layout);
}

export function isEmpty(column: Struct): boolean {
  return column.struct(CHUNK.metadata).count(METADATA.values) === 0;
}

/** Where a leaf's pages lie. It claims no range. */
export function chunkOf(column: Struct, leaf: Leaf, rows: number, dataEnd: number): ColumnChunk {
  if (column.bytes(CHUNK.otherFile)?.length) throw unsupported('a column kept in another file');
  const metadata = column.struct(CHUNK.metadata);
  const entries = metadata.count(METADATA.values);
  verify(
    leaf.repetition > 0 && rows > 0 ? entries >= rows : entries === rows,
    'its columns differ in length',
  );
  // Writers without a dictionary page may give its offset as 0.
  const offsets = [metadata.count(METADATA.data), metadata.integer(METADATA.dictionary) ?? 0];
  const start = Math.min(...offsets.filter((offset) => offset >= DATA_START));
  const end = start + metadata.count(METADATA.storedBytes);
  verify(end <= dataEnd, 'a column lies outside the file');

  const codec = CODECS.at(metadata.count(METADATA.codec)) ?? 'unknown';
  return { kind: 'pages', leaf, entries, codec, start, end, range: undefined };
}

export function withRoomForHeader(chunk: ColumnChunk, writer: string, dataEnd: number): ColumnChunk {
  if (!UNDERSTATES_CHUNKS.test(writer)) return chunk;
  return { ...chunk, end: Math.min(dataEnd, chunk.end + DICTIONARY_HEADER_BYTES) };
}

export function factsOf(
  column: Struct,
  chunk: ColumnChunk,
  dataEnd: number,
  trustsBounds: boolean,
): ChunkFacts {
  const { storage, defined } = chunk.leaf;
  const metadata = column.struct(CHUNK.metadata);
  const statistics = metadata.optional(METADATA.statistics);
  const pageCounts = metadata.has(METADATA.pageCounts) ? metadata.list(METADATA.pageCounts) : [];
  const { min, max } = statistics && trustsBounds ? boundsIn(statistics, storage) : {};
  return {
    chunk: { ...chunk, range: decodeRange(min, max, storage) },
    min,
    max,
    isMinExact: statistics?.flag(STATISTICS.isMinExact),
    isMaxExact: statistics?.flag(STATISTICS.isMaxExact),
    nulls: defined > 0 ? statistics?.integer(STATISTICS.nulls) : 0,
    nans: statistics?.integer(STATISTICS.nans),
    indexes: indexesOf(column, dataEnd, trustsBounds),
    distinct: statistics?.integer(STATISTICS.distinct),
    outgrewDictionary: pageCounts.some(
      (pages) =>
        pages.integer(PAGE_COUNT.type) !== PAGE_TYPES.dictionary &&
        !isDictionaryEncoding(pages.count(PAGE_COUNT.encoding)),
    ),
  };
}

export function withoutStatistics({ chunk, distinct, outgrewDictionary }: ChunkFacts): ChunkFacts {
  const nulls = chunk.leaf.defined > 0 ? undefined : 0;
  return { chunk: { ...chunk, range: undefined }, nulls, distinct, outgrewDictionary };
}

/** The older fields were compared as signed numbers or bytes, whatever the type. */
function boundsIn(statistics: Struct, storage: Storage): Claims {
  const bound = (newer: number, older: number): Buffer | undefined =>
    statistics.bytes(newer) ?? (sortsAsSigned(storage) ? statistics.bytes(older) : undefined);
  return {
    min: bound(STATISTICS.min, STATISTICS.signedMin),
    max: bound(STATISTICS.max, STATISTICS.signedMax),
  };
}

function indexesOf(column: Struct, dataEnd: number, trustsBounds: boolean): ChunkIndexes {
  const placed = (start = 0, bytes = 0): ByteRange | undefined =>
    start >= DATA_START && bytes > 0 && bytes <= MAX_INDEX_BYTES && start + bytes <= dataEnd
      ? { start, end: start + bytes }
      : undefined;
  // An index's length is in the field after its offset.
  const index = (id: number): ByteRange | undefined => placed(column.integer(id), column.integer(id + 1));
  return {
    offsetIndex: index(CHUNK.offsetIndex),
    columnIndex: trustsBounds ? index(CHUNK.columnIndex) : undefined,
    bloomFilter: placed(column.struct(CHUNK.metadata).integer(METADATA.bloomFilter), 1)?.start,
  };
}
