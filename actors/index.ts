/**
 * Runs a compiled query. Each instance of each stage is an actor on a thread of the pool; actors pass blocks
 * through bounded mailboxes or files; and a supervisor on the main thread sees the query to its end, whatever happens.
 */
export { slowThread, wakeAll } from './doorbell.ts';
export { type Consumer, Execution } from './execution.ts';
export {
  type Fault,
  type Injection,
  injectFault,
  isPretendingLarge,
  pretendLarge,
  squeeze,
  squeezedRows,
} from './faults.ts';
export type { ActorReport } from './job.ts';
export { keptAlive } from './keep-alive.ts';
export { MemoryQueue } from './memory-queue.ts';
export type { Adaptation, Executable, Order, Outcome, Progress } from './order.ts';
export { liveActors, pool } from './pool.ts';
export { timeoutError } from './supervisor.ts';
export { isTempFolder, sweep as sweepTempDirectory, TempFolder } from './temp-folder.ts';
export { admitCallee, type Callee } from './user-calls.ts';
export { type Log, SILENT } from './log.ts';
export { MAX_THREADS } from './threads.ts';
export { inSlices, MAIN_SLICE_MS, until } from './slices.ts';
