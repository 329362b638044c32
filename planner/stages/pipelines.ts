/** The order in which a stage reads its inputs. It is declared here alone, and the executor obeys it. */
import { internalError } from '../errors.ts';
import type { Join, JoinType, Plan, Receive, Scan, Values } from '../plan/index.ts';

export type SourceNode = Scan | Values | Receive;

export interface StagePipelines {
  /**
   * Each is read to its end, by all instances, before the next begins and before the source does.
   * The topmost join comes first, so that its runtime filters are ready for everything below it.
   */
  readonly builds: readonly { readonly join: Join; readonly input: Receive }[];
  readonly source: SourceNode;
  /** From the source upwards. */
  readonly operators: readonly Plan[];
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
  return { builds, source: node, operators };
}

/** Whether the join yields build rows once all instances have finished probing. */
export function yieldsBuildRowsLast(type: JoinType): boolean {
  return type === 'right' || type === 'full' || type === 'rightSemi' || type === 'rightAnti';
}

/** Whether a probe row without a match has no effect on the result. */
export function dropsUnmatchedProbeRows(type: JoinType): boolean {
  return type === 'inner' || type === 'semi' || (yieldsBuildRowsLast(type) && type !== 'full');
}
