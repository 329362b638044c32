/**
 * Which classes of a group must run. One goes if no member populates it, if the filters empty it for every member
 * that does, or if they empty it for a side without which a join yields nothing.
 */
import { colocatedBuckets } from '../../optimize/index.ts';
import type { JoinType, Plan, Scan } from '../../plan/index.ts';
import type { Verdicts } from '../pruning/verdicts.ts';

/** A class that is in neither set has no segment below this node. That proves nothing to another side. */
interface Fates {
  /** Some leaf has a segment to read there. */
  readonly live: ReadonlySet<number>;
  /** The pruner's verdicts prove that the node yields no row there. */
  readonly emptied: ReadonlySet<number>;
}

/** The sides that must have a row for the join to yield one. */
const NEEDED_SIDES: Record<JoinType, readonly number[]> = {
  inner: [0, 1],
  semi: [0, 1],
  rightSemi: [0, 1],
  left: [0],
  anti: [0],
  mark: [0],
  single: [0],
  right: [1],
  rightAnti: [1],
  full: [],
};

/** In rising order. */
export function survivingClasses(top: Plan, modulus: number, verdicts: Verdicts): number[] {
  function fatesOf(plan: Plan): Fates {
    if (plan.kind === 'scan') return fatesOfScan(plan, modulus, verdicts);
    if (plan.kind === 'union') return combined(plan.inputs.map(fatesOf), []);
    if (plan.kind !== 'join' || colocatedBuckets(plan) === undefined) return fatesOf(plan.inputs[0]);
    return combined(plan.inputs.map(fatesOf), NEEDED_SIDES[plan.type]);
  }
  return [...fatesOf(top).live].sort((a, b) => a - b);
}

function fatesOfScan(scan: Scan, modulus: number, verdicts: Verdicts): Fates {
  const { segments = [] } = scan.table;
  const survivors = verdicts.mayEmptyClasses
    ? verdicts.survivors(scan).map((position) => segments[position])
    : segments;
  const [populated, live] = [segments, survivors].map(
    (some) => new Set(some.filter(({ liveRows }) => liveRows > 0).map(({ bucket }) => bucket % modulus)),
  );
  return { live, emptied: without(populated, live) };
}

function combined(sides: readonly Fates[], needed: readonly number[]): Fates {
  const doomed = new Set(needed.flatMap((side) => [...sides[side].emptied]));
  const live = without(
    sides.flatMap((side) => [...side.live]),
    doomed,
  );
  return {
    live,
    emptied: without(
      sides.flatMap((side) => [...side.emptied]),
      live,
    ),
  };
}

function without(classes: Iterable<number>, others: ReadonlySet<number>): Set<number> {
  return new Set([...classes].filter((id) => !others.has(id)));
}
