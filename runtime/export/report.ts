import { asOutputs, BIGINT, type ColumnIds, constant, type Query, VARCHAR } from '../../planner/index.ts';
import type { Layout } from './layout.ts';

export const REPORT_COLUMNS = [
  { name: 'name', type: VARCHAR },
  ...['rows', 'files', 'files_written'].map((name) => ({ name, type: BIGINT })),
];

/** What an export gives: a row for each table. */
export function report(ids: ColumnIds, layouts: readonly Layout[], written: ReadonlySet<string>): Query {
  const columns = REPORT_COLUMNS.map(({ name, type }) => ids.fresh(name, type));
  const rows = layouts.map(({ table, files }) => {
    const counts = [
      files.reduce((sum, file) => sum + file.rows, 0),
      files.length,
      files.filter(({ path }) => written.has(path)).length,
    ];
    return [constant(table.name, VARCHAR), ...counts.map((count) => constant(BigInt(count), BIGINT))];
  });
  return { plan: { kind: 'values', inputs: [], columns, rows }, outputs: asOutputs(columns) };
}
