/** One SELECT. Its clauses are bound over the input's columns first, and then stacked into a plan. */
import { required } from '../errors.ts';
import {
  type AggregateCall,
  type Assignment,
  type ColumnRef,
  columnsIn,
  conjuncts,
  type Expr,
  exprKey,
  isVolatile,
  type Plan,
  project,
  type Query,
} from '../plan/index.ts';
import { printExpression } from '../sql/print.ts';
import type { Expression, OrderItem, Position, Select, SelectItem } from '../sql/syntax.ts';
import { Grouping, misplacedAggregate, readsAggregate } from './aggregates.ts';
import type { Context } from './context.ts';
import { aggregateCall, ONE_ROW } from './decorrelate/index.ts';
import { bindCondition, bindExpression } from './expressions.ts';
import { bindFrom } from './from.ts';
import { bindOrderBy, type Ordering, positionOf, sorted } from './ordering.ts';
import { NO_NAMES, readable, Scope, type Surroundings } from './scope.ts';
import { attachSubqueries, columnsRead, filterWithSubqueries, hasSubquery } from './subqueries.ts';

interface Item {
  readonly name: string;
  readonly expr: Expr;
  readonly at: Position;
  readonly isAliased?: boolean;
  readonly syntax?: Expression;
}

export function bindSelect(surroundings: Surroundings, select: Select, orderBy: readonly OrderItem[]): Query {
  const { context } = surroundings;
  const source = select.from ? bindFrom(surroundings, select.from) : { ...NO_NAMES, plan: ONE_ROW };
  const scope = new Scope(surroundings, source);
  const items = select.items.flatMap((item) => bindItem(scope, item));
  const where = select.where && withoutAggregates(scope, 'WHERE', select.where, bindCondition);
  const groups = bindGroupBy(scope, select, items);
  const isGrouped = select.groupBy !== undefined || select.having !== undefined;
  if (isGrouped || scope.aggregates.size > 0) scope.groupedColumns = columnsIn(groups);
  const having = select.having && { expr: bindCondition(scope, select.having), at: select.having.at };
  const orderings = bindOrderBy(scope, orderBy, items.length, (expr) => findItem(items, expr));
  const { computed, positions } = withSortKeys(items, orderings);

  let plan = where ? filterWithSubqueries(scope, source.plan, conjuncts(where)) : source.plan;
  let exprs = computed.map(({ expr }) => expr);
  const groupsNothing = select.groupBy === 'all' && groups.length === 0 && having === undefined;
  if ((isGrouped && !groupsNothing) || scope.aggregates.size > 0) {
    const grouping = new Grouping(scope, groups);
    exprs = computed.map(({ expr, at }) => grouping.rewrite(expr, at));
    plan = grouping.aggregate(plan);
    if (having) plan = filterWithSubqueries(scope, plan, conjuncts(grouping.rewrite(having.expr, having.at)));
  }

  const attached = attachSubqueries(scope, plan, exprs);
  let columns = computed.map(({ name, expr }) => context.ids.fresh(name, expr.type));
  plan = project(
    attached.plan,
    attached.exprs.map((expr, index) => ({ column: columns[index], expr })),
  );
  if (select.distinct) ({ plan, columns } = distinctRows(context, plan, columns, items.length, select.at));
  return {
    plan: sorted(
      context,
      plan,
      orderings,
      positions.map((position) => columns[position]),
    ),
    outputs: items.map(({ name }, index) => ({ name, column: columns[index] })),
  };
}

function bindItem(scope: Scope, { expr: syntax, alias }: SelectItem): Item[] {
  const { at } = syntax;
  if (syntax.kind === 'star') {
    return scope.expand(syntax).map((column) => ({ name: column.name, expr: readable(column, at), at }));
  }
  const expr = bindExpression(scope, syntax);
  if (alias === undefined) return [{ name: defaultName(syntax, expr), expr, at, syntax }];
  scope.aliases.set(alias.toLowerCase(), expr);
  return [{ name: alias, expr, at, syntax, isAliased: true }];
}

function defaultName(syntax: Expression, expr: Expr): string {
  if (syntax.kind !== 'name') return printExpression(syntax);
  const written = required(syntax.parts.at(-1), 'name');
  // A column keeps the letter case that it was declared in.
  return expr.kind === 'column' && expr.name.toLowerCase() === written.toLowerCase() ? expr.name : written;
}

function withoutAggregates(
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
  return expr;
}

function bindGroupBy(scope: Scope, { groupBy = [] }: Select, items: readonly Item[]): Expr[] {
  if (groupBy === 'all') {
    const input = scope.inputColumns();
    const varies = (expr: Expr): boolean =>
      isVolatile(expr) || [...columnsRead(scope, [expr])].some((id) => input.has(id));
    return items.map(({ expr }) => expr).filter((expr) => varies(expr) && !readsAggregate(scope, [expr]));
  }
  const bindGroup = (_: Scope, syntax: Expression): Expr => {
    const position = positionOf(syntax, items.length, 'GROUP BY');
    if (position !== undefined) return items[position].expr;
    const key = syntax.kind === 'name' ? syntax.parts.join('.').toLowerCase() : '';
    const isColumn = scope.names.columns.some((column) => column.key === key);
    const expr = (isColumn ? undefined : scope.aliases.get(key)) ?? bindExpression(scope, syntax);
    if (syntax.kind === 'name' || !hasSubquery(scope, expr)) return expr;
    // Two bindings of a subquery share no column, so only their text shows that they are the same.
    const text = printExpression(syntax);
    return items.find((item) => item.syntax && printExpression(item.syntax) === text)?.expr ?? expr;
  };
  return groupBy.map((syntax) => withoutAggregates(scope, 'GROUP BY', syntax, bindGroup));
}

/** In ORDER BY, a bare name means a column of the result before one of the input. */
function findItem(items: readonly Item[], syntax: Expression): number | undefined {
  if (syntax.kind !== 'name' || syntax.parts.length > 1) return undefined;
  const key = syntax.parts[0].toLowerCase();
  const aliased = items.findLastIndex(({ name, isAliased }) => isAliased && name.toLowerCase() === key);
  if (aliased !== -1) return aliased;
  const named = items.filter(({ name }) => name.toLowerCase() === key);
  return named.length === 1 ? items.indexOf(named[0]) : undefined;
}

/** Appends the sort keys that the select list lacks, and tells where each key is. */
function withSortKeys(
  items: readonly Item[],
  orderings: readonly Ordering[],
): { computed: Item[]; positions: number[] } {
  const computed = [...items];
  const positions = orderings.map(({ target, item }) => {
    if (typeof target === 'number') return target;
    const key = exprKey(target);
    const index = computed.findIndex(({ expr }) => exprKey(expr) === key);
    return index === -1 ? computed.push({ name: 'key', expr: target, at: item.expr.at }) - 1 : index;
  });
  return { computed, positions };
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
