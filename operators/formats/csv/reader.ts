/**
 * Reads morsels, which are ranges of bytes. A morsel has the rows that start within it, but only the morsel
 * before can tell where the first one does, since a line break may lie inside quotes.
 *
 *   guess the start → mark the morsel → wait for the true start → (mark again) → publish the end → give rows
 *
 * Invariant: the end is published before any row is given. So a reader waits only for earlier morsels to be
 * marked, never for their rows to be consumed, and while the guesses hold all of them are marked at once.
 * The file is read only by steps that change nothing until they succeed, so any of them may throw `NotFetched`.
 */
import { required } from '../../../planner/index.ts';
import { arena, type Chunk, NO_CHUNK, rewindHeap } from '../../memory/index.ts';
import { PathColumnReader } from '../files/path-columns.ts';
import { type TextMorsel, TextMorsels } from '../files/text-morsels.ts';
import type { Reader, ReaderContext, Wait } from '../source.ts';
import { asLate, misfit, misfitError } from './bad-rows.ts';
import { type Bench, benchFor, ColumnReader } from './column-reader.ts';
import type { CsvDetails, CsvFile } from './description.ts';
import { Ledger } from './ledger.ts';
import { Rows } from './rows.ts';
import { Sieve } from './sieve.ts';

/** Each morsel has one shared word: 0, and then 1 more than the bytes by which its last row overhangs. */
export const SHARED_BYTES_A_MORSEL = 4;

export type Morsel = TextMorsel<CsvFile>;

export class CsvReader implements Reader {
  protected readonly bench: Bench;
  private readonly columns: readonly (ColumnReader | PathColumnReader)[];
  private readonly ledger: Ledger | undefined;
  private sieve: Sieve | undefined;
  private readonly morsels: TextMorsels<CsvFile>;
  private morsel: Morsel | undefined;
  private guess: Rows | 'untried' | undefined;
  private rows: Rows | undefined;

  constructor(
    protected readonly details: CsvDetails,
    private readonly context: ReaderContext,
  ) {
    this.morsels = new TextMorsels(details.files, details.morselBytes);
    this.bench = benchFor(context.workspace, details.columns.length);
    this.ledger = details.ledger && new Ledger(details.ledger);
    this.columns = details.planned.map((column) => {
      const { type, values } = details.scanColumns[column];
      return values === undefined
        ? new ColumnReader(this.bench, details.columns[column].format)
        : new PathColumnReader(this.bench, type, values);
    });
  }

  open(index: number): void {
    this.morsel = this.morsels.open(index);
    this.guess = 'untried';
    this.rows = undefined;
  }

  next(): Chunk | Wait | undefined {
    const morsel = required(this.morsel, 'open morsel');
    if (this.rows === undefined) {
      if (this.guess === 'untried' && this.trueStart(morsel) === undefined)
        this.guess = Rows.guess(this.bench.window, morsel, morsel.from, morsel.to);
      const start = this.trueStart(morsel);
      if (start === undefined) {
        return {
          on: `the other readers of ${morsel.source.path}`,
          by: 'peers',
          isOver: () => this.trueStart(morsel) !== undefined,
        };
      }
      this.rows = this.settle(morsel, start);
      this.begin(morsel, this.rows);
    }
    const step = this.rows.next(this.bench.batchRows);
    if (step === undefined) return this.finish(morsel, this.rows);
    if (!morsel.source.dialect.skipsBadRows) return this.convert(morsel, step.rows);
    this.sieve ??= new Sieve(this.bench, this.details.columns);
    const { rows, bad } = this.sieve.sift(morsel.source, step);
    if (bad.length > 0) this.ledger?.noteBadRows(morsel.index);
    return this.convert(morsel, rows);
  }

  close(): void {
    this.morsels.close();
  }

  protected begin(morsel: Morsel, rows: Rows): void {
    this.publishEnd(morsel, rows);
  }

  protected finish(_morsel: Morsel, _rows: Rows): undefined {
    return undefined;
  }

  protected publishEnd({ index, to }: Morsel, { end }: Rows): void {
    Atomics.store(arena().words, this.wordOf(index), end - to + 1);
    this.context.wakeOthers();
  }

  protected convert({ file, source }: Morsel, rows: number): Chunk {
    const { window, heap } = this.bench;
    if (rows === 0) return NO_CHUNK;
    rewindHeap(heap);
    const vectors = this.columns.map((reader, index) => {
      if (reader instanceof PathColumnReader) return reader.read(this.morsels.fileIndex);
      const planned = this.details.planned[index];
      const [column, field] = [this.details.columns[planned], source.fields[planned]];
      const cell = reader.convert(source.dialect, rows, field);
      if (cell === undefined) return reader.result;
      const error = misfitError(
        file,
        column,
        misfit(column, field, cell.text),
        window.startOf(cell.row, field),
      );
      throw column.format.inferred ? asLate(error, source, window.startOf(cell.row)) : error;
    });
    return { rows, vectors };
  }

  private wordOf(morsel: number): number {
    return (this.context.shared + morsel * SHARED_BYTES_A_MORSEL) >>> 2;
  }

  private trueStart({ index, source, from }: Morsel): number | undefined {
    if (from === source.dataStart) return from;
    const published = Atomics.load(arena().words, this.wordOf(index - 1));
    return published === 0 ? undefined : from + published - 1;
  }

  private settle(morsel: Morsel, start: number): Rows {
    const { guess, bench } = this;
    const rows =
      guess instanceof Rows && guess.start === start
        ? guess
        : Rows.from(bench.window, morsel, start, morsel.to);
    this.ledger?.noteRows(
      morsel.index,
      start - morsel.from,
      start < rows.end ? bench.window.countLines(start, rows.end) : 0,
    );
    return rows;
  }
}
