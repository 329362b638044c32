/** UNNEST in a select list. Like a window call, it leaves a stand-in column. */
import {
  type Assignment,
  BIGINT,
  constant,
  type Expr,
  exprKey,
  isVolatile,
  listOf,
  NULL,
  type Plan,
  typeName,
} from '../plan/index.ts';
import type { FunctionCall, Position } from '../sql/syntax.ts';
import { callFunction, fieldsOf } from './calls.ts';
import { invalid } from './context.ts';
import { bindConstant, bindExpression } from './expressions.ts';
import type { Scope } from './scope.ts';
import { attachSubqueries, columnsRead, readsAny } from './subqueries.ts';

/** A struct opens into its fields, each with its name. */
export interface Unnested {
  readonly name?: string;
  readonly expr: Expr;
}

export function isUnnest({ name }: FunctionCall): boolean {
  return ['unnest', 'unlist', 'generate_subscripts', 'regexp_split_to_table'].includes(name);
}

export function bindUnnest(scope: Scope, syntax: FunctionCall): Unnested[] {
  const { context } = scope;
  const { at } = syntax;
  if (scope.refusesAggregates !== undefined) throw misplacedUnnest(scope.refusesAggregates, at);
  if (scope.lambdaParameters.length > 0) throw misplacedUnnest('a lambda', at);
  if (syntax.args.length === 0) throw invalid(`${syntax.name} takes a list`, at);
  let expr = bindExpression(scope, syntax.args[0]);
  if (syntax.name === 'regexp_split_to_table') {
    const args = [expr, ...syntax.args.slice(1).map((arg) => bindExpression(scope, arg))];
    return [{ expr: elementsOf(scope, callFunction(context, 'regexp_split_to_array', args, at)) }];
  }
  if (syntax.name === 'generate_subscripts') {
    const positions = callFunction(
      context,
      'generate_series',
      [constant(1n, BIGINT), callFunction(context, 'len', [expr], at)],
      at,
    );
    return [{ expr: elementsOf(scope, positions) }];
  }
  if (expr.type.kind === 'null') expr = constant(null, listOf(NULL));
  if (expr.type.kind !== 'list' && expr.type.kind !== 'struct') {
    throw invalid(`UNNEST takes a list or a struct, not ${typeName(expr.type)}`, at);
  }
  let depth = depthOf(scope, syntax);
  for (; depth > 0 && expr.type.kind === 'list'; depth--) expr = elementsOf(scope, expr);
  const opened = (item: Unnested, levels: number): Unnested[] =>
    levels > 0 && item.expr.type.kind === 'struct'
      ? fieldsOf(context, item.expr, at).flatMap((field) => opened(field, levels - 1))
      : [item];
  return opened({ expr }, depth);
}

export function misplacedUnnest(clause: string, at: Position): Error {
  return invalid(`UNNEST cannot stand in ${clause}`, at, 'Unnest in a subquery, or in FROM.');
}

function depthOf(scope: Scope, { args, names, at }: FunctionCall): number {
  let depth = 1;
  for (let index = 1; index < args.length; index++) {
    const name = names?.[index]?.toLowerCase();
    const { value } = bindConstant(scope.surroundings, args[index], 'an option of UNNEST');
    if (name === 'recursive' && typeof value === 'boolean') depth = value && depth === 1 ? Infinity : depth;
    else if (name === 'max_depth' && typeof value === 'bigint' && value > 0n) depth = Number(value);
    else throw invalid('UNNEST takes one value, and then recursive := true or max_depth := n', at);
  }
  return depth;
}

function elementsOf(scope: Scope, list: Expr): Expr {
  const column = scope.context.ids.fresh('unnest', list.type.kind === 'list' ? list.type.element : NULL);
  const key = isVolatile(list) ? String(column.id) : exprKey(list);
  const known = scope.unnests.get(key) ?? { column, expr: list };
  scope.unnests.set(key, known);
  scope.unnestedColumns.add(known.column.id);
  return known.column;
}

/** Removes from the scope those that the expressions read, directly or through others, and gives them. */
export function takeUnnests(scope: Scope, exprs: readonly Expr[]): Assignment[] {
  const read = columnsRead(scope, exprs);
  const taken = [...scope.unnests].filter(([, { column }]) => read.has(column.id));
  for (const [key, { column }] of taken) {
    scope.unnests.delete(key);
    scope.unnestedColumns.delete(column.id);
  }
  const own = taken.map(([, unnest]) => unnest);
  return own.length === 0
    ? []
    : [
        ...takeUnnests(
          scope,
          own.map(({ expr }) => expr),
        ),
        ...own,
      ];
}

/** Lists at one depth are walked side by side. One that is made of another's elements comes after it. */
export function attachUnnests(scope: Scope, input: Plan, unnests: readonly Assignment[]): Plan {
  if (unnests.length === 0) return input;
  const pending = new Set(unnests.map(({ column }) => column.id));
  const ready = unnests.filter(({ expr }) => !readsAny(scope, [expr], pending));
  const { plan, exprs } = attachSubqueries(
    scope,
    input,
    ready.map(({ expr }) => expr),
  );
  const lists = ready.map(({ column }, index) => ({ column, expr: exprs[index] }));
  const later = unnests.filter((unnest) => !ready.includes(unnest));
  return attachUnnests(scope, { kind: 'unnest', inputs: [plan], lists }, later);
}
