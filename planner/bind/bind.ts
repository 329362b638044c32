import {
  type Catalog,
  type ColumnIds,
  constant,
  type Datum,
  project,
  type Query,
  scaleOf,
  type TableColumn,
} from '../plan/index.ts';
import type * as syntax from '../sql/syntax.ts';
import { Context, counted, invalid } from './context.ts';
import { convert } from './conversion.ts';
import { bindConstant } from './expressions.ts';
import { distinctNames, unknownRelation } from './from.ts';
import { bindQuery, withCommonTables } from './query.ts';
import { checkSchema } from './scope.ts';
import type { BindOptions, BoundStatement } from './statement.ts';
import { didYouMean } from './suggest.ts';
import { bindType } from './type-names.ts';
import { bindValues } from './values.ts';

/** Whether a name to create is free, or one to drop exists, is left to whoever runs the statement. */
export function bind(
  statement: syntax.Statement,
  catalog: Catalog,
  options: BindOptions,
  ids: ColumnIds,
): BoundStatement {
  const context = new Context(catalog, options, ids);
  switch (statement.kind) {
    case 'query':
      return { kind: 'query', query: bindQuery({ context }, statement) };
    case 'explain':
      return { kind: 'explain', analyze: statement.analyze, query: bindQuery({ context }, statement.query) };
    case 'createTable':
      return bindCreateTable(statement);
    case 'createTableAs':
      return bindCreateTableAs(context, statement);
    case 'createView':
      if (statement.parameterCount > 0) throw invalid('A view cannot have parameters', statement.at);
      return bindCreateView(context, statement);
    case 'insert':
      return bindInsert(context, statement);
    case 'drop':
      return {
        kind: 'drop',
        what: statement.what,
        name: ownName(statement.name),
        ifExists: statement.ifExists,
      };
    case 'set':
      return {
        kind: 'set',
        name: statement.name,
        value: statement.value && bindSetting(context, statement.value),
      };
  }
}

function ownName(name: syntax.Name): string {
  checkSchema(name, 1);
  return name.parts[name.parts.length - 1];
}

function checkDistinct(names: readonly syntax.Identifier[]): void {
  const seen = new Set<string>();
  for (const { text, at } of names) {
    if (seen.has(text.toLowerCase())) throw invalid(`Column "${text}" is named twice`, at);
    seen.add(text.toLowerCase());
  }
}

function bindCreateTable({ name, onExisting, columns: declared }: syntax.CreateTable): BoundStatement {
  checkDistinct(declared.map((column) => column.name));
  const columns = declared.map((column) => ({
    ...column,
    name: column.name.text,
    type: bindType(column.type),
  }));
  return { kind: 'createTable', name: ownName(name), onExisting, columns };
}

function resultNames({ outputs }: Query, given: readonly syntax.Identifier[]): string[] {
  checkDistinct(given);
  if (given.length > outputs.length) {
    const problem = `The query has ${counted(outputs.length, 'column')}, but ${given.length} are named`;
    throw invalid(problem, given[outputs.length].at);
  }
  return distinctNames(outputs.map(({ name }, index) => given[index]?.text ?? name));
}

function bindCreateTableAs(context: Context, statement: syntax.CreateTableAs): BoundStatement {
  const query = bindQuery({ context }, statement.query);
  const columns = resultNames(query, statement.columnNames).map((name, index) => ({
    name,
    type: query.outputs[index].column.type,
    notNull: false,
  }));
  return {
    kind: 'createTable',
    name: ownName(statement.name),
    onExisting: statement.onExisting,
    columns,
    query,
  };
}

function bindCreateView(context: Context, statement: syntax.CreateView): BoundStatement {
  const { onExisting, sql, columnNames } = statement;
  const name = ownName(statement.name);
  if (onExisting === 'replace') context.openViews.add(name.toLowerCase());
  // Only the given names are kept: the others follow the tables, should those be replaced.
  const names = resultNames(bindQuery({ context }, statement.query), columnNames).slice(
    0,
    columnNames.length,
  );
  return { kind: 'createView', name, onExisting, view: { sql, columnNames: names } };
}

function bindInsert(context: Context, statement: syntax.Insert): BoundStatement {
  const name = ownName(statement.table);
  const relation = context.catalog.relation(name);
  if (relation === undefined) throw unknownRelation(context, statement.table);
  if (relation.kind === 'view') throw invalid(`Cannot insert into the view "${name}"`, statement.table.at);

  const { columns } = relation.table;
  const targets = insertTargets(name, columns, statement.columnNames);
  const source = bindInsertSource(context, statement.query, targets);
  const { at } = statement.query;
  if (source.outputs.length !== targets.length) {
    const given = counted(source.outputs.length, 'value');
    throw invalid(`INSERT has ${given} for ${counted(targets.length, 'column')} of "${name}"`, at);
  }
  const values = new Map(targets.map((target, index) => [target, source.outputs[index].column]));
  const assignments = columns.map((target) => ({
    column: context.ids.fresh(target.name, target.type),
    expr: convert(context, values.get(target) ?? constant(null, target.type), target.type, at),
  }));
  const outputs = assignments.map(({ column }) => ({ name: column.name, column }));
  return { kind: 'insert', table: name, query: { plan: project(source.plan, assignments), outputs } };
}

function insertTargets(
  table: string,
  columns: readonly TableColumn[],
  names: readonly syntax.Identifier[],
): readonly TableColumn[] {
  if (names.length === 0) return columns;
  checkDistinct(names);
  return names.map(({ text, at }) => {
    const column = columns.find(({ name }) => name.toLowerCase() === text.toLowerCase());
    if (column !== undefined) return column;
    const hint = didYouMean(
      text,
      columns.map(({ name }) => name),
    );
    throw invalid(`Table "${table}" has no column "${text}"`, at, hint);
  });
}

function bindInsertSource(context: Context, query: syntax.Query, targets: readonly TableColumn[]): Query {
  const { body, orderBy, limit, offset, commonTables } = query;
  if (body.kind !== 'values' || orderBy.length > 0 || limit || offset) return bindQuery({ context }, query);
  return bindValues(
    withCommonTables({ context }, commonTables),
    body,
    targets.map(({ type }) => type),
  );
}

function bindSetting(context: Context, syntax: syntax.Expression): Datum {
  if (syntax.kind === 'name') return syntax.parts.join('.');
  const { value, type } = bindConstant({ context }, syntax, 'SET');
  return type.kind === 'decimal' && typeof value === 'bigint' ? Number(`${value}e-${scaleOf(type)}`) : value;
}
