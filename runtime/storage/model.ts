/**
 * A database at one moment. All of it is immutable, and a version shares with the one before it whatever has not
 * changed, so `===` tells what has.
 */
import type { ColumnBounds, Marks, SegmentFile, Sketch } from '../../operators/index.ts';
import type { Datum, Place, TableDefinition, View } from '../../planner/index.ts';
import type { Materialized } from './materialized.ts';
import { Relations } from './relations.ts';

export type Row = readonly Datum[];

export interface Version {
  /** Rises with each commit. */
  readonly number: number;
  /** By name in lower case. The key of a temporary one also names its session. */
  readonly relations: Relations;
}

export type Relation = TableState | ViewState;

interface Named {
  readonly name: string;
  /** It belongs to one session, and never reaches the disk. */
  readonly isTemporary: boolean;
  /** Set on a temporary one that belongs to all sessions. */
  readonly isShared?: boolean;
}

export interface ViewState extends Named {
  readonly kind: 'view';
  readonly view: View;
}

export interface TableState extends Named {
  readonly kind: 'table';
  /** It outlasts a renaming. Tables, columns and segments draw their ids from one counter. */
  readonly id: number;
  readonly definition: TableDefinition;
  /** One for each column of the definition. */
  readonly columns: readonly ColumnState[];
  /** In the order of the rows. None is wholly deleted. */
  readonly parts: readonly Part[];
  /** For each follower of the table's changes, the last version that it has read. */
  readonly followers: ReadonlyMap<string, number>;
  /** The newest change. There are none without a follower, and none that all have read. */
  readonly changes?: Change;
  /** Set if it holds the rows of a materialized view. */
  readonly materialized?: Materialized;
}

export interface ColumnState {
  readonly id: number;
  /** Its value in the segments that were written before it was added. */
  readonly fill: Datum;
  /** Of the values in all but inline segments. */
  readonly sketch: Sketch;
}

/** A segment, less some of its rows. */
export interface Part {
  readonly segment: Segment;
  readonly deleted: Marks;
}

export interface Segment extends Place {
  readonly id: number;
  readonly rows: number;
  /** In the order in which it holds them. Some may have been dropped since. */
  readonly columnIds: readonly number[];
  readonly data: SegmentData;
}

export type SegmentData =
  | { readonly kind: 'memory'; readonly address: number; readonly columns: readonly ColumnBounds[] }
  | { readonly kind: 'file'; readonly file: SegmentFile; readonly columns: readonly ColumnBounds[] }
  /**
   * A few rows that live in the log. This one kind of segment grows: a later version has a segment with the same id
   * and more `rows`. They may share the array, of which each reads only its first `rows`.
   */
  | { readonly kind: 'inline'; readonly values: readonly Row[] };

export type { ColumnBounds };

/** The rows that one commit added to a table and deleted from it. Compaction is no change. */
export interface Change {
  readonly version: number;
  /** In milliseconds since 1970. */
  readonly time: number;
  readonly added: readonly Selection[];
  /** Where they lay, or copies of them. */
  readonly deleted: readonly Selection[];
  /** The partitions that were truncated or dropped. Their rows are not among the deleted, and so can be freed. */
  readonly cleared?: readonly (readonly Datum[])[];
  readonly earlier?: Change;
}

export interface Selection {
  readonly segment: Segment;
  readonly rows: Marks;
}

export const EMPTY_VERSION: Version = { number: 0, relations: Relations.NONE };
