/**
 * Subqueries in expressions. Binding one leaves a stand-in column in the expression. Once the plan that
 * the expression reads is known, `attachSubqueries` joins the subquery to it and replaces the stand-in.
 */
import {
  type ColumnId,
  type ColumnRef,
  canFail,
  columnsIn,
  commonTypeOf,
  type Expr,
  filter,
  isVolatile,
  mapExpressions,
  outputIds,
  type Plan,
  rewriteExpr,
  rewritePlan,
  TRUE,
} from '../plan/index.ts';
import type { Position, Subquery } from '../sql/syntax.ts';
import { invalid } from './context.ts';
import { comparison, mismatch } from './conversion.ts';
import {
  copyPlan,
  extend,
  freeColumns,
  joinAny,
  joinScalar,
  ONE_ROW,
  type Valued,
} from './decorrelate/index.ts';
import { bindExpression } from './expressions.ts';
import { bindQuery } from './query.ts';
import type { Scope } from './scope.ts';

export interface Deferred extends Valued {
  /**
   * `scalar` is `expr` of the plan's only row, and `any` the OR of `expr` over its rows.
   * `once` has no real plan: it is a volatile `expr` that is computed once and read several times.
   */
  readonly kind: 'scalar' | 'any' | 'once';
  readonly at: Position;
  /** Shared with its rewritten forms, whose plans have the same column ids. */
  readonly usage: { attached: boolean };
}

export function defer(scope: Scope, deferred: Deferred): ColumnRef {
  const standIn = scope.context.ids.fresh('subquery', deferred.expr.type);
  scope.deferred.set(standIn.id, deferred);
  return standIn;
}

export function bindSubquery(scope: Scope, syntax: Subquery): Expr {
  const { at } = syntax;
  const usage = { attached: false };
  const { plan, outputs } = bindQuery(scope.inside(), syntax.query);
  if (syntax.kind === 'exists') return defer(scope, { kind: 'any', plan, expr: TRUE, at, usage });
  if (outputs.length !== 1) throw invalid(`The subquery must return 1 column, not ${outputs.length}`, at);
  const [{ column }] = outputs;
  if (syntax.kind !== 'anyRow') return defer(scope, { kind: 'scalar', plan, expr: column, at, usage });

  const operand = bindExpression(scope, syntax.operand);
  const sides = [operand, column];
  if (commonTypeOf(sides) === undefined) throw mismatch((types) => `Cannot compare ${types}`, sides, at);
  const tested = isVolatile(operand) ? computedOnce(scope, operand, at) : operand;
  const test = comparison(scope.context, syntax.op, tested, column, at);
  return defer(scope, { kind: 'any', plan, expr: test, at, usage });
}

/** Prepares an expression to appear `uses` times, as the operand of BETWEEN does. */
export function shared(scope: Scope, expr: Expr, uses: number, at: Position): Expr {
  if (uses <= 1 || expr.kind === 'column' || expr.kind === 'constant') return expr;
  if (isVolatile(expr)) return computedOnce(scope, expr, at);
  for (let use = 1; use < uses; use++) scope.context.chargeReuse(expr, at);
  return expr;
}

function computedOnce(scope: Scope, expr: Expr, at: Position): Expr {
  return defer(scope, { kind: 'once', plan: ONE_ROW, expr, at, usage: { attached: false } });
}

export function mapDeferred(deferred: Deferred, change: (expr: Expr) => Expr): Deferred {
  const plan = rewritePlan(deferred.plan, (node) => mapExpressions(node, change));
  return { ...deferred, plan, expr: change(deferred.expr) };
}

function columnsNeeded({ plan, expr }: Deferred): ColumnId[] {
  const own = outputIds(plan);
  return [...freeColumns(plan), ...[...columnsIn([expr])].filter((id) => !own.has(id))];
}

/** The columns that expressions read, also from within their subqueries. */
export function columnsRead(scope: Scope, exprs: readonly Expr[]): Set<ColumnId> {
  const read = columnsIn(exprs);
  // A set's iterator also visits what is added on the way.
  for (const id of read) {
    const deferred = scope.deferred.get(id);
    if (deferred !== undefined) for (const needed of columnsNeeded(deferred)) read.add(needed);
  }
  return read;
}

export function hasSubquery(scope: Scope, expr: Expr): boolean {
  if (scope.deferred.size === 0) return false;
  return expr.kind === 'column'
    ? scope.deferred.has(expr.id)
    : expr.args.some((arg) => hasSubquery(scope, arg));
}

/** Joins in the subqueries of `exprs`, or those that `chosen` accepts. Every input row stays, once. */
export function attachSubqueries(
  scope: Scope,
  input: Plan,
  exprs: readonly Expr[],
  chosen: (standIn: ColumnRef) => boolean = () => true,
): { plan: Plan; exprs: readonly Expr[] } {
  let plan = input;
  if (scope.deferred.size === 0) return { plan, exprs };
  const values = new Map<ColumnId, Expr>();

  const valueOf = (node: Expr): Expr => {
    if (node.kind !== 'column') return node;
    let deferred = scope.deferred.get(node.id);
    if (deferred === undefined || !chosen(node)) return node;
    let value = values.get(node.id);
    if (value === undefined) {
      if (columnsNeeded(deferred).some((id) => scope.deferred.has(id)))
        deferred = mapDeferred(deferred, resolve);
      ({ plan, expr: value } = attach(scope, plan, deferred));
      scope.context.checkHeight(plan, deferred.at);
      values.set(node.id, value);
    } else {
      scope.context.chargeReuse(value, deferred.at);
    }
    return value;
  };
  const resolve = (expr: Expr): Expr => rewriteExpr(expr, valueOf);

  const resolved = exprs.map(resolve);
  return { plan, exprs: resolved };
}

function attach({ context }: Scope, input: Plan, deferred: Deferred): Valued {
  const { kind, at, usage } = deferred;
  const site = { context, at };
  let subquery: Valued = deferred;
  if (usage.attached) {
    const copy = copyPlan(site, deferred.plan);
    subquery = { plan: copy.plan, expr: copy.translate(deferred.expr) };
  }
  usage.attached = true;
  if (kind === 'scalar') return joinScalar(site, input, subquery);
  if (kind === 'any') return joinAny(site, input, subquery);
  const column = context.ids.fresh('value', subquery.expr.type);
  return { plan: extend(input, [{ column, expr: subquery.expr }]), expr: column };
}

/**
 * Predicates with no subquery go first, so that subqueries see fewer rows. One that can fail keeps its place,
 * since a subquery before it may be its guard, unless it could be the key of a join.
 */
export function filterWithSubqueries(scope: Scope, input: Plan, predicates: readonly Expr[]): Plan {
  const early: Expr[] = [];
  const late: Expr[] = [];
  for (const predicate of predicates) {
    const mayBeGuarded = late.length > 0 && canFail(predicate) && !looksLikeKey(predicate);
    (hasSubquery(scope, predicate) || mayBeGuarded ? late : early).push(predicate);
  }
  let plan = filter(input, early);
  for (const predicate of late) {
    const attached = attachSubqueries(scope, plan, [predicate]);
    plan = filter(attached.plan, attached.exprs);
  }
  return plan;
}

function looksLikeKey(predicate: Expr): boolean {
  return (
    predicate.kind === 'compare' &&
    predicate.op === '=' &&
    predicate.args.every((arg) => columnsIn([arg]).size > 0)
  );
}
