/**
 * Grouping sets repeat each row once for each set. Aggregating by all their keys first leaves only the groups
 * to repeat. At worst that is the work of one more set, so it needs no estimate of the groups.
 */
import { type Aggregate, outputIds, type Plan, rewritePlan } from '../../plan/index.ts';
import { estimateRows } from '../analysis/estimate.ts';
import { readsOnly } from '../analysis/predicates.ts';
import { earlyGroups, splitAround } from '../analysis/early-aggregates.ts';
import type { Context } from '../rewrite.ts';

/** Below this, compiling one more aggregate takes longer than the copies. */
const LEAST_COPIED_ROWS = 10_000;

export function aggregateBeforeCopies(plan: Plan, context: Context): Plan {
  return rewritePlan(plan, (node) => (node.kind === 'aggregate' && split(node, context)) || node);
}

function split(aggregate: Aggregate, context: Context): Plan | undefined {
  const [join] = aggregate.inputs;
  if (join.kind !== 'join' || join.type !== 'inner' || join.conditions.length > 0) return undefined;
  const [input, copies] = join.inputs;
  if (copies.kind !== 'values' || copies.rows.length < 2) return undefined;
  const columns = outputIds(input);
  const reads = aggregate.calls.flatMap(({ args, filter }) => (filter ? [...args, filter] : args));
  if (!reads.every((expr) => readsOnly(expr, columns))) return undefined;
  const grouped = earlyGroups(aggregate, join, 0);
  if (grouped === undefined || estimateRows(join) < LEAST_COPIED_ROWS) return undefined;
  return splitAround(aggregate, grouped, context, false, (early) => ({ ...join, inputs: [early, copies] }));
}
