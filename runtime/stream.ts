/** A result that is read as it is made. A block is taken from the query only when the last one is used up. */
import type { RecordBatch } from 'apache-arrow';
import type { Chunk } from '../operators/index.ts';
import { asSqlError, SqlError } from '../planner/index.ts';
import type { Column, Request } from './options.ts';
import {
  arrowBuilder,
  describeColumns,
  loadArrow,
  type ResultColumn,
  rowReader,
  VALUES_AT_ONCE,
} from './results/index.ts';
import type { Session } from './session.ts';
import type { StatementRun } from './statements/run.ts';
import type { QueryStats } from './statements/stats.ts';

/** Turns a chunk into a stream's items. */
type Conversion = (chunk: Chunk, into: unknown[]) => void;
type Converter = (columns: readonly ResultColumn[], request: Request) => Conversion;

const DONE = { done: true, value: undefined } as const;

/** Where the query leaves its items. Nothing leads from here to the stream, which can thus be collected while it runs. */
class Tray {
  items: unknown[] = [];
  maxValues = VALUES_AT_ONCE;
  convert: Conversion | undefined;
  readonly sink = (): Tray => this;

  accept(chunk: Chunk): void {
    this.convert?.(chunk, this.items);
  }
}

/** A stream that is dropped would otherwise hold its memory, and its version's files, until the database closed. */
const dropped = new FinalizationRegistry<StatementRun>(
  (run) => void run.cancel(new SqlError('CANCELLED', 'The stream was dropped before its end')),
);

async function toBatches(): Promise<Converter> {
  const library = await loadArrow();
  return (columns) => {
    const builder = arrowBuilder(library, columns);
    return (chunk, into) => into.push(builder.batch(chunk));
  };
}

export class RowStream<Row> implements AsyncIterable<Row> {
  private started: Promise<{ run: StatementRun; request: Request }> | undefined;
  private run: StatementRun | undefined;
  private finished: StatementRun | undefined;
  private readonly tray = new Tray();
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
    const batches = this.items<RecordBatch>(toBatches);
    this.tray.maxValues = Infinity;
    return batches;
  }

  /** Cancels the query, as `break` does. */
  async close(): Promise<void> {
    this.isTaken = true;
    dropped.unregister(this);
    await this.run?.cancel(new SqlError('CANCELLED', 'The stream was closed'));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private start(): Promise<{ run: StatementRun; request: Request }> {
    this.started ??= (async () => {
      const request = this.request();
      const run = this.session.start(request, this.tray.sink);
      this.run = run;
      dropped.register(this, run, this);
      await run.started;
      return { run, request };
    })().catch((error: unknown) => Promise.reject(asSqlError(error)));
    return this.started;
  }

  /** Written by hand because an async generator costs several promises for each row. */
  private items<Item>(converter: () => Promise<Converter>): AsyncIterableIterator<Item> {
    if (this.isTaken) throw new SqlError('QUERY_VALIDATION', 'A stream can be read only once');
    this.isTaken = true;
    const { tray } = this;
    let items: Item[] = [];
    let position = 0;
    let isDone = false;
    let refilling: Promise<void> | undefined;

    const refill = async (): Promise<void> => {
      try {
        const { run, request } = await this.start();
        tray.convert ??= (await converter())(run.columns, request);
        tray.items = items = [];
        position = 0;
        if (await run.read()) return;
        dropped.unregister(this);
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
