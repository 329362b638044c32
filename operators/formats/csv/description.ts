/** What was learnt about the files before reading them. It is plain data, which every thread gets. */
import type { Datum, SqlType } from '../../../planner/index.ts';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'windows-1252';

/** Each mark is one ASCII character, or empty if there is none. */
export interface Dialect {
  readonly delimiter: string;
  readonly quote: string;
  /** Within quotes, it makes the next quote or escape ordinary. Usually it is the quote itself. */
  readonly escape: string;
  /** Spaces around unquoted text are layout, not data. */
  readonly padded: boolean;
  /** Rows may end with a delimiter that the header lacks. */
  readonly trailingDelimiter: boolean;
  /** Rows may be short, and the fields that they lack are NULL. */
  readonly nullPadding: boolean;
  /** In a column of text, `""` is NULL and not the empty string. */
  readonly quotedNulls: boolean;
  readonly encoding: Encoding;
  readonly maxLineBytes: number;
}

/** Where each block starts, and the last one ends, in the file and in the text that it becomes. */
export interface Transcoding {
  readonly bigEndian: boolean;
  readonly stored: readonly number[];
  readonly decoded: readonly number[];
}

/** Enough to notice that a file has changed. */
export interface FileVersion {
  readonly path: string;
  readonly size: number;
  readonly modifiedMs: number;
  readonly inode: number;
  /** Set for UTF-16, which is read as UTF-8. All other positions count the bytes of that. */
  readonly transcoding?: Transcoding;
}

export interface CsvFile extends FileVersion {
  readonly dialect: Dialect;
  /** Where the first row starts, past any titles and header. */
  readonly dataStart: number;
  /** For each column, the field that holds it. */
  readonly fields: readonly number[];
}

/** How a column's cells become values. */
export interface CellFormat {
  readonly type: SqlType;
  /** The type is a guess, so only spellings that lose nothing in it are accepted. */
  readonly inferred: boolean;
  /** Outside text an empty cell is NULL too. */
  readonly nullWords: readonly string[];
  readonly decimalComma?: boolean;
  /** The characters that may stand between groups of three digits. */
  readonly thousands?: string;
  /** As for strptime. ISO if absent. */
  readonly timeFormat?: string;
}

export interface CsvColumn {
  readonly name: string;
  readonly format: CellFormat;
  /** Its cells can be read in two ways, so a query that needs it fails with this message. */
  readonly ambiguity?: string;
}

/** A column of the scan. */
export interface ScanColumn {
  readonly name: string;
  readonly type: SqlType;
  /** One for each file, if the column is made from their paths and not read from a field. */
  readonly values?: readonly Datum[];
}

export interface CsvDetails {
  readonly files: readonly CsvFile[];
  readonly columns: readonly CsvColumn[];
  /** Those of `columns`, in the same positions, and then any more that the paths give. */
  readonly scanColumns: readonly ScanColumn[];
  /** The positions of the columns to read. */
  readonly planned: readonly number[];
  readonly morselBytes: number;
}

export function lengthOf({ size, transcoding }: FileVersion): number {
  return transcoding?.decoded.at(-1) ?? size;
}

export function morselsIn(file: CsvFile, morselBytes: number): number {
  return Math.ceil((lengthOf(file) - file.dataStart) / morselBytes);
}
