/**
 * A colocated group is a join, aggregate or window that can work bucket by bucket, with all that brings it its rows
 * in their buckets. It runs a class at a time: class c of S holds the buckets c, c + S, … of each of its tables.
 */
import { bucketingOf, colocatedBuckets } from '../../optimize/index.ts';
import { type Join, type Plan, type Scan, scaleOf, splitConditions } from '../../plan/index.ts';
import type { Colocation } from '../graph.ts';
import { survivingClasses } from './classes.ts';
import type { Verdicts } from '../pruning/verdicts.ts';

/** The group of which `top` is the topmost operator, if it can be one. */
export function groupAt(top: Plan, verdicts: Verdicts, threads: number): Colocation | undefined {
  const modulus = colocatedBuckets(top);
  if (modulus === undefined) return undefined;
  const classes = survivingClasses(top, modulus, verdicts);
  const isEnough = classes.length >= threads || classes.length === 0;
  // The narrowest teams among which the classes divide evenly.
  return { modulus, classes, width: isEnough ? 1 : threads / greatestCommonDivisor(classes.length, threads) };
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

/** For each of the group's classes, the segments that the scan reads. Where it has none, the list is empty. */
export function segmentsByClass(
  scan: Scan,
  { modulus, classes }: Colocation,
  verdicts: Verdicts,
): number[][] {
  const lists = new Map(classes.map((id): [number, number[]] => [id, []]));
  const { segments = [] } = scan.table;
  for (const position of verdicts.survivors(scan))
    lists.get(segments[position].bucket % modulus)?.push(position);
  return [...lists.values()];
}

/** Two whole keys of one MODULO class differ by a multiple of the modulus. */
export function keySpacing(join: Join, { modulus }: Colocation): number {
  const { keys } = splitConditions(join);
  const isSpaced =
    bucketingOf(join.inputs[1])?.method === 'modulo' &&
    keys.length === 1 &&
    join.mark === undefined &&
    scaleOf(keys[0].right.type) === 0;
  return isSpaced ? modulus : 1;
}

/** The nodes that do no more than read a table for a group. To share one would cost the group its buckets. */
export function colocatedReads(roots: readonly Plan[]): Set<Plan> {
  const reads = new Set<Plan>();
  const visit = (plan: Plan, isMember: boolean): void => {
    const isColocated = colocatedBuckets(plan) !== undefined;
    for (const [side, input] of plan.inputs.entries())
      visit(input, isColocated || (isMember && (plan.kind !== 'join' || side === 0)));
    const isPlain = plan.kind === 'project' || plan.kind === 'filter';
    if (isMember && (plan.kind === 'scan' || (isPlain && reads.has(plan.inputs[0])))) reads.add(plan);
  };
  for (const root of roots) visit(root, false);
  return reads;
}
