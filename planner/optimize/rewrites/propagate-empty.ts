/** Replaces what is sure to yield no rows, so that its inputs are never read. */
import {
  constant,
  type Expr,
  FALSE,
  type Join,
  outputsOf,
  type Plan,
  passThrough,
  project,
  rewritePlan,
  type Union,
} from '../../plan/index.ts';

export function propagateEmpty(plan: Plan): Plan {
  return rewritePlan(plan, (node) => {
    if (yieldsNothing(node)) return { kind: 'values', inputs: [], columns: outputsOf(node), rows: [] };
    if (node.kind === 'union') return withoutEmptyInputs(node);
    return node.kind === 'join' && matchesNothing(node) ? unmatched(node) : node;
  });
}

function isEmpty(plan: Plan): boolean {
  return plan.kind === 'values' && plan.rows.length === 0;
}

function neverHolds(predicates: readonly Expr[]): boolean {
  return predicates.some((predicate) => predicate.kind === 'constant' && predicate.value !== true);
}

function matchesNothing(join: Join): boolean {
  return neverHolds(join.conditions) || join.inputs.some(isEmpty);
}

function yieldsNothing(plan: Plan): boolean {
  if (plan.kind === 'scan') return neverHolds(plan.filters);
  if (plan.kind === 'filter' && neverHolds(plan.predicates)) return true;
  if (plan.kind === 'limit' && plan.count === 0) return true;
  if (plan.kind === 'aggregate' && plan.groups.length === 0) return false;
  if (plan.kind === 'join' && plan.type !== 'full') {
    if (['inner', 'semi', 'rightSemi'].includes(plan.type)) return matchesNothing(plan);
    return isEmpty(keptInput(plan));
  }
  return plan.inputs.length > 0 && plan.inputs.every(isEmpty);
}

function keptInput({ type, inputs: [left, right] }: Join): Plan {
  return type.startsWith('right') || (type === 'full' && isEmpty(left)) ? right : left;
}

function unmatched(join: Join): Plan {
  if (join.type === 'full' && !join.inputs.some(isEmpty)) return join;
  const kept = keptInput(join);
  const present = new Set(outputsOf(kept));
  const assignments = outputsOf(join).map((column) => {
    if (present.has(column)) return passThrough(column);
    return { column, expr: join.mark ? FALSE : constant(null, column.type) };
  });
  return project(kept, assignments);
}

function withoutEmptyInputs(union: Union): Plan {
  if (!union.inputs.some(isEmpty)) return union;
  const sources = union.sources.filter((_, index) => !isEmpty(union.inputs[index]));
  const inputs = union.inputs.filter((input) => !isEmpty(input));
  if (inputs.length > 1) return { ...union, inputs, sources };
  const assignments = union.columns.map((column, position) => ({ column, expr: sources[0][position] }));
  return project(inputs[0], assignments);
}
