/** Aggregate calls, and the rule that what is computed after them reads only groups and aggregates. */
import {
  type AggregateSignature,
  type Assignment,
  type ColumnId,
  type ColumnRef,
  columnsIn,
  type Expr,
  expressionsOf,
  exprKey,
  isVolatile,
  mapArgs,
  mapExpressions,
  type Plan,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { FunctionCall, Position } from '../sql/syntax.ts';
import { resolveCall } from './calls.ts';
import { invalid } from './context.ts';
import { isConstant } from './conversion.ts';
import { bindCondition, bindExpression } from './expressions.ts';
import type { Scope } from './scope.ts';
import { attachSubqueries, columnsRead, defer, mapDeferred } from './subqueries.ts';

/** Returns the column that will hold the result. */
export function bindAggregate(scope: Scope, fn: AggregateSignature, syntax: FunctionCall): Expr {
  const { context, groupedColumns } = scope;
  const { at } = syntax;
  if (syntax.args.some(({ kind }) => kind === 'star'))
    throw notSupported(`* as an argument of ${fn.name}`, at);
  scope.groupedColumns = undefined;
  const written = syntax.args.map((arg) => bindExpression(scope, arg));
  const filter = syntax.filter && bindCondition(scope, syntax.filter);
  scope.groupedColumns = groupedColumns;

  const { args, returns } = resolveCall(context, fn, written, at);
  const inputs = filter === undefined ? args : [...args, filter];
  const owner = ownerOf(scope, inputs);
  if (owner.refusesAggregates !== undefined) throw misplacedAggregate(owner.refusesAggregates, at);
  if (readsAggregate(owner, inputs)) throw invalid('Aggregates cannot be nested', at);

  const distinct = syntax.distinct === true && !fn.ignoresDuplicates;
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
  if (scope.aggregates.size === 0) return false;
  return [...columnsRead(scope, exprs)].some((id) => scope.aggregateColumns.has(id));
}

/** One query's GROUP BY. */
export class Grouping {
  private readonly groups: Assignment[] = [];
  private readonly byKey = new Map<string, ColumnRef>();
  private readonly ungrouped: ReadonlySet<ColumnId>;
  private readonly rewrittenSubqueries = new Map<ColumnId, Expr>();

  constructor(
    private readonly scope: Scope,
    exprs: readonly Expr[],
  ) {
    this.ungrouped = scope.inputColumns();
    for (const expr of exprs) {
      if (this.byKey.has(exprKey(expr))) continue;
      const column = scope.context.ids.fresh(expr.kind === 'column' ? expr.name : 'group', expr.type);
      this.groups.push({ column, expr });
      // A constant stays one, since some functions need to see its value.
      if (!isConstant(expr)) this.byKey.set(exprKey(expr), column);
    }
  }

  aggregate(input: Plan): Plan {
    const calls = [...this.scope.aggregates.values()];
    const node: Plan = { kind: 'aggregate', inputs: [input], groups: this.groups, calls };
    if (this.scope.deferred.size === 0) return node;
    const exprs = expressionsOf(node);
    const attached = attachSubqueries(this.scope, input, exprs);
    const replacements = new Map(exprs.map((expr, index) => [expr, attached.exprs[index]]));
    return mapExpressions({ ...node, inputs: [attached.plan] }, (expr) => replacements.get(expr) ?? expr);
  }

  /** Restates an expression over the input as one over the aggregate's output. */
  rewrite(expr: Expr, at: Position): Expr {
    const group = this.byKey.size === 0 ? undefined : this.byKey.get(exprKey(expr));
    if (group !== undefined) return group;
    if (expr.kind !== 'column') return mapArgs(expr, (arg) => this.rewrite(arg, at));
    if (this.ungrouped.has(expr.id)) {
      const hint = 'Add it to GROUP BY, or write GROUP BY ALL.';
      throw invalid(`Column "${expr.name}" must be in GROUP BY or inside an aggregate`, at, hint);
    }
    const subquery = this.scope.deferred.get(expr.id);
    if (subquery === undefined) return expr;
    let rewritten = this.rewrittenSubqueries.get(expr.id);
    if (rewritten === undefined) {
      rewritten = defer(
        this.scope,
        mapDeferred(subquery, (inner) => this.rewrite(inner, subquery.at)),
      );
      this.rewrittenSubqueries.set(expr.id, rewritten);
    }
    return rewritten;
  }
}
