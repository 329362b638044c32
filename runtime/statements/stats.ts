/** Sums what the actors report into what the user is shown. */
import type { ActorReport, Adaptation, Executable, Outcome } from '../../actors/index.ts';
import {
  type Channel,
  type ExchangeKind,
  type ExecutionMode,
  instancesInAll,
  type Measurements,
  type Plan,
  pipelinesOf,
  type SpoolDecision,
  type Stage,
  type StageGraph,
  visitPlan,
} from '../../planner/index.ts';
import type { Profile } from '../profile/profile.ts';

export interface StageStats {
  readonly id: number;
  readonly instances: number;
  readonly tables: string[];
  /** Of a colocated stage: those that pruning has left, in order. */
  readonly classes?: number[];
  /** Stage 0 is the caller. */
  readonly outputs: {
    readonly to: number;
    readonly exchange: ExchangeKind;
    readonly channel: Channel;
  }[];
  readonly rowsOut: number;
  /** Both are summed over the instances. */
  readonly busyMs: number;
  readonly blockedMs: number;
}

export interface QueryStats {
  /** The one that ran. */
  readonly executionMode: ExecutionMode;
  readonly elapsedMs: number;
  readonly planMs: number;
  readonly compileMs: number;
  readonly rowsScanned: number;
  readonly segmentsScanned: number;
  readonly segmentsPruned: number;
  readonly peakMemoryBytes: number;
  /** Written to temporary files, by operators and on edges. */
  readonly spilledBytes: number;
  /** How often the query, or one of its tasks, was run again. */
  readonly retries: number;
  /** A spool appears once. */
  readonly stages: StageStats[];
  /** The stages that started together, in order. */
  readonly stageGroups: number[][];
  readonly peakConcurrentStages: number;
  /** In `staged` mode. */
  readonly adaptations?: Adaptation[];
  /** With `spoolsFeedback`: a decision for each copy of a subplan but the first. */
  readonly spools?: SpoolStats[];
  /** With `profile`, if the statement ran a query. `drawProfile` makes a picture of it. */
  readonly profile?: Profile;
}

export type SpoolStats = Omit<SpoolDecision, 'isRejectedByGuard'>;

export function spoolStats(decisions: readonly SpoolDecision[]): SpoolStats[] {
  return decisions.map(({ isRejectedByGuard: _, ...shown }) => shown);
}

export type Times = Pick<QueryStats, 'elapsedMs' | 'planMs' | 'compileMs'>;

export function queryStats(times: Times, outcome: Outcome | undefined): QueryStats {
  const {
    plan,
    actors = [],
    peakBytes = 0,
    retries = 0,
    peakConcurrentStages = 0,
    adaptations = [],
  } = outcome ?? {};
  const graph = plan?.graph;
  return {
    executionMode: plan?.mode ?? 'pipeline',
    ...times,
    rowsScanned: sum(actors, ({ scanned }) => scanned.rows),
    segmentsScanned: sum(actors, ({ scanned }) => scanned.morsels),
    segmentsPruned: sum(actors, ({ scanned }) => scanned.pruned) + sum(graph?.stages ?? [], prunedInPlanning),
    peakMemoryBytes: peakBytes,
    spilledBytes: sum(actors, ({ spilledBytes }) => spilledBytes),
    retries,
    stages: graph === undefined ? [] : stageStats(graph, actors),
    stageGroups: plan?.schedule.groups.map(({ stages }) => [...stages]) ?? [],
    peakConcurrentStages,
    ...(plan?.mode === 'staged' && { adaptations: [...adaptations] }),
  };
}

function prunedInPlanning({ plan }: Stage): number {
  const { source } = pipelinesOf(plan);
  if (source.kind !== 'scan' || source.segments === undefined) return 0;
  return (source.table.segments?.length ?? 0) - sum(source.segments, ({ length }) => length);
}

function stageStats(
  { stages, edges, runsAsTasks }: StageGraph,
  actors: readonly ActorReport[],
): StageStats[] {
  return stages.map((stage) => {
    const { id, plan, colocation } = stage;
    const own = actors.filter((actor) => actor.stage === id);
    const tables: string[] = [];
    visitPlan(plan, (node) => {
      if (node.kind === 'scan') tables.push(node.table.name);
    });
    return {
      id,
      instances: runsAsTasks ? own.length : instancesInAll(stage),
      tables,
      ...(colocation && { classes: [...colocation.classes] }),
      outputs: edges
        .filter(({ from }) => from === id)
        .map(({ to, exchange, channel = 'memory' }) => ({ to, exchange: exchange.kind, channel })),
      rowsOut: sum(own, ({ rowsOut }) => rowsOut),
      busyMs: sum(own, ({ busyMs }) => busyMs),
      blockedMs: sum(own, ({ blockedMs }) => blockedMs),
    };
  });
}

/** For EXPLAIN ANALYZE. A node's rows are those of its last meter, but a build's are those of its first. */
export function measurements({ program }: Executable, actors: readonly ActorReport[]): Measurements {
  const operators = new Map<Plan, { rows: number; ms: number }>();
  const ofStage = (id: number): ActorReport[] => actors.filter(({ stage }) => stage === id);
  for (const [index, { id, builds }] of program.stages.entries()) {
    const own = ofStage(id);
    for (const [meter, node] of program.metered[index].entries()) {
      const earlier = operators.get(node);
      const rows = sum(own, ({ meters }) => meters[meter]?.rows ?? 0);
      const ms = sum(own, ({ meters }) => meters[meter]?.ms ?? 0);
      const isBuild = meter < 2 * builds.length;
      operators.set(node, { rows: isBuild ? (earlier?.rows ?? rows) : rows, ms: ms + (earlier?.ms ?? 0) });
    }
  }
  return {
    operator: (node) => operators.get(node) ?? { rows: 0, ms: 0 },
    stage(id) {
      const own = ofStage(id);
      const sending = own.flatMap(({ meters }) => meters.slice(program.metered[id - 1].length));
      return {
        busyMs: sum(own, ({ busyMs }) => busyMs),
        blockedMs: sum(own, ({ blockedMs }) => blockedMs),
        sendMs: sum(sending, ({ ms }) => ms),
      };
    },
  };
}

function sum<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + valueOf(item), 0);
}
