/** The shapes of predicates that several rewrites look for. */
import {
  type ColumnId,
  type Comparison,
  type Constant,
  type Expr,
  exprKey,
  isVolatile,
  MIRRORED,
  someExpr,
} from '../../plan/index.ts';

/** `operand op constant`, whichever way round it was written. */
export interface ConstantComparison {
  readonly operand: Expr;
  readonly op: Comparison;
  readonly constant: Constant;
}

export function asConstantComparison(expr: Expr): ConstantComparison | undefined {
  if (expr.kind !== 'compare') return undefined;
  const [left, right] = expr.args;
  if (right.kind === 'constant') return { operand: left, op: expr.op, constant: right };
  if (left.kind === 'constant') return { operand: right, op: MIRRORED[expr.op], constant: left };
  return undefined;
}

export function readsOnly(expr: Expr, columns: { has(id: ColumnId): boolean }): boolean {
  return !someExpr(expr, (node) => node.kind === 'column' && !columns.has(node.id));
}

export function isConstant(expr: Expr, value: boolean | null): boolean {
  return expr.kind === 'constant' && expr.value === value;
}

/** The name of a part of a date, as in `date_part('year', x)`. */
export function asKeyword(expr: Expr | undefined): string | undefined {
  return expr?.kind === 'constant' && typeof expr.value === 'string' ? expr.value.toLowerCase() : undefined;
}

/** Keeps the first of each. */
export function withoutRepeats(exprs: readonly Expr[]): readonly Expr[] {
  if (exprs.length < 2) return exprs;
  const seen = new Set<string>();
  return exprs.filter((expr) => {
    const key = exprKey(expr);
    if (seen.has(key)) return isVolatile(expr);
    seen.add(key);
    return true;
  });
}
