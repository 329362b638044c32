/** A filter is a chain of small loops. Each narrows the selection, so the next sees only what is left. */
import { canFail, type Expr, isByteString, someExpr } from '../../planner/index.ts';
import { emitExpression } from '../expressions/index.ts';
import type { StageCompiler } from '../pipeline/compiler.ts';
import type { Context, Loop, LoopSpec } from '../pipeline/context.ts';
import { type Flow, keepRows } from '../pipeline/flow.ts';
import { Batch, type Step } from '../pipeline/step.ts';
import { isTrue } from '../values/index.ts';

/** Loops that take a selection, write what they keep to `kept` in the state, and return how much that is. */
export interface FilterSpec {
  readonly kind: 'filter';
  readonly loops: readonly LoopSpec[];
  readonly kept: number;
}

/** So cheap that testing a row twice over costs less than a second loop would. */
export function isPlainTest(predicate: Expr): boolean {
  const isCostly = (node: Expr): boolean => node.kind === 'call' || isByteString(node.type);
  return !someExpr(predicate, isCostly) && !canFail(predicate);
}

const TESTS_A_LOOP = 3;

export function compileFilter(
  c: StageCompiler,
  flow: Flow,
  predicates: readonly Expr[],
  kept = c.array(2),
): FilterSpec {
  const groups: Expr[][] = [];
  for (const predicate of predicates) {
    const last = groups.at(-1);
    const joinsLast =
      last !== undefined && last.length < TESTS_A_LOOP && [last[0], predicate].every(isPlainTest);
    if (joinsLast) last.push(predicate);
    else groups.push([predicate]);
  }
  const loops = groups.map((group) =>
    c.loop('filter', (e, selection, count) =>
      keepRows(e, flow, { selection, count }, { kept, batchRows: c.batchRows }, (row) =>
        group.map((predicate) => isTrue(emitExpression(row, predicate))).reduce((a, b) => a.and(b)),
      ),
    ),
  );
  return { kind: 'filter', loops, kept };
}

/** A batch that loses no row keeps its selection, so a whole one is still known to be whole. */
export function narrow(batch: Batch, loop: Loop, kept: number): Batch {
  const count = loop(batch.selection, batch.count);
  return count === batch.count ? batch : new Batch(kept, count);
}

export function filterStep(spec: FilterSpec, context: Context): Step {
  const loops = spec.loops.map((loop) => context.loop(loop));
  const kept = context.state + spec.kept;
  return {
    push(input) {
      let batch = input;
      for (let index = 0; index < loops.length && batch.count > 0; index++) {
        batch = narrow(batch, loops[index], kept);
      }
      return batch;
    },
  };
}
