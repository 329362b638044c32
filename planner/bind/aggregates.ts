/** Aggregate calls. Each leaves a stand-in column, which `Grouping` later computes. */
import {
  type AggregateCall,
  type AggregateSignature,
  and,
  BIGINT,
  type Constant,
  columnsIn,
  constant,
  type Expr,
  exprKey,
  isVolatile,
  type SqlType,
  VARCHAR,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { FunctionCall, Position } from '../sql/syntax.ts';
import { bindArguments, callFunction, checkNoClauses, checkNoNames, resolveCall } from './calls.ts';
import { type Context, invalid, locating } from './context.ts';
import { evaluate, isConstant } from './conversion.ts';
import { bindCondition, bindExpression } from './expressions.ts';
import { checkNoLambdaParameter } from './lambdas.ts';
import { type Direction, directionOf } from './ordering.ts';
import type { Scope } from './scope.ts';
import { readsAny } from './subqueries.ts';
import { misplacedUnnest } from './unnest.ts';
import { misplacedWindow, readsWindow } from './windows.ts';

type Resolved = Pick<AggregateCall, 'fn' | 'args'> & { readonly returns: SqlType };

const SYNONYMS = new Map([
  ['count_star', 'count'],
  ['every', 'bool_and'],
]);

export function aggregateNamed({ functions }: Context, name: string): AggregateSignature | undefined {
  return functions.aggregate(SYNONYMS.get(name) ?? name);
}

/** Chooses a form of the aggregate. If it cares about order, the keys become one more argument. */
export function resolveAggregate(
  context: Context,
  named: AggregateSignature,
  written: readonly Expr[],
  order: readonly (Direction & { readonly expr: Expr })[],
  at: Position,
): Resolved {
  const valueOf = (arg: Expr): Constant => {
    if (!isConstant(arg)) throw invalid(`An option of ${named.name} must be a constant`, at);
    return evaluate(context, [arg], at)[0];
  };
  let { fn, args } = locating(at, () => named.specialize?.(written, valueOf)) ?? { fn: named, args: written };
  if (order.length > 0 && fn.ordered !== undefined) {
    // The plain form goes first, so that an error shows the arguments as they were written.
    resolveCall(context, { ...fn, name: named.name }, args, at);
    const keys = order.flatMap(({ expr, descending, nullsFirst }) => [
      expr,
      constant(`${descending ? 'desc' : 'asc'} nulls ${nullsFirst ? 'first' : 'last'}`, VARCHAR),
    ]);
    [fn, args] = [fn.ordered, [...args, callFunction(context, 'create_sort_key', keys, at)]];
  }
  return { fn, ...resolveCall(context, { ...fn, name: named.name }, args, at) };
}

/** What an aggregate and an aggregate over a window have in common. */
export function bindAggregateCall(
  scope: Scope,
  named: AggregateSignature,
  syntax: FunctionCall,
): Resolved & Pick<AggregateCall, 'distinct' | 'filter'> {
  const { context } = scope;
  const { at } = syntax;
  if (syntax.args.some(({ kind }) => kind === 'star')) {
    throw notSupported(
      `* as an argument of ${named.name}`,
      at,
      `Name a column, or write ${named.name}(COLUMNS(*)).`,
    );
  }
  checkNoNames(syntax);
  if (syntax.ignoreNulls)
    throw invalid('IGNORE NULLS applies only to lag, lead, first_value, last_value and nth_value', at);
  const written = bindArguments(scope, syntax.args);
  const order = (syntax.orderBy ?? []).map((item) => ({
    ...directionOf(context, item),
    expr: bindExpression(scope, item.expr),
  }));
  if (syntax.distinct && order.some(({ expr }) => !written.some((arg) => exprKey(arg) === exprKey(expr)))) {
    throw invalid('With DISTINCT, an aggregate can be ordered only by its arguments', at);
  }
  const filters = [scope.cellFilter, syntax.filter && bindCondition(scope, syntax.filter)].filter(
    (test) => test !== undefined,
  );
  const resolved = resolveAggregate(context, named, written, order, at);
  const distinct = syntax.distinct === true && !resolved.fn.ignoresDuplicates;
  return { ...resolved, distinct, filter: filters.length === 0 ? undefined : and(filters) };
}

/** Returns the column that will hold the result. */
export function bindAggregate(scope: Scope, named: AggregateSignature, syntax: FunctionCall): Expr {
  const { context, groupedColumns } = scope;
  const { at } = syntax;
  scope.groupedColumns = undefined;
  const { fn, args, returns, distinct, filter } = bindAggregateCall(scope, named, syntax);
  scope.groupedColumns = groupedColumns;

  const inputs = filter === undefined ? args : [...args, filter];
  checkNoLambdaParameter(scope, inputs, 'An aggregate', at);
  const owner = ownerOf(scope, inputs);
  if (owner !== scope && owner.cellFilter !== undefined)
    throw notSupported("An aggregate of a PIVOT's rows inside a subquery", at);
  if (owner.refusesAggregates !== undefined) throw misplacedAggregate(owner.refusesAggregates, at);
  if (readsAggregate(owner, inputs)) throw invalid('Aggregates cannot be nested', at);
  if (readsWindow(owner, inputs)) throw misplacedWindow('an aggregate', at);
  if (readsAny(owner, inputs, owner.unnestedColumns)) throw misplacedUnnest('an aggregate', at);

  const identity = inputs.some(isVolatile) ? owner.aggregates.size : '';
  const key = [fn.name, distinct, args.length, identity, ...inputs.map(exprKey)].join(' ');
  let call = owner.aggregates.get(key);
  if (call === undefined) {
    call = { column: context.ids.fresh(fn.name, returns), fn, args, distinct, filter };
    owner.aggregates.set(key, call);
    owner.aggregateColumns.add(call.column.id);
  }
  return call.column;
}

/** An aggregate belongs to the innermost query whose columns it reads. */
function ownerOf(innermost: Scope, inputs: readonly Expr[]): Scope {
  if (innermost.outer === undefined) return innermost;
  const read = [...columnsIn(inputs)];
  for (let scope: Scope | undefined = innermost; scope !== undefined; scope = scope.outer) {
    const { deferred } = scope;
    const own = scope.inputColumns();
    if (read.some((id) => own.has(id) || deferred.has(id))) return scope;
  }
  return innermost;
}

export function misplacedAggregate(clause: string, at: Position): Error {
  const hint = clause === 'WHERE' ? 'Filter groups with HAVING.' : undefined;
  return invalid(`An aggregate cannot stand in ${clause}`, at, hint);
}

export function readsAggregate(scope: Scope, exprs: readonly Expr[]): boolean {
  return readsAny(scope, exprs, scope.aggregateColumns);
}

/** `GROUPING(…)` counts as an aggregate, and `Grouping.rewrite` works it out. */
export function bindGroupingCall(scope: Scope, syntax: FunctionCall): Expr {
  const { args, at } = syntax;
  checkNoClauses(syntax);
  checkNoNames(syntax);
  if (args.length === 0 || args.length > 63) throw invalid('GROUPING takes from 1 to 63 arguments', at);
  const tested = args.map((arg) => bindExpression(scope, arg));
  const reader = ownerOf(scope, tested);
  // A subquery may itself group by a column of a query that is not grouped yet.
  const owner = reader.refusesAggregates === undefined ? reader : scope;
  if (owner.refusesAggregates !== undefined)
    throw invalid(`GROUPING cannot stand in ${owner.refusesAggregates}`, at);
  const column = scope.context.ids.fresh('grouping', BIGINT);
  owner.groupingCalls.set(column.id, tested);
  owner.aggregateColumns.add(column.id);
  return column;
}
