/**
 * Subqueries in expressions. Binding one leaves a stand-in column in the expression. Once the plan that
 * the expression reads is known, `attachSubqueries` joins the subquery to it and replaces the stand-in.
 */
import { required } from '../errors.ts';
import {
  and,
  type ColumnId,
  type ColumnRef,
  type Comparison,
  canFail,
  castTo,
  compare,
  constant,
  columnsIn,
  commonTypeOf,
  type Expr,
  FALSE,
  filter,
  isVolatile,
  mapExpressions,
  or,
  outputIds,
  type Plan,
  rewriteExpr,
  rewritePlan,
  TRUE,
} from '../plan/index.ts';
import type { Expression, Position, Subquery } from '../sql/syntax.ts';
import { resolveAggregate } from './aggregates.ts';
import { callFunction } from './calls.ts';
import { counted, invalid } from './context.ts';
import { comparison, convert, mismatch } from './conversion.ts';
import {
  aggregate,
  aggregateCall,
  asSort,
  coalesce,
  copyPlan,
  extend,
  freeColumns,
  joinAny,
  joinScalar,
  ONE_ROW,
  type Site,
  type Valued,
  when,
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
  const columns = outputs.map(({ column }) => column);
  const operands =
    syntax.kind === 'anyRow' ? comparedValues(scope, syntax.operand, columns.length) : undefined;
  const wanted = operands?.length ?? 1;
  if (columns.length !== wanted)
    throw invalid(`The subquery must return ${counted(wanted, 'column')}, not ${columns.length}`, at);
  if (syntax.kind === 'array')
    return defer(scope, {
      kind: 'scalar',
      ...collected({ context: scope.context, at }, plan, columns[0]),
      at,
      usage,
    });
  if (syntax.kind !== 'anyRow' || operands === undefined)
    return defer(scope, { kind: 'scalar', plan, expr: columns[0], at, usage });

  if (wanted > 1 && syntax.op !== '=' && syntax.op !== '<>') {
    const [left, right] = [operands, columns].map((values) => callFunction(scope.context, 'row', values, at));
    return defer(scope, {
      kind: 'any',
      plan,
      expr: comparison(scope.context, syntax.op, left, right, at),
      at,
      usage,
    });
  }
  const tests = operands.map((operand, index) => {
    const sides = [operand, columns[index]];
    if (commonTypeOf(sides) === undefined) throw mismatch((types) => `Cannot compare ${types}`, sides, at);
    const tested = isVolatile(operand) ? computedOnce(scope, operand, at) : operand;
    return comparison(scope.context, syntax.op, tested, columns[index], at);
  });
  if (['<', '<=', '>', '>='].includes(syntax.op) && freeColumns(plan).size === 0) {
    return defer(scope, {
      kind: 'scalar',
      ...againstExtreme({ context: scope.context, at }, plan, syntax.op, tests[0].args),
      at,
      usage,
    });
  }
  return defer(scope, { kind: 'any', plan, expr: syntax.op === '=' ? and(tests) : or(tests), at, usage });
}

/** `x < ANY (…)` needs only the greatest value, and whether there is a NULL. */
function againstExtreme(site: Site, rows: Plan, op: Comparison, [tested, value]: readonly Expr[]): Valued {
  const extreme = aggregateCall(site, op.startsWith('<') ? 'max' : 'min', [value]);
  const [values, all] = [[value], []].map((args) => aggregateCall(site, 'count', args));
  const holds = compare(op, tested, castTo(extreme.column, value.type));
  const unknownIfNull = when(compare('=', values.column, all.column), FALSE);
  const expr = when(
    compare('=', all.column, constant(0n, all.column.type)),
    FALSE,
    or([holds, unknownIfNull]),
  );
  return { plan: aggregate(rows, [], [extreme, values, all]), expr };
}

/** Against a subquery of several columns, a row value is compared field by field. */
function comparedValues(scope: Scope, operand: Expression, columns: number): Expr[] {
  const isRow = columns > 1 && operand.kind === 'call' && operand.name === 'row';
  return (isRow ? operand.args : [operand]).map((value) => bindExpression(scope, value));
}

/** `ARRAY(…)`: the column's values as one list, in the subquery's order. */
function collected(site: Site, rows: Plan, column: ColumnRef): Valued {
  const { context, at } = site;
  const sort = asSort(rows);
  const order = sort?.keys.map(({ column: expr, ...direction }) => ({ ...direction, expr })) ?? [];
  const { returns, ...list } = resolveAggregate(
    context,
    required(context.functions.aggregate('list'), 'list'),
    [column],
    order,
    at,
  );
  const call = { ...list, column: context.ids.fresh('list', returns), distinct: false };
  const empty = convert(context, callFunction(context, 'list_value', [], at), returns, at);
  return { plan: aggregate(sort?.inputs[0] ?? rows, [], [call]), expr: coalesce(call.column, empty) };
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

export function readsAny(
  scope: Scope,
  exprs: readonly Expr[],
  columns: { readonly size: number; has(id: ColumnId): boolean },
): boolean {
  return columns.size > 0 && [...columnsRead(scope, exprs)].some((id) => columns.has(id));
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
