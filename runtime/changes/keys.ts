/** PRIMARY KEY and UNIQUE. There is no index: a query looks for the new keys, and skips segments by their ranges. */
import { formatDatum } from '../../operators/index.ts';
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
  scanAll,
  type Table,
} from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';
import { datumsOf } from '../statements/small-answers.ts';
import { areKeysFresh } from '../storage/fresh-keys.ts';
import type { Part, TableState } from '../storage/model.ts';

/** Describes a key that two rows of `parts` have, if there is one. Only the `added` rows can have brought it. */
export async function findClash(
  runner: Runner,
  table: TableState,
  parts: readonly Part[],
  added: readonly Part[],
): Promise<string | undefined> {
  const { keys: declared, columns: definitions } = table.definition;
  const keys = declared.filter(({ columns }) => !areKeysFresh(table, columns, parts, added));
  if (keys.length === 0) return undefined;
  const { sources } = runner.storage;
  const [all, fresh] = [parts, added].map((some) => sources.over(table, some));
  for (const { kind, columns } of keys) {
    const key = columns.map((position) => definitions[position]);
    const [clash] = await datumsOf(runner, firstClash(runner, all, fresh, columns));
    if (clash === undefined) continue;
    const values = key.map(({ name, type }, index) => `${name} = ${formatDatum(clash[index], type)}`);
    return `Two rows of "${table.name}" would have ${values.join(' and ')}, against its ${kind} constraint`;
  }
  return undefined;
}

function firstClash(
  { ids, functions }: Runner,
  table: Table,
  added: Table,
  positions: readonly number[],
): Query {
  const [all, fresh] = [table, added].map((source) => {
    const scan = scanAll(ids, source);
    return { plan: scan.plan, key: positions.map((position) => scan.columns[position]) };
  });
  const candidates =
    table.rows === added.rows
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
