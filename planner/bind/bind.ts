import { type Catalog, type ColumnIds, type Datum, scaleOf } from '../plan/index.ts';
import type { Change, Drop, Statement } from '../sql/commands.ts';
import type { Expression } from '../sql/syntax.ts';
import { bindAlterTable, bindDelete, bindInsert, bindTruncate, bindUpdate } from './changes/index.ts';
import { Context, invalid } from './context.ts';
import { bindCopyFrom, bindCopyTo } from './copy.ts';
import { bindCreateTable, bindCreateTableAs, bindCreateView } from './definitions.ts';
import { bindConstant } from './expressions.ts';
import { unknownRelation } from './from.ts';
import { bindCreateMaterializedView, bindRefresh } from './materialized-views.ts';
import { bindQuery } from './query.ts';
import { bindShowCreate } from './show-create.ts';
import type { BindOptions, BoundStatement, Write } from './statement.ts';
import { findRelation, ownName, wantsTemporary } from './targets.ts';
import { bindTransfer } from './transfers.ts';

/** Whether a name to create is free, or one to drop exists, is left to whoever runs the statement. */
export function bind(
  statement: Statement,
  catalog: Catalog,
  options: BindOptions,
  ids: ColumnIds,
): BoundStatement {
  const context = new Context(catalog, options, ids);
  if (statement.parameters.length > 0) checkTakesParameters(statement);
  switch (statement.kind) {
    case 'query':
      return { kind: 'query', query: bindQuery({ context }, statement) };
    case 'explain': {
      const { analyze, format, query: explained } = statement;
      const query =
        explained.kind === 'query' ? bindQuery({ context }, explained) : bindChange(context, explained).query;
      return { kind: 'explain', analyze, format, query };
    }
    case 'createTable':
      return bindCreateTable(context, statement);
    case 'createTableAs':
      return bindCreateTableAs(context, statement);
    case 'createView':
      return bindCreateView(context, statement);
    case 'createMaterializedView':
      return bindCreateMaterializedView(context, statement);
    case 'refresh':
      return bindRefresh(context, statement);
    case 'cancelTask':
      return { kind: 'cancelTask', task: statement.task };
    case 'showCreate':
      return { kind: 'query', query: bindShowCreate(context, statement.what, statement.relation) };
    case 'insert':
    case 'update':
    case 'delete':
      return bindChange(context, statement);
    case 'copyTo':
      return bindCopyTo(context, statement);
    case 'copyFrom':
      return bindCopyFrom(context, statement);
    case 'transfer':
      return bindTransfer(context, statement);
    case 'truncate':
      return bindTruncate(context, statement);
    case 'alterTable':
      return bindAlterTable(context, statement);
    case 'drop':
      return bindDrop(context, statement);
    case 'begin':
      return { kind: 'begin', isReadOnly: statement.isReadOnly };
    case 'commit':
    case 'rollback':
    case 'checkpoint':
      return { kind: statement.kind };
    case 'set':
      return {
        kind: 'set',
        name: statement.name,
        value: statement.value && bindSetting(context, statement.value),
      };
  }
}

/** A definition is kept as text, and outlasts the values. */
function checkTakesParameters(statement: Statement): void {
  const { kind, at } = statement;
  if (kind === 'createView' || kind === 'createMaterializedView')
    throw invalid('A view cannot have parameters', at);
  if (kind === 'createTable' || (kind === 'alterTable' && statement.action.kind !== 'dropPartition'))
    throw invalid('The definition of a table cannot have parameters', at);
}

function bindChange(context: Context, change: Change): Write {
  if (change.kind === 'insert') return bindInsert(context, change);
  return change.kind === 'update' ? bindUpdate(context, change) : bindDelete(context, change);
}

function bindDrop(context: Context, { what, name, ifExists }: Drop): BoundStatement {
  // `temp.t` must not reach a lasting table.
  if (wantsTemporary(name) === undefined || findRelation(context, name) !== undefined)
    return { kind: 'drop', what, name: ownName(name), ifExists };
  if (ifExists) return { kind: 'nothing' };
  throw unknownRelation(context, name);
}

function bindSetting(context: Context, syntax: Expression): Datum {
  if (syntax.kind === 'name') return syntax.parts.join('.');
  const { value, type } = bindConstant({ context }, syntax, 'SET');
  return type.kind === 'decimal' && typeof value === 'bigint' ? Number(`${value}e-${scaleOf(type)}`) : value;
}
