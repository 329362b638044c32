import { type ColumnId, columnsIn, expressionsOf, outputsOf, type Plan } from '../../plan/index.ts';

const NONE: ReadonlySet<ColumnId> = new Set();
const known = new WeakMap<Plan, ReadonlySet<ColumnId>>();

/** The columns that a plan reads but does not make: its references to outer queries. */
export function freeColumns(plan: Plan): ReadonlySet<ColumnId> {
  if (plan.kind === 'scan') return NONE;
  let free = known.get(plan);
  if (free === undefined) {
    const read = columnsIn(expressionsOf(plan));
    for (const input of plan.inputs) {
      if (read.size > 0) for (const { id } of outputsOf(input)) read.delete(id);
    }
    for (const input of plan.inputs) for (const id of freeColumns(input)) read.add(id);
    free = read;
    known.set(plan, free);
  }
  return free;
}

export function dependsOn(plan: Plan, outer: Plan): boolean {
  const free = freeColumns(plan);
  return free.size > 0 && outputsOf(outer).some(({ id }) => free.has(id));
}
