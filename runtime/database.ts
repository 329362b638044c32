import { availableParallelism } from 'node:os';
import { threads } from '../actors/threads.ts';
import { SqlError } from '../planner/errors.ts';
import { Connection, sessionOf } from './connection.ts';
import type { OpenOptions } from './options.ts';
import type { RefreshTask } from './views/report.ts';

/**
 * Opens the database in a folder, which is made if it is missing. Without a path, it is a new one in memory.
 * @example
 * await using db = await open('./data', { memoryLimit: '1GB' });
 */
export async function open(path?: string, options: OpenOptions = {}): Promise<Database> {
  // A thread takes as long to load the engine as we do, so it begins first, if there is a core for it.
  if (options?.scheduleSeed === undefined && availableParallelism() > 1) startFirstThread();
  const { openEngine } = await import('./opening.ts');
  return new Database(await openEngine(path, options));
}

function startFirstThread(): void {
  try {
    threads(1);
  } catch {
    // The pool meets the same refusal, and has the query that needs a thread report it.
  }
}

/** A database, which is also its first session. */
export class Database extends Connection {
  /** Another session. It starts with the settings that `open` was given. */
  connect(): Connection {
    return this.calls.connect();
  }

  /** Calls `listener` whenever a refresh of a materialized view has ended in this process, with its row of `tasks()`. */
  on(event: 'refresh', listener: (task: RefreshTask) => unknown): this {
    if (event !== 'refresh' || typeof listener !== 'function')
      throw new SqlError('QUERY_VALIDATION', "on takes the event 'refresh' and a function");
    sessionOf(this).engine.views.listeners.add(listener);
    return this;
  }

  off(_event: 'refresh', listener: (task: RefreshTask) => unknown): this {
    sessionOf(this).engine.views.listeners.delete(listener);
    return this;
  }

  /** Counters and gauges of this database, in Prometheus's text format. */
  metrics(): Promise<string> {
    return this.calls.metrics();
  }

  /** Cancels the running statements of all sessions, rolls back their transactions, and frees the memory. */
  override close(): Promise<void> {
    return this.calls.closeDatabase();
  }
}
