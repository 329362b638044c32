/** A mark that only a filter reads, as in `WHERE [NOT] EXISTS (…)`, makes its join a semi or an anti join. */
import {
  type ColumnId,
  conjuncts,
  type Expr,
  expressionsOf,
  type Filter,
  filter,
  join,
  type Plan,
  type Query,
  rewritePlan,
  visitPlan,
} from '../../plan/index.ts';
import { isNeverNull } from '../analysis/nulls.ts';
import { isConstant } from '../analysis/predicates.ts';

export function markToSemi(query: Query): Query {
  const reads = countMarkReads(query);
  if (reads.size === 0) return query;
  return {
    ...query,
    plan: rewritePlan(query.plan, (node) => (node.kind === 'filter' ? absorbMarks(node, reads) : node)),
  };
}

function countMarkReads({ plan, outputs }: Query): Map<ColumnId, number> {
  const reads = new Map<ColumnId, number>();
  visitPlan(plan, (node) => {
    if (node.kind === 'join' && node.mark) reads.set(node.mark.column.id, 0);
  });
  if (reads.size === 0) return reads;
  const count = (expr: Expr): void => {
    if (expr.kind === 'column' && reads.has(expr.id)) reads.set(expr.id, (reads.get(expr.id) ?? 0) + 1);
    for (const arg of expr.args) count(arg);
  };
  visitPlan(plan, (node) => expressionsOf(node).forEach(count));
  for (const { column } of outputs) count(column);
  return reads;
}

function absorbMarks(plan: Filter, reads: ReadonlyMap<ColumnId, number>): Plan {
  let [input] = plan.inputs;
  const rest: Expr[] = [];
  for (const predicate of plan.predicates.flatMap(conjuncts)) {
    const negated = predicate.kind === 'not';
    const mark = negated ? predicate.args[0] : predicate;
    const converted =
      mark.kind === 'column' && reads.get(mark.id) === 1 ? convert(input, mark.id, negated) : undefined;
    if (converted) input = converted;
    else rest.push(predicate);
  }
  return filter(input, rest);
}

/** Looks for the mark's join among those whose rows reach the filter one for one. */
function convert(plan: Plan, id: ColumnId, negated: boolean): Plan | undefined {
  const [left, right] = plan.inputs;
  if (plan.kind === 'join' && plan.mark?.column.id === id) {
    const { test } = plan.mark;
    // NOT IN is not an anti join when a NULL can make its answer unknown.
    if (negated && !isNeverNull(test, plan.inputs)) return undefined;
    const tests = isConstant(test, true) ? [] : conjuncts(test);
    return join(negated ? 'anti' : 'semi', left, right, [...plan.conditions, ...tests]);
  }
  const keepsLeft = plan.kind === 'join' && plan.type !== 'full' && !plan.type.startsWith('right');
  const converted = plan.kind === 'filter' || keepsLeft ? convert(left, id, negated) : undefined;
  return converted && { ...plan, inputs: plan.inputs.with(0, converted) };
}
