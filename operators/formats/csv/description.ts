/** What was learnt about the files before reading them. It is plain data, which every thread gets. */
import type { SqlType } from '../../../planner/index.ts';

export type Encoding = 'utf-8' | 'windows-1252';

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
  readonly encoding: Encoding;
  readonly maxLineBytes: number;
}

/** Enough to notice that a file has changed. */
export interface FileVersion {
  readonly path: string;
  readonly size: number;
  readonly modifiedMs: number;
  readonly inode: number;
}

export interface CsvFile extends FileVersion {
  readonly dialect: Dialect;
  /** Where the first row starts, past any titles and header. */
  readonly dataStart: number;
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
}

export interface CsvDetails {
  readonly files: readonly CsvFile[];
  readonly columns: readonly CsvColumn[];
  /** The positions of the columns to read. */
  readonly planned: readonly number[];
  readonly morselBytes: number;
}

export function morselsIn(file: CsvFile, morselBytes: number): number {
  return Math.ceil((file.size - file.dataStart) / morselBytes);
}
