/** What the main thread finds out about JSON files, as plain data for the readers. */
import type { SqlType } from '../../../planner/index.ts';
import type { ScanColumn } from '../files/path-columns.ts';
import { type TextVersion } from '../files/text-file.ts';

/**
 * How the rows lie in a file. Each layout has a *separator*, and a row belongs to the morsel that holds the last
 * one at or before it.
 *
 *   lines    a row on each line                    a line feed
 *   array    the elements of one array             its opening bracket, and its commas
 *   values   one after another, spaced anyhow      the opening bracket of a row
 */
export const LAYOUTS = ['lines', 'array', 'values'] as const;
export type Layout = (typeof LAYOUTS)[number];

export interface JsonFile extends TextVersion {
  readonly layout: Layout;
  /** Past any byte order mark, and in an array at its bracket. */
  readonly dataStart: number;
}

/** How a JSON value becomes a SQL value. */
export interface Form {
  readonly type: SqlType;
  /** An inferred form takes only what it holds without loss. One that the user declared converts as CAST does. */
  readonly inferred: boolean;
  /** The fields of a struct, or the one form of a list's elements or of a map's values. */
  readonly parts: readonly Form[];
  /** Of a field: as the file spells it, which its name may not. */
  readonly key?: string;
  readonly timeFormat?: string;
  /** Of a TIMESTAMPTZ that has no offset. UTC if absent. */
  readonly timeZone?: string;
}

export interface Schema {
  readonly row: Form;
  /** The row is a struct whose fields are the columns. Otherwise it is the only column. */
  readonly isRecord: boolean;
}

export interface Tolerance {
  readonly maxRowBytes: number;
  readonly ignoresErrors: boolean;
}

export interface JsonDetails extends Tolerance {
  readonly files: readonly JsonFile[];
  readonly schema: Schema;
  /** Those of the schema, then those made from paths. */
  readonly scanColumns: readonly ScanColumn[];
  readonly morselBytes: number;
  readonly planned: readonly number[];
  /** Whether the query would have shown a column that the sample missed. */
  readonly wantsEveryKey: boolean;
}

export function columnsOf({ row, isRecord }: Schema): readonly Form[] {
  return isRecord ? row.parts : [row];
}
