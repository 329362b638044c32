/** How much memory a graph is expected to hold at once, if nothing spills. */
import { isByteString, outputsOf, type Plan, visitPlan } from '../../plan/index.ts';
import type { Edge, StageGraph } from '../graph.ts';
import { drainsInput, isPerClass, pipelinesOf, readingOrder } from '../pipelines.ts';

const TEXT_BYTES = 40;
const VALUE_BYTES = 8;
/** A row's share of a directory, or its entries in a sort. */
const OVERHEAD_BYTES = 24;

export function expectedBytes({ stages, estimates }: StageGraph): number {
  const bytesOf = (plan: Plan): number =>
    (estimates.get(plan) ?? 0) *
    outputsOf(plan).reduce(
      (sum, { type }) => sum + (isByteString(type) ? TEXT_BYTES : VALUE_BYTES),
      OVERHEAD_BYTES,
    );
  let bytes = 0;
  for (const { plan, colocation, instances } of stages) {
    const classesAtOnce = Math.min(1, instances / Math.max(1, colocation?.classes.length ?? 1));
    visitPlan(plan, (node) => {
      const held = node.kind === 'join' ? node.inputs[1] : drainsInput(node) ? node : undefined;
      if (held !== undefined) bytes += bytesOf(held) * (isPerClass(node) ? classesAtOnce : 1);
    });
  }
  return bytes;
}

/** Whether anything may still be collecting rows once the first row of the result has left. */
export function growsAfterFirstRow({ stages, edges }: StageGraph): boolean {
  // By stage, which comes after those that it reads: whether it, or any behind it, collects rows.
  const collects = [false];
  const growsBehind = ({ from, isBuffered, exchange }: Edge): boolean =>
    isBuffered === true || exchange.kind === 'range' || collects[from];
  for (const stage of stages) {
    const holds = pipelinesOf(stage.plan).operators.some(
      (operator) => operator.kind === 'join' || drainsInput(operator),
    );
    collects.push(holds || readingOrder(stage.plan).some((edge) => growsBehind(edges[edge])));
  }
  const { plan, instances, colocation } = stages[stages.length - 1];
  const { source, operators } = pipelinesOf(plan);
  if (colocation !== undefined) return true;
  // One instance may send while another is still at work. But all builds end before any probe begins.
  if (operators.some(drainsInput)) return instances > 1;
  return source.kind === 'receive' && source.edges.some((edge) => growsBehind(edges[edge]));
}
