/** What became of each copy of a subplan, as the user is told. */
import { type Plan, type Scan, type Table, visitPlan } from '../../plan/index.ts';
import type { Edge, StageGraph } from '../graph.ts';
import { pipelinesOf } from '../pipelines.ts';
import type { Block } from './guard.ts';

/** There is one for each copy but the first. */
export interface SpoolDecision {
  /** The spool or, for a copy that is recomputed, the stage in which it begins. */
  readonly stage: number;
  readonly applied: boolean;
  readonly reason?: string;
  readonly fallback?: 'recompute' | 'buffer';
  /** False for a copy that is only cheaper to recompute. */
  readonly isRejectedByGuard: boolean;
}

/** A decision from before the stages have their numbers. `risk` is the guard's reason, if it had one. */
export type Outcome = { readonly risk?: string } & (
  | { readonly kind: 'shared'; readonly table: Table }
  | { readonly kind: 'recomputed'; readonly copy: Plan }
);

export function decisionsOf(outcomes: readonly Outcome[], graph: StageGraph): SpoolDecision[] {
  return outcomes.map((outcome) => {
    const { risk } = outcome;
    const isRejectedByGuard = risk !== undefined;
    if (outcome.kind === 'recomputed') {
      const stage = stageReading(firstScan(outcome.copy), graph);
      const reason = risk ?? 'Computing it again is cheaper than passing its rows on';
      return { stage, applied: false, reason, fallback: 'recompute', isRejectedByGuard };
    }
    const stage = graph.edges.find(({ reader }) => reader?.table === outcome.table)?.from ?? 0;
    if (risk === undefined) return { stage, applied: true, isRejectedByGuard };
    return { stage, applied: false, reason: risk, fallback: 'buffer', isRejectedByGuard };
  });
}

/** The graph is a trial's, whose stage numbers the user never sees. So operators stand for the stages. */
export function describeCycle(cycle: readonly Block[], graph: StageGraph): string {
  const waits = cycle.map(({ waiting }) => describeWait(waiting, graph));
  const end = cycle.length === 1 ? 'is needed to end the wait' : 'is needed to end the first wait';
  return `It could deadlock in a cycle: ${waits.join(', which stops a spool that is needed while ')}, which stops a spool that ${end}`;
}

function describeWait({ id, to }: Edge, { stages }: StageGraph): string {
  const { builds, source } = pipelinesOf(stages[to - 1].plan);
  if (builds.some(({ input }) => input.edges.includes(id)))
    return 'the build of a join waits for that of the join above';
  const isLaterBranch = source.kind === 'receive' && source.edges.indexOf(id) > 0;
  return isLaterBranch
    ? 'a branch of a union waits for those before it'
    : 'the probe of a join waits for its build';
}

function firstScan(plan: Plan): Scan | undefined {
  let first: Scan | undefined;
  visitPlan(plan, (node) => {
    if (node.kind === 'scan') first ??= node;
  });
  return first;
}

/** A scan keeps its list of columns through the later passes, unless it is itself merged into a spool. */
function stageReading(scan: Scan | undefined, { stages, edges }: StageGraph): number {
  const readers = [
    ...stages.map(({ id, plan }) => ({ id, source: pipelinesOf(plan).source })),
    ...edges.flatMap(({ to, reader }) => (reader === undefined ? [] : { id: to, source: reader })),
  ].filter(({ source }) => source.kind === 'scan' && source.table === scan?.table);
  return (
    (readers.find(({ source }) => source.columns === scan?.columns) ?? readers.at(0))?.id ?? stages.length
  );
}
