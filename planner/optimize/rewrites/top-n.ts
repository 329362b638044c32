/** A sort under a limit need keep only the first rows. */
import { type Plan, rewritePlan } from '../../plan/index.ts';

export function topN(plan: Plan): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind !== 'limit' || node.count === 0 || !Number.isSafeInteger(node.count + node.offset))
      return node;
    const limited = limitSort(node.inputs[0], node.count + node.offset);
    if (limited === undefined) return node;
    return node.offset === 0 ? limited : { ...node, inputs: [limited] };
  });
}

function limitSort(plan: Plan, rows: number): Plan | undefined {
  if (plan.kind === 'sort') return { ...plan, limit: Math.min(rows, plan.limit ?? Infinity) };
  const limited = plan.kind === 'project' ? limitSort(plan.inputs[0], rows) : undefined;
  return limited && { ...plan, inputs: [limited] };
}
