/** The statement that would make a table or a view again, without its rows. */
import {
  type MaterializedView,
  type Query,
  type Relation,
  type TableDefinition,
  typeName,
  VARCHAR,
  type View,
} from '../plan/index.ts';
import { required } from '../errors.ts';
import type { ObjectKind } from '../sql/commands.ts';
import { quotedName } from '../sql/quoting.ts';
import { PERIOD_MS } from '../sql/materialized-views.ts';
import type { Name } from '../sql/syntax.ts';
import { asDeclaredDefault } from '../sql/table-definitions.ts';
import { type Context, counted } from './context.ts';
import { unknownRelation } from './from.ts';
import { constantRows } from './information-schema.ts';
import { findMaterializedView, requestText } from './materialized-views.ts';
import { findRelation, ownName } from './targets.ts';

/** TABLE and VIEW each take any relation. */
export function bindShowCreate(context: Context, what: ObjectKind, written: Name): Query {
  if (what === 'materialized view') findMaterializedView(context, written);
  const relation = findRelation(context, written);
  if (relation === undefined) throw unknownRelation(context, written);
  const name = relation.kind === 'table' ? relation.table.name : ownName(written);
  const headings = [what === 'materialized view' ? 'mv_name' : 'name', 'create_statement'];
  return constantRows(
    context,
    headings.map((heading) => [heading, VARCHAR] as const),
    [[name, createStatement(name, relation)]],
  );
}

export function createStatement(name: string, relation: Relation): string {
  const create = relation.isTemporary ? 'CREATE TEMPORARY' : 'CREATE';
  if (relation.kind === 'view')
    return `${create} VIEW ${viewHead(name, relation.view)} AS ${relation.view.sql}`;
  if (relation.materialized !== undefined) return createMaterializedView(name, relation.materialized.view);
  return `${create} TABLE ${quotedName(name)} ${tableText(required(relation.table.definition, 'definition'))}`;
}

function tableText({ columns, keys, partitionBy, distribution }: TableDefinition): string {
  const names = (positions: readonly number[]): string =>
    positions.map((position) => quotedName(columns[position].name)).join(', ');
  const elements = [
    ...columns.map(({ name, type, notNull, default: value }) =>
      [
        quotedName(name),
        typeName(type),
        notNull && 'NOT NULL',
        value && `DEFAULT ${asDeclaredDefault(value)}`,
      ]
        .filter(Boolean)
        .join(' '),
    ),
    ...keys.map((key) => `${key.kind} (${names(key.columns)})`),
  ];
  return [
    `(\n  ${elements.join(',\n  ')}\n)`,
    partitionBy && `PARTITION BY (${partitionBy.map(({ sql }) => sql).join(', ')})`,
    distribution &&
      `DISTRIBUTED BY ${distribution.method.toUpperCase()} (${names(distribution.columns)}) BUCKETS ${distribution.buckets}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function viewHead(name: string, { columnNames }: View): string {
  return quotedName(name) + (columnNames.length > 0 ? ` (${columnNames.map(quotedName).join(', ')})` : '');
}

function createMaterializedView(name: string, view: MaterializedView): string {
  const { trigger, partitionBy } = view;
  return [
    `CREATE MATERIALIZED VIEW ${viewHead(name, view)}`,
    `BUILD ${view.isDeferred ? 'DEFERRED' : 'IMMEDIATE'}`,
    `REFRESH ${requestText(view.request)}`,
    `ON ${trigger.kind.toUpperCase()}${trigger.kind === 'schedule' ? ` EVERY ${periodText(trigger.everyMs)}` : ''}`,
    ...(partitionBy === undefined ? [] : [`PARTITION BY (${quotedName(partitionBy)})`]),
    ...(view.minMaxRepair ? [] : ['WITH (min_max_repair = false)']),
    `AS ${view.sql}`,
  ].join('\n');
}

function periodText(milliseconds: number): string {
  const [unit, length] = Object.entries(PERIOD_MS).find(([, ms]) => milliseconds % ms === 0) ?? [
    'millisecond',
    1,
  ];
  return counted(milliseconds / length, unit).toUpperCase();
}
