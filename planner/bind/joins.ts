import {
  type ColumnId,
  type ColumnRef,
  compare,
  conjuncts,
  type Expr,
  type JoinType,
  join,
  outputIds,
  outputsOf,
  type Plan,
  passThrough,
  project,
  substitute,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { Identifier, JoinedTables, Position } from '../sql/syntax.ts';
import { joinAsOf } from './asof.ts';
import { type Context, invalid } from './context.ts';
import { comparison, comparisonType, convert } from './conversion.ts';
import {
  assign,
  coalesce,
  computedOnce,
  copyPlan,
  dependsOn,
  extend,
  freeColumns,
  joinLateral,
  numbered,
  readsRound,
} from './decorrelate/index.ts';
import { bindCondition } from './expressions.ts';
import { bindFrom } from './from.ts';
import {
  type NamedColumn,
  type Namespace,
  readable,
  Scope,
  type Source,
  type Surroundings,
} from './scope.ts';
import { attachSubqueries, columnsRead, filterWithSubqueries, hasSubquery } from './subqueries.ts';
import { didYouMean } from './suggest.ts';

export function bindJoin(surroundings: Surroundings, syntax: JoinedTables): Source {
  const { context } = surroundings;
  const { type, on, using, at } = syntax;
  context.descend(1, at);
  const left = bindFrom(surroundings, syntax.left);
  const right = bindFrom(new Scope(surroundings, left, 'FROM').inside(), syntax.right);
  context.ascend(1);

  const tables = [...left.tables, ...right.tables];
  const merged = using && mergeColumns(context, syntax, left, right);
  const columns = merged?.columns ?? [...left.columns, ...right.columns];
  const scope = new Scope(surroundings, { tables, columns }, 'a join condition');
  const conditions = on ? conjuncts(bindCondition(scope, on)) : (merged?.conditions ?? []);
  if (syntax.method === 'positional')
    return { plan: joinByPosition(context, left.plan, right.plan), tables, columns };
  if (syntax.method === 'asof') {
    if (scope.deferred.size > 0 || dependsOn(right.plan, left.plan))
      throw notSupported('An ASOF JOIN with a subquery in its condition, or a lateral side,', at);
    // With USING, the last column is the time.
    const tests = conditions.map((test, index) =>
      using && index === conditions.length - 1 ? compare('>=', test.args[0], test.args[1]) : test,
    );
    const { plan, renamed } = joinAsOf({ context, at }, type, left.plan, right.plan, tests);
    return { ...translated(type === 'semi' || type === 'anti' ? left : { tables, columns }, renamed), plan };
  }
  const plan = planJoin(scope, type, left.plan, right.plan, conditions, at);
  if (type === 'full' && using) return withStoredColumns(context, { plan, tables, columns });
  return type === 'semi' || type === 'anti' ? { ...left, plan } : { plan, tables, columns };
}

/** Otherwise each of a run of FULL JOINs would compute its merged columns from those of all before it. */
function withStoredColumns({ ids }: Context, source: Source): Source {
  const merged = source.columns.filter(({ expr }) => expr.kind !== 'column');
  const stored = new Map(
    merged.map((named) => [named, { column: ids.fresh(named.name, named.expr.type), expr: named.expr }]),
  );
  const columns = source.columns.map((named) => ({
    ...named,
    expr: stored.get(named)?.column ?? named.expr,
  }));
  return { ...source, plan: extend(source.plan, [...stored.values()]), columns };
}

function translated(names: Namespace, renamed: ReadonlyMap<ColumnId, Expr>): Namespace {
  const translate = (columns: readonly NamedColumn[]): NamedColumn[] =>
    columns.map((column) => ({ ...column, expr: substitute(column.expr, renamed) }));
  return {
    tables: names.tables.map((table) => ({ ...table, columns: translate(table.columns) })),
    columns: translate(names.columns),
  };
}

function joinByPosition({ ids }: Context, ...sides: [Plan, Plan]): Plan {
  const [left, right] = sides.map((side) => numbered(ids, side, [], []));
  const position = assign(ids, coalesce(left.column, right.column));
  const joined = join('full', left.plan, right.plan, [compare('=', left.column, right.column)]);
  return {
    kind: 'sort',
    inputs: [extend(joined, [position])],
    keys: [{ column: position.column, descending: false, nullsFirst: false }],
  };
}

function planJoin(
  scope: Scope,
  type: JoinType,
  left: Plan,
  right: Plan,
  conditions: readonly Expr[],
  at: Position,
): Plan {
  const site = { context: scope.context, at };
  const isLateral = dependsOn(right, left);
  if (isLateral && (type === 'right' || type === 'full')) {
    throw invalid(`The right side of a ${type.toUpperCase()} JOIN cannot read the left side`, at);
  }
  const connect = isLateral ? joinLateral.bind(undefined, site) : join;
  if (scope.deferred.size === 0) return connect(type, left, right, conditions);

  const split = (exprs: readonly Expr[]): [plain: Expr[], withSubquery: Expr[]] => [
    exprs.filter((expr) => !hasSubquery(scope, expr)),
    exprs.filter((expr) => hasSubquery(scope, expr)),
  ];
  if (type === 'inner') {
    const [plain, withSubquery] = split(conditions);
    return filterWithSubqueries(scope, connect(type, left, right, plain), withSubquery);
  }

  // A subquery that reads only one side is computed on that side, before the join.
  const ignores = (side: Plan): ((standIn: ColumnRef) => boolean) => {
    const columns = outputIds(side);
    return (standIn) => ![...columnsRead(scope, [standIn])].some((id) => columns.has(id));
  };
  const newRight = attachSubqueries(scope, right, conditions, ignores(left));
  const newLeft = attachSubqueries(scope, left, newRight.exprs, ignores(right));
  const [plain, onBoth] = split(newLeft.exprs);
  if (onBoth.length === 0) return connect(type, newLeft.plan, newRight.plan, plain);

  // Any other filters the optional side anew for each row of the kept side.
  if (type === 'full') return joinFullOnSubquery(scope, newLeft.plan, newRight.plan, newLeft.exprs, at);
  const [kept, optional] = type === 'right' ? [newRight, newLeft] : [newLeft, newRight];
  const matches = filterWithSubqueries(scope, optional.plan, newLeft.exprs);
  return joinLateral(site, type === 'right' ? 'left' : type, kept.plan, matches, []);
}

/** A left join finds the numbers of the right rows that match, and a plain full join then fetches those rows. */
function joinFullOnSubquery(
  scope: Scope,
  left: Plan,
  right: Plan,
  conditions: readonly Expr[],
  at: Position,
): Plan {
  const site = { context: scope.context, at };
  if (freeColumns(right).size > 0 || readsRound(right))
    throw notSupported('Here, a subquery that reads both sides of a FULL JOIN', at);
  const { plan, column: number } = numbered(site.context.ids, right, [], []);
  const stored = computedOnce(plan);
  const fetched = copyPlan(site, stored);
  const pairs = joinLateral(site, 'left', left, filterWithSubqueries(scope, stored, conditions), []);
  const joined = join('full', pairs, fetched.plan, [compare('=', number, fetched.columnFor(number))]);
  return project(joined, [
    ...outputsOf(left).map(passThrough),
    ...outputsOf(right).map((column) => ({ column, expr: fetched.columnFor(column) })),
  ]);
}

/** USING and NATURAL: each pair of columns becomes one, in the place of the left. */
function mergeColumns(
  context: Context,
  { type, using, at }: JoinedTables,
  left: Source,
  right: Source,
): { columns: NamedColumn[]; conditions: Expr[] } {
  const merged = new Map<NamedColumn, NamedColumn>();
  const absorbed = new Set<NamedColumn>();
  const conditions: Expr[] = [];
  for (const name of typeof using === 'object' ? using : commonNames(left, right, at)) {
    const [first, second] = [joinColumn(left, name, 'left'), joinColumn(right, name, 'right')];
    const sides = [readable(first, name.at), readable(second, name.at)];
    conditions.push(comparison(context, '=', sides[0], sides[1], name.at));
    let expr = type === 'right' ? second.expr : first.expr;
    if (type === 'full') {
      const common = comparisonType('=', sides, name.at);
      expr = {
        kind: 'coalesce',
        type: common,
        args: sides.map((side) => convert(context, side, common, at)),
      };
    }
    merged.set(first, { ...first, expr });
    absorbed.add(second);
  }
  const others = right.columns.filter((column) => !absorbed.has(column));
  return { columns: [...left.columns.map((column) => merged.get(column) ?? column), ...others], conditions };
}

function commonNames(left: Source, right: Source, at: Position): Identifier[] {
  const keys = new Set(right.columns.map(({ key }) => key));
  const names = left.columns.filter(({ key }) => keys.has(key)).map(({ name }) => ({ text: name, at }));
  if (names.length === 0) throw invalid('The sides of a NATURAL JOIN share no column', at, 'Use CROSS JOIN.');
  return names;
}

function joinColumn({ columns }: Source, { text, at }: Identifier, side: string): NamedColumn {
  const key = text.toLowerCase();
  const matches = columns.filter((column) => column.key === key || column.synonym === key);
  if (matches.length === 1) return matches[0];
  if (matches.length > 1) throw invalid(`Column "${text}" is ambiguous on the ${side} side of the join`, at);
  const hint = didYouMean(
    text,
    columns.map(({ name }) => name),
  );
  throw invalid(`Column "${text}" does not exist on the ${side} side of the join`, at, hint);
}
