/** What equalities imply: with `a = b`, `a < 5` gives `b < 5`. */
import {
  type ColumnId,
  type ColumnRef,
  type Expr,
  expressionsOf,
  exprKey,
  mapArgs,
  type Plan,
} from '../../plan/index.ts';
import { asConstantComparison } from './predicates.ts';

/** The predicates that follow from these, and from the filters and inner joins at the top of `inputs`. */
export function impliedByEqualities(predicates: readonly Expr[], inputs: readonly Plan[]): Expr[] {
  const restrictions = predicates.filter((predicate) => restrictedColumn(predicate) !== undefined);
  if (restrictions.length === 0) return [];
  const classes = equalColumns([...predicates, ...inputs.flatMap(innerConditions)]);
  // The same restriction on several equal columns is spread once, to those that lack it.
  const spread = new Map<string, { restriction: Expr; lacking: Map<ColumnId, ColumnRef> }>();
  for (const restriction of restrictions) {
    const id = restrictedColumn(restriction) ?? -1;
    const equal = classes.get(id);
    if (equal === undefined) continue;
    const key = exprKey(restricting(equal[0], restriction));
    const entry = spread.get(key) ?? {
      restriction,
      lacking: new Map(equal.map((column) => [column.id, column])),
    };
    entry.lacking.delete(id);
    spread.set(key, entry);
  }
  return [...spread.values()].flatMap(({ restriction, lacking }) =>
    [...lacking.values()].map((column) => restricting(column, restriction)),
  );
}

function restricting(column: ColumnRef, restriction: Expr): Expr {
  return mapArgs(restriction, (arg) => (arg.kind === 'column' && arg.id !== column.id ? column : arg));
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
  const classes = new Map<ColumnId, ColumnRef[]>();
  for (const predicate of predicates) {
    if (predicate.kind !== 'compare' || (predicate.op !== '=' && predicate.op !== 'is')) continue;
    const [left, right] = predicate.args;
    if (left.kind !== 'column' || right.kind !== 'column') continue;
    const [a, b] = [left, right].map((column) => classes.get(column.id) ?? [column]);
    if (a === b) continue;
    const [larger, smaller] = a.length >= b.length ? [a, b] : [b, a];
    larger.push(...smaller);
    for (const { id } of [larger[0], ...smaller]) classes.set(id, larger);
  }
  return classes;
}
