/** PRIMARY KEY and UNIQUE. There is no index: a query looks for the new keys, and skips segments by their ranges. */
import { formatDatum, functions, tableSource } from '../../operators/index.ts';
import {
  asOutputs,
  BIGINT,
  compare,
  constant,
  filter,
  isNull,
  join,
  not,
  type Plan,
  passThrough,
  type Query,
  required,
  SqlError,
  scanAll,
} from '../../planner/index.ts';
import type { Contents, StoredTable } from '../catalog/stored-table.ts';
import type { Runner } from './runner.ts';
import { datumsOf } from './small-answers.ts';

/** `added` are those segments of `contents` that hold new rows. */
export async function checkKeys(
  runner: Runner,
  table: StoredTable,
  contents: Contents,
  added: readonly number[],
): Promise<void> {
  for (const { kind, columns } of table.definition.keys) {
    const [clash] = await datumsOf(runner, firstClash(runner, contents, added, columns));
    if (clash === undefined) continue;
    const key = columns.map((position) => contents.columns[position]);
    const values = key.map(({ name, type }, index) => `${name} = ${formatDatum(clash[index], type)}`);
    throw new SqlError(
      'DATA_ERROR',
      `Two rows of "${table.name}" would have ${values.join(' and ')}, against its ${kind} constraint`,
    );
  }
}

function firstClash(
  { ids }: Runner,
  { columns, segments }: Contents,
  added: readonly number[],
  positions: readonly number[],
): Query {
  const [all, fresh] = [segments, added].map((some) => {
    const scan = scanAll(ids, tableSource('keys', columns, some));
    return { plan: scan.plan, key: positions.map((position) => scan.columns[position]) };
  });
  const candidates =
    segments.length === added.length
      ? filter(
          all.plan,
          all.key.map((column) => not(isNull(column))),
        )
      : join(
          'semi',
          all.plan,
          fresh.plan,
          all.key.map((column, index) => compare('=', column, fresh.key[index])),
        );
  const count = {
    column: ids.fresh('copies', BIGINT),
    fn: required(functions.aggregate('count'), 'count'),
    args: [],
    distinct: false,
  };
  const counted: Plan = {
    kind: 'aggregate',
    inputs: [candidates],
    groups: all.key.map(passThrough),
    calls: [count],
  };
  const repeated = filter(counted, [compare('>', count.column, constant(1n, BIGINT))]);
  return {
    plan: { kind: 'limit', inputs: [repeated], count: 1, offset: 0 },
    outputs: asOutputs(all.key),
  };
}
