import { type ColumnId, columnsIn, outputsOf, type Plan } from '../../plan/index.ts';
import { positionOf } from './positions.ts';

type ColumnFact<Fact> = (id: ColumnId, inputs: readonly Plan[]) => Fact | undefined;

/**
 * Makes a question about a column of any of `inputs` from one about a node's output at some position.
 * Answers are kept: a stack of projections such as `a + a AS a` would double the work at each.
 */
export function columnFact<Fact>(compute: (plan: Plan, position: number) => Fact): ColumnFact<Fact> {
  const facts = new WeakMap<Plan, Map<number, Fact>>();
  const ask: ColumnFact<Fact> = (id, inputs) => {
    for (const plan of inputs) {
      const position = positionOf(id, outputsOf(plan));
      if (position < 0) continue;
      const known = facts.get(plan) ?? new Map<number, Fact>();
      facts.set(plan, known);
      if (!known.has(position)) {
        // Columns first, or the depths of stacked expressions would add up on the call stack.
        for (const source of sourcesOf(plan, position)) ask(source, plan.inputs);
        known.set(position, compute(plan, position));
      }
      return known.get(position);
    }
    return undefined;
  };
  return ask;
}

function sourcesOf(plan: Plan, position: number): Iterable<ColumnId> {
  const assignments =
    plan.kind === 'project' ? plan.assignments : plan.kind === 'aggregate' ? plan.groups : [];
  return position < assignments.length ? columnsIn([assignments[position].expr]) : [];
}
