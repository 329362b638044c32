/** What rewrites have in common. */
import {
  type ColumnIds,
  type Expr,
  expressionsOf,
  type Functions,
  mapExpressions,
  type Plan,
  type Query,
  rewritePlan,
} from '../plan/index.ts';

export interface Context {
  readonly functions: Functions;
  readonly ids: ColumnIds;
  readonly joinOrder: 'auto' | 'as_written';
  /** If absent, nothing is assumed of it. */
  readonly timeZone?: string;
}

export type Rewrite = (query: Query, context: Context) => Query;

/** For a rewrite that leaves every output column its id. */
export function onPlan(rewrite: (plan: Plan, context: Context) => Plan): Rewrite {
  return (query, context) => ({ ...query, plan: rewrite(query.plan, context) });
}

/** One row with no columns. */
export function oneRow(): Plan {
  return { kind: 'values', inputs: [], columns: [], rows: [[]] };
}

/** Changes the expressions of every node but Values, and keeps the nodes in which none changes. */
export function rewriteExpressions(plan: Plan, change: (expr: Expr) => Expr): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind === 'values' || expressionsOf(node).every((expr) => change(expr) === expr)) return node;
    return mapExpressions(node, change);
  });
}

/** Changes a node's list of predicates, if it has one. The rows it keeps are those for which all are TRUE. */
export function mapPredicates(plan: Plan, change: (predicates: readonly Expr[]) => readonly Expr[]): Plan {
  switch (plan.kind) {
    case 'scan': {
      const filters = change(plan.filters);
      return sameItems(filters, plan.filters) ? plan : { ...plan, filters };
    }
    case 'filter': {
      const predicates = change(plan.predicates);
      if (predicates.length === 0) return plan.inputs[0];
      return sameItems(predicates, plan.predicates) ? plan : { ...plan, predicates };
    }
    case 'join': {
      const conditions = change(plan.conditions);
      return sameItems(conditions, plan.conditions) ? plan : { ...plan, conditions };
    }
    default:
      return plan;
  }
}

function sameItems<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
