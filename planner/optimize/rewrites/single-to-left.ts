/** A scalar subquery that cannot yield two rows needs no check, and its join can then be moved and flipped. */
import { type Plan, rewritePlan } from '../../plan/index.ts';
import { hasExactlyOneRow, matchesAtMostOnce } from '../analysis/uniqueness.ts';

export function singleToLeft(plan: Plan): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind !== 'join' || (node.type !== 'single' && node.type !== 'left')) return node;
    if (node.conditions.length === 0 && hasExactlyOneRow(node.inputs[1])) return { ...node, type: 'inner' };
    return node.type === 'single' && matchesAtMostOnce(node) ? { ...node, type: 'left' } : node;
  });
}
