/** What the methods of a `Connection` do. */
import type { Table } from 'apache-arrow';
import { asSqlError, SqlError } from '../planner/index.ts';
import { Connection } from './connection.ts';
import { inserting, type Loader, type RowSource, registering } from './loading/index.ts';
import {
  type QueryOptions,
  type QueryResult,
  type RegisterOptions,
  readRequest,
  type StatementOptions,
} from './options.ts';
import {
  type ArrowBuilder,
  arrowBuilder,
  describeColumns,
  heapGuard,
  loadArrow,
  rowReader,
  VALUES_AT_ONCE,
} from './results/index.ts';
import { Session } from './session.ts';
import type { SqlFragment } from './sql-tag.ts';
import { RowStream } from './stream.ts';

type Text = string | SqlFragment;

export class Calls {
  constructor(readonly session: Session) {}

  query<Row>(query: Text, options: QueryOptions): Promise<QueryResult<Row>> {
    return reported(async () => {
      const request = readRequest(query, options);
      const rows: Row[] = [];
      const run = this.session.start(request, (columns) => {
        const read = rowReader(columns, request);
        const checkHeap = heapGuard(rows);
        return {
          accept(chunk) {
            read(chunk, rows);
            checkHeap();
          },
          maxValues: VALUES_AT_ONCE,
          restart: () => rows.splice(0),
        };
      });
      await run.finish();
      const { columns, stats, rowCount } = run;
      return { rows, columns: describeColumns(columns), stats, ...(rowCount !== undefined && { rowCount }) };
    });
  }

  exec(script: Text, options: QueryOptions): Promise<void> {
    return reported(() => this.session.runScript(readRequest(script, options)));
  }

  stream<Row>(query: Text, options: QueryOptions): RowStream<Row> {
    return new RowStream(this.session, () => readRequest(query, options));
  }

  arrow(query: Text, options: QueryOptions): Promise<Table> {
    return reported(async () => {
      const request = readRequest(query, options);
      const library = await loadArrow();
      let builder: ArrowBuilder = arrowBuilder(library, []);
      const run = this.session.start(request, (columns) => {
        const restart = (): void => {
          builder = arrowBuilder(library, columns);
        };
        restart();
        return { accept: (chunk) => builder.append(chunk), restart };
      });
      await run.finish();
      return builder.finish();
    });
  }

  register(name: string, rows: RowSource, options: RegisterOptions): Promise<void> {
    return reported(async () => {
      const { columns = {}, ...others } = options;
      await this.load(registering(name, rows, columns, this.session.isFirst), others);
    });
  }

  insert(table: string, rows: RowSource, options: StatementOptions): Promise<{ rowCount: number }> {
    return reported(() => this.load(inserting(table, rows), options));
  }

  async transaction<Result>(work: (tx: Connection) => Result | Promise<Result>): Promise<Result> {
    if (typeof work !== 'function') throw new SqlError('QUERY_VALIDATION', 'transaction takes a function');
    const session = this.session.forTransaction();
    const tx = new Connection(new Calls(session));
    try {
      await tx.exec('BEGIN');
      const result = await work(tx);
      // The work may have ended the transaction itself.
      if (session.transaction !== undefined) await tx.exec('COMMIT');
      else session.checkOpen();
      return result;
    } finally {
      await session.close();
    }
  }

  connect(): Connection {
    const { engine } = this.session;
    engine.checkOpen();
    return new Connection(new Calls(new Session(engine, false)));
  }

  metrics(): Promise<string> {
    const { engine } = this.session;
    return reported(() => {
      engine.checkOpen();
      return engine.metrics.text();
    });
  }

  closeDatabase(): Promise<void> {
    return reported(() => this.session.engine.close());
  }

  private async load(loader: Loader, options: StatementOptions): Promise<{ rowCount: number }> {
    const run = this.session.load(loader, readRequest('', options));
    await run.finish();
    return { rowCount: run.rowCount ?? 0 };
  }
}

export async function reported<Result>(call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (error) {
    throw asSqlError(error);
  }
}
