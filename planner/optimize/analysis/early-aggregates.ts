/**
 * An aggregate over a join, split into one below it and one above. Rows that agree on all that the join and the
 * groups read have the same fate, so they can travel as one.
 */
import {
  type Aggregate,
  columnsIn,
  expressionsOf,
  isVolatile,
  type Join,
  outputsOf,
  type Plan,
  passThrough,
  project,
} from '../../plan/index.ts';
import type { Context } from '../rewrite.ts';
import { hasLookalikes } from './lookalikes.ts';
import { hasTwoSteps, inTwoSteps } from './partial-aggregates.ts';

/** The lower aggregate, as yet with no calls, or undefined if there can be none on that side. */
export function earlyGroups(aggregate: Aggregate, join: Join, side: 0 | 1): Aggregate | undefined {
  if (!aggregate.calls.every(hasTwoSteps)) return undefined;
  if ([aggregate, join].flatMap(expressionsOf).some(isVolatile)) return undefined;
  const input = join.inputs[side];
  const read = columnsIn([...join.conditions, ...aggregate.groups.map(({ expr }) => expr)]);
  const keys = outputsOf(input).filter(({ id }) => read.has(id));
  if (keys.length === 0 || keys.some(({ type }) => hasLookalikes(type))) return undefined;
  return { kind: 'aggregate', inputs: [input], groups: keys.map(passThrough), calls: [] };
}

/** `padded` says that the join may put NULLs for the lower aggregate's columns. `rejoin` makes the join over it. */
export function splitAround(
  { groups, calls }: Aggregate,
  grouped: Aggregate,
  context: Context,
  padded: boolean,
  rejoin: (early: Aggregate) => Plan,
): Plan {
  const steps = calls.map((call) => inTwoSteps(call, context, padded));
  const joined = rejoin({ ...grouped, calls: steps.flatMap(({ partials }) => partials) });
  const late: Plan = {
    kind: 'aggregate',
    inputs: [joined],
    groups,
    calls: steps.flatMap(({ finals }) => finals),
  };
  const results = calls.map(({ column }, index) => ({ column, expr: steps[index].result }));
  return project(late, [...groups.map(({ column }) => passThrough(column)), ...results]);
}
