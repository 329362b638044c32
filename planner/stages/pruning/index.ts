/**
 * Which segments of a stored table a scan can leave unread. Only a pruner's positive verdict drops one.
 *
 *   pruners.ts            by minimum and maximum, by bucket and by partition
 *   allowed-values.ts     the values to which predicates confine a column
 *   key-values.ts         and so the values that a bucket or partition key can take
 *   partition-filters.ts  predicates that a partition's values alone decide
 *   paths.ts              the same for files, whose folders and names are their partitions
 *   verdicts.ts           the answers for one query, so that each scan is judged once
 */
import { columnsIn, conjuncts, type Expr, type Functions, type Scan } from '../../plan/index.ts';
import { BY_LAYOUT, byMinMax, type Pruner, type Question } from './pruners.ts';

export interface PruningOptions {
  readonly functions: Functions;
  /** Without it, nothing is proved by bucket or by partition. */
  readonly usePartitionPruning: boolean;
  /** In place of the usual ones. */
  readonly pruners?: readonly Pruner[];
}

/** Each costs a pass over the segments. */
const MAX_CASES = 16;

/** The positions in `scan.table.segments`, ascending, that are not proved to hold no matching row. */
export function survivingSegments(scan: Scan, options: PruningOptions): readonly number[] {
  const { segments = [] } = scan.table;
  const positions = segments.map((_, position) => position);
  if (scan.filters.length === 0 || segments.length === 0) return positions;
  const { functions, usePartitionPruning } = options;
  const pruners = options.pruners ?? [byMinMax, ...(usePartitionPruning ? BY_LAYOUT : [])];
  const survivors = new Set<number>();
  for (const predicates of casesOf(scan.filters.flatMap(conjuncts))) {
    let open = positions.filter((position) => !survivors.has(position));
    for (const pruner of pruners) {
      if (open.length === 0) break;
      const asked = open.map((position) => segments[position]);
      const verdicts = verdictsOf(pruner, { scan, predicates, segments: asked, functions });
      if (verdicts !== undefined) open = open.filter((_, at) => !verdicts[at]);
    }
    for (const position of open) survivors.add(position);
  }
  return positions.filter((position) => survivors.has(position));
}

function verdictsOf(pruner: Pruner, question: Question): readonly boolean[] | undefined {
  try {
    return pruner(question);
  } catch {
    // Pruning only saves work, so it must not fail a query.
    return undefined;
  }
}

/**
 * Lists of predicates, such that a matching row meets all of some list. Pruners look at a column at a time, so an
 * OR over several columns is split, and each branch may then be ruled out in a way of its own.
 */
function casesOf(predicates: readonly Expr[]): (readonly Expr[])[] {
  const whole: Expr[] = [];
  let cases: (readonly Expr[])[] = [[]];
  for (const predicate of predicates) {
    const splits =
      predicate.kind === 'or' &&
      cases.length * predicate.args.length <= MAX_CASES &&
      columnsIn([predicate]).size > 1;
    if (splits)
      cases = cases.flatMap((known) => predicate.args.map((branch) => [...known, ...conjuncts(branch)]));
    else whole.push(predicate);
  }
  return cases.map((branches) => [...whole, ...branches]);
}
