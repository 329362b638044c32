/** Runs the part of a filter that reads only partition keys, once for each partition. */
import { hasLookalikes } from '../../optimize/index.ts';
import {
  and,
  ColumnIds,
  type ColumnRef,
  columnsIn,
  type Datum,
  datumKey,
  type Expr,
  exprKey,
  type Functions,
  isVolatile,
  mapArgs,
  or,
  type Place,
} from '../../plan/index.ts';

export interface PartitionKey {
  readonly expr: Expr;
  /** In a place's `partition`. */
  readonly position: number;
}

/** For each place, whether its values make some predicate FALSE or NULL. An error proves nothing. */
export function failsFilters(
  places: readonly Pick<Place, 'partition'>[],
  keys: readonly PartitionKey[],
  predicates: readonly Expr[],
  functions: Functions,
): boolean[] | undefined {
  if (keys.length === 0) return undefined;
  const ids = new ColumnIds([...columnsIn(predicates)].reduce((a, b) => Math.max(a, b), 0));
  const columns = keys.map(({ expr }) => ids.fresh('partition', expr.type));
  const standIns = new Map(keys.map(({ expr }, at) => [exprKey(expr), columns[at]]));
  const test = implied(withStandIns(and(predicates), standIns), columnsIn(columns));
  if (test === undefined) return undefined;

  const partitions = new Map<string, readonly Datum[]>();
  const names = places.map(({ partition }) => {
    const values = keys.map(({ position }) => partition[position]);
    const name = values.map(datumKey).join();
    partitions.set(name, values);
    return name;
  });
  const results = functions.evaluateOver(test, columns, [...partitions.values()]);
  const failing = new Set(
    [...partitions.keys()].filter((_, at) => results[at] === false || results[at] === null),
  );
  return names.map((name) => failing.has(name));
}

/** Values that are equal but not alike, as 0.0 and -0.0, may share a partition. Its value then serves only to compare. */
function withStandIns(expr: Expr, standIns: ReadonlyMap<string, ColumnRef>, isCompared = false): Expr {
  const standIn = standIns.get(exprKey(expr));
  if (standIn !== undefined && (isCompared || !hasLookalikes(expr.type))) return standIn;
  const compares = expr.kind === 'compare' || expr.kind === 'in' || expr.kind === 'isNull';
  return mapArgs(expr, (arg) => withStandIns(arg, standIns, compares));
}

/** A predicate on these columns alone that is TRUE wherever this one is. */
function implied(predicate: Expr, known: ReadonlySet<number>): Expr | undefined {
  if (predicate.kind !== 'and' && predicate.kind !== 'or')
    return isDecided(predicate, known) ? predicate : undefined;
  const parts = predicate.args.flatMap((arg) => implied(arg, known) ?? []);
  if (predicate.kind === 'or') return parts.length === predicate.args.length ? or(parts) : undefined;
  return parts.length > 0 ? and(parts) : undefined;
}

function isDecided(predicate: Expr, known: ReadonlySet<number>): boolean {
  return [...columnsIn([predicate])].every((id) => known.has(id)) && !isVolatile(predicate);
}
