/** UNNEST in a select list. Like a window call, it leaves a stand-in column. */
import {
  type Assignment,
  BIGINT,
  type ColumnId,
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
import { bindArguments, callFunction, checkNoClauses, checkNoNames, fieldsOf } from './calls.ts';
import { invalid } from './context.ts';
import { bindConstant, bindExpression } from './expressions.ts';
import type { Scope } from './scope.ts';
import { attachSubqueries, columnsRead } from './subqueries.ts';

/** A struct opens into its fields, each with its name. */
export interface Unnested {
  readonly name?: string;
  readonly expr: Expr;
}

export function isUnnest({ name, over }: FunctionCall): boolean {
  return (
    over === undefined && ['unnest', 'unlist', 'generate_subscripts', 'regexp_split_to_table'].includes(name)
  );
}

export function bindUnnest(scope: Scope, syntax: FunctionCall): Unnested[] {
  const { context } = scope;
  const { at } = syntax;
  const clause = scope.refusesAggregates;
  if (clause !== undefined && clause !== 'GROUP BY') throw misplacedUnnest(clause, at);
  if (scope.lambdaParameters.length > 0) throw misplacedUnnest('a lambda', at);
  checkNoClauses(syntax);
  if (syntax.args.length === 0) throw invalid(`${syntax.name} takes a list`, at);
  if (syntax.name === 'regexp_split_to_table' || syntax.name === 'generate_subscripts')
    return [{ expr: elementsOf(scope, generatedList(scope, syntax)) }];
  let expr = bindExpression(scope, syntax.args[0]);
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

function generatedList(scope: Scope, syntax: FunctionCall): Expr {
  const { context } = scope;
  const { name, at } = syntax;
  checkNoNames(syntax);
  const args = bindArguments(scope, syntax.args);
  if (name === 'regexp_split_to_table') return callFunction(context, 'regexp_split_to_array', args, at);
  const length = callFunction(context, 'array_length', args, at);
  return callFunction(context, 'generate_series', [constant(1n, BIGINT), length], at);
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
  const grouped = scope.groupedUnnests.get(key);
  if (grouped !== undefined) return grouped;
  const known = scope.unnests.get(key) ?? { column, expr: list };
  scope.unnests.set(key, known);
  scope.unnestedColumns.add(known.column.id);
  return known.column;
}

/** Removes from the scope those that the expressions read, directly or through others, and gives them. */
export function takeUnnests(scope: Scope, exprs: readonly Expr[]): Assignment[] {
  const read = new Set(columnsRead(scope, exprs));
  const taken: Assignment[] = [];
  // Each comes after those that it reads.
  for (const [key, unnest] of [...scope.unnests].toReversed()) {
    if (!read.has(unnest.column.id)) continue;
    for (const id of columnsRead(scope, [unnest.expr])) read.add(id);
    scope.unnests.delete(key);
    scope.unnestedColumns.delete(unnest.column.id);
    scope.groupedUnnests.set(key, unnest.column);
    taken.push(unnest);
  }
  return taken.toReversed();
}

/** Lists at one depth are walked side by side. One that is made of another's elements comes after it. */
export function attachUnnests(scope: Scope, input: Plan, unnests: readonly Assignment[], at: Position): Plan {
  const depths = new Map<ColumnId, number>();
  const levels: Assignment[][] = [];
  for (const unnest of unnests) {
    const read = [...columnsRead(scope, [unnest.expr])];
    const depth = read.reduce((most, id) => Math.max(most, (depths.get(id) ?? -1) + 1), 0);
    depths.set(unnest.column.id, depth);
    (levels[depth] ??= []).push(unnest);
  }
  return levels.reduce((rows: Plan, level): Plan => {
    const { plan, exprs } = attachSubqueries(
      scope,
      rows,
      level.map(({ expr }) => expr),
    );
    const lists = level.map(({ column }, index) => ({ column, expr: exprs[index] }));
    const unnested: Plan = { kind: 'unnest', inputs: [plan], lists };
    scope.context.checkHeight(unnested, at);
    return unnested;
  }, input);
}
