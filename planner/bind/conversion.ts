/** Brings expressions to the types that their place needs, or says why it cannot be done. */
import {
  BOOLEAN,
  type Comparison,
  type Constant,
  castTo,
  commonTypeOf,
  compare,
  comparedType,
  constant,
  type Expr,
  INTEGER,
  type SqlType,
  sameType,
  someExpr,
  typeName,
} from '../plan/index.ts';
import type { Position } from '../sql/syntax.ts';
import { type Context, invalid, located } from './context.ts';

export function convert(context: Context, expr: Expr, type: SqlType, at: Position, orNull = false): Expr {
  const { undecided } = context.options;
  if (undecided?.has(expr)) {
    undecided.set(expr, undecided.get(expr) ?? type);
    return constant(null, type);
  }
  const from = expr.type;
  if (from.kind !== 'null' && !sameType(from, type) && !context.functions.canCast(from, type)) {
    if (orNull) return constant(null, type);
    throw invalid(`Cannot cast ${typeName(from)} to ${typeName(type)}`, at);
  }
  return castTo(expr, type, orNull);
}

export function asCondition(context: Context, expr: Expr, at: Position): Expr {
  return expr.type.kind === 'boolean' ? expr : convert(context, expr, BOOLEAN, at);
}

export function mismatch(problem: (types: string) => string, exprs: readonly Expr[], at: Position): Error {
  const names = new Set(exprs.filter(({ type }) => type.kind !== 'null').map(({ type }) => typeName(type)));
  return invalid(problem([...names].join(' and ')), at, 'Add a CAST.');
}

/** Casts the alternatives of a CASE or the like to one type. */
export function unify(context: Context, exprs: readonly Expr[], construct: string, at: Position): Expr[] {
  const type = commonTypeOf(exprs);
  if (type === undefined) throw mismatch((types) => `${construct} cannot mix ${types}`, exprs, at);
  return exprs.map((expr) => convert(context, expr, type, at));
}

/** Comparisons are more lenient than `unify`: a boolean is a number, and for equality text is parsed. */
export function comparisonType(op: Comparison, exprs: readonly Expr[], at: Position): SqlType {
  const isEquality = !['<', '<=', '>', '>='].includes(op);
  const type = commonTypeOf(exprs, (a, b) => comparedType(a, b, isEquality));
  if (type === undefined) throw mismatch((types) => `Cannot compare ${types}`, exprs, at);
  return type.kind === 'null' ? INTEGER : type;
}

export function comparison(context: Context, op: Comparison, left: Expr, right: Expr, at: Position): Expr {
  const type = comparisonType(op, [left, right], at);
  return compare(op, convert(context, left, type, at), convert(context, right, type, at));
}

export function isConstant(expr: Expr): boolean {
  return !someExpr(expr, (node) => node.kind === 'column' || (node.kind === 'call' && node.fn.volatile));
}

/** The expressions must read no column. */
export function evaluate(context: Context, exprs: readonly Expr[], at: Position): Constant[] {
  const pending = exprs.filter((expr) => expr.kind !== 'constant');
  const values = pending.length === 0 ? [] : context.functions.evaluate(pending);
  let next = 0;
  return exprs.map((expr) => {
    if (expr.kind === 'constant') return expr;
    const value = values[next++];
    if (value instanceof Error) throw located(value, at);
    return constant(value, expr.type);
  });
}
