/** What INSERT, UPDATE and DELETE share: the table's rows as they are, the query of changes, and RETURNING. */
import { required } from '../../errors.ts';
import { asOutputs, type ColumnRef, type Expr, type Plan, project } from '../../plan/index.ts';
import type { Change } from '../../sql/commands.ts';
import { notSupported } from '../../sql/errors.ts';
import type { Expression, Position } from '../../sql/syntax.ts';
import { withCommonTables } from '../common-tables.ts';
import { type Context, checkColumnCount, invalid } from '../context.ts';
import { scanAll, scanAs } from '../decorrelate/index.ts';
import { bindCondition } from '../expressions.ts';
import { type NamedTable, namedColumn, Scope, type Surroundings } from '../scope.ts';
import { bindItem } from '../select-list.ts';
import type { Write } from '../statement.ts';
import { attachSubqueries } from '../subqueries.ts';
import { findTarget, type Target } from '../targets.ts';

/** The table that a statement changes, and what its clauses can see. */
export interface Subject extends Target {
  readonly surroundings: Surroundings;
  /** What the clauses call the table. */
  readonly alias: string;
  readonly at: Position;
}

export interface StoredRows {
  readonly plan: Plan;
  readonly columns: readonly ColumnRef[];
  /** No name leads to it. */
  readonly rowId: ColumnRef;
  readonly names: NamedTable;
}

/** What a statement does for each row of `plan`. */
export interface NewRows {
  readonly plan: Plan;
  /** Of the row to add. A DELETE has none. */
  readonly values: readonly Expr[];
  /** Of the row to delete. */
  readonly rowId?: ColumnRef;
}

export function subjectOf(
  context: Context,
  { table, alias, commonTables, at }: Change,
  verb: string,
): Subject {
  const target = findTarget(context, table, verb);
  const surroundings = withCommonTables({ context }, commonTables);
  return { ...target, surroundings, alias: alias?.text ?? target.name, at };
}

export function storedRows({ surroundings, table, alias }: Subject): StoredRows {
  const scan = scanAll(surroundings.context.ids, required(table.withRowIds?.(), 'ids of stored rows'));
  const columns = scan.columns.slice(0, -1);
  return { plan: scan.plan, columns, rowId: scan.columns[columns.length], names: tableOf(alias, columns) };
}

export function tableOf(name: string, columns: readonly ColumnRef[]): NamedTable {
  return {
    name,
    key: name.toLowerCase(),
    columns: columns.map((column) => namedColumn(column.name, column)),
  };
}

export function bindWhere(scope: Scope, where: Expression): Expr {
  scope.refusesAggregates = 'WHERE';
  return bindCondition(scope, where);
}

export function writeOf(subject: Subject, { returning }: Change, { plan, values, rowId }: NewRows): Write {
  const { ids } = subject.surroundings.context;
  const assignments = values.map((expr, position) => ({
    column: ids.fresh(subject.definition.columns[position].name, expr.type),
    expr,
  }));
  if (rowId !== undefined) assignments.push({ column: ids.fresh(rowId.name, rowId.type), expr: rowId });
  return {
    kind: 'write',
    table: subject.name,
    query: { plan: project(plan, assignments), outputs: asOutputs(assignments.map(({ column }) => column)) },
    adds: values.length > 0,
    deletes: rowId !== undefined,
    returning: returning && bindReturning(subject, returning),
  };
}

/** Bound at once, so that a mistake in it is found before any row is touched. */
function bindReturning(
  { surroundings, definition, alias, at }: Subject,
  written: NonNullable<Change['returning']>,
): Write['returning'] {
  const { ids } = surroundings.context;
  const columns = definition.columns.map(({ name, type }) => ids.fresh(name, type));
  const names = tableOf(alias, columns);
  const scope = new Scope(surroundings, { tables: [names], columns: names.columns }, 'RETURNING');
  const items = written.flatMap((item) => bindItem(scope, item));
  if (items.length === 0) throw invalid('The list of RETURNING is empty', at);
  checkColumnCount(items.length, at);
  for (const deferred of scope.deferred.values())
    if (deferred.kind !== 'once') throw notSupported('A subquery in RETURNING', deferred.at);

  return (changed) => {
    const { plan, exprs } = attachSubqueries(
      scope,
      scanAs(changed, columns),
      items.map(({ expr }) => expr),
    );
    const assignments = exprs.map((expr, index) => ({
      column: ids.fresh(items[index].name, expr.type),
      expr,
    }));
    return { plan: project(plan, assignments), outputs: asOutputs(assignments.map(({ column }) => column)) };
  };
}
