/** Chooses the order of joins and the side that builds, by cost. */
import { filter, type Join, mapInputs, type Plan, rewritePlan, splitConditions } from '../../plan/index.ts';
import { estimateRows } from '../analysis/estimate.ts';
import { assemble, flip } from '../join-order/assemble.ts';
import { isReorderable, joinGraph } from '../join-order/graph.ts';
import { cheapestTree } from '../join-order/search.ts';
import type { Context } from '../rewrite.ts';

export function orderJoins(plan: Plan, { joinOrder }: Context): Plan {
  if (joinOrder === 'as_written') return plan;
  const leftward = rewritePlan(plan, (node) =>
    node.kind === 'join' && node.type === 'right' ? flip(node) : node,
  );
  return order(leftward, true);
}

/** `orderShows` tells whether the order of this plan's rows can reach the user. */
function order(plan: Plan, orderShows: boolean): Plan {
  if (isReorderable(plan)) {
    const graph = joinGraph(plan, (relation, index) => order(relation, orderShows && index === 0));
    const pinned = orderShows && isSorted(plan) ? graph.relations[0].set : 0n;
    return filter(assemble(graph, cheapestTree(graph, pinned)), graph.deferred);
  }
  const inputOrderShows =
    readsInOrder(plan) || (orderShows && plan.kind !== 'sort' && plan.kind !== 'aggregate');
  const ordered = mapInputs(plan, (input) => order(input, inputOrderShows));
  return ordered.kind === 'join' && !(orderShows && isSorted(plan)) ? buildSmallerSide(ordered) : ordered;
}

/** Whether what the node yields depends on the order of its input. */
function readsInOrder(plan: Plan): boolean {
  if (plan.kind === 'aggregate') return plan.calls.some(({ fn }) => fn.ordered !== undefined);
  return plan.kind === 'limit' || (plan.kind === 'window' && plan.order.length === 0);
}

function isSorted(plan: Plan): boolean {
  if (plan.kind === 'sort') return true;
  return plan.kind !== 'aggregate' && plan.inputs.length > 0 && isSorted(plan.inputs[0]);
}

export function buildSmallerSide(join: Join): Join {
  const [left, right] = join.inputs.map(estimateRows);
  return left < right && splitConditions(join).keys.length > 0 ? flip(join) : join;
}
