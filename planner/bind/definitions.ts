/** CREATE TABLE and CREATE VIEW. */
import {
  type ColumnDefinition,
  constant,
  type Expr,
  type Query,
  type SqlType,
  withoutNullType,
} from '../plan/index.ts';
import type * as syntax from '../sql/commands.ts';
import { parseLoneExpression } from '../sql/statements.ts';
import { type Expression, type Identifier, type Position } from '../sql/syntax.ts';
import { type Context, checkColumnCount, counted, invalid } from './context.ts';
import { convert } from './conversion.ts';
import { bindExpression } from './expressions.ts';
import { distinctNames } from './from.ts';
import { bindLayout } from './layouts.ts';
import { bindQuery } from './query.ts';
import { NO_NAMES, Scope } from './scope.ts';
import { withTypes } from './set-operations.ts';
import type { BoundStatement } from './statement.ts';
import { checkDistinct, columnPositions, ownName, wantsTemporary } from './targets.ts';
import { bindType } from './type-names.ts';

export function bindDefault(context: Context, written: Expression, type: SqlType): Expr {
  const scope = new Scope({ context }, NO_NAMES, 'DEFAULT');
  const expr = bindExpression(scope, written);
  if (scope.deferred.size > 0) throw invalid('A DEFAULT cannot hold a subquery', written.at);
  return convert(context, expr, type, written.at);
}

export function defaultOf(context: Context, { type, default: sql }: ColumnDefinition): Expr {
  return sql === undefined ? constant(null, type) : bindDefault(context, parseLoneExpression(sql), type);
}

export function isTemporary({ name, isTemporary: isDeclared }: syntax.Creation<string>): boolean {
  const isWanted = wantsTemporary(name);
  if (isDeclared && isWanted === false)
    throw invalid('What is TEMPORARY belongs to the schema "temp"', name.at);
  return isWanted ?? isDeclared;
}

export function bindColumn(context: Context, column: syntax.ColumnDeclaration): ColumnDefinition {
  const type = bindType(column.type);
  if (column.default !== undefined) bindDefault(context, column.default.expr, type);
  return { name: column.name.text, type, notNull: column.notNull, default: column.default?.sql };
}

export function bindCreateTable(context: Context, statement: syntax.CreateTable): BoundStatement {
  const { onExisting, columns: declared, at } = statement;
  const name = ownName(statement.name);
  if (declared.length === 0) throw invalid('A table needs a column', at);
  checkColumnCount(declared.length, at);
  checkDistinct(declared.map((column) => column.name));
  const [, second] = statement.keys.filter(({ kind }) => kind === 'PRIMARY KEY');
  if (second !== undefined) throw invalid(`Table "${name}" has more than one PRIMARY KEY`, second.at);

  const names = declared.map((column) => ({ name: column.name.text }));
  const keys = statement.keys.map(({ kind, columns }) => ({
    kind,
    columns: columnPositions(name, names, columns),
  }));
  const primary = keys.find(({ kind }) => kind === 'PRIMARY KEY')?.columns ?? [];
  const columns = declared.map((column, position) =>
    bindColumn(context, { ...column, notNull: column.notNull || primary.includes(position) }),
  );
  const definition = { columns, keys, ...bindLayout(context, name, columns, statement) };
  return { kind: 'createTable', name, onExisting, isTemporary: isTemporary(statement), definition };
}

export function resultNames({ outputs }: Query, given: readonly Identifier[]): string[] {
  checkDistinct(given);
  if (given.length > outputs.length) {
    const problem = `The query has ${counted(outputs.length, 'column')}, but ${given.length} are named`;
    throw invalid(problem, given[outputs.length].at);
  }
  return distinctNames(outputs.map(({ name }, index) => given[index]?.text ?? name));
}

/** A column that is only ever NULL gets a type that a table can have. */
export function storable(context: Context, query: Query, at: Position): Query {
  const types = query.outputs.map(({ column }) => withoutNullType(column.type));
  const { plan, columns } = withTypes(context, query, types, at);
  return { plan, outputs: query.outputs.map(({ name }, index) => ({ name, column: columns[index] })) };
}

export function bindCreateTableAs(context: Context, statement: syntax.CreateTableAs): BoundStatement {
  const query = storable(context, bindQuery({ context }, statement.query), statement.at);
  const columns = resultNames(query, statement.columnNames).map((name, index) => ({
    name,
    type: query.outputs[index].column.type,
    notNull: false,
  }));
  return {
    kind: 'createTable',
    name: ownName(statement.name),
    onExisting: statement.onExisting,
    isTemporary: isTemporary(statement),
    isShared: statement.isShared,
    definition: { columns, keys: [], ...bindLayout(context, ownName(statement.name), columns, statement) },
    query,
  };
}

export function bindCreateView(context: Context, statement: syntax.CreateView): BoundStatement {
  const { onExisting, sql, columnNames } = statement;
  const name = ownName(statement.name);
  if (onExisting === 'replace') context.openViews.add(name.toLowerCase());
  // Only the given names are kept: the others follow the tables, should those be replaced.
  const names = resultNames(bindQuery({ context }, statement.query), columnNames).slice(
    0,
    columnNames.length,
  );
  return {
    kind: 'createView',
    name,
    onExisting,
    isTemporary: isTemporary(statement),
    view: { sql, columnNames: names },
  };
}
