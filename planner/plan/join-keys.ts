import {
  and,
  type ColumnId,
  canFail,
  columnsIn,
  conjuncts,
  constant,
  type Expr,
  isVolatile,
} from './expression.ts';
import { type Join, outputIds } from './plan.ts';

/** An equality between an expression of the left side and one of the right. */
export interface JoinKey {
  readonly left: Expr;
  readonly right: Expr;
  readonly nullsMatch: boolean;
}

export function asJoinKey(
  condition: Expr,
  left: ReadonlySet<ColumnId>,
  right: ReadonlySet<ColumnId>,
): JoinKey | undefined {
  if (condition.kind !== 'compare' || (condition.op !== '=' && condition.op !== 'is')) return undefined;
  const sides = bySide(condition, left, right);
  return sides && { left: sides.left, right: sides.right, nullsMatch: condition.op === 'is' };
}

/** An inequality between an expression of the left side and one of the right. */
export interface JoinBound {
  readonly left: Expr;
  readonly right: Expr;
  readonly rightIsGreater: boolean;
  readonly isStrict: boolean;
}

/** The conditions that a sorted build side can answer. */
export function joinBounds(join: Join): JoinBound[] {
  const [left, right] = join.inputs.map(outputIds);
  return join.conditions.flatMap(conjuncts).flatMap((condition) => {
    if (condition.kind !== 'compare' || !['<', '<=', '>', '>='].includes(condition.op)) return [];
    const sides = bySide(condition, left, right);
    if (sides === undefined) return [];
    const rightIsGreater = condition.op.startsWith('<') === (sides.left === condition.args[0]);
    return { ...sides, rightIsGreater, isStrict: !condition.op.endsWith('=') };
  });
}

function bySide(
  comparison: Expr,
  left: ReadonlySet<ColumnId>,
  right: ReadonlySet<ColumnId>,
): { left: Expr; right: Expr } | undefined {
  if (isVolatile(comparison)) return undefined;
  const readsOnly = (expr: Expr, side: ReadonlySet<ColumnId>): boolean => {
    const columns = [...columnsIn([expr])];
    return columns.length > 0 && columns.every((id) => side.has(id));
  };
  const [a, b] = comparison.args;
  if (readsOnly(a, left) && readsOnly(b, right)) return { left: a, right: b };
  return readsOnly(b, left) && readsOnly(a, right) ? { left: b, right: a } : undefined;
}

/**
 * Keys and bounds are computed for every row, ahead of the other conditions. But in `kind = 'number' AND
 * s::INT = x` the first must keep bad rows from the cast, so for those rows the side is made NULL.
 */
export function guardedSides<Sides extends JoinKey | JoinBound>(join: Join, sides: Sides): Sides {
  if (!canFail(sides.left) && !canFail(sides.right)) return sides;
  const guarded = (expr: Expr, side: ReadonlySet<ColumnId>): Expr => {
    const guards = join.conditions
      .flatMap(conjuncts)
      .filter(
        (test) => !canFail(test) && !isVolatile(test) && [...columnsIn([test])].every((id) => side.has(id)),
      );
    if (!canFail(expr) || guards.length === 0) return expr;
    return { kind: 'case', type: expr.type, args: [and(guards), expr, constant(null, expr.type)] };
  };
  const [left, right] = join.inputs.map(outputIds);
  return { ...sides, left: guarded(sides.left, left), right: guarded(sides.right, right) };
}

/** The conditions that a hash table can answer, and the rest. */
export function splitConditions(join: Join): { keys: JoinKey[]; residual: Expr[] } {
  const [left, right] = join.inputs.map(outputIds);
  const keys: JoinKey[] = [];
  const residual: Expr[] = [];
  for (const condition of join.conditions) {
    const key = asJoinKey(condition, left, right);
    if (key === undefined) residual.push(condition);
    else keys.push(guardedSides(join, key));
  }
  return { keys, residual };
}
