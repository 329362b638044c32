/** The definition of a materialized view, and the statements that name one. */
import { type MaterializedView, type Query, type RefreshRequest } from '../plan/index.ts';
import type { CreateMaterializedView, Refresh } from '../sql/commands.ts';
import { notSupported } from '../sql/errors.ts';
import type { Name } from '../sql/syntax.ts';
import { type Context, invalid } from './context.ts';
import { isTemporary, resultNames, storable } from './definitions.ts';
import { distinctNames, queryOfView, unknownRelation } from './from.ts';
import { bindQuery } from './query.ts';
import type { BoundStatement } from './statement.ts';
import { columnPositions, findRelation, ownName } from './targets.ts';

const AUTO: RefreshRequest = { method: 'auto', mayFallBack: true };

export function bindCreateMaterializedView(
  context: Context,
  statement: CreateMaterializedView,
): BoundStatement {
  const { onExisting, sql, columnNames, options, at } = statement;
  if (isTemporary(statement)) throw notSupported('A temporary materialized view', at);
  const name = ownName(statement.name);
  const names = resultNames(bindQuery({ context }, statement.query), columnNames);
  const {
    partitionBy,
    isDeferred = false,
    request = AUTO,
    trigger = { kind: 'manual' },
    minMaxRepair = true,
  } = options;
  const [position] = columnPositions(
    name,
    names.map((column) => ({ name: column })),
    partitionBy ? [partitionBy] : [],
  );
  const { integerDivision, defaultNullOrder, timeZone } = context.options;
  const view: MaterializedView = {
    sql,
    columnNames: names.slice(0, columnNames.length),
    isDeferred,
    request,
    trigger,
    partitionBy: names[position],
    minMaxRepair,
    settings: { integerDivision, defaultNullOrder, timeZone },
  };
  return { kind: 'createMaterializedView', name, onExisting, view };
}

/** With the names and types that the view's columns have. */
export function bindViewQuery(context: Context, view: MaterializedView): Query {
  const at = { line: 1, column: 1 };
  const { plan, outputs } = storable(context, queryOfView(context, view, at), at);
  const names = distinctNames(outputs.map(({ name }, index) => view.columnNames[index] ?? name));
  return { plan, outputs: outputs.map(({ column }, index) => ({ name: names[index], column })) };
}

export function bindRefresh(context: Context, statement: Refresh): BoundStatement {
  const { name, view } = findMaterializedView(context, statement.view);
  const { request = view.request, isExplained = false } = statement;
  return { kind: 'refresh', view: name, request, isExplained };
}

export function findMaterializedView(context: Context, name: Name): { name: string; view: MaterializedView } {
  const relation = findRelation(context, name);
  if (relation === undefined) throw unknownRelation(context, name);
  if (relation.kind === 'table' && relation.materialized !== undefined)
    return { name: relation.table.name, view: relation.materialized.view };
  throw invalid(`"${ownName(name)}" is a ${relation.kind}, not a materialized view`, name.at);
}

export function requestText({ method, mayFallBack }: RefreshRequest): string {
  return `${method.toUpperCase()}${mayFallBack && method !== 'auto' ? ' FALLBACK' : ''}`;
}
