/** Frees the join of a scalar subquery from checking for a second row, so that it can be moved and flipped. */
import { type Join, join, type Plan, rewritePlan } from '../../plan/index.ts';
import { hasExactlyOneRow, matchesAtMostOnce } from '../analysis/uniqueness.ts';
import { oneRow } from '../rewrite.ts';

export function singleToLeft(plan: Plan): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind !== 'join' || (node.type !== 'single' && node.type !== 'left')) return node;
    if (node.conditions.length === 0) return uncorrelated(node);
    return node.type === 'single' && matchesAtMostOnce(node) ? { ...node, type: 'left' } : node;
  });
}

/** A subquery that is the same for every row is checked once, on its own, and is then one row to join. */
function uncorrelated(plan: Join): Plan {
  const [left, right] = plan.inputs;
  if (hasExactlyOneRow(right)) return join('inner', left, right, []);
  if (plan.type === 'left' || hasExactlyOneRow(left)) return plan;
  return join('inner', left, join('single', oneRow(), right, []), []);
}
