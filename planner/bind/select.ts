/** One SELECT. Its clauses are bound over the input's columns first, and then stacked into a plan. */
import {
  type AggregateCall,
  type Assignment,
  and,
  type ColumnRef,
  columnsIn,
  compare,
  conjuncts,
  constant,
  type Expr,
  filter,
  isVolatile,
  type Plan,
  project,
  type Query,
  type SortKey,
} from '../plan/index.ts';
import { printExpression } from '../sql/print.ts';
import type { Expression, OrderItem, Position, Select } from '../sql/syntax.ts';
import { misplacedAggregate, readsAggregate } from './aggregates.ts';
import { type Context, checkColumnCount, invalid } from './context.ts';
import { aggregateCall, assigned, numbered, ONE_ROW, type Relation } from './decorrelate/index.ts';
import { bindCondition, bindExpression } from './expressions.ts';
import { bindFrom } from './from.ts';
import { Grouping } from './grouping.ts';
import { withJoinOptions } from './hints.ts';
import { bindKeys, bindOrderBy, positionOf, sorted, sortKeys } from './ordering.ts';
import { NO_NAMES, Scope, type Surroundings } from './scope.ts';
import { bindItem, findItem, type Item, type Located, withSortKeys } from './select-list.ts';
import { bindExpanding } from './stars.ts';
import { attachSubqueries, columnsRead, filterWithSubqueries, hasSubquery, readsAny } from './subqueries.ts';
import { attachUnnests, misplacedUnnest, takeUnnests } from './unnest.ts';
import { attachWindows, mapWindow, misplacedWindow, readsWindow } from './windows.ts';

export function bindSelect(surroundings: Surroundings, select: Select, orderBy: readonly OrderItem[]): Query {
  const { context } = surroundings;
  const source = select.from ? bindFrom(surroundings, select.from) : { ...NO_NAMES, plan: ONE_ROW };
  const scope = new Scope(surroundings, source);
  scope.namedWindows = select.windows ?? [];
  const items = select.items.flatMap((item) => bindItem(scope, item));
  if (items.length === 0) throw invalid('The select list is empty', select.at);
  checkColumnCount(items.length, select.at);
  const where = select.where && beforeGrouping(scope, 'WHERE', select.where, bindConditions);
  const groups = bindGroupBy(scope, select, items);
  const groupedUnnests = takeUnnests(scope, groups);
  const isGrouped = select.groupBy !== undefined || select.having !== undefined;
  if (isGrouped || scope.aggregates.size > 0) scope.groupedColumns = columnsIn(groups);
  const having = select.having && bindHaving(scope, select.having);
  const qualify = select.qualify && bindQualify(scope, select.qualify);
  const findOutput = (expr: Expression): number | undefined => findItem(items, expr);
  const orderings = bindOrderBy(scope, orderBy, items.length, findOutput);
  const distinctOn = bindKeys(
    scope,
    select.distinctOn?.map((expr) => ({ expr })) ?? [],
    items.length,
    findOutput,
  );
  const { computed, positions } = withSortKeys(items, [...orderings, ...distinctOn]);

  const groupsNothing = select.groupBy === 'all' && groups.length === 0 && having === undefined;
  const isAggregated = (isGrouped && !groupsNothing) || scope.aggregateColumns.size > 0;
  const grouping = isAggregated
    ? new Grouping(scope, groups, groupedUnnests, select.groupingSets)
    : undefined;
  let rows = where ? filterWithSubqueries(scope, source.plan, conjuncts(where)) : source.plan;
  if (select.joinOptions) rows = withJoinOptions(rows, source.plan, select.joinOptions);
  const attached = stackClauses(scope, rows, { grouping, having, qualify, computed }, select.at);
  const assignments = attached.exprs.map((expr, index) => ({
    column: context.ids.fresh(computed[index].name, expr.type),
    expr,
  }));
  let result: Relation = { plan: project(attached.plan, assignments), columns: assigned(assignments) };
  if (select.distinct) result = distinctRows(context, result.plan, result.columns, items.length, select.at);

  const { columns } = result;
  const keyColumns = positions.map((position) => columns[position]);
  const keys = sortKeys(context, orderings, keyColumns);
  const plan =
    distinctOn.length === 0
      ? result.plan
      : firstOfEach(context, result.plan, keyColumns.slice(orderings.length), keys);
  return {
    plan: sorted(plan, keys),
    outputs: items.map(({ name }, index) => ({ name, column: columns[index] })),
  };
}

interface Clauses {
  readonly grouping?: Grouping;
  readonly having?: Located;
  readonly qualify?: Located;
  readonly computed: readonly Located[];
}

/** What happens between WHERE and the select list, in order. Gives the select list's expressions over the result. */
function stackClauses(
  scope: Scope,
  input: Plan,
  { grouping, having, qualify, computed }: Clauses,
  at: Position,
): { plan: Plan; exprs: readonly Expr[] } {
  const grouped = (located: Located): Expr => grouping?.rewrite(located.expr, located.at) ?? located.expr;
  const filtered = (plan: Plan, condition?: Located): Plan =>
    condition ? filterWithSubqueries(scope, plan, conjuncts(grouped(condition))) : plan;
  const windows = [...scope.windows.values()].map((window) =>
    mapWindow(window, (expr) => grouped({ expr, at: window.at })),
  );
  const unnests = [...scope.unnests.values()].map(({ column, expr }) => ({
    column,
    expr: grouped({ expr, at }),
  }));
  const exprs = computed.map(grouped);
  const groups = filtered(grouping?.aggregate(input, at) ?? input, having);
  const qualified = filtered(attachWindows(scope, groups, windows), qualify);
  return attachSubqueries(scope, attachUnnests(scope, qualified, unnests, at), exprs);
}

/** With `COLUMNS(…)` inside, the condition must hold for each column. */
function bindConditions(scope: Scope, syntax: Expression): Expr {
  if (syntax.kind === 'and') {
    scope.context.descend(1, syntax.at);
    const parts = syntax.args.map((arg) => bindConditions(scope, arg));
    scope.context.ascend(1);
    return and(parts);
  }
  return and(bindExpanding(scope, () => bindCondition(scope, syntax)).map(({ bound }) => bound));
}

function bindHaving(scope: Scope, syntax: Expression): Located {
  const expr = bindConditions(scope, syntax);
  checkRowByRow(scope, 'HAVING', expr, syntax.at);
  return { expr, at: syntax.at };
}

function bindQualify(scope: Scope, syntax: Expression): Located {
  const { at } = syntax;
  const expr = bindConditions(scope, syntax);
  if (scope.windows.size === 0)
    throw invalid('QUALIFY needs a window function', at, 'Filter rows with WHERE.');
  if (readsAny(scope, [expr], scope.unnestedColumns)) throw misplacedUnnest('QUALIFY', at);
  return { expr, at };
}

function checkRowByRow(scope: Scope, clause: string, expr: Expr, at: Position): void {
  if (readsWindow(scope, [expr])) throw misplacedWindow(clause, at);
  if (readsAny(scope, [expr], scope.unnestedColumns)) throw misplacedUnnest(clause, at);
}

function beforeGrouping(
  scope: Scope,
  clause: string,
  syntax: Expression,
  bindClause: (scope: Scope, syntax: Expression) => Expr,
): Expr {
  scope.refusesAggregates = clause;
  const expr = bindClause(scope, syntax);
  scope.refusesAggregates = undefined;
  // An alias or a position can still bring one in.
  if (readsAggregate(scope, [expr])) throw misplacedAggregate(clause, syntax.at);
  if (clause === 'WHERE') checkRowByRow(scope, clause, expr, syntax.at);
  else if (readsWindow(scope, [expr])) throw misplacedWindow(clause, syntax.at);
  return expr;
}

function bindGroupBy(scope: Scope, { groupBy = [], at }: Select, items: readonly Item[]): Expr[] {
  if (groupBy === 'all') {
    const input = scope.inputColumns();
    const varies = (expr: Expr): boolean =>
      isVolatile(expr) || [...columnsRead(scope, [expr])].some((id) => input.has(id));
    return items
      .map(({ expr }) => expr)
      .filter((expr) => varies(expr) && !readsAggregate(scope, [expr]) && !readsWindow(scope, [expr]));
  }
  checkColumnCount(groupBy.length, at);
  const bindGroup = (_: Scope, syntax: Expression): Expr => {
    const position = positionOf(syntax, items.length, 'GROUP BY');
    if (position !== undefined) return items[position].expr;
    const key = syntax.kind === 'name' ? syntax.parts.join('.').toLowerCase() : '';
    const isColumn = scope.names.columns.some((column) => column.key === key);
    const expr = (isColumn ? undefined : scope.aliases.get(key)) ?? bindExpression(scope, syntax);
    if (syntax.kind === 'name' || !hasSubquery(scope, expr)) return expr;
    // Two bindings of a subquery share no column, so only their text shows that they are the same.
    const text = spelling(syntax);
    return items.find((item) => item.syntax && spelling(item.syntax) === text)?.expr ?? expr;
  };
  return groupBy.map((syntax) => beforeGrouping(scope, 'GROUP BY', syntax, bindGroup));
}

/** Printing checks the depth, but leaves out clauses such as DISTINCT ON. */
function spelling(syntax: Expression): string {
  return (
    printExpression(syntax) +
    JSON.stringify(syntax, (key, part: unknown) => (key === 'at' ? undefined : part))
  );
}

/** Columns past the first `selected` are sort keys, for which any of the merged rows' values will do. */
function distinctRows(
  context: Context,
  input: Plan,
  columns: readonly ColumnRef[],
  selected: number,
  at: Position,
): { plan: Plan; columns: ColumnRef[] } {
  const groups: Assignment[] = columns
    .slice(0, selected)
    .map((expr) => ({ column: context.ids.fresh(expr.name, expr.type), expr }));
  const calls: AggregateCall[] = columns
    .slice(selected)
    .map((key) => aggregateCall({ context, at }, 'min', [key]));
  return {
    plan: { kind: 'aggregate', inputs: [input], groups, calls },
    columns: [...groups, ...calls].map(({ column }) => column),
  };
}

/** As DISTINCT ON does. */
export function firstOfEach(
  { ids }: Context,
  input: Plan,
  partition: readonly ColumnRef[],
  order: readonly SortKey[],
): Plan {
  const { plan, column } = numbered(ids, input, partition, order);
  return filter(plan, [compare('=', column, constant(1n, column.type))]);
}
