/** A query that writes to a table with a layout also computes where each row belongs. */
import type { TableTarget } from '../../operators/index.ts';
import {
  asOutputs,
  bindPartitionKeys,
  bucketOf,
  type Expr,
  type Functions,
  passThrough,
  project,
  type Query,
  substitute,
  type TableDefinition,
} from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';

export function placingOf({
  distribution,
  partitionBy = [],
}: TableDefinition): Pick<TableTarget, 'hasBucket' | 'partitionKeys'> {
  return { hasBucket: distribution !== undefined, partitionKeys: partitionBy.length };
}

/** Puts each row's bucket and partition after its columns. */
export function withPlaces({ ids, functions }: Runner, definition: TableDefinition, query: Query): Query {
  const outputs = query.outputs.map(({ column }) => column);
  const places = placeOf(definition, outputs, functions).map((expr) => ({
    column: ids.fresh('place', expr.type),
    expr,
  }));
  if (places.length === 0) return query;
  const width = definition.columns.length;
  return {
    plan: project(query.plan, [...[...new Set(outputs)].map(passThrough), ...places]),
    outputs: asOutputs([
      ...outputs.slice(0, width),
      ...places.map(({ column }) => column),
      ...outputs.slice(width),
    ]),
  };
}

function placeOf(definition: TableDefinition, row: readonly Expr[], functions: Functions): Expr[] {
  const { distribution: buckets, partitionBy } = definition;
  const keys = partitionBy === undefined ? [] : bindPartitionKeys(definition, functions);
  const partition = keys.map((key) => substitute(key, new Map(row.entries())));
  if (buckets === undefined) return partition;
  return [
    bucketOf(
      buckets.method,
      buckets.columns.map((column) => row[column]),
      buckets.buckets,
      functions,
    ),
    ...partition,
  ];
}
