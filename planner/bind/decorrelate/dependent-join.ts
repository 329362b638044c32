/** Joins a subquery, correlated or not, to the plan whose rows it is evaluated for. */
import {
  and,
  BOOLEAN,
  type ColumnId,
  type Expr,
  FALSE,
  filter,
  isVolatile,
  type JoinType,
  join,
  outputsOf,
  type Plan,
  passThrough,
  project,
  substitute,
  TRUE,
} from '../../plan/index.ts';
import { extend, isOneRow, type Site, when } from './building.ts';
import { Correlation } from './correlation.ts';
import { dependsOn } from './free-columns.ts';
import { lift, liftTotals } from './lift.ts';

/** An expression over the rows of a plan. */
export interface Valued {
  readonly plan: Plan;
  readonly expr: Expr;
}

/** A subquery of at most one row, joined to the outer plan. */
interface Inlined {
  readonly plan: Plan;
  /** Restates an expression over the subquery's columns. */
  readonly translate: (expr: Expr) => Expr;
  /** The row exists if all of these hold. */
  readonly guards: readonly Expr[];
}

/** The value of `expr` for the subquery's only row, or NULL if it has none. */
export function joinScalar(site: Site, outer: Plan, subquery: Valued): Valued {
  if (!dependsOn(subquery.plan, outer)) {
    if (!yieldsOneRow(subquery.plan)) return { ...subquery, plan: join('single', outer, subquery.plan, []) };
    return { ...subquery, plan: isOneRow(outer) ? subquery.plan : join('inner', outer, subquery.plan, []) };
  }
  const correlation = new Correlation(site, outer);
  const inlined = inline(correlation, subquery.plan);
  if (inlined !== undefined) return guarded(inlined, subquery.expr);

  // The select list is computed after the join, where it sees the outer row and only the matching inner one.
  const { plan: rows, expr } = withoutSelectList(subquery);
  const { plan, conditions } = lift(correlation, rows);
  if (expr.kind === 'column' && outputsOf(rows).some(({ id }) => id === expr.id)) {
    return { plan: join('single', correlation.outer, plan, conditions), expr };
  }
  const found = correlation.ids.fresh('found', BOOLEAN);
  const marked = extend(plan, [{ column: found, expr: TRUE }]);
  return { plan: join('single', correlation.outer, marked, conditions), expr: when(found, expr) };
}

/** The three-valued OR of `expr` over the subquery's rows. */
export function joinAny(site: Site, outer: Plan, subquery: Valued): Valued {
  const isExists = subquery.expr.kind === 'constant';
  let { plan, expr: test } = subquery;
  let conditions: readonly Expr[] = [];
  let left = outer;
  if (isExists) plan = existenceOf(plan);
  if (dependsOn(plan, outer)) {
    const correlation = new Correlation(site, outer);
    const inlined = inline(correlation, plan);
    if (inlined !== undefined) return guarded(inlined, test, FALSE);
    ({ plan, expr: test } = withoutSelectList({ plan, expr: test }));
    ({ plan, conditions } = lift(correlation, plan));
    left = correlation.outer;
  }
  const column = site.context.ids.fresh(isExists ? 'exists' : 'any', BOOLEAN);
  return { plan: { ...join('mark', left, plan, conditions), mark: { column, test } }, expr: column };
}

/** A join whose right side reads the left. The type must not keep unmatched right rows. */
export function joinLateral(
  site: Site,
  type: JoinType,
  left: Plan,
  right: Plan,
  conditions: readonly Expr[],
): Plan {
  const grafted = type === 'inner' ? onTopOf(left, right) : undefined;
  if (grafted !== undefined) return filter(grafted, conditions);
  const correlation = new Correlation(site, left);
  const inlined = type === 'inner' ? inline(correlation, right) : undefined;
  if (inlined !== undefined) {
    const assignments = outputsOf(right).map((column) => ({ column, expr: inlined.translate(column) }));
    return filter(extend(filter(inlined.plan, inlined.guards), assignments), conditions);
  }
  const lifted = lift(correlation, right);
  return join(type, correlation.outer, lifted.plan, [...lifted.conditions, ...conditions]);
}

/** A plan that works row by row and reads no table, as `unnest(t.list)` does, can simply continue the left side. */
function onTopOf(left: Plan, plan: Plan): Plan | undefined {
  if (isOneRow(plan)) return left;
  if (plan.kind !== 'project' && plan.kind !== 'filter' && plan.kind !== 'unnest') return undefined;
  const input = onTopOf(left, plan.inputs[0]);
  if (input === undefined) return undefined;
  if (plan.kind !== 'project') return { ...plan, inputs: [input] };
  return project(input, [...outputsOf(left).map(passThrough), ...plan.assignments]);
}

function yieldsOneRow(plan: Plan): boolean {
  if (plan.kind === 'project' || plan.kind === 'sort') return yieldsOneRow(plan.inputs[0]);
  return plan.kind === 'aggregate'
    ? plan.groups.length === 0
    : plan.kind === 'values' && plan.rows.length === 1;
}

/** Strips the nodes that cannot change whether there is a row. */
function existenceOf(plan: Plan): Plan {
  const isNeutral =
    plan.kind === 'project' ||
    plan.kind === 'sort' ||
    (plan.kind === 'aggregate' && plan.groups.length > 0) ||
    (plan.kind === 'limit' && plan.count > 0 && plan.offset === 0);
  return isNeutral ? existenceOf(plan.inputs[0]) : plan;
}

function withoutSelectList({ plan, expr }: Valued): Valued {
  if (plan.kind === 'sort') return withoutSelectList({ plan: plan.inputs[0], expr });
  if (plan.kind !== 'project' || plan.assignments.some((assignment) => isVolatile(assignment.expr))) {
    return { plan, expr };
  }
  const values = new Map(plan.assignments.map((assignment) => [assignment.column.id, assignment.expr]));
  return { plan: plan.inputs[0], expr: substitute(expr, values) };
}

function guarded({ plan, translate, guards }: Inlined, expr: Expr, otherwise?: Expr): Valued {
  const value = translate(expr);
  return { plan, expr: guards.length === 0 ? value : when(and(guards), value, otherwise) };
}

/**
 * Handles the subqueries that are expressions over one row: that of an aggregate with no groups, or of no
 * FROM clause. These need no domain, because the outer plan itself can be left-joined.
 */
function inline(correlation: Correlation, plan: Plan): Inlined | undefined {
  const [input] = plan.inputs;
  if (isOneRow(plan)) return { plan: correlation.outer, translate: (expr) => expr, guards: [] };
  switch (plan.kind) {
    case 'aggregate': {
      if (plan.groups.length > 0) return undefined;
      const totals = liftTotals(correlation, plan);
      const type = totals.conditions.length === 0 ? 'inner' : 'left';
      const joined = join(type, correlation.outer, totals.plan, totals.conditions);
      return { plan: joined, translate: (expr) => substitute(expr, totals.values), guards: [] };
    }
    case 'sort':
      return inline(correlation, input);
    case 'limit':
      return plan.count > 0 && plan.offset === 0 ? inline(correlation, input) : undefined;
    case 'filter': {
      const below = inline(correlation, input);
      return below && { ...below, guards: [...below.guards, ...plan.predicates.map(below.translate)] };
    }
    case 'project': {
      // Inlining may repeat an expression, and a volatile one would then have several values.
      const below = plan.assignments.some(({ expr }) => isVolatile(expr))
        ? undefined
        : inline(correlation, input);
      if (below === undefined) return undefined;
      const values = new Map<ColumnId, Expr>();
      for (const { column, expr } of plan.assignments) {
        const value = below.translate(expr);
        correlation.site.context.chargeReuse(value, correlation.site.at);
        values.set(column.id, value);
      }
      return { ...below, translate: (expr) => substitute(expr, values) };
    }
    default:
      return undefined;
  }
}
