/**
 * When a stage reads which input. It is declared here alone: the executor obeys it, and the deadlock guard reads it.
 *
 * The executor's other waits delay no input beyond what is declared:
 * - The instances of a stage meet only at the end of an input, or to learn where a piece of a file begins.
 * - A stage starts when its output is wanted, or as soon as one of its mailboxes is full.
 * - A stage that will read no more, as after a LIMIT, says so at once.
 * - A runtime filter is used from when it is complete, and nobody waits for it.
 * - A colocated stage reads its shared builds once, and then its other inputs class by class. Those come from its own
 *   group, whose stages all take the classes in one order, and no spool streams into them.
 * - A join that spills sends nothing until its instances have met at the end of its probe.
 * - Receivers that keep order all follow the order of their sender's morsels, so none waits for another's turn.
 */
import { internalError } from '../errors.ts';
import type { Aggregate, Join, JoinType, Plan, Receive, Scan, Values, Window } from '../plan/index.ts';
import type { Edge } from './graph.ts';

export type SourceNode = Scan | Values | Receive;

export interface StagePipelines {
  /**
   * Each is read to its end, by all instances, before the next begins and before the source does.
   * The topmost join comes first, so that its runtime filters are ready for everything below it.
   * But those that are built for each class come after all those that are not.
   */
  readonly builds: readonly { readonly join: Join; readonly input: Receive }[];
  readonly source: SourceNode;
  /** From the source upwards. */
  readonly operators: readonly Plan[];
  /** So many of the operators start afresh for each class. The others take the rows of class after class. */
  readonly perClassOperators: number;
}

export function pipelinesOf(plan: Plan): StagePipelines {
  const builds: { join: Join; input: Receive }[] = [];
  const operators: Plan[] = [];
  let node = plan;
  while (node.kind !== 'scan' && node.kind !== 'values' && node.kind !== 'receive') {
    if (node.kind === 'join') {
      const [, input] = node.inputs;
      if (input.kind !== 'receive') throw internalError('A join must receive its build side');
      builds.push({ join: node, input });
    }
    operators.unshift(node);
    node = node.inputs[0];
  }
  builds.sort((a, b) => Number(isPerClass(a.join)) - Number(isPerClass(b.join)));
  return { builds, source: node, operators, perClassOperators: operators.findLastIndex(isPerClass) + 1 };
}

export function isPerClass(operator: Plan): boolean {
  return 'isPerClass' in operator && operator.isPerClass === true;
}

/** The edges that a stage reads. Each is read to its end before the next. */
export function readingOrder(plan: Plan): number[] {
  const { builds, source } = pipelinesOf(plan);
  return [...builds.flatMap(({ input }) => input.edges), ...(source.kind === 'receive' ? source.edges : [])];
}

/** The edges that a stage stops reading while its output is full. Its builds have ended before it has any output. */
export function streamedEdges(plan: Plan, outputs: readonly Edge[]): readonly number[] {
  const { source, operators } = pipelinesOf(plan);
  const isDrained = operators.some(drainsInput) || outputs.every(({ exchange }) => exchange.kind === 'range');
  return source.kind === 'receive' && !isDrained ? source.edges : [];
}

/** Whether the stage sends nothing before it has read all its inputs. What drains a class at a time does not count. */
export function drainsBeforeSending(plan: Plan, outputs: readonly Edge[]): boolean {
  const { operators, perClassOperators } = pipelinesOf(plan);
  if (outputs.some(({ exchange }) => exchange.kind === 'colocated')) return false;
  return (
    operators.slice(perClassOperators).some(drainsInput) ||
    outputs.every(({ exchange }) => exchange.kind === 'range')
  );
}

/** Whether the operator takes all its input before it yields a row. */
export function drainsInput(operator: Plan): boolean {
  if (operator.kind === 'aggregate') return !mayFlushEarly(operator);
  if (operator.kind === 'window') return !onlyNumbersRows(operator);
  return operator.kind === 'sort';
}

export function mayFlushEarly({ phase }: Aggregate): boolean {
  return phase === 'partial';
}

export function onlyNumbersRows({ partition, order, calls }: Window): boolean {
  return partition.length === 0 && order.length === 0 && calls.every(({ fn }) => fn === 'row_number');
}

/** Whether the join yields build rows once all instances have finished probing. */
export function yieldsBuildRowsLast(type: JoinType): boolean {
  return type === 'right' || type === 'full' || type === 'rightSemi' || type === 'rightAnti';
}

/** Whether a probe row without a match has no effect on the result. */
export function dropsUnmatchedProbeRows(type: JoinType): boolean {
  return type === 'inner' || type === 'semi' || (yieldsBuildRowsLast(type) && type !== 'full');
}
