/**
 * Several grouping sets are one aggregate. Each input row is repeated once for each set, with the keys that
 * the set lacks made NULL, and the set's number as one more key.
 */
import {
  type Aggregate,
  BIGINT,
  BOOLEAN,
  type ColumnIds,
  type ColumnRef,
  compare,
  constant,
  type Expr,
  INTEGER,
  join,
  type Plan,
  passThrough,
  project,
} from '../plan/index.ts';
import { assign, coalesce, extend, when } from './decorrelate/index.ts';

/** For each set, the positions of its keys among the aggregate's groups. */
export type GroupingSets = readonly ReadonlySet<number>[];

/** The result has the aggregate's columns, and `setColumn`. */
export function aggregateBySets(
  ids: ColumnIds,
  node: Aggregate,
  sets: GroupingSets,
  setColumn: ColumnRef,
): Plan {
  const keys = node.groups.map(({ expr }) => assign(ids, expr));
  const numbers = setNumbers(ids, [...sets.keys()]);
  const repeated = join('inner', extend(node.inputs[0], keys), numbers.plan, []);
  const groups = node.groups.map(({ column }, position) => {
    const values = [...sets.keys()].filter((set) => sets[set].has(position)).map(BigInt);
    const key = keys[position].column;
    const isInSet: Expr = { kind: 'in', type: BOOLEAN, args: [numbers.column], values };
    return { column, expr: values.length === sets.length ? key : when(isInSet, key) };
  });
  const totals = [...sets.keys()].filter((set) => sets[set].size === 0);
  if (totals.length === 0)
    return { ...node, inputs: [repeated], groups: [{ column: setColumn, expr: numbers.column }, ...groups] };

  // A set with no keys has its row even if there is no input.
  const found = assign(ids, numbers.column);
  const calls = node.calls.map((call) => ({ ...call, column: assign(ids, call.column).column }));
  const required = setNumbers(ids, totals);
  const grouped: Plan = { ...node, inputs: [repeated], groups: [found, ...groups], calls };
  const results = calls.map(({ column, fn }, index) => ({
    column: node.calls[index].column,
    expr: fn.overNothing === null ? column : coalesce(column, constant(fn.overNothing, column.type)),
  }));
  return project(join('full', grouped, required.plan, [compare('=', found.column, required.column)]), [
    { column: setColumn, expr: coalesce(found.column, required.column) },
    ...groups.map(({ column }) => passThrough(column)),
    ...results,
  ]);
}

function setNumbers(ids: ColumnIds, numbers: readonly number[]): { plan: Plan; column: ColumnRef } {
  const column = ids.fresh('set', INTEGER);
  const rows = numbers.map((number) => [constant(BigInt(number), INTEGER)]);
  return { plan: { kind: 'values', inputs: [], columns: [column], rows }, column };
}

/** `GROUPING(…)` of the groups at these positions: a bit for each, set where the row's set lacks it. */
export function groupingBits(sets: GroupingSets, setColumn: ColumnRef, positions: readonly number[]): Expr {
  const setsByBits = new Map<bigint, bigint[]>();
  for (const [number, set] of sets.entries()) {
    const bits = positions.reduce((earlier, position) => 2n * earlier + (set.has(position) ? 0n : 1n), 0n);
    setsByBits.set(bits, [...(setsByBits.get(bits) ?? []), BigInt(number)]);
  }
  const branches = [...setsByBits].flatMap(([bits, values]): Expr[] => [
    { kind: 'in', type: BOOLEAN, args: [setColumn], values },
    constant(bits, BIGINT),
  ]);
  return branches.length === 2
    ? branches[1]
    : { kind: 'case', type: BIGINT, args: branches.toSpliced(-2, 1) };
}
