/** The tables of `information_schema`, made from the catalog when they are read. */
import { SqlError } from '../errors.ts';
import {
  asOutputs,
  BIGINT,
  BOOLEAN,
  type Catalog,
  ColumnIds,
  constant,
  type Datum,
  DOUBLE,
  type Expr,
  INTEGER,
  listOf,
  type Materialization,
  type Meaning,
  type Query,
  type SqlType,
  type TableDefinition,
  TIMESTAMPTZ,
  typeName,
  VARCHAR,
  type View,
} from '../plan/index.ts';
import type { Position } from '../sql/syntax.ts';
import { callFunction } from './calls.ts';
import { Context, invalid } from './context.ts';
import { expandView } from './from.ts';

type Cell = Datum | readonly string[];

export interface Described {
  readonly name: string;
  readonly isTemporary: boolean;
  /** Its catalog and schema. */
  readonly place: readonly string[];
  readonly view?: View;
  readonly materialized?: Materialization;
  readonly definition: () => TableDefinition;
}

interface SystemTable {
  /** Each is text, unless a type is given. */
  readonly columns: readonly (string | readonly [string, SqlType])[];
  rows(relations: readonly Described[]): readonly (readonly Cell[])[];
}

const PLACE = ['memory', 'main'];
const TEMPORARY_PLACE = ['temp', 'main'];
const TABLE = ['table_catalog', 'table_schema', 'table_name'];
const CONSTRAINT = ['constraint_catalog', 'constraint_schema', 'constraint_name', ...TABLE];
const yesOrNo = (holds: boolean): string => (holds ? 'YES' : 'NO');

const STATUS_COLUMNS = Object.entries({
  mv_name: VARCHAR,
  is_stale: BOOLEAN,
  consecutive_failures: BIGINT,
  failure_count: BIGINT,
  last_success_time: TIMESTAMPTZ,
  last_failure_time: TIMESTAMPTZ,
  last_failure_reason: VARCHAR,
  last_failure_message: VARCHAR,
  last_method: VARCHAR,
  last_duration_ms: DOUBLE,
  fallback_count: BIGINT,
  last_fallback_reason: VARCHAR,
  last_fallback_time: TIMESTAMPTZ,
});

const TABLES: Readonly<Record<string, SystemTable>> = {
  schemata: { columns: ['catalog_name', 'schema_name'], rows: () => [PLACE, TEMPORARY_PLACE] },
  tables: {
    columns: [...TABLE, 'table_type', 'is_insertable_into'],
    rows: (relations) =>
      relations.map((relation) => [
        ...relation.place,
        relation.name,
        kindOf(relation),
        yesOrNo(!relation.view && !relation.materialized),
      ]),
  },
  views: {
    columns: [...TABLE, 'view_definition'],
    rows: (relations) =>
      relations.flatMap(({ place, name, view }) => (view ? [[...place, name, view.sql]] : [])),
  },
  columns: {
    columns: [
      ...TABLE,
      'column_name',
      ['ordinal_position', INTEGER],
      'column_default',
      'is_nullable',
      'data_type',
      ['character_maximum_length', INTEGER],
      ['numeric_precision', INTEGER],
      ['numeric_precision_radix', INTEGER],
      ['numeric_scale', INTEGER],
    ],
    rows: (relations) =>
      relations.flatMap(({ place, name, definition }) =>
        definition().columns.map((column, index) => [
          ...place,
          name,
          column.name,
          BigInt(index + 1),
          column.default ?? null,
          yesOrNo(!column.notNull),
          typeName(column.type),
          null,
          ...precisionOf(column.type),
        ]),
      ),
  },
  table_constraints: {
    columns: [...CONSTRAINT, 'constraint_type'],
    rows: (relations) => relations.flatMap(keysOf).map(({ names, kind }) => [...names, kind]),
  },
  key_column_usage: {
    columns: [...CONSTRAINT, 'column_name', ['ordinal_position', BIGINT]],
    rows: (relations) =>
      relations
        .flatMap(keysOf)
        .flatMap(({ names, columns }) =>
          columns.map((column, index) => [...names, column, BigInt(index + 1)]),
        ),
  },
  table_layouts: {
    columns: [
      ...TABLE,
      ['partition_by', listOf(VARCHAR)],
      'bucket_method',
      ['bucket_columns', listOf(VARCHAR)],
      ['buckets', INTEGER],
    ],
    rows: (relations) => relations.flatMap(layoutOf),
  },
  ivm_mv_status: {
    columns: STATUS_COLUMNS,
    rows: (relations) =>
      relations
        .map(({ materialized }) => materialized?.status())
        .filter((status) => status !== undefined)
        .map((status) => STATUS_COLUMNS.map(([name]) => status[name])),
  },
  show_tables: { columns: ['name'], rows: (relations) => relations.map(({ name }) => [name]) },
  show_all_tables: {
    columns: [
      'database',
      'schema',
      'name',
      ['column_names', listOf(VARCHAR)],
      ['column_types', listOf(VARCHAR)],
      ['temporary', BOOLEAN],
    ],
    rows: (relations) =>
      relations.map(({ place, name, isTemporary, definition }) => {
        const { columns } = definition();
        return [
          ...place,
          name,
          columns.map((column) => column.name),
          columns.map(({ type }) => typeName(type)),
          isTemporary,
        ];
      }),
  },
};

export function systemTable(context: Context, name: string, at: Position): Query {
  if (!Object.hasOwn(TABLES, name.toLowerCase())) {
    throw invalid(
      `information_schema has no table "${name}"`,
      at,
      `It has ${Object.keys(TABLES).join(', ')}.`,
    );
  }
  const table = TABLES[name.toLowerCase()];
  const { catalog } = context;
  const describe = (): ReturnType<SystemTable['rows']> => table.rows(allDescribed(context, at));
  const columns = table.columns.map((column) =>
    typeof column === 'string' ? ([column, VARCHAR] as const) : column,
  );
  return constantRows(context, columns, catalog.describing?.('information_schema', describe) ?? describe());
}

export function constantRows(
  context: Context,
  headings: readonly (readonly [string, SqlType])[],
  cells: readonly (readonly Cell[])[],
): Query {
  const columns = headings.map(([name, type]) => context.ids.fresh(name, type));
  const exprOf = (cell: Cell, { type }: Expr): Expr =>
    Array.isArray(cell)
      ? callFunction(
          context,
          'list_value',
          cell.map((text: string) => constant(text, VARCHAR)),
          { line: 1, column: 1 },
        )
      : constant(cell as Datum, type);
  const rows = cells.map((row) => row.map((cell, index) => exprOf(cell, columns[index])));
  return {
    plan: { kind: 'values', inputs: [], columns, rows },
    outputs: asOutputs(columns),
  };
}

/** For a catalog that has tables of its own about the others. */
export function describeRelations(catalog: Catalog, meaning: Meaning): Described[] {
  const context = new Context(catalog, { ...meaning, parameters: [], now: 0n }, new ColumnIds());
  return allDescribed(context, { line: 1, column: 1 });
}

function allDescribed(context: Context, at: Position): Described[] {
  return context.catalog
    .relationNames()
    .toSorted()
    .map((name) => described(context, name, at));
}

function described(context: Context, name: string, at: Position): Described {
  const relation = context.catalog.relation(name);
  const view = relation?.kind === 'view' ? relation.view : undefined;
  const definition = (): TableDefinition =>
    (relation?.kind === 'table' ? relation.table.definition : undefined) ?? {
      columns: view ? viewColumns(context, name, view, at) : [],
      keys: [],
    };
  const isTemporary = relation?.isTemporary === true;
  const materialized = relation?.kind === 'table' ? relation.materialized : undefined;
  return { name, isTemporary, place: isTemporary ? TEMPORARY_PLACE : PLACE, view, materialized, definition };
}

function kindOf({ view, materialized, isTemporary }: Described): string {
  if (materialized !== undefined) return 'MATERIALIZED VIEW';
  if (view !== undefined) return 'VIEW';
  return isTemporary ? 'LOCAL TEMPORARY' : 'BASE TABLE';
}

/** No row for a table without one. */
function layoutOf({ place, name, view, definition }: Described): Cell[][] {
  if (view !== undefined) return [];
  const { columns, partitionBy, distribution } = definition();
  if (partitionBy === undefined && distribution === undefined) return [];
  const buckets = distribution && [
    distribution.method.toUpperCase(),
    distribution.columns.map((position) => columns[position].name),
    BigInt(distribution.buckets),
  ];
  return [[...place, name, partitionBy?.map(({ sql }) => sql) ?? null, ...(buckets ?? [null, null, null])]];
}

/** A view whose table has been dropped has no columns, and must not hide those of the others. */
function viewColumns(context: Context, name: string, view: View, at: Position): TableDefinition['columns'] {
  try {
    return expandView(context.apart(), name, view, at).columns.map((column) => ({
      name: column.name,
      type: column.expr.type,
      notNull: false,
    }));
  } catch (error) {
    if (error instanceof SqlError && error.code !== 'INTERNAL') return [];
    throw error;
  }
}

function keysOf({
  place,
  name,
  view,
  definition,
}: Described): { names: string[]; kind: string; columns: string[] }[] {
  if (view !== undefined) return [];
  const table = definition();
  return table.keys.map(({ kind, columns: positions }) => {
    const columns = positions.map((position) => table.columns[position].name);
    const constraint = [name, ...columns, kind === 'UNIQUE' ? 'key' : 'pkey'].join('_');
    return { names: [...place, constraint, ...place, name], kind, columns };
  });
}

function precisionOf(type: SqlType): Datum[] {
  if (type.kind === 'decimal') return [BigInt(type.precision), 10n, BigInt(type.scale)];
  if (type.kind === 'float') return [type.bits === 32 ? 24n : 53n, 2n, 0n];
  return type.kind === 'integer' && type.signed ? [BigInt(type.bits), 2n, 0n] : [null, null, null];
}
