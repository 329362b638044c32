/** A query that runs on Trino, as the statement sees one of our own. A page is fetched only when its rows are wanted. */
import { setImmediate } from 'node:timers/promises';
import { type Consumer, type Progress } from '../../actors/index.ts';
import { chunksOfValues, type Owner } from '../../operators/index.ts';
import { asSqlError, type ColumnRef, constant, SqlError } from '../../planner/index.ts';
import type { Page, Rows } from './pages.ts';
import { datumOf } from './values.ts';

export interface RemoteQuery {
  readonly columns: readonly ColumnRef[];
  pages(signal: AbortSignal): AsyncGenerator<Page, void>;
}

/** So many take a few milliseconds to convert. */
const VALUES_AT_ONCE = 4096;

export class RemoteExecution {
  /** Settles, and never rejects, once Trino has sent all or has been told to stop. */
  readonly ended: Promise<void>;
  error: SqlError | undefined;
  progress: Progress = { fraction: 0, stages: [] };
  rowsScanned = 0;
  private readonly pieces: AsyncGenerator<Rows, void>;
  private end = (): void => {};
  private isOver = false;

  constructor(
    private readonly query: RemoteQuery,
    private readonly consumer: Consumer,
    private readonly owner: Owner,
    /** Its statement's. Whoever aborts it also calls `cancel`. */
    private readonly signal: AbortSignal,
  ) {
    this.pieces = this.fetchPieces();
    this.ended = new Promise<void>((resolve) => {
      this.end = resolve;
    });
  }

  /** Gives the consumer some more rows. False at the end. */
  async read(): Promise<boolean> {
    try {
      const { done, value } = await this.pieces.next();
      this.signal.throwIfAborted();
      if (done) {
        this.isOver = true;
        this.end();
      } else this.deliver(value);
      return !done;
    } catch (error) {
      await this.cancel(asSqlError(error));
      throw this.error;
    }
  }

  cancel(error: SqlError): Promise<void> {
    if (this.isOver) return this.ended;
    this.isOver = true;
    this.error = error;
    this.pieces.return().then(this.end, this.end);
    return this.ended;
  }

  private async *fetchPieces(): AsyncGenerator<Rows, void> {
    const rowsAtOnce = Math.ceil(VALUES_AT_ONCE / this.query.columns.length);
    for await (const { rows, fractionDone, rowsScanned } of this.query.pages(this.signal)) {
      this.progress = { fraction: fractionDone ?? this.progress.fraction, stages: [] };
      this.rowsScanned = rowsScanned ?? this.rowsScanned;
      for (let first = 0; first < rows.length; first += rowsAtOnce) {
        if (first > 0) await setImmediate();
        yield rows.slice(first, first + rowsAtOnce);
      }
    }
  }

  private deliver(data: Rows): void {
    const { columns } = this.query;
    if (data.some((row) => row.length !== columns.length))
      throw new SqlError('REMOTE_ERROR', 'Trino sent rows with other columns than the query has');
    const rows = data.map((row) => columns.map(({ type }, at) => constant(datumOf(row[at], type), type)));
    for (const chunk of chunksOfValues({ kind: 'values', inputs: [], columns, rows }, this.owner))
      this.consumer.accept(chunk);
  }
}
