/** Page headers and the footer. */
import { type Range, UNSIGNED_BIAS } from '../../../../planner/index.ts';
import {
  CHUNK,
  CODECS,
  DATA,
  ENCODINGS,
  FILE,
  GROUP,
  HEADER,
  MAGIC,
  METADATA,
  ORDERS,
  OWN_KEYS,
  PAGE_TYPES,
  PROPERTY,
  STATISTICS,
} from '../spec.ts';
import { type Column, type Leaf, leavesOf, type Node, scalarsOf, schemaElements } from './schema.ts';
import { encodeStruct, type Fields } from './thrift.ts';
import { FIXED_LENGTH, type Form, PHYSICAL_TYPES, PLAIN_BYTES } from './types.ts';

const WRITTEN_ENCODINGS = {
  plain: ENCODINGS.plain,
  delta: ENCODINGS.deltaBinaryPacked,
  dictionary: ENCODINGS.rleDictionary,
};
const ORDER_OF_TYPE: Fields = { [ORDERS.ofType]: {} };

export type Encoding = keyof typeof WRITTEN_ENCODINGS;
export type Codec = 'none' | 'snappy' | 'gzip' | 'zstd';

export interface PageContent {
  readonly kind: 'data' | 'dictionary';
  readonly encoding: Encoding;
  /** NULLs and empty lists count too. */
  readonly entries: number;
}

/** The bounds of values that have no `range`, as the footer holds them. */
export interface Extremes {
  readonly min: Uint8Array;
  readonly max: Uint8Array;
  /** False if a long string has been cut short. */
  readonly areExact: boolean;
  /** Of floats. Without it, readers must assume that there are some. */
  readonly nans?: bigint;
}

export interface WrittenChunk {
  readonly leaf: Leaf;
  readonly codec: Codec;
  readonly encodings: readonly Encoding[];
  readonly entries: number;
  readonly nulls: number;
  readonly distinct: number | undefined;
  readonly range: Range | undefined;
  readonly extremes?: Extremes;
  /** Positions in the file. A dictionary lies between the first two. */
  readonly start: number;
  readonly dataStart: number;
  readonly end: number;
  /** What it would take without its codec. */
  readonly bytes: number;
  /** The CRC-32 of all its page headers, which the pages' own checksums leave out. */
  readonly headerChecksum: number;
}

export interface WrittenGroup {
  readonly rows: number;
  readonly chunks: readonly WrittenChunk[];
}

export function encodePageHeader(
  { kind, encoding, entries }: PageContent,
  { bytes, storedBytes, checksum }: { bytes: number; storedBytes: number; checksum: number },
): Uint8Array {
  const levels = kind === 'data' ? ENCODINGS.rle : undefined;
  return encodeStruct({
    [HEADER.type]: PAGE_TYPES[kind],
    [HEADER.bytes]: bytes,
    [HEADER.storedBytes]: storedBytes,
    [HEADER.checksum]: checksum | 0,
    // A dictionary's header is the start of a data page's.
    [HEADER[kind]]: {
      [DATA.values]: entries,
      [DATA.encoding]: WRITTEN_ENCODINGS[encoding],
      [DATA.definitionEncoding]: levels,
      [DATA.repetitionEncoding]: levels,
    },
  });
}

export function encodeFooter(
  columns: readonly Column[],
  trees: readonly Node[],
  groups: readonly WrittenGroup[],
  writer = 'bobbin',
): Uint8Array {
  const leaves = trees.flatMap(scalarsOf).flatMap(leavesOf);
  const notes = {
    [OWN_KEYS.types]: columns.map(({ type }) => type),
    [OWN_KEYS.headers]: groups.flatMap(({ chunks }) => chunks.map(({ headerChecksum }) => headerChecksum)),
  };
  return encodeStruct({
    [FILE.version]: 2,
    [FILE.schema]: schemaElements(columns, trees),
    [FILE.rows]: total(groups.map(({ rows }) => rows)),
    [FILE.rowGroups]: groups.map(groupFields),
    [FILE.properties]: Object.entries(notes).map(([key, value]) => ({
      [PROPERTY.key]: key,
      [PROPERTY.value]: JSON.stringify(value),
    })),
    [FILE.writer]: writer,
    [FILE.orders]: leaves.map(() => ORDER_OF_TYPE),
  });
}

/** All that follows the last row group. */
export function withTrailer(footer: Uint8Array): Uint8Array {
  const length = Buffer.alloc(4);
  length.writeUInt32LE(footer.length);
  return Buffer.concat([footer, length, MAGIC]);
}

function total(numbers: readonly number[]): bigint {
  return BigInt(numbers.reduce((sum, number) => sum + number, 0));
}

function groupFields({ rows, chunks }: WrittenGroup): Fields {
  return {
    [GROUP.columns]: chunks.map((chunk) => ({
      [CHUNK.unusedOffset]: 0n,
      [CHUNK.metadata]: chunkFields(chunk),
    })),
    [GROUP.bytes]: total(chunks.map(({ bytes }) => bytes)),
    [GROUP.rows]: BigInt(rows),
    [GROUP.start]: chunks.length === 0 ? undefined : BigInt(chunks[0].start),
    [GROUP.storedBytes]: total(chunks.map(({ start, end }) => end - start)),
  };
}

function chunkFields(chunk: WrittenChunk): Fields {
  const { leaf, start, dataStart, range, extremes, distinct } = chunk;
  return {
    [METADATA.type]: PHYSICAL_TYPES[leaf.form],
    [METADATA.encodings]: [ENCODINGS.rle, ...chunk.encodings.map((encoding) => WRITTEN_ENCODINGS[encoding])],
    [METADATA.path]: [...leaf.path],
    [METADATA.codec]: CODECS.indexOf(chunk.codec),
    [METADATA.values]: BigInt(chunk.entries),
    [METADATA.bytes]: BigInt(chunk.bytes),
    [METADATA.storedBytes]: BigInt(chunk.end - start),
    [METADATA.data]: BigInt(dataStart),
    [METADATA.dictionary]: dataStart > start ? BigInt(start) : undefined,
    [METADATA.statistics]: {
      [STATISTICS.nulls]: BigInt(chunk.nulls),
      [STATISTICS.distinct]: distinct === undefined ? undefined : BigInt(distinct),
      [STATISTICS.max]: range ? encodeBound(range.max, leaf.form) : extremes?.max,
      [STATISTICS.min]: range ? encodeBound(range.min, leaf.form) : extremes?.min,
      [STATISTICS.isMaxExact]: extremes?.areExact,
      [STATISTICS.isMinExact]: extremes?.areExact,
      [STATISTICS.nans]: extremes?.nans,
    },
  };
}

/** As `plain.ts` would write it. */
function encodeBound(held: bigint, form: Form): Uint8Array {
  const value = form === 'uuid' || form === 'uint128' ? held + UNSIGNED_BIAS : held;
  const digits = BigInt.asUintN(8 * PLAIN_BYTES[form], value).toString(16);
  const bigEndian = Buffer.from(digits.padStart(2 * PLAIN_BYTES[form], '0'), 'hex');
  return PHYSICAL_TYPES[form] === FIXED_LENGTH ? bigEndian : bigEndian.reverse();
}
