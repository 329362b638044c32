/** Evaluates what reads no column, all at once, since each evaluation compiles a module. */
import {
  constant,
  type Expr,
  expressionsOf,
  type Functions,
  mapArgs,
  mapExpressions,
  type Plan,
  rewritePlan,
  visitPlan,
} from '../../plan/index.ts';
import type { Context } from '../rewrite.ts';

/** So that a second pass does not try them again. */
const failing = new WeakSet<Expr>();

export function foldConstants(plan: Plan, { functions }: Context): Plan {
  const found = new Set<Expr>();
  visitPlan(plan, (node) => {
    for (const expr of expressionsOf(node)) collect(expr, found);
  });
  const untried = [...found].filter((expr) => !failing.has(expr));
  if (untried.length === 0) return plan;
  const values = evaluate(untried, functions);
  const fold = (expr: Expr): Expr => values.get(expr) ?? mapArgs(expr, fold);
  return rewritePlan(plan, (node) => mapExpressions(node, fold));
}

/** An expression that fails is left out: no row may ever reach it. */
function evaluate(exprs: readonly Expr[], functions: Functions): Map<Expr, Expr> {
  const values = new Map<Expr, Expr>();
  for (const [index, value] of functions.evaluate(exprs).entries()) {
    if (value instanceof Error) failing.add(exprs[index]);
    else values.set(exprs[index], constant(value, exprs[index].type));
  }
  return values;
}

/** Adds the largest constant parts of `expr` to `found`, and tells whether all of it is constant. */
function collect(expr: Expr, found: Set<Expr>): boolean {
  if (expr.kind === 'constant' || expr.kind === 'column') return expr.kind === 'constant';
  let isConstant = expr.kind !== 'call' || !expr.fn.volatile;
  for (const arg of expr.args) isConstant = collect(arg, found) && isConstant;
  if (!isConstant) return false;
  for (const arg of expr.args) found.delete(arg);
  found.add(expr);
  return true;
}
