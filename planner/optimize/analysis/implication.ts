/** What equalities imply: with `a = b`, `a < 5` gives `b < 5`. */
import {
  type ColumnId,
  type ColumnRef,
  type Expr,
  expressionsOf,
  exprKey,
  type Plan,
  substitute,
} from '../../plan/index.ts';
import { asConstantComparison } from './predicates.ts';

/** The predicates that follow from these, and from the filters and inner joins at the top of `inputs`. */
export function impliedByEqualities(predicates: readonly Expr[], inputs: readonly Plan[]): Expr[] {
  const restrictions = predicates.filter((predicate) => restrictedColumn(predicate) !== undefined);
  if (restrictions.length === 0) return [];
  const classes = equalColumns([...predicates, ...inputs.flatMap(innerConditions)]);
  const implied: Expr[] = [];
  let known: Set<string> | undefined;
  for (const restriction of restrictions) {
    const id = restrictedColumn(restriction) ?? -1;
    for (const other of classes.get(id) ?? []) {
      known ??= new Set(restrictions.map(exprKey));
      const copy = substitute(restriction, new Map([[id, other]]));
      if (!known.has(exprKey(copy))) implied.push(copy);
      known.add(exprKey(copy));
    }
  }
  return implied;
}

/** The column that `predicate` holds to some constants. */
export function restrictedColumn(predicate: Expr): ColumnId | undefined {
  const operand = predicate.kind === 'in' ? predicate.args[0] : asConstantComparison(predicate)?.operand;
  return operand?.kind === 'column' ? operand.id : undefined;
}

function innerConditions(plan: Plan): Expr[] {
  const keepsOnlyMatches = plan.kind === 'filter' || (plan.kind === 'join' && plan.type === 'inner');
  if (!keepsOnlyMatches) return [];
  return [...expressionsOf(plan), ...plan.inputs.flatMap(innerConditions)];
}

function equalColumns(predicates: readonly Expr[]): Map<ColumnId, readonly ColumnRef[]> {
  const classes = new Map<ColumnId, readonly ColumnRef[]>();
  for (const predicate of predicates) {
    if (predicate.kind !== 'compare' || (predicate.op !== '=' && predicate.op !== 'is')) continue;
    const [left, right] = predicate.args;
    if (left.kind !== 'column' || right.kind !== 'column') continue;
    const [a, b] = [left, right].map((column) => classes.get(column.id) ?? [column]);
    const merged = a === b ? a : [...a, ...b];
    for (const { id } of merged) classes.set(id, merged);
  }
  return classes;
}
