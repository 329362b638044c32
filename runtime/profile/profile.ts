/** A query's plan, and what running it showed, as plain data. It is what `EXPLAIN (FORMAT json)` gives. */
import type { Adaptation, Outcome } from '../../actors/index.ts';
import { formatDatum } from '../../operators/index.ts';
import {
  type ExecutionMode,
  explainStages,
  type SpoolDecision,
  type StagedQuery,
  type ExplainedStage,
} from '../../planner/index.ts';
import { measurements } from '../statements/stats.ts';

export interface Profile {
  readonly sql: string;
  /** A stage comes after those that it reads. */
  readonly stages: readonly ExplainedStage[];
  /** The stages that start together, in order. */
  readonly stageGroups: readonly (readonly number[])[];
  /** A decision for each copy of a subplan but the first. */
  readonly spools: readonly SpoolDecision[];
  /** Absent if the query was only explained. */
  readonly run?: Run;
  /** The plans of recursive tables, which are computed first. Only for a query that was not run. */
  readonly before?: readonly { readonly title: string; readonly profile: Profile }[];
}

export interface Run {
  readonly executionMode: ExecutionMode;
  /** From the first step of any actor to the last. */
  readonly runMs: number;
  readonly peakMemoryBytes: number;
  readonly adaptations: readonly Adaptation[];
  readonly actors: readonly ActorTimeline[];
}

export interface ActorTimeline {
  readonly thread: number;
  readonly stage: number;
  readonly instance: number;
  /** In milliseconds from the start of the run. Whatever part of a span it did not work, it waited. */
  readonly spans: readonly {
    readonly start: number;
    readonly end: number;
    readonly busyMs: number;
    readonly waitedFor?: string;
  }[];
}

export function profileOfPlan(
  sql: string,
  { graph, schedule, decisions }: Pick<StagedQuery, 'graph' | 'schedule' | 'decisions'>,
  measured?: Parameters<typeof explainStages>[2],
): Profile {
  return {
    sql,
    stages: explainStages(graph, formatDatum, measured),
    stageGroups: schedule.groups.map(({ stages }) => stages),
    spools: decisions,
  };
}

export function profileOfRun(sql: string, { plan, actors, adaptations, peakBytes }: Outcome): Profile {
  const started = actors.filter(({ spans }) => spans.length > 0);
  const origin = started.reduce((first, { spans }) => Math.min(first, spans[0].start), Infinity);
  const timelines = started
    .map(({ thread, stage, instance, spans }) => ({
      thread,
      stage,
      instance,
      spans: spans.map(({ start, end, busyMs, waitedFor }) => ({
        start: rounded(start - origin),
        end: rounded(end - origin),
        busyMs: rounded(busyMs),
        ...(waitedFor !== undefined && { waitedFor }),
      })),
    }))
    .sort((a, b) => a.thread - b.thread || a.stage - b.stage || a.spans[0].start - b.spans[0].start);
  const runMs = timelines.reduce((last, { spans }) => Math.max(last, spans[spans.length - 1].end), 0);
  return {
    ...profileOfPlan(sql, plan, measurements(plan, actors)),
    run: { executionMode: plan.mode, runMs, peakMemoryBytes: peakBytes, adaptations, actors: timelines },
  };
}

function rounded(milliseconds: number): number {
  return Math.round(milliseconds * 1000) / 1000;
}
