import type { Pausable } from '../pausable.ts';
import type { Query } from '../plan/index.ts';
import { type Context, onPlan, type Rewrite } from './rewrite.ts';
import { aggregateBeforeCopies } from './rewrites/aggregate-before-copies.ts';
import { aggregateEarly } from './rewrites/aggregate-early.ts';
import { dropNullChecks } from './rewrites/drop-null-checks.ts';
import { factorOrs } from './rewrites/factor-ors.ts';
import { foldAggregates } from './rewrites/fold-aggregates.ts';
import { foldConstants } from './rewrites/fold-constants.ts';
import { implyFilters } from './rewrites/imply-filters.ts';
import { leftToAnti } from './rewrites/left-to-anti.ts';
import { lowerDistinct } from './rewrites/lower-distinct.ts';
import { lowerValues } from './rewrites/lower-values.ts';
import { markToSemi } from './rewrites/mark-to-semi.ts';
import { mergeProjections } from './rewrites/merge-projections.ts';
import { orderFilters } from './rewrites/order-filters.ts';
import { orderJoins } from './rewrites/order-joins.ts';
import { outerToInner } from './rewrites/outer-to-inner.ts';
import { propagateEmpty } from './rewrites/propagate-empty.ts';
import { narrowColumns, pruneColumns } from './rewrites/prune-columns.ts';
import { pushFilters } from './rewrites/push-filters.ts';
import { simplifyBooleans } from './rewrites/simplify-booleans.ts';
import { singleToLeft } from './rewrites/single-to-left.ts';
import { topN } from './rewrites/top-n.ts';
import { unwrapCasts } from './rewrites/unwrap-casts.ts';

export interface OptimizeOptions extends Context {
  readonly disabledRewrites: readonly string[];
}

/**
 * A pass with a name can be switched off, and needs a query that it changes in `test/planner/optimizer.test.ts`.
 * The engine relies on the others.
 */
const PASSES: readonly { readonly name?: string; readonly run: Rewrite }[] = [
  // Less to look at.
  { run: pruneColumns },
  { name: 'merge_projections', run: mergeProjections },
  { name: 'fold_constants', run: onPlan(foldConstants) },
  { run: onPlan(lowerValues) },
  // Plainer predicates.
  { name: 'unwrap_casts', run: onPlan(unwrapCasts) },
  { name: 'simplify_booleans', run: onPlan(simplifyBooleans) },
  { name: 'factor_ors', run: onPlan(factorOrs) },
  { name: 'imply_filters', run: onPlan(implyFilters) },
  { name: 'drop_null_checks', run: onPlan(dropNullChecks) },
  // Plainer joins.
  { name: 'mark_to_semi', run: markToSemi },
  { name: 'single_to_left', run: onPlan(singleToLeft) },
  { name: 'outer_to_inner', run: onPlan(outerToInner) },
  // Fewer rows. A predicate that has passed through a projection may have become simple.
  { name: 'push_filters', run: onPlan(pushFilters) },
  { name: 'fold_constants', run: onPlan(foldConstants) },
  { name: 'unwrap_casts', run: onPlan(unwrapCasts) },
  { name: 'simplify_booleans', run: onPlan(simplifyBooleans) },
  { name: 'left_to_anti', run: leftToAnti },
  { name: 'propagate_empty', run: onPlan(propagateEmpty) },
  { name: 'fold_constants', run: onPlan(foldAggregates) },
  { name: 'top_n', run: onPlan(topN) },
  // By cost.
  { name: 'order_filters', run: onPlan(orderFilters) },
  { name: 'aggregate_before_copies', run: onPlan(aggregateBeforeCopies) },
  { name: 'order_joins', run: onPlan(orderJoins) },
  { name: 'aggregate_early', run: onPlan(aggregateEarly) },
  { name: 'drop_null_checks', run: onPlan(dropNullChecks) },
  { run: onPlan(lowerDistinct) },
  { run: narrowColumns },
];

/** Not a pass: it is done as stages are cut. */
export const COLOCATE = 'colocate';

export const REWRITE_NAMES: readonly string[] = [
  ...new Set(PASSES.flatMap(({ name }) => name ?? [])),
  COLOCATE,
];

export function* optimize(query: Query, options: OptimizeOptions): Pausable<Query> {
  let optimized = query;
  for (const { name, run } of PASSES) {
    if (name === undefined || !options.disabledRewrites.includes(name)) optimized = run(optimized, options);
    yield;
  }
  return optimized;
}
