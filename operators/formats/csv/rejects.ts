/**
 * The bad rows that a scan has skipped, as a table. Its readers only note in a ledger which morsels had any. Those are
 * read again here, so each row is listed once and in order, however the scan was run, repeated or retried.
 */
import { BIGINT, type Datum, required, type SqlType, VARCHAR } from '../../../planner/index.ts';
import { type Chunk, rewindHeap, shapeOfType, type Vector, widthOf, writeDatum } from '../../memory/index.ts';
import { decode } from '../files/encoding.ts';
import { TextFile } from '../files/text-file.ts';
import { morselsIn } from '../files/text-morsels.ts';
import type { Reader, ReaderContext, ScanSource, SideTable } from '../source.ts';
import { listedSource } from '../values.ts';
import type { BadRow } from './bad-rows.ts';
import { type Bench, benchFor } from './column-reader.ts';
import { type CsvDetails, type CsvFile } from './description.ts';
import { Ledger } from './ledger.ts';
import type { CsvOptions } from './options.ts';
import { Rows } from './rows.ts';
import { Sieve } from './sieve.ts';
import { MAX_BATCH_ROWS } from './window.ts';

const MAX_TEXT_BYTES = 10_000;

const ERROR_COLUMNS: readonly (readonly [string, SqlType])[] = Object.entries({
  scan_id: BIGINT,
  file_id: BIGINT,
  line: BIGINT,
  line_byte_position: BIGINT,
  byte_position: BIGINT,
  column_idx: BIGINT,
  column_name: VARCHAR,
  error_type: VARCHAR,
  csv_line: VARCHAR,
  error_message: VARCHAR,
  file: VARCHAR,
});

const SCAN_COLUMNS = {
  scan_id: BIGINT,
  file_id: BIGINT,
  file_path: VARCHAR,
  delimiter: VARCHAR,
  quote: VARCHAR,
  escape: VARCHAR,
};

/** The rows of a morsel that has bad ones. */
interface Suspect {
  readonly file: number;
  readonly start: number;
  readonly to: number;
  /** The number of lines between the file's first row and these. */
  readonly linesBefore: number;
}

export interface RejectsDetails extends Pick<CsvDetails, 'files' | 'columns' | 'planned'> {
  readonly scanId: number;
  readonly suspects: readonly Suspect[];
}

let lastScanId = 0;

export function rejectTables(options: CsvOptions, details: Omit<CsvDetails, 'planned'>): SideTable[] {
  const { files, columns, morselBytes } = details;
  const ledger = new Ledger(required(details.ledger, 'ledger'));
  const scanId = ++lastScanId;
  let first = 0;
  const suspects = files.flatMap((source, file) => {
    const morsels = Array.from({ length: morselsIn(source, morselBytes) }, () => first++);
    let linesBefore = 0;
    return morsels.flatMap((morsel, index): Suspect[] => {
      const from = source.dataStart + index * morselBytes;
      const suspect = {
        file,
        linesBefore,
        start: from + ledger.get(morsel, 'overhang'),
        to: from + morselBytes,
      };
      linesBefore += ledger.get(morsel, 'lines');
      return ledger.get(morsel, 'hasBadRows') ? [suspect] : [];
    });
  });
  const scans = [...new Set(suspects.map(({ file }) => file))].map((file) => {
    const { path, dialect } = files[file];
    return [BigInt(scanId), BigInt(file), path, dialect.delimiter, dialect.quote, dialect.escape];
  });
  const errors = errorsSource({ files, columns, scanId, suspects }, morselBytes);
  return [
    { name: options.rejectsTable ?? 'reject_errors', rows: errors, limit: options.rejectsLimit || undefined },
    { name: options.rejectsScanTable ?? 'reject_scans', rows: listedSource(SCAN_COLUMNS, scans) },
  ];
}

function errorsSource(details: Omit<RejectsDetails, 'planned'>, morselBytes: number): ScanSource {
  const morsels = details.suspects.length;
  return {
    name: 'rejected rows',
    columns: ERROR_COLUMNS.map(([name, type]) => ({ name, type, statistics: { nullable: true } })),
    rows: morsels,
    maxRows: BigInt(morsels * morselBytes),
    morsels,
    shape: (column) => shapeOfType(ERROR_COLUMNS[column][1], true),
    plan: (planned) => ({
      format: 'csvRejects',
      morsels,
      bufferBytes: 4 * morselBytes,
      details: { ...details, planned },
    }),
  };
}

export class RejectsReader implements Reader {
  private readonly bench: Bench;
  private readonly sieve: Sieve;
  private readonly vectors: readonly Vector[];
  private suspect: Suspect | undefined;
  private file: TextFile | undefined;
  private rows: Rows | undefined;
  /** Lines are counted from one bad row to the next. */
  private counted = { position: 0, line: 0 };

  constructor(
    private readonly details: RejectsDetails,
    { workspace }: ReaderContext,
  ) {
    this.bench = benchFor(workspace, details.columns.length);
    this.sieve = new Sieve(this.bench, details.columns);
    // A step may hold a whole batch of bad rows, and one more that ended it.
    const capacity = MAX_BATCH_ROWS + 16;
    this.vectors = details.planned.map((column) => {
      const width = widthOf(shapeOfType(ERROR_COLUMNS[column][1], true));
      return { width, data: workspace.reserve(capacity * width), nulls: workspace.reserve(capacity) };
    });
  }

  open(morsel: number): void {
    const suspect = this.details.suspects[morsel];
    const source = this.details.files[suspect.file];
    this.close();
    const file = (this.file = new TextFile(source));
    this.counted = { position: suspect.start, line: file.lineAt(source.dataStart) + suspect.linesBefore };
    this.rows = Rows.from(
      this.bench.window,
      { file, source },
      suspect.start,
      Math.min(suspect.to, file.length),
    );
    this.suspect = suspect;
  }

  close(): void {
    this.file?.close();
    this.file = undefined;
  }

  next(): Chunk | undefined {
    const { bench, details, vectors } = this;
    const { file } = required(this.suspect, 'open morsel');
    const step = this.rows?.next(bench.batchRows);
    if (step === undefined) return undefined;
    const { bad } = this.sieve.sift(details.files[file], step);
    rewindHeap(bench.heap);
    for (const [row, badRow] of bad.entries()) {
      const record = this.recordOf(file, details.files[file], badRow);
      for (const [at, column] of details.planned.entries())
        writeDatum(vectors[at], row, record[column], bench.heap);
    }
    return { rows: bad.length, vectors };
  }

  /** In the order of `ERROR_COLUMNS`. Positions and fields count from 1. */
  private recordOf(file: number, { path, dialect, fields }: CsvFile, bad: BadRow): Datum[] {
    const { window } = this.bench;
    const { start, end, position, field } = bad;
    const line = this.counted.line + window.countLines(this.counted.position, start);
    this.counted = { position: start, line };
    const name = field === undefined ? undefined : this.details.columns[fields.indexOf(field)]?.name;
    return [
      ...[this.details.scanId, file, line, start + 1, position + 1].map(BigInt),
      field === undefined ? null : BigInt(field + 1),
      name ?? null,
      bad.kind,
      decode(window.slice(start, Math.min(end - 1, start + MAX_TEXT_BYTES)), dialect.encoding),
      bad.problem,
      path,
    ];
  }
}
