/**
 * Infers the schema from a sample: all of small files, and of large ones the start and scattered pieces. The kernels
 * read it with the schema so far, and only the rows that they cannot convert are parsed and learnt from. So sampling
 * costs about what reading does.
 */
import { type Pausable, SqlError } from '../../../planner/index.ts';
import type { Workspace } from '../../memory/index.ts';
import type { FileVersion } from '../files/file.ts';
import { requireBytes } from '../files/mirror.ts';
import { LF, TextFile } from '../files/text-file.ts';
import { Columns } from './columns.ts';
import { columnsOf, type JsonFile, type Schema } from './description.ts';
import { inferSchema } from './infer.ts';
import { PROBE_BYTES } from './layout.ts';
import { readingsFor } from './lossless.ts';
import type { JsonOptions } from './options.ts';
import { Profile } from './profile.ts';
import { OVERHANG, Scanner, type Stretch } from './scanner.ts';

/** The files share these. The start of a local file goes on past its share, up to the second, for so many rows. */
const SAMPLE_BYTES = 2 ** 22;
const MAX_SAMPLE_BYTES = 2 ** 25;
const SAMPLE_ROWS = 20480;
/** Rows that JavaScript must parse are some thirty times as slow. */
const MAX_PARSED_BYTES = 2 ** 22;
const PIECES = 16;
const PIECE_BYTES = 2 ** 15;
const FIRST_BATCH_ROWS = 64;

interface Range {
  readonly start: number;
  readonly end: number;
}

function shareOf(bytes: number, files: number): number {
  return Math.max(PIECE_BYTES, Math.ceil(bytes / files));
}

/** The last one ends the file. Only lines can be found in them. */
function piecesOf(length: number, files: number): Range[] {
  if (length <= shareOf(SAMPLE_BYTES, files)) return [];
  const count = Math.floor(PIECES / files);
  const ends = Array.from({ length: count }, (_, piece) => Math.ceil((length * (piece + 1)) / count));
  return ends.map((end) => ({ start: end - PIECE_BYTES, end }));
}

/** Asks at once for all that the sample needs of a remote file, which is one of so many. */
export function fetchSample(file: FileVersion, files: number, options: JsonOptions): void {
  const end = options.sampleRows === Infinity ? file.size : shareOf(SAMPLE_BYTES, files) + PROBE_BYTES;
  const late = (file.lateRows ?? []).map((start) => ({ start, end: start + PIECE_BYTES }));
  const pieces = [...late, ...piecesOf(file.size, files)].map((piece) => ({
    ...piece,
    end: piece.end + OVERHANG,
  }));
  requireBytes(file, [{ start: 0, end }, ...pieces]);
}

export class Sample {
  schema: Schema;
  rows = 0;
  bytes = 0;
  private readonly profile: Profile;
  private readonly scanner: Scanner;
  private columns: Columns;
  private parsedBytes = 0;
  /** The rows before this one were judged by an earlier schema, so they must be read again. */
  private changedAt = 0;
  private batchRows = FIRST_BATCH_ROWS;

  constructor(
    private readonly workspace: Workspace,
    private readonly files: readonly JsonFile[],
    private readonly options: JsonOptions,
  ) {
    this.profile = new Profile(readingsFor(options.dateFormat, options.timestampFormat));
    this.scanner = new Scanner(workspace, options);
    this.schema = this.inferred();
    this.columns = this.newColumns();
  }

  *take(): Pausable<this> {
    yield* this.readFiles(() => false);
    const { rows, bytes } = this;
    while (this.changedAt > 0) {
      const doubtful = this.changedAt;
      [this.changedAt, this.rows, this.parsedBytes] = [0, 0, 0];
      yield* this.readFiles(() => this.changedAt === 0 && this.rows >= doubtful);
    }
    [this.rows, this.bytes] = [rows, bytes];
    this.schema = inferSchema(this.profile, rows, this.options);
    return this;
  }

  private *readFiles(isSettled: () => boolean): Pausable<void> {
    for (const source of this.files) {
      if (isSettled()) return;
      const file = new TextFile(source);
      try {
        yield* this.readFile(source, file, isSettled);
      } finally {
        file.close();
      }
    }
  }

  private *readFile(source: JsonFile, file: TextFile, isSettled: () => boolean): Pausable<void> {
    const { layout, lateRows = [] } = source;
    yield* this.readStart(source, file, isSettled);
    if (this.options.columns !== undefined || this.options.sampleRows === Infinity) return;
    for (const start of lateRows)
      yield* this.read({ file, layout, start, until: start + PIECE_BYTES }, isSettled);
    if (layout !== 'lines' || this.options.sampleRows !== undefined) return;
    for (const piece of piecesOf(file.length, this.files.length))
      yield* this.readPiece(file, piece, isSettled);
  }

  private *readStart(source: JsonFile, file: TextFile, isSettled: () => boolean): Pausable<void> {
    const { options, files, scanner } = this;
    const { layout, dataStart: start, mirror } = source;
    if (start >= file.length) return;
    const whole = { file, layout, start, until: Infinity };
    if (options.columns !== undefined)
      return yield* this.read({ ...whole, until: start + PIECE_BYTES }, isSettled);
    if (options.sampleRows === Infinity) return yield* this.read(whole, isSettled);
    if (options.sampleRows !== undefined) return yield* this.read(whole, isSettled, options.sampleRows);
    const share = shareOf(SAMPLE_BYTES, files.length);
    const until =
      start + (mirror === undefined && files.length <= PIECES ? MAX_SAMPLE_BYTES / files.length : share);
    const enoughRows = this.rows + SAMPLE_ROWS / files.length;
    const hasEnough = (): boolean =>
      scanner.position > start + share && (this.rows >= enoughRows || this.parsedBytes > MAX_PARSED_BYTES);
    yield* this.read({ ...whole, until: Math.ceil(until) }, () => isSettled() || hasEnough());
  }

  /** A mistake is left for the scan, which may never get so far, or may meet an earlier one. */
  private *readPiece(file: TextFile, { start, end }: Range, isSettled: () => boolean): Pausable<void> {
    const lineEnd = file.bytes(start, end - start).indexOf(LF);
    try {
      if (lineEnd >= 0)
        yield* this.read({ file, layout: 'lines', start: start + lineEnd, until: end }, isSettled);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
    }
  }

  private *read(stretch: Stretch, isEnough: () => boolean, maxRows = Infinity): Pausable<void> {
    const { scanner } = this;
    scanner.begin(stretch);
    for (let left = maxRows; left > 0 && !isEnough(); ) {
      const from = scanner.position;
      const rows = scanner.scan(this.columns, Math.min(left, this.batchRows));
      if (rows === undefined) return;
      this.learn(rows);
      this.bytes += scanner.position - from;
      left -= rows;
      yield;
    }
  }

  private learn(batchRows: number): void {
    const { scanner } = this;
    const odd = new Set([...scanner.leftovers(this.columns)].map(({ row }) => row));
    for (const row of odd) {
      this.profile.learn(scanner.parse(row), this.options.maxDepth);
      this.parsedBytes += scanner.placeOf(row, 'end') - scanner.placeOf(row, 'start');
    }
    this.rows += batchRows;
    this.batchRows += batchRows;
    const schema = odd.size === 0 ? this.schema : this.inferred();
    if (odd.size === 0 || JSON.stringify(schema) === JSON.stringify(this.schema)) return;
    this.schema = schema;
    this.changedAt = this.rows;
    this.columns.free();
    this.columns = this.newColumns();
  }

  /** Declared columns are left aside until the end, so that the profile learns how the files spell their keys. */
  private inferred(): Schema {
    return inferSchema(this.profile, Infinity, { ...this.options, columns: undefined });
  }

  private newColumns(): Columns {
    return new Columns(this.workspace, this.schema, [...columnsOf(this.schema).keys()], true);
  }
}
