/**
 * The domain of a subquery: the distinct values that the outer plan has for the columns it reads. A plan is a
 * tree, so the domain comes from a copy of the outer plan. It may hold extra values, but must miss none.
 */
import {
  type ColumnId,
  type ColumnRef,
  columnsIn,
  type Expr,
  expressionsOf,
  filter,
  isVolatile,
  outputIds,
  outputsOf,
  type Plan,
  project,
  rewritePlan,
  visitPlan,
} from '../../plan/index.ts';
import { notSupported } from '../../sql/errors.ts';
import { distinct, type Relation, type Site } from './building.ts';
import { copyPlan } from './copy.ts';

/** `outer` must have been through `withStableLimits`. The result's columns correspond to `columns`. */
export function domainOf(site: Site, outer: Plan, columns: readonly ColumnRef[]): Relation {
  const source = supplierOf(outer, columnsIn(columns));
  checkRepeatable(site, source, columns);
  const { plan, columnFor } = copyPlan(site, source);
  return distinct(site.context.ids, { plan, columns: columns.map(columnFor) });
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

/** Refuses a plan whose copy may yield other values than the plan itself does. */
export function checkRepeatable({ at }: Site, source: Plan, columns: readonly ColumnRef[]): void {
  const hint = 'Store those rows with CREATE TABLE … AS first.';
  const origins = columnsIn(columns);
  visitPlan(source, (plan) => {
    if (expressionsOf(plan).some(isVolatile)) {
      throw notSupported('This correlated subquery over the result of a volatile function', at, hint);
    }
    if (plan.kind === 'union') {
      for (const [index, { id }] of plan.columns.entries()) {
        if (origins.has(id))
          columnsIn(
            plan.sources.map((sources) => sources[index]),
            origins,
          );
      }
    }
    const assignments = plan.kind === 'project' ? plan.assignments : [];
    for (const { column, expr } of plan.kind === 'aggregate' ? plan.groups : assignments) {
      if (origins.has(column.id)) columnsIn([expr], origins);
    }
    for (const { column, fn, args } of plan.kind === 'aggregate' ? plan.calls : []) {
      if (!origins.has(column.id) || column.type.kind !== 'float') continue;
      // The last digits of a floating-point sum depend on the order in which threads add.
      if (!fn.ignoresDuplicates && args.some(({ type }) => type.kind === 'float')) {
        throw notSupported(`This correlated subquery over a floating-point ${fn.name}`, at, hint);
      }
      columnsIn(args, origins);
    }
  });
}

/** Breaks the ties under every LIMIT, so that the plan and its copies choose the same rows. */
export function withStableLimits(root: Plan): Plan {
  return rewritePlan(root, (plan) => {
    if (plan.kind !== 'limit' || hasFixedOrder(plan.inputs[0])) return plan;
    const [input] = plan.inputs;
    const keys = input.kind === 'sort' ? input.keys : [];
    const sorted = columnsIn(keys.map(({ column }) => column));
    const others = outputsOf(input).filter(({ id }) => !sorted.has(id));
    if (others.length === 0) return plan;
    const tieBreakers = others.map((column) => ({ column, descending: false, nullsFirst: false }));
    const inputs = input.kind === 'sort' ? input.inputs : [input];
    return { ...plan, inputs: [{ kind: 'sort', inputs, keys: [...keys, ...tieBreakers] }] };
  });
}

function hasFixedOrder(plan: Plan): boolean {
  if (plan.kind === 'sort') return plan.keys.length === outputsOf(plan).length;
  return plan.kind !== 'join' && plan.kind !== 'aggregate' && plan.inputs.every(hasFixedOrder);
}
