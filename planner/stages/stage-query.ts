/** From a bound query to its graph of stages. */
import { COLOCATE, type OptimizeOptions } from '../optimize/index.ts';
import type { Pausable } from '../pausable.ts';
import type { Query } from '../plan/index.ts';
import { Verdicts } from './pruning/verdicts.ts';
import { cutIntoStages } from './cut.ts';
import type { Edge, StageGraph } from './graph.ts';
import { type PruningOptions, survivingSegments } from './pruning/index.ts';
import { prunedFiles } from './pruning/paths.ts';
import { runtimeFilterPlacer } from './runtime-filters.ts';
import { type ScheduledGraph, type SchedulingOptions, scheduleStages } from './schedule/schedule.ts';
import { withBuffers } from './spools/buffers.ts';
import { decisionsOf, type SpoolDecision } from './spools/decisions.ts';
import { optimizeWithSpools } from './spools/once.ts';
import { type SharingOptions, shareEquivalents } from './spools/share.ts';
import { mapPlans } from './spools/spool.ts';
import { isolateUserCalls } from './user-calls.ts';

export interface StagingOptions extends OptimizeOptions, SharingOptions, PruningOptions, SchedulingOptions {
  readonly spills: boolean;
}

export interface StagedQuery extends ScheduledGraph {
  readonly decisions: readonly SpoolDecision[];
  /** The same query with that shuffled join broadcast. The stages up to its build's keep their ids and their rows. */
  withBroadcast(join: number): StagedQuery;
}

/** With several tasks a thread, a fault costs little, and a straggler stands out. */
export const TASKS_A_THREAD = 4;
/** A sender has a block open for each partition. */
const MEMORY_A_PARTITION = 2 ** 20;
/** Far more than a row takes, since its number is only an estimate. */
const MEMORY_A_BUFFERED_ROW = 4096;
const MIN_PARTITIONS = 4;
const MAX_PARTITIONS = 32;

export function* stageQuery(query: Query, options: StagingOptions): Pausable<StagedQuery> {
  const { mode, threads, memoryLimit, writes } = options;
  const cutting = {
    ...options,
    colocates: !options.disabledRewrites.includes(COLOCATE),
    verdicts: new Verdicts(
      (scan) => survivingSegments(scan, options),
      options.usePartitionPruning,
      (scan) => prunedFiles(scan, options),
    ),
  };
  const { shared, outcomes } = yield* shareEquivalents(yield* optimizeWithSpools(query, options), cutting);
  const placeRuntimeFilters = runtimeFilterPlacer();
  const filtered = mapPlans(shared, (plan) => placeRuntimeFilters(isolateUserCalls(plan, options.ids)));
  const affordable = Math.min(MAX_PARTITIONS, Math.floor(memoryLimit / threads / MEMORY_A_PARTITION));
  const sizes = {
    pieces: TASKS_A_THREAD * threads,
    partitions: Math.max(MIN_PARTITIONS, threads, affordable),
  };

  const bucketing = mode === 'grouped' && cutting.colocates ? options.functions : undefined;

  function cut(broadcasts: ReadonlySet<number>): StagedQuery {
    const graph =
      mode === 'pipeline'
        ? withBuffers(cutIntoStages(filtered, cutting), shared)
        : cutIntoStages(filtered, { ...cutting, tasks: { ...sizes, broadcasts, writes, bucketing } });
    return {
      ...scheduleStages(
        graph,
        options.spills ? { ...options, maxConcurrentStages: capFor(graph, options) } : options,
      ),
      decisions: decisionsOf(outcomes, graph),
      withBroadcast: (join) => cut(new Set([...broadcasts, join])),
    };
  }
  yield;
  return cut(new Set());
}

/** A spool's buffer does not spill. But under any cap, even one that holds nothing back, its rows are stored instead. */
function capFor({ stages, edges }: StageGraph, { memoryLimit, maxConcurrentStages }: StagingOptions): number {
  const isLarge = ({ isBuffered, reader }: Edge): boolean =>
    isBuffered === true && (reader?.table.rows ?? 0) * MEMORY_A_BUFFERED_ROW > memoryLimit;
  return edges.some(isLarge) ? Math.min(maxConcurrentStages, stages.length) : maxConcurrentStages;
}
