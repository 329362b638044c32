/**
 * The domain of a subquery: the distinct values that the outer plan has for the columns it reads. A plan is a
 * tree, so the domain comes from a copy of the outer plan. It may hold extra values, but must miss none.
 */
import {
  type ColumnId,
  type ColumnRef,
  columnsIn,
  type Expr,
  filter,
  isVolatile,
  outputIds,
  outputsOf,
  type Plan,
  project,
  visitPlan,
} from '../../plan/index.ts';
import { distinct, type Relation, type Site } from './building.ts';
import { copyPlan } from './copy.ts';
import { causeOfVariation, checkRepeatable } from './repeatable.ts';

/** `outer` must have been through `withStableLimits`. The result's columns correspond to `columns`. */
export function domainOf(site: Site, outer: Plan, columns: readonly ColumnRef[]): Relation {
  const source = supplierOf(outer, columnsIn(columns));
  checkRepeatable(site, source, columns);
  const { plan, columnFor } = copyPlan(site, source);
  return distinct(site.context.ids, { plan, columns: columns.map(columnFor) });
}

/** Whether a copy of the outer plan could have other values than the plan itself. */
export function domainMayVary(outer: Plan, columns: readonly ColumnRef[]): boolean {
  return causeOfVariation(supplierOf(outer, columnsIn(columns)), columns) !== undefined;
}

/** Whether a domain of `columns` can take in `extra` without another join, and still be repeatable. */
export function canWidenDomain(
  outer: Plan,
  columns: readonly ColumnRef[],
  extra: readonly ColumnRef[],
): boolean {
  const all = [...columns, ...extra];
  const [narrow, wide] = [columns, all].map((needed) => supplierOf(outer, columnsIn(needed)));
  return joinsIn(wide) === joinsIn(narrow) && causeOfVariation(wide, all) === undefined;
}

function joinsIn(root: Plan): number {
  let joins = 0;
  visitPlan(root, ({ kind }) => {
    if (kind === 'join') joins++;
  });
  return joins;
}

/** Leaves out what does not make the needed columns, above all the subqueries that were joined in before. */
function supplierOf(plan: Plan, needed: ReadonlySet<ColumnId>): Plan {
  const [input, other] = plan.inputs;
  const supplies = (side: Plan): boolean => outputsOf(side).some(({ id }) => needed.has(id));
  switch (plan.kind) {
    case 'sort':
      return supplierOf(input, needed);
    case 'project': {
      const assignments = plan.assignments.filter(({ column }) => needed.has(column.id));
      return project(supplierOf(input, columnsIn(assignments.map(({ expr }) => expr))), assignments);
    }
    case 'filter': {
      const optional = optionalColumns(input);
      const isKept = (predicate: Expr): boolean =>
        !isVolatile(predicate) && ![...columnsIn([predicate])].some((id) => optional.has(id));
      const predicates = plan.predicates.filter(isKept);
      return filter(supplierOf(input, columnsIn(predicates, new Set(needed))), predicates);
    }
    case 'join': {
      const isProduct = plan.type === 'inner' && plan.conditions.length === 0;
      if (isProduct && !supplies(input)) return supplierOf(other, needed);
      const addsNeeded = plan.mark ? needed.has(plan.mark.column.id) : supplies(other);
      return (isProduct || keepsLeftRows(plan)) && !addsNeeded ? supplierOf(input, needed) : plan;
    }
    default:
      return plan;
  }
}

function keepsLeftRows(plan: Plan): boolean {
  return plan.kind === 'join' && (plan.type === 'left' || plan.type === 'single' || plan.type === 'mark');
}

/** The columns that joins at the top of a plan add to rows that are there in any case. */
function optionalColumns(plan: Plan): Set<ColumnId> {
  let base = plan;
  while (keepsLeftRows(base)) base = base.inputs[0];
  const optional = outputIds(plan);
  for (const { id } of outputsOf(base)) optional.delete(id);
  return optional;
}
