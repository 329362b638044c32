/** LIMIT within each partition of the rows, built from aggregates and joins. */
import { required } from '../../errors.ts';
import {
  BIGINT,
  BOOLEAN,
  type ColumnRef,
  castTo,
  columnsIn,
  compare,
  constant,
  type Expr,
  FALSE,
  filter,
  isNull,
  join,
  type Limit,
  not,
  outputsOf,
  type Plan,
  project,
  type SortKey,
} from '../../plan/index.ts';
import { notSupported } from '../../sql/errors.ts';
import {
  aggregate,
  aggregateCall,
  assign,
  assigned,
  coalesce,
  distinct,
  type Relation,
  type Site,
  when,
} from './building.ts';
import { copyPlan } from './copy.ts';
import { sameValues } from './correlation.ts';
import { checkRepeatable, withStableLimits } from './repeatable.ts';

const MAX_COUNT = 10_000;

/** The result has the columns of `input`. */
export function limitEachPartition(
  site: Site,
  input: Plan,
  partition: readonly ColumnRef[],
  order: readonly SortKey[],
  limit: Limit,
): Plan {
  if (limit.count === 0) return filter(input, [FALSE]);
  if (partition.length === 0) {
    return {
      ...limit,
      inputs: [order.length === 0 ? input : { kind: 'sort', inputs: [input], keys: order }],
    };
  }
  // With every column in the order, rows that tie are the same row.
  const ordered = columnsIn([...partition, ...order.map(({ column }) => column)]);
  const others = outputsOf(input).filter(({ id }) => !ordered.has(id));
  const keys = [...order, ...others.map((column) => ({ column, descending: false, nullsFirst: false }))];
  const columns = [...partition, ...keys.map(({ column }) => column)];

  const isFirstOnly = limit.count === 1 && limit.offset === 0;
  if (!isFirstOnly || keys.length > 1) checkRepeatable(site, input, columns);
  const rows = { plan: withStableLimits(input), columns };
  const chosen = isFirstOnly ? firstRows(site, rows, keys) : rankedRows(site, rows, keys, limit);
  return project(
    chosen.plan,
    columns.map((column, index) => ({ column, expr: castTo(chosen.columns[index], column.type) })),
  );
}

function copyOf(site: Site, { plan, columns }: Relation): Relation {
  const copy = copyPlan(site, plan);
  return { plan: copy.plan, columns: columns.map(copy.columnFor) };
}

/** Finds the best value of each key in turn, among the rows that have the best of the keys before it. */
function firstRows(site: Site, rows: Relation, keys: readonly SortKey[]): Relation {
  const { ids } = site.context;
  let best: Relation | undefined;
  for (const [index, { descending, nullsFirst }] of keys.entries()) {
    const position = rows.columns.length - keys.length + index;
    const { plan, columns } = copyOf(site, rows);
    const settled = columns.slice(0, position);
    const candidates = best ? join('semi', plan, best.plan, sameValues(settled, best.columns)) : plan;

    const key = columns[position];
    const groups = settled.map((column) => assign(ids, column));
    const extreme = aggregateCall(site, descending ? 'max' : 'min', [key]);
    const nulls = { ...aggregateCall(site, 'count', []), filter: isNull(key) };
    const hasNoNull = compare('=', nulls.column, constant(0n, nulls.column.type));
    const value = castTo(nullsFirst ? when(hasNoNull, extreme.column) : extreme.column, key.type);
    const assignments = [...assigned(groups), value].map((expr) => assign(ids, expr));
    const grouped = aggregate(candidates, groups, nullsFirst ? [extreme, nulls] : [extreme]);
    best = { plan: project(grouped, assignments), columns: assigned(assignments) };
    site.context.checkHeight(best.plan, site.at);
  }
  return required(best, 'column to order by');
}

/**
 * Counts the rows before each distinct row, and those up to and including its duplicates. The row then fills
 * the wanted positions between the two. This takes time quadratic in the size of a partition.
 */
function rankedRows(
  site: Site,
  rows: Relation,
  keys: readonly SortKey[],
  { count, offset }: Limit,
): Relation {
  if (count > MAX_COUNT) {
    throw notSupported(`A correlated subquery with OFFSET alone, or a LIMIT over ${MAX_COUNT},`, site.at);
  }
  const { ids } = site.context;
  const width = rows.columns.length - keys.length;
  const row = distinct(ids, copyOf(site, rows));
  const peer = copyOf(site, rows);
  const samePartition = sameValues(row.columns.slice(0, width), peer.columns);
  const precedes = (a: Relation, b: Relation): Expr =>
    sortsBefore(a.columns.slice(width), b.columns.slice(width), keys);

  const groups = row.columns.map((column) => assign(ids, column));
  const start = { ...aggregateCall(site, 'count', []), filter: precedes(peer, row) };
  const end = { ...aggregateCall(site, 'count', []), filter: not(precedes(row, peer)) };
  const ranked = aggregate(join('inner', row.plan, peer.plan, samePartition), groups, [start, end]);

  const position = ids.fresh('position', BIGINT);
  const wanted = Array.from({ length: count }, (_, index) => [
    constant(BigInt(offset) + BigInt(index), BIGINT),
  ]);
  const positions: Plan = { kind: 'values', inputs: [], columns: [position], rows: wanted };
  const early = filter(ranked, [compare('<=', start.column, wanted[count - 1][0])]);
  const fills = [compare('<=', start.column, position), compare('<', position, end.column)];
  return { plan: join('inner', early, positions, fills), columns: assigned(groups) };
}

/** Never NULL: the first key in which the rows differ decides. */
function sortsBefore(a: readonly Expr[], b: readonly Expr[], keys: readonly SortKey[]): Expr {
  const branches = keys.flatMap(({ descending, nullsFirst }, index) => [
    compare('is not', a[index], b[index]),
    coalesce(compare(descending ? '>' : '<', a[index], b[index]), isNull(nullsFirst ? a[index] : b[index])),
  ]);
  return { kind: 'case', type: BOOLEAN, args: [...branches, FALSE] };
}
