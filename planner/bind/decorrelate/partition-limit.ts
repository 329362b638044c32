import {
  BIGINT,
  type ColumnIds,
  type ColumnRef,
  columnsIn,
  compare,
  constant,
  filter,
  type Limit,
  outputsOf,
  type Plan,
  type SortKey,
} from '../../plan/index.ts';
import { numbered } from './building.ts';

/** LIMIT within each partition of the rows. Where the order leaves a choice, the smallest rows are taken. */
export function limitEachPartition(
  ids: ColumnIds,
  input: Plan,
  partition: readonly ColumnRef[],
  order: readonly SortKey[],
  limit: Limit,
): Plan {
  if (partition.length === 0) {
    return {
      ...limit,
      inputs: [order.length === 0 ? input : { kind: 'sort', inputs: [input], keys: order }],
    };
  }
  const ordered = columnsIn([...partition, ...order.map(({ column }) => column)]);
  const others = outputsOf(input).filter(({ id }) => !ordered.has(id));
  const keys = [...order, ...others.map((column) => ({ column, descending: false, nullsFirst: false }))];
  const { plan, column } = numbered(ids, input, partition, keys);
  const { count, offset } = limit;
  return filter(plan, [
    ...(offset === 0 ? [] : [compare('>', column, constant(BigInt(offset), BIGINT))]),
    ...(count === Infinity ? [] : [compare('<=', column, constant(BigInt(offset) + BigInt(count), BIGINT))]),
  ]);
}
