/** Ways to look inside the engine, for tests and benchmarks. */
import type { Worker } from 'node:worker_threads';
import { liveActors, pool } from '../actors/index.ts';
import { arena, packedPages, vocabularyPages } from '../operators/index.ts';
import { atOnce, ColumnIds, parse, SqlError } from '../planner/index.ts';
import { sessionOf } from './connection.ts';
import type { Database } from './database.ts';
import { bindStatement, prepare } from './statements/prepare.ts';

/** Counts over the whole process, caches aside. Both are 0 once every database is closed. */
export function inspectEngine(): { pagesInUse: number; liveActors: number } {
  const cached = packedPages() + inspectCaches().pages;
  return { pagesInUse: arena().pagesInUse() - cached, liveActors: liveActors() };
}

/** The column caches of the whole process. There are no pins while no query runs. */
export function inspectCaches(): { pages: number; pins: number } {
  const { evictable } = arena();
  return { pages: evictable.pagesInUse() + vocabularyPages(), pins: evictable.pins.held().length };
}

/** The pool's threads. Terminating one shows what a crash does. */
export function workerThreads(): readonly Worker[] {
  return pool().workers;
}

/** The WebAssembly that a query compiles to. The query is not run. */
export function compiledModule(db: Database, text: string): Promise<Uint8Array> {
  return new Promise((resolve) => {
    const { settings } = sessionOf(db);
    const snapshot = sessionOf(db).snapshot();
    try {
      const ids = new ColumnIds();
      const [statement] = parse(text);
      const bound =
        statement?.kind === 'query' ? bindStatement(statement, snapshot, [], settings, ids) : undefined;
      if (bound?.kind !== 'query') throw new SqlError('QUERY_VALIDATION', 'Expected a query');
      resolve(atOnce(prepare(bound.query, ids, settings)).program.bytes);
    } finally {
      snapshot.release();
    }
  });
}

export {
  type Fault,
  type Injection,
  injectFault,
  pretendLarge,
  slowThread,
  squeeze,
} from '../actors/index.ts';
export { type Disk, type DiskFile, REAL_DISK, replaceDisk } from './storage/disk/index.ts';
