/** A result that is read as it is made. A block is taken from the query only when the last one is used up. */
import type { RecordBatch } from 'apache-arrow';
import type { Chunk } from '../operators/index.ts';
import { asSqlError, SqlError } from '../planner/index.ts';
import type { Column, Request } from './options.ts';
import { arrowBuilder, loadArrow } from './results/arrow.ts';
import { describeColumns, type ResultColumn } from './results/columns.ts';
import { rowReader, VALUES_AT_ONCE } from './results/rows.ts';
import type { Session } from './session.ts';
import type { StatementRun } from './statements/run.ts';
import type { QueryStats } from './statements/stats.ts';

/** Makes the function that turns a chunk into a stream's items. */
type Conversion = (
  columns: readonly ResultColumn[],
  request: Request,
) => (chunk: Chunk, into: unknown[]) => void;

const DONE = { done: true, value: undefined } as const;

export class RowStream<Row> implements AsyncIterable<Row> {
  private started: Promise<{ run: StatementRun; request: Request }> | undefined;
  private run: StatementRun | undefined;
  private finished: StatementRun | undefined;
  private accept: ((chunk: Chunk) => void) | undefined;
  private readonly consumer = {
    accept: (chunk: Chunk): void => this.accept?.(chunk),
    maxValues: VALUES_AT_ONCE,
  };
  private isTaken = false;

  /** @internal Use `Database.stream`. */
  constructor(
    private readonly session: Session,
    private readonly request: () => Request,
  ) {}

  /** Set once the last row has been read. */
  get stats(): QueryStats | undefined {
    return this.finished?.stats;
  }

  /** Starts the query, if reading has not. */
  async columns(): Promise<Column[]> {
    return describeColumns((await this.start()).run.columns);
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<Row> {
    return this.items(() => Promise.resolve(rowReader));
  }

  /** The result as Arrow record batches, in place of rows. */
  batches(): AsyncIterableIterator<RecordBatch> {
    return this.items(async () => {
      this.consumer.maxValues = Infinity;
      const library = await loadArrow();
      return (columns) => {
        const builder = arrowBuilder(library, columns);
        return (chunk, into) => into.push(builder.batch(chunk));
      };
    });
  }

  /** Cancels the query, as `break` does. */
  async close(): Promise<void> {
    this.isTaken = true;
    await this.run?.cancel(new SqlError('CANCELLED', 'The stream was closed'));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private start(): Promise<{ run: StatementRun; request: Request }> {
    this.started ??= (async () => {
      const request = this.request();
      const run = this.session.start(request, () => this.consumer);
      this.run = run;
      await run.started;
      return { run, request };
    })().catch((error: unknown) => Promise.reject(asSqlError(error)));
    return this.started;
  }

  /** Written by hand because an async generator costs several promises for each row. */
  private items<Item>(conversion: () => Promise<Conversion>): AsyncIterableIterator<Item> {
    if (this.isTaken) throw new SqlError('QUERY_VALIDATION', 'A stream can be read only once');
    this.isTaken = true;
    let items: Item[] = [];
    let position = 0;
    let isDone = false;
    let refilling: Promise<void> | undefined;

    const refill = async (): Promise<void> => {
      try {
        const { run, request } = await this.start();
        if (this.accept === undefined) {
          const convert = (await conversion())(run.columns, request);
          this.accept = (chunk) => convert(chunk, items);
        }
        items = [];
        position = 0;
        if (await run.read()) return;
        this.finished = run;
        isDone = true;
      } catch (error) {
        items = [];
        if (isDone) return;
        isDone = true;
        await this.close();
        throw asSqlError(error);
      } finally {
        refilling = undefined;
      }
    };
    const next = (): Promise<IteratorResult<Item>> => {
      if (refilling === undefined && position < items.length) {
        return Promise.resolve({ done: false, value: items[position++] });
      }
      if (isDone) return Promise.resolve(DONE);
      refilling ??= refill();
      return refilling.then(next);
    };
    const iterator: AsyncIterableIterator<Item> = {
      next,
      return: async () => {
        isDone = true;
        items = [];
        await this.close();
        return DONE;
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}
