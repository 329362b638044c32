import { type ColumnId, columnsIn, type Expr, isVolatile } from './expression.ts';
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
  if (isVolatile(condition)) return undefined;
  const readsOnly = (expr: Expr, side: ReadonlySet<ColumnId>): boolean => {
    const columns = [...columnsIn([expr])];
    return columns.length > 0 && columns.every((id) => side.has(id));
  };
  const [a, b] = condition.args;
  const nullsMatch = condition.op === 'is';
  if (readsOnly(a, left) && readsOnly(b, right)) return { left: a, right: b, nullsMatch };
  if (readsOnly(b, left) && readsOnly(a, right)) return { left: b, right: a, nullsMatch };
  return undefined;
}

/** The conditions that a hash table can answer, and the rest. With no keys, a join is a nested loop. */
export function splitConditions(join: Join): { keys: JoinKey[]; residual: Expr[] } {
  const [left, right] = join.inputs.map(outputIds);
  const keys: JoinKey[] = [];
  const residual: Expr[] = [];
  for (const condition of join.conditions) {
    const key = asJoinKey(condition, left, right);
    if (key === undefined) residual.push(condition);
    else keys.push(key);
  }
  return { keys, residual };
}
