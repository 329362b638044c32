/** What the main thread learns from footers, as plain data for the readers. */
import type { Datum, Range, SqlType } from '../../../planner/index.ts';
import type { Shape } from '../../memory/index.ts';
import type { Codec } from '../codecs/index.ts';
import type { FileVersion } from '../files/file.ts';
import type { Sieve } from './pruning/index.ts';

/** How the bytes of a PLAIN value are to be read. */
export type Layout =
  | 'boolean'
  | 'signed'
  | 'unsigned'
  | 'bigEndian'
  | 'millis'
  | 'nanos'
  | 'int96'
  | 'float'
  | 'text'
  | 'uuid'
  | 'uhugeint'
  | 'interval';

/** The `bytes` of values that each follow their own length. */
export const VARIABLE = 0;

export interface Storage {
  readonly type: SqlType;
  readonly layout: Layout;
  readonly bytes: number;
  /** It has an annotation that we pass over, and its bounds follow the order of that. */
  readonly hasUnknownOrder?: boolean;
}

/** How many groups of a schema may lie inside each other. A list or a map takes two. */
export const MAX_SCHEMA_DEPTH = 512;

/** A column, or a part of one, as SQL sees it. */
export type Node = Leaf | ListNode | StructNode;

interface Levels {
  readonly type: SqlType;
  /** The definition level at which it has a place. There it is NULL, unless that is also `defined`. */
  readonly floor: number;
  /** The definition level from which it is not NULL. */
  readonly defined: number;
  /** How many lists it lies in. */
  readonly repetition: number;
}

export interface Leaf extends Levels {
  readonly kind: 'leaf';
  /** Its place among a row group's column chunks. */
  readonly index: number;
  readonly storage: Storage;
}

/** A list, or a map as the list of its entries. It is empty at the level `defined`. */
export interface ListNode extends Levels {
  readonly kind: 'list';
  readonly element: Node;
}

/** A struct, or an interval as its months, days and microseconds. */
export interface StructNode extends Levels {
  readonly kind: 'struct';
  readonly fields: readonly Node[];
}

export function leavesOf(node: Node): Leaf[] {
  if (node.kind === 'leaf') return [node];
  return node.kind === 'list' ? leavesOf(node.element) : node.fields.flatMap(leavesOf);
}

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** A data page with its header. It has the rows of its group from `from` up to `to`. */
export interface PagePlace extends ByteRange {
  readonly from: number;
  readonly to: number;
}

/** The parts of a chunk to read, if not all. */
export interface Route {
  /** What lies before the first data page, which may be nothing. */
  readonly dictionary: ByteRange;
  readonly pages: readonly PagePlace[];
}

/** The pages of one leaf in one row group. */
export interface ColumnChunk extends ByteRange {
  readonly kind: 'pages';
  readonly leaf: Leaf;
  /** Its values, NULLs and empty lists. */
  readonly entries: number;
  readonly codec: Codec | 'none' | 'lzo' | 'unknown';
  /** What the footer claims. Reading verifies it. */
  readonly range: Range | undefined;
}

export interface NestedChunks {
  readonly kind: 'nested';
  readonly root: Node;
  /** One for each leaf, in order. */
  readonly chunks: readonly ColumnChunk[];
}

export type Part =
  | ColumnChunk
  | NestedChunks
  | { readonly kind: 'constant'; readonly value: Datum }
  | { readonly kind: 'rowNumber'; readonly first: number };

export const ALL_NULL: Part = { kind: 'constant', value: null };

export function chunksOf(part: Part): readonly ColumnChunk[] {
  if (part.kind === 'nested') return part.chunks;
  return part.kind === 'pages' ? [part] : [];
}

export interface Morsel {
  readonly file: FileVersion;
  readonly rows: number;
  /** One for each planned column, unless `sieve` is false. */
  readonly parts: readonly Part[];
  /** False if no row is wanted. All are read if it is true or absent. */
  readonly sieve?: Sieve | boolean;
}

export interface PlannedColumn {
  readonly name: string;
  readonly type: SqlType;
  readonly shape: Shape;
}

export interface ParquetDetails {
  readonly columns: readonly PlannedColumn[];
  readonly morsels: readonly Morsel[];
  readonly codecs: readonly Codec[];
}
