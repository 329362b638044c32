import type { Consumer, Executable, Execution, Log } from '../../actors/index.ts';
import type { Target } from '../../operators/index.ts';
import type {
  Catalog,
  ColumnIds,
  Functions,
  Query,
  StagedQuery,
  Table,
  Values,
} from '../../planner/index.ts';
import type { FileAccess, Inputs } from '../files/index.ts';
import type { Settings } from '../settings.ts';
import type { Storage } from '../storage/storage.ts';
import type { TrinoClient } from '../trino/client.ts';
import type { RemoteQuery } from '../trino/execution.ts';
import type { UserFunctions } from '../user-functions.ts';
import type { Views } from '../views/views.ts';

/** Tables that a session has besides those of the database, and that no listing shows. */
export type SystemTables = (name: string, catalog: Catalog) => Table | undefined;

/** How the parts of a statement run their queries: one at a time, under its settings, signal and timeout. */
export interface Runner {
  readonly ids: ColumnIds;
  readonly functions: Functions;
  readonly userFunctions: UserFunctions;
  readonly systemTables?: SystemTables;
  readonly storage: Storage;
  readonly log: Log;
  readonly views: Views;
  readonly settings: Settings;
  readonly files: FileAccess;
  readonly inputs: Inputs;
  readonly trino: TrinoClient | undefined;
  /** Whether it runs between BEGIN and COMMIT. */
  readonly isInTransaction: boolean;
  prepare(query: Query, target?: Target, role?: Role): Executable;
  /** The same, for a query of the user's, which may be large. It lets the event loop turn. */
  prepareInSlices(query: Query, target: Target | undefined, role: Role): Promise<Executable>;
  /** The plan that `prepare` would start with, for a main query. */
  plan(query: Query): StagedQuery;
  /** Settles when the query has ended. */
  complete(prepared: Executable, consumer: Partial<Consumer>, role?: Role): Promise<Execution>;
  /** Gives the statement's rows to its caller now. False, and does nothing, if the caller reads them as a stream. */
  deliver(rows: Query | Values): Promise<boolean>;
  /** Waits for the statements that asked before with these keys. The turn lasts until the end, or until it is passed. */
  takeTurn(...keys: readonly unknown[]): Promise<() => void>;
  /** False if it was cancelled, or ran out of time, first. */
  waitFor(event: Promise<unknown>): Promise<boolean>;
  /** Waits for work on the main thread. Throws if that fails, or the statement is cancelled or runs out of time first. */
  awaitWork(work: Promise<unknown>): Promise<void>;
  /** It is aborted when the statement is cancelled or runs out of time. */
  signal(): AbortSignal;
  /** Throws if the statement has been cancelled or has run out of time. */
  checkInterrupted(): void;
  /** Has something run when the statement ends, however it ends. */
  atEnd(release: () => void): void;
}

/** The statement's statistics are those of its main query. A timed one is that of EXPLAIN ANALYZE. */
export type Role = 'main' | 'timed' | 'side';

/** What is left when a statement's work is done: a query that gives its rows, and the number that it changed. */
export interface Remainder {
  readonly query?: Query;
  /** Set if Trino is to run that query. */
  readonly remote?: RemoteQuery;
  readonly rowCount?: number;
}
