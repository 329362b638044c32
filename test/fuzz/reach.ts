/** What a query's plan is made of. It plans the query once for each rewrite, which EXPLAIN would make slow. */
import { ColumnIds, parse, REWRITE_NAMES, type SpoolDecision, type StageGraph } from '../../planner/index.ts';
import { sessionOf } from '../../runtime/connection.ts';
import type { Database } from '../../runtime/database.ts';
import { profileOfPlan } from '../../runtime/profile/profile.ts';
import { asText } from '../../runtime/profile/text.ts';
import { bindStatement, planStages } from '../../runtime/statements/prepare.ts';

export interface Reach {
  readonly operators: readonly string[];
  /** Those without which the plan is another. */
  readonly rewrites: readonly string[];
  /** Whether it has a subplan that could be shared. */
  readonly repeats: boolean;
}

/** Undefined if some plan cannot be made. */
export function reachOf(db: Database, sql: string): Reach | undefined {
  const { settings } = sessionOf(db);
  const snapshot = sessionOf(db).snapshot();
  const ids = new ColumnIds();
  try {
    const bound = bindStatement(parse(sql)[0], snapshot, [], settings, ids);
    if (bound.kind !== 'query') return undefined;
    const plan = (disabledRewrites: readonly string[]): string[] =>
      asText(profileOfPlan(sql, planStages(bound.query, ids, { ...settings, disabledRewrites })));
    const usual = plan([]);
    const unchecked = planStages(bound.query, ids, { ...settings, useSpools: 'on' }).decisions;
    const { graph, decisions } = planStages(bound.query, ids, { ...settings, threads: 1 });
    return {
      operators: [...new Set([...usual.flatMap(operatorIn), ...spoolsIn(graph, decisions)])],
      repeats: unchecked.length + decisions.length > 0,
      rewrites: REWRITE_NAMES.filter((name) => plan([name]).join() !== usual.join()),
    };
  } catch {
    // The query is then run without each rewrite in turn, and the error is judged there.
    return undefined;
  } finally {
    snapshot.release();
  }
}

function spoolsIn({ edges }: StageGraph, decisions: readonly SpoolDecision[]): string[] {
  return [
    ...decisions.map(({ fallback }) => `spool (${fallback ?? 'applied'})`),
    ...(edges.some(({ reader }) => reader?.filters.length) ? ['spool (filtered after)'] : []),
  ];
}

function classesIn(stage: string): string[] {
  const word = /\((no|all|class)\w* [^)]*\)/.exec(stage)?.[1];
  return word === undefined ? [] : [`colocated stage (${word === 'class' ? 'some' : word} classes)`];
}

function operatorIn(line: string): string[] {
  const exchange = /^Stage \d+ ×\d+(?: \([^)]*\))*: (gather in order|\w+)/.exec(line)?.[1];
  if (exchange !== undefined) return [`${exchange} exchange`, ...classesIn(line)];
  return /^ +([A-Z][\w -]*? join \([\w ]+\)|Aggregate \(\w+\)|[A-Z]\w+)/.exec(line)?.slice(1) ?? [];
}
