import { type ColumnId, outputsOf, type Plan } from '../../plan/index.ts';

type ColumnFact<Fact> = (id: ColumnId, inputs: readonly Plan[]) => Fact | undefined;

/**
 * Makes a question about a column of any of `inputs` from one about a node's output at some position.
 * Answers are kept: a stack of projections such as `a + a AS a` would double the work at each.
 */
export function columnFact<Fact>(compute: (plan: Plan, position: number) => Fact): ColumnFact<Fact> {
  const facts = new WeakMap<Plan, Map<number, Fact>>();
  return (id, inputs) => {
    for (const plan of inputs) {
      const position = outputsOf(plan).findIndex((column) => column.id === id);
      if (position < 0) continue;
      const known = facts.get(plan) ?? new Map<number, Fact>();
      facts.set(plan, known);
      if (!known.has(position)) known.set(position, compute(plan, position));
      return known.get(position);
    }
    return undefined;
  };
}
