/** DESCRIBE and SUMMARIZE. */
import {
  type ColumnRef,
  columnsIn,
  type Functions,
  isNumeric,
  type Plan,
  type Query,
  type SqlType,
  typeName,
  VARCHAR,
} from '../plan/index.ts';
import { quotedText } from '../sql/quoting.ts';
import { parse } from '../sql/statements.ts';
import type { Description, Query as QuerySyntax } from '../sql/syntax.ts';
import { EXPANSION_NODES, withCommonTables } from './common-tables.ts';
import { constantRows } from './information-schema.ts';
import { bindPartitionKeys } from './partition-keys.ts';
import { bindQuery } from './query.ts';
import type { Surroundings } from './scope.ts';

export function bindDescribe(surroundings: Surroundings, { query }: Description): Query {
  const bind = (): Query => bindQuery(surroundings, query);
  const { plan, outputs } = surroundings.context.catalog.describing?.('DESCRIBE', bind) ?? bind();
  const rows = outputs.map(({ name, column }) => [
    name,
    typeName(column.type),
    ...constraintsOf(plan, column, surroundings.context.functions),
  ]);
  const names = ['column_name', 'column_type', 'null', 'key', 'default', 'extra'];
  return constantRows(
    surroundings.context,
    names.map((name) => [name, VARCHAR]),
    rows,
  );
}

/** Known only for a column that comes straight from a table. */
function constraintsOf(plan: Plan, { id }: ColumnRef, functions: Functions): (string | null)[] {
  if (plan.kind === 'project') {
    const expr = plan.assignments.find(({ column }) => column.id === id)?.expr;
    if (expr?.kind === 'column') return constraintsOf(plan.inputs[0], expr, functions);
  }
  const index = plan.kind === 'scan' ? plan.columns.find(({ column }) => column.id === id)?.index : undefined;
  if (plan.kind !== 'scan' || plan.table.definition === undefined || index === undefined)
    return ['YES', null, null, null];
  const { definition } = plan.table;
  const { columns, keys, distribution } = definition;
  const kinds = keys.filter((key) => key.columns.includes(index)).map(({ kind }) => kind.slice(0, 3));
  const roles = [
    ...(columnsIn(bindPartitionKeys(definition, functions)).has(index) ? ['partition key'] : []),
    ...(distribution?.columns.includes(index) ? ['bucket key'] : []),
  ];
  return [
    columns[index].notNull ? 'NO' : 'YES',
    kinds.toSorted()[0] ?? null,
    columns[index].default ?? null,
    roles.join(', ') || null,
  ];
}

/** One pass of aggregates gives a list for each statistic, with an element for each column. */
export function bindSummarize(surroundings: Surroundings, { query, at }: Description): Query {
  const { outputs } = bindQuery(surroundings, query);
  // The query is bound again below.
  surroundings.context.chargeCopy(EXPANSION_NODES * (10 + outputs.length), at);
  const hasMiddle = (type: SqlType): boolean =>
    isNumeric(type) || type.kind === 'date' || type.kind === 'timestamp';
  const asText =
    (call: string, applies: (type: SqlType) => boolean = () => true) =>
    (column: string, type: SqlType) =>
      `${applies(type) ? call.replace('?', column) : 'NULL'}::VARCHAR`;
  const statistics: Record<string, (column: string, type: SqlType, name: string) => string> = {
    column_name: (_column, _type, name) => quotedText(name),
    column_type: (_column, type) => quotedText(typeName(type)),
    min: asText('min(?)'),
    max: asText('max(?)'),
    approx_unique: (column) => `approx_count_distinct(${column})`,
    avg: asText('avg(?)', hasMiddle),
    std: asText('stddev(?)', isNumeric),
    q25: asText('approx_quantile(?, 0.25)', hasMiddle),
    q50: asText('approx_quantile(?, 0.5)', hasMiddle),
    q75: asText('approx_quantile(?, 0.75)', hasMiddle),
    count: () => 'count(*)',
    null_percentage: (column) => `(100 - 100 * count(${column}) / nullif(count(*), 0))::DECIMAL(9, 2)`,
  };
  const items = Object.entries(statistics).map(([heading, statistic]) => {
    const cells = outputs.map(({ name, column }, index) => statistic(`c${index}`, column.type, name));
    return `unnest([${cells.join(', ')}]) AS "${heading}"`;
  });
  const name = { text: 'summarized', at, columns: outputs.map((_, index) => ({ text: `c${index}`, at })) };
  const summary = parse(`SELECT ${items.join(', ')} FROM summarized`)[0] as QuerySyntax;
  return bindQuery(
    withCommonTables(surroundings, [{ name, query, isRecursive: false, isMaterialized: false }]),
    summary,
  );
}
