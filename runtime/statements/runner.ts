import type { Consumer, Execution } from '../../actors/index.ts';
import type { Owner, TableTarget } from '../../operators/index.ts';
import type { ColumnIds, Query } from '../../planner/index.ts';
import type { Prepared } from './prepare.ts';

/** How the parts of a statement run their queries: one at a time, under its settings, signal and timeout. */
export interface Runner {
  readonly ids: ColumnIds;
  /** The database, which owns the segments that a query has committed. */
  readonly owner: Owner;
  readonly memoryLimit: number;
  prepare(query: Query, target?: TableTarget): Prepared;
  /** Settles when the query has ended. */
  complete(prepared: Prepared, consumer: Partial<Consumer>, role?: Role): Promise<Execution>;
  /** Has something run when the statement ends, however it ends. */
  atEnd(release: () => void): void;
}

/** The statement's statistics are those of its main query. A timed one is that of EXPLAIN ANALYZE. */
export type Role = 'main' | 'timed' | 'side';
