import { type Catalog, type ColumnIds, type Datum, scaleOf } from '../plan/index.ts';
import type * as syntax from '../sql/syntax.ts';
import { Context, invalid } from './context.ts';
import { bindCreateTable, bindCreateTableAs, bindCreateView, ownName } from './definitions.ts';
import { bindConstant } from './expressions.ts';
import { bindInsert } from './insert.ts';
import { bindQuery } from './query.ts';
import type { BindOptions, BoundStatement } from './statement.ts';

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
      if (statement.parameterCount > 0) throw invalid('A DEFAULT cannot have parameters', statement.at);
      return bindCreateTable(context, statement);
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

function bindSetting(context: Context, syntax: syntax.Expression): Datum {
  if (syntax.kind === 'name') return syntax.parts.join('.');
  const { value, type } = bindConstant({ context }, syntax, 'SET');
  return type.kind === 'decimal' && typeof value === 'bigint' ? Number(`${value}e-${scaleOf(type)}`) : value;
}
