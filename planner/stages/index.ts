/**
 * Cuts an optimized plan into stages joined by exchanges, and prints the result.
 *
 *   stage-query.ts       the steps below, in order
 *   spools/              which subplans are computed once, and the guard against deadlock
 *   colocation/          which operators run a class of buckets at a time, and which classes
 *   pruning/             which segments and files a scan can leave unread
 *   user-calls.ts        a step of its own for each call of a user's function
 *   runtime-filters.ts   what joins tell scans
 *   cut.ts               where rows change hands
 *   schedule/            which stages run together, and through which channels
 *   pipelines.ts         when a stage reads which input
 */
export {
  type ExplainedOperator,
  type ExplainedOutput,
  type ExplainedStage,
  explainStages,
  type Measurements,
} from './explain.ts';
export * from './graph.ts';
export * from './pipelines.ts';
export { type PruningOptions, survivingSegments } from './pruning/index.ts';
export { apportion, isWorthBroadcasting, mayBroadcast, type Portion } from './schedule/adapt.ts';
export { groupStages, type StageGroup, type StageOutline } from './schedule/groups.ts';
export { Kernel, type Phase, type Schedule } from './schedule/kernel.ts';
export { type ExecutionMode, type ScheduledGraph, scheduleStages } from './schedule/schedule.ts';
export { expectedBytes, growsAfterFirstRow } from './schedule/working-memory.ts';
export { blockingCycles } from './spools/guard.ts';
export { type StagedQuery, type StagingOptions, stageQuery, TASKS_A_THREAD } from './stage-query.ts';
export type { SpoolDecision } from './spools/decisions.ts';
export type { SpoolFallback, SpoolMode } from './spools/share.ts';
export { asBatchedCall, type BatchedCall } from './user-calls.ts';
