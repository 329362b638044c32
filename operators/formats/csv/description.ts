/** What was learnt about the files before reading them. It is plain data, which every thread gets. */
import type { SqlType } from '../../../planner/index.ts';
import type { Encoding } from '../files/encoding.ts';
import type { ScanColumn } from '../files/path-columns.ts';
import { type TextVersion } from '../files/text-file.ts';

/** Each mark but the delimiter is one ASCII character, or empty if there is none. */
export interface Dialect {
  readonly delimiter: string;
  readonly quote: string;
  /** Within quotes, it makes the next quote or escape ordinary. Usually it is the quote itself. */
  readonly escape: string;
  /** Outside quotes, it ends a row, and the rest of the line is passed over. */
  readonly comment: string;
  /** Spaces around unquoted text are layout, not data. */
  readonly padded: boolean;
  /** Rows may end with a delimiter that the header lacks. */
  readonly trailingDelimiter: boolean;
  /** Rows may be short, and the fields that they lack are NULL. */
  readonly nullPadding: boolean;
  /** Rows may have more fields than the table, and a quote within quotes need not be escaped. */
  readonly lenient: boolean;
  /** A bad row is passed over, and is no error. */
  readonly skipsBadRows: boolean;
  /** In a column of text, `""` is NULL and not the empty string, and quotes protect no word for NULL. */
  readonly quotedNulls: boolean;
  readonly encoding: Encoding;
  readonly maxLineBytes: number;
  /** The guesses that a row outside the sample may still overturn. */
  readonly doubts: { readonly encoding: boolean; readonly escape: boolean; readonly quote: boolean };
}

/** Past the last field of any row, and so NULL. */
export const ABSENT = 2 ** 24;

export interface CsvFile extends TextVersion {
  readonly dialect: Dialect;
  /** Where the first row starts, past any titles and header. */
  readonly dataStart: number;
  /** The number of fields in a row. */
  readonly width: number;
  /** For each column, the field that holds it, or `ABSENT`. */
  readonly fields: readonly number[];
}

/** How a column's cells become values. */
export interface CellFormat {
  readonly type: SqlType;
  /** The type is a guess, so only spellings that lose nothing in it are accepted. */
  readonly inferred: boolean;
  /** Outside text an empty cell is NULL too, unless there are none. */
  readonly nullWords: readonly string[];
  readonly decimalComma?: boolean;
  /** The characters that may stand between groups of three digits. */
  readonly thousands?: string;
  /** As for strptime. ISO if absent. */
  readonly timeFormat?: string;
  /** Of a TIMESTAMPTZ that has no offset. UTC if absent. */
  readonly timeZone?: string;
}

export interface Ambiguity {
  readonly rival: CellFormat;
  readonly message: string;
}

export interface CsvColumn {
  readonly name: string;
  readonly format: CellFormat;
  /** Its sample fits another format as well. Unless the rest settles it, a query that needs the column fails. */
  readonly ambiguity?: Ambiguity;
  /** A word for NULL that the sample has. */
  readonly nullWord?: string;
  /** Why it has this format. */
  readonly reason: string;
}

export interface CsvDetails {
  readonly files: readonly CsvFile[];
  readonly columns: readonly CsvColumn[];
  /** Those of `columns`, in the same positions, and then any more that the paths give. */
  readonly scanColumns: readonly ScanColumn[];
  /** The positions of the columns to read. */
  readonly planned: readonly number[];
  readonly morselBytes: number;
  /** Set if bad rows are to be listed: the words of a `Ledger`. */
  readonly ledger?: Uint32Array;
}

/** Those of the planned columns. */
export function ambiguitiesIn({
  planned,
  columns,
  scanColumns,
}: CsvDetails): (Ambiguity & { column: number })[] {
  return planned.flatMap((column) => {
    const ambiguity = scanColumns[column].values === undefined ? columns[column].ambiguity : undefined;
    return ambiguity === undefined ? [] : { ...ambiguity, column };
  });
}
