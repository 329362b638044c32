/** ALTER TABLE. */
import {
  type ColumnDefinition,
  columnsIn,
  exprKey,
  rewriteExpr,
  type TableDefinition,
} from '../../plan/index.ts';
import type { AlterAction, AlterTable } from '../../sql/commands.ts';
import { tokenize } from '../../sql/lexer.ts';
import { alwaysQuotedName } from '../../sql/quoting.ts';
import { parseLoneExpression } from '../../sql/statements.ts';
import type { Identifier, Position } from '../../sql/syntax.ts';
import { type Context, checkColumnCount, invalid } from '../context.ts';
import { bindColumn, bindDefault, defaultOf } from '../definitions.ts';
import { bindPartitionKey, bindPartitionKeys } from '../partition-keys.ts';
import type { Alteration, BoundStatement } from '../statement.ts';
import { columnPositions, findRelation, findTarget, type Target } from '../targets.ts';
import { bindPartition } from './truncate.ts';

type Action<Kind extends AlterAction['kind']> = Extract<AlterAction, { kind: Kind }>;

/** What differs from the table as it is. */
type Difference = Partial<Pick<Alteration, 'name' | 'definition' | 'origins'>>;

export function bindAlterTable(
  context: Context,
  { table, ifExists, action, at }: AlterTable,
): BoundStatement {
  if (ifExists && findRelation(context, table) === undefined) return { kind: 'nothing' };
  const target = findTarget(context, table, 'alter');
  const { name, definition } = target;
  if (action.kind === 'dropPartition') {
    const partitions = [bindPartition(context, target, action.partition)];
    return { kind: 'truncate', table: name, partitions, mustExist: !action.ifExists };
  }
  const difference = bindAction(context, target, action);
  if (difference === undefined) return { kind: 'nothing' };
  const origins = [...definition.columns.keys()];
  const alteration: Alteration = {
    kind: 'alterTable',
    table: name,
    name,
    definition,
    origins,
    ...difference,
  };
  checkSamePartitions(context, definition, alteration, at);
  return alteration;
}

/** Undefined if IF EXISTS or IF NOT EXISTS leaves nothing to do. */
function bindAction(
  context: Context,
  target: Target,
  action: Exclude<AlterAction, Action<'dropPartition'>>,
): Difference | undefined {
  switch (action.kind) {
    case 'renameTable':
      return { name: action.to.text };
    case 'addColumn':
      return addColumn(context, target, action);
    case 'dropColumn':
      return action.ifExists && !hasColumn(target, action.column)
        ? undefined
        : dropColumn(context, target, action.column);
    case 'renameColumn':
      return { definition: renameColumn(context, target, action) };
    case 'setDefault': {
      const position = positionOf(target, action.column);
      if (action.default) bindDefault(context, action.default.expr, target.definition.columns[position].type);
      return { definition: withColumn(target.definition, position, { default: action.default?.sql }) };
    }
    case 'setNotNull':
      return { definition: setNotNull(target, action) };
  }
}

function hasColumn({ definition }: Target, { text }: Identifier): boolean {
  return definition.columns.some(({ name }) => name.toLowerCase() === text.toLowerCase());
}

function positionOf({ name, definition }: Target, column: Identifier): number {
  return columnPositions(name, definition.columns, [column])[0];
}

function nameTaken({ name }: Target, { text, at }: Identifier): Error {
  return invalid(`Table "${name}" already has a column "${text}"`, at);
}

function withColumn(
  definition: TableDefinition,
  position: number,
  change: Partial<ColumnDefinition>,
): TableDefinition {
  const { columns } = definition;
  return { ...definition, columns: columns.with(position, { ...columns[position], ...change }) };
}

function addColumn(context: Context, target: Target, action: Action<'addColumn'>): Difference | undefined {
  const { definition } = target;
  const { name } = action.column;
  if (hasColumn(target, name)) {
    if (action.ifNotExists) return undefined;
    throw nameTaken(target, name);
  }
  checkColumnCount(definition.columns.length + 1, name.at);
  const column = bindColumn(context, action.column);
  return {
    definition: { ...definition, columns: [...definition.columns, column] },
    origins: [...definition.columns.keys(), defaultOf(context, column)],
  };
}

function dropColumn(context: Context, target: Target, column: Identifier): Difference {
  const { columns, keys, distribution } = target.definition;
  const dropped = positionOf(target, column);
  const user = userOf(context, target.definition, dropped);
  if (user !== undefined)
    throw invalid(`Cannot drop "${column.text}", which the table's ${user} uses`, column.at);
  if (columns.length === 1) throw invalid(`Cannot drop "${column.text}", the table's only column`, column.at);
  const moved = <Holder extends { readonly columns: readonly number[] }>(holder: Holder): Holder => ({
    ...holder,
    columns: holder.columns.map((position) => (position > dropped ? position - 1 : position)),
  });
  const definition = {
    ...target.definition,
    columns: columns.toSpliced(dropped, 1),
    keys: keys.map(moved),
    ...(distribution && { distribution: moved(distribution) }),
  };
  return { definition, origins: [...columns.keys()].toSpliced(dropped, 1) };
}

function userOf({ functions }: Context, definition: TableDefinition, position: number): string | undefined {
  if (definition.distribution?.columns.includes(position)) return 'DISTRIBUTED BY';
  if (columnsIn(bindPartitionKeys(definition, functions)).has(position)) return 'PARTITION BY';
  const key = definition.keys.find(({ columns }) => columns.includes(position));
  return key && `${key.kind} constraint`;
}

function renameColumn(
  context: Context,
  target: Target,
  { column, to }: Action<'renameColumn'>,
): TableDefinition {
  const { definition } = target;
  const position = positionOf(target, column);
  if (hasColumn(target, to) && positionOf(target, to) !== position) throw nameTaken(target, to);
  const partitionBy = definition.partitionBy?.map(({ sql, type }) => ({
    sql: renamedIn(context, definition, sql, column.text, to.text),
    type,
  }));
  return { ...withColumn(definition, position, { name: to.text }), ...(partitionBy && { partitionBy }) };
}

/** Changes only the words that the binder takes for the column, not a function, a field or a type that is spelt alike. */
function renamedIn(
  { functions }: Context,
  { columns }: TableDefinition,
  sql: string,
  from: string,
  to: string,
): string {
  const uses = bindPartitionKey(columns, parseLoneExpression(sql), functions).names.filter(
    ({ parts }) => parts[0].toLowerCase() === from.toLowerCase(),
  );
  const quoted = alwaysQuotedName(to);
  return tokenize(sql)
    .filter(({ line, column }) => uses.some(({ at }) => at.line === line && at.column === column))
    .reduceRight((text, { start, end }) => text.slice(0, start) + quoted + text.slice(end), sql);
}

function setNotNull(target: Target, { column, notNull }: Action<'setNotNull'>): TableDefinition {
  const position = positionOf(target, column);
  const primary = target.definition.keys.find(({ kind }) => kind === 'PRIMARY KEY');
  if (!notNull && primary?.columns.includes(position))
    throw invalid(`Column "${column.text}" is in the PRIMARY KEY, so it cannot hold NULL`, column.at);
  return withColumn(target.definition, position, { notNull });
}

/** The rows stay where they are, so a new name must not give the text of PARTITION BY another meaning. */
function checkSamePartitions(
  { functions }: Context,
  before: TableDefinition,
  { definition, origins }: Alteration,
  at: Position,
): void {
  const now = bindPartitionKeys(definition, functions);
  for (const [index, key] of bindPartitionKeys(before, functions).entries()) {
    const moved = rewriteExpr(key, (node) =>
      node.kind === 'column' ? { ...node, id: origins.indexOf(node.id) } : node,
    );
    if (exprKey(moved) !== exprKey(now[index]))
      throw invalid('This would change the meaning of PARTITION BY', at);
  }
}
