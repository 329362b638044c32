/** What the main thread learns from footers, as plain data for the readers. */
import type { Datum, Range, SqlType } from '../../../planner/index.ts';
import type { Shape } from '../../memory/index.ts';
import type { Codec } from '../codecs/index.ts';
import type { FileVersion } from './file.ts';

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
  | 'interval';

/** The `bytes` of values that each follow their own length. */
export const VARIABLE = 0;

export interface Storage {
  readonly type: SqlType;
  readonly layout: Layout;
  readonly bytes: number;
  /** Its pages have definition levels. */
  readonly optional: boolean;
}

/** The pages of one column in one row group. */
export interface ColumnChunk {
  readonly kind: 'pages';
  readonly storage: Storage;
  readonly codec: Codec | 'none' | 'unknown';
  readonly start: number;
  readonly end: number;
  /** What the footer claims. Reading verifies it. */
  readonly range: Range | undefined;
}

export type Part =
  | ColumnChunk
  | { readonly kind: 'constant'; readonly value: Datum }
  | { readonly kind: 'rowNumber'; readonly first: number };

export interface Morsel {
  readonly file: FileVersion;
  readonly rows: number;
  /** One for each planned column. */
  readonly parts: readonly Part[];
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
