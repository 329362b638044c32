/**
 * An OR across tables cannot move below their join, but it may imply one that can:
 * `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` implies `a.x = 1 OR a.x = 3`.
 */
import {
  and,
  conjuncts,
  type Expr,
  isVolatile,
  or,
  outputIds,
  type Plan,
  rewritePlan,
} from '../../plan/index.ts';
import { mayFail } from '../analysis/failure.ts';
import { readsOnly } from '../analysis/predicates.ts';
import { mapPredicates } from '../rewrite.ts';

export function implyFilters(plan: Plan): Plan {
  return rewritePlan(plan, (node) =>
    mapPredicates(node, (predicates) => {
      const ors = predicates.filter(({ kind }) => kind === 'or');
      if (ors.length === 0) return predicates;
      const tables = filterableInputs(node).flatMap(joinedTables);
      return [...predicates, ...ors.flatMap((expr) => tables.flatMap((table) => impliedFor(table, expr)))];
    }),
  );
}

function filterableInputs(plan: Plan): readonly Plan[] {
  if (plan.kind !== 'join' || plan.type === 'inner') return plan.inputs;
  if (plan.type === 'full') return [];
  return [plan.inputs[plan.type.startsWith('right') ? 0 : 1]];
}

function joinedTables(plan: Plan): Plan[] {
  return plan.kind === 'join' || plan.kind === 'filter' ? plan.inputs.flatMap(joinedTables) : [plan];
}

function impliedFor(table: Plan, predicate: Expr): Expr[] {
  const columns = outputIds(table);
  if (readsOnly(predicate, columns)) return [];
  const isLocal = (expr: Expr): boolean =>
    readsOnly(expr, columns) && !isVolatile(expr) && !mayFail(expr, [table]);
  const branches = predicate.args.map((branch) => conjuncts(branch).filter(isLocal));
  return branches.some((branch) => branch.length === 0) ? [] : [or(branches.map(and))];
}
