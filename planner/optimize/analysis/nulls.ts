/** What is certain about NULLs. */
import { type ColumnId, type Expr, isJson, type Join, outputsOf, type Plan } from '../../plan/index.ts';
import { columnFact } from './column-fact.ts';
import { positionOf } from './positions.ts';
import { asConstantComparison } from './predicates.ts';

/** The arguments that make `expr` NULL by being NULL. */
export function strictArgs(expr: Expr): readonly Expr[] {
  switch (expr.kind) {
    case 'call':
      // A lambda may have a use for the NULLs that it captures.
      return expr.fn.strict ? expr.args.slice(0, expr.lambda ? 1 : undefined) : [];
    case 'compare':
      return expr.op === 'is' || expr.op === 'is not' ? [] : expr.args;
    case 'in':
      return expr.values.length > 0 ? expr.args : [];
    case 'cast':
    case 'not':
      return expr.args;
    default:
      return [];
  }
}

/** The columns that make `expr` NULL by being NULL. */
export function strictColumns(expr: Expr): ColumnId[] {
  return expr.kind === 'column' ? [expr.id] : strictArgs(expr).flatMap(strictColumns);
}

/** The columns that are not NULL in any row for which `predicate` is TRUE. */
export function nullRejected(predicate: Expr): ColumnId[] {
  if (predicate.kind === 'and') return predicate.args.flatMap(nullRejected);
  if (predicate.kind === 'or') {
    return predicate.args.map(nullRejected).reduce((common, ids) => common.filter((id) => ids.includes(id)));
  }
  const counted = mustNotDefault(predicate);
  if (counted !== undefined) return strictColumns(counted);
  const [operand] = predicate.args;
  const isNotNull = predicate.kind === 'not' && operand.kind === 'isNull';
  return strictColumns(isNotNull ? operand.args[0] : predicate);
}

/** The `n` of `coalesce(n, 0) > 0`, which is how a correlated count is compared. */
function mustNotDefault(predicate: Expr): Expr | undefined {
  const comparison = asConstantComparison(predicate);
  if (comparison?.operand.kind !== 'coalesce' || comparison.operand.args.length !== 2) return undefined;
  const [value, fallback] = comparison.operand.args;
  const limit = comparison.constant.value;
  if (fallback.kind !== 'constant' || typeof fallback.value !== 'bigint' || typeof limit !== 'bigint')
    return undefined;
  const rejectsFallback =
    comparison.op === '>'
      ? fallback.value <= limit
      : ['>=', '='].includes(comparison.op) && fallback.value < limit;
  return rejectsFallback ? value : undefined;
}

/** Whether `expr` has a value in every row of `inputs`. */
export function isNeverNull(expr: Expr, inputs: readonly Plan[]): boolean {
  const holds = (arg: Expr): boolean => isNeverNull(arg, inputs);
  switch (expr.kind) {
    case 'constant':
      return expr.value !== null;
    case 'column':
      return columnIsNeverNull(expr.id, inputs);
    case 'isNull':
      return true;
    case 'compare':
      return expr.op === 'is' || expr.op === 'is not' || expr.args.every(holds);
    case 'in':
      return !expr.values.includes(null) && expr.args.every(holds);
    case 'cast':
      // JSON's null becomes SQL's.
      return !expr.orNull && !isJson(expr.args[0].type) && expr.args.every(holds);
    case 'and':
    case 'or':
    case 'not':
      return expr.args.every(holds);
    case 'coalesce':
      return expr.args.some(holds);
    case 'case':
    case 'call':
      return false;
  }
}

const rejectedBy = new WeakMap<readonly Expr[], ReadonlySet<ColumnId>>();

function rejects(predicates: readonly Expr[], id: ColumnId): boolean {
  const rejected = rejectedBy.get(predicates) ?? new Set(predicates.flatMap(nullRejected));
  rejectedBy.set(predicates, rejected);
  return rejected.has(id);
}

function yields(plan: Plan, id: ColumnId): boolean {
  return positionOf(id, outputsOf(plan)) >= 0;
}

function columnIsNeverNull(id: ColumnId, inputs: readonly Plan[]): boolean {
  return neverNull(id, inputs) ?? false;
}

const neverNull = columnFact((plan, position): boolean => {
  const { id } = outputsOf(plan)[position];
  switch (plan.kind) {
    case 'scan':
      return (
        !plan.table.columns[plan.columns[position].index].statistics.nullable || rejects(plan.filters, id)
      );
    case 'values':
      return plan.rows.every((row) => isNeverNull(row[position], []));
    case 'filter':
      return rejects(plan.predicates, id) || columnIsNeverNull(id, plan.inputs);
    case 'project':
      return isNeverNull(plan.assignments[position].expr, plan.inputs);
    case 'aggregate':
      if (position < plan.groups.length) return isNeverNull(plan.groups[position].expr, plan.inputs);
      return plan.calls[position - plan.groups.length].fn.name === 'count';
    case 'union':
      return plan.inputs.every((input, index) =>
        columnIsNeverNull(plan.sources[index][position].id, [input]),
      );
    case 'join':
      return joinedIsNeverNull(id, plan);
    case 'window':
    case 'unnest':
      return yields(plan.inputs[0], id) && columnIsNeverNull(id, plan.inputs);
    case 'sort':
    case 'limit':
    case 'receive':
      return columnIsNeverNull(id, plan.inputs);
  }
});

function joinedIsNeverNull(id: ColumnId, { type, inputs, conditions, mark }: Join): boolean {
  if (mark?.column.id === id) return isNeverNull(mark.test, inputs);
  if (type === 'inner' && rejects(conditions, id)) return true;
  const padding = yields(inputs[0], id) ? ['right', 'full'] : ['left', 'single', 'full'];
  return !padding.includes(type) && columnIsNeverNull(id, inputs);
}
