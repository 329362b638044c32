import type { Table } from 'apache-arrow';
import { asSqlError, required, SqlError } from '../planner/index.ts';
import { inserting, type Loader, type RowSource, registering } from './loading/index.ts';
import {
  type QueryOptions,
  type QueryResult,
  type RegisterOptions,
  readRequest,
  type StatementOptions,
} from './options.ts';
import { type ArrowBuilder, arrowBuilder, loadArrow } from './results/arrow.ts';
import { describeColumns } from './results/columns.ts';
import { rowReader } from './results/rows.ts';
import type { Session } from './session.ts';
import type { SqlFragment } from './sql-tag.ts';
import { RowStream } from './stream.ts';
import type { ArgumentsOf, FunctionOptions } from './user-functions.ts';

const sessions = new WeakMap<Connection, Session>();

export function sessionOf(connection: Connection): Session {
  return required(sessions.get(connection), 'session');
}

/** A session of a database, with its own settings, transaction and temporary tables. */
export class Connection {
  /** @internal Use `Database.connect`. */
  constructor(private readonly session: Session) {
    sessions.set(this, session);
  }

  /** Whether it is between `BEGIN` and `COMMIT` or `ROLLBACK`. */
  get isInTransaction(): boolean {
    return this.session.transaction !== undefined;
  }

  /**
   * Runs one statement and gives all its rows.
   * @example
   * const { rows } = await db.query<{ n: number }>(sql`SELECT count(*) AS n FROM 'trips.csv' WHERE km > ${10}`);
   * @throws {SqlError} Whose `code` says what kind of failure it is.
   */
  async query<Row = Record<string, unknown>>(
    query: string | SqlFragment,
    options: QueryOptions = {},
  ): Promise<QueryResult<Row>> {
    return reported(async () => {
      const request = readRequest(query, options);
      const rows: Row[] = [];
      const run = this.session.start(request, (columns) => {
        const read = rowReader(columns, request);
        return { accept: (chunk) => read(chunk, rows), restart: () => rows.splice(0) };
      });
      await run.finish();
      const { columns, stats, rowCount } = run;
      return { rows, columns: describeColumns(columns), stats, ...(rowCount !== undefined && { rowCount }) };
    });
  }

  /** Runs statements one after another, and drops their rows. */
  exec(script: string | SqlFragment, options: QueryOptions = {}): Promise<void> {
    return reported(() => this.session.runScript(readRequest(script, options)));
  }

  /**
   * Gives rows as they are read, to `for await` or `pipeline()`. The query starts at the first read, runs only a few
   * blocks ahead, and is cancelled by `break`.
   */
  stream<Row = Record<string, unknown>>(
    query: string | SqlFragment,
    options: QueryOptions = {},
  ): RowStream<Row> {
    return new RowStream(this.session, () => readRequest(query, options));
  }

  /** Gives the result as an Apache Arrow table, which owns its memory. */
  arrow(query: string | SqlFragment, options: QueryOptions = {}): Promise<Table> {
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

  /**
   * Makes a table in memory of a copy of the rows, and replaces any that was registered under that name. It is never
   * saved. All sessions see one that was registered on the database, and only that session one registered on a session.
   * @example
   * await db.register('users', [{ id: 1, born: '1990-05-17' }], { columns: { born: 'DATE' } });
   */
  register(name: string, rows: RowSource, options: RegisterOptions = {}): Promise<void> {
    return reported(async () => {
      const { columns = {}, ...others } = options;
      await load(this.session, registering(name, rows, columns, this.session.isFirst), others);
    });
  }

  /**
   * Adds all the rows to a table, or none. A column that a row leaves out gets its default. There may be more rows
   * than fit in memory.
   * @example
   * const { rowCount } = await db.insert('events', other.stream('FROM events'));
   */
  insert(table: string, rows: RowSource, options: StatementOptions = {}): Promise<{ rowCount: number }> {
    return reported(() => load(this.session, inserting(table, rows), options));
  }

  /**
   * Defines a SQL function, and replaces any of that name. `body` runs on this thread, and what it throws is the
   * `cause` of its statement's error. All sessions see one that was defined on the database.
   * @example
   * db.function('km', { args: ['DOUBLE'], returns: 'DOUBLE' }, (miles) => miles * 1.609);
   */
  function<const Options extends FunctionOptions>(
    name: string,
    options: Options,
    body: (...args: ArgumentsOf<Options>) => unknown,
  ): this {
    this.session.checkOpen();
    this.session.userFunctions.define(name, options, body);
    return this;
  }

  /**
   * Commits what `work` does through `tx` if it returns, and rolls it back if it throws. `tx` starts with this
   * session's settings and sees its temporary tables. Statements on the session itself stay outside.
   */
  transaction<Result>(work: (tx: Connection) => Result | Promise<Result>): Promise<Result> {
    return runTransaction(this.session, work);
  }

  /** Cancels its running statements, rolls back its transaction and drops its temporary tables. */
  close(): Promise<void> {
    return this.session.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

async function load(
  session: Session,
  loader: Loader,
  options: StatementOptions,
): Promise<{ rowCount: number }> {
  const run = session.load(loader, readRequest('', options));
  await run.finish();
  return { rowCount: run.rowCount ?? 0 };
}

async function runTransaction<Result>(
  outer: Session,
  work: (tx: Connection) => Result | Promise<Result>,
): Promise<Result> {
  if (typeof work !== 'function') throw new SqlError('QUERY_VALIDATION', 'transaction takes a function');
  const session = outer.forTransaction();
  const tx = new Connection(session);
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

export async function reported<Result>(call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (error) {
    throw asSqlError(error);
  }
}
