/** The public face of a session. It imports only types, so importing the package does not load the engine. */
import type { Table } from 'apache-arrow';
import type { Calls } from './calls.ts';
import type { RowSource } from './loading/index.ts';
import type { QueryOptions, QueryResult, RegisterOptions, StatementOptions } from './options.ts';
import type { Session } from './session.ts';
import type { SqlFragment } from './sql-tag.ts';
import type { RowStream } from './stream.ts';
import type { ArgumentsOf, FunctionOptions } from './user-functions.ts';

const sessions = new WeakMap<Connection, Session>();

/** @internal */
export function sessionOf(connection: Connection): Session {
  return sessions.get(connection) as Session;
}

/** A session of a database, with its own settings, transaction and temporary tables. */
export class Connection {
  /** @internal */
  protected readonly calls: Calls;

  /** @internal Use `Database.connect`. */
  constructor(calls: Calls) {
    this.calls = calls;
    sessions.set(this, calls.session);
  }

  /** Whether it is between `BEGIN` and `COMMIT` or `ROLLBACK`. */
  get isInTransaction(): boolean {
    return this.calls.session.transaction !== undefined;
  }

  /**
   * Runs one statement and gives all its rows.
   * @example
   * const { rows } = await db.query<{ n: number }>(sql`SELECT count(*) AS n FROM 'trips.csv' WHERE km > ${10}`);
   * @throws {SqlError} Whose `code` says what kind of failure it is.
   */
  query<Row = Record<string, unknown>>(
    query: string | SqlFragment,
    options: QueryOptions = {},
  ): Promise<QueryResult<Row>> {
    return this.calls.query(query, options);
  }

  /** Runs statements one after another, and drops their rows. */
  exec(script: string | SqlFragment, options: QueryOptions = {}): Promise<void> {
    return this.calls.exec(script, options);
  }

  /**
   * Gives rows as they are read, to `for await` or `pipeline()`. The query starts at the first read, runs only a few
   * blocks ahead, and is cancelled by `break`.
   */
  stream<Row = Record<string, unknown>>(
    query: string | SqlFragment,
    options: QueryOptions = {},
  ): RowStream<Row> {
    return this.calls.stream(query, options);
  }

  /** Gives the result as an Apache Arrow table, which owns its memory. */
  arrow(query: string | SqlFragment, options: QueryOptions = {}): Promise<Table> {
    return this.calls.arrow(query, options);
  }

  /**
   * Makes a table in memory of a copy of the rows, and replaces any that was registered under that name. It is never
   * saved. All sessions see one that was registered on the database, and only that session one registered on a session.
   * @example
   * await db.register('users', [{ id: 1, born: '1990-05-17' }], { columns: { born: 'DATE' } });
   */
  register(name: string, rows: RowSource, options: RegisterOptions = {}): Promise<void> {
    return this.calls.register(name, rows, options);
  }

  /**
   * Adds all the rows to a table, or none. A column that a row leaves out gets its default. There may be more rows
   * than fit in memory.
   * @example
   * const { rowCount } = await db.insert('events', other.stream('FROM events'));
   */
  insert(table: string, rows: RowSource, options: StatementOptions = {}): Promise<{ rowCount: number }> {
    return this.calls.insert(table, rows, options);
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
    this.calls.session.checkOpen();
    this.calls.session.userFunctions.define(name, options, body);
    return this;
  }

  /**
   * Commits what `work` does through `tx` if it returns, and rolls it back if it throws. `tx` starts with this
   * session's settings and sees its temporary tables. Statements on the session itself stay outside.
   */
  transaction<Result>(work: (tx: Connection) => Result | Promise<Result>): Promise<Result> {
    return this.calls.transaction(work);
  }

  /** Cancels its running statements, rolls back its transaction and drops its temporary tables. */
  close(): Promise<void> {
    return this.calls.session.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
