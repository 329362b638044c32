import {
  type Assignment,
  type ColumnId,
  type Project,
  required,
  underlyingColumn,
} from '../../planner/index.ts';
import { emitExpression } from '../expressions/index.ts';
import { inLoopSizedShares, type StageCompiler } from '../pipeline/compiler.ts';
import { columnAt, reserveColumn } from '../pipeline/computed-columns.ts';
import type { Context, LoopSpec } from '../pipeline/context.ts';
import { type Column, type Flow, forEachRow } from '../pipeline/flow.ts';
import type { Step } from '../pipeline/step.ts';
import { shapeOf, store } from '../values/index.ts';

export interface ProjectSpec {
  readonly kind: 'project';
  readonly loops: readonly LoopSpec[];
}

/** Renamed columns and constants cost nothing. Other expressions are computed once, into arrays of the state. */
export function compileProject(
  c: StageCompiler,
  input: Flow,
  plan: Project,
): { spec: ProjectSpec; flow: Flow } {
  const columns = new Map<ColumnId, Column>();
  const computed: Assignment[] = [];
  for (const { column, expr } of plan.assignments) {
    const source = underlyingColumn(expr);
    if (source !== undefined) columns.set(column.id, required(input.columns.get(source.id), source.name));
    else if (expr.kind === 'constant') columns.set(column.id, ({ e }) => e.constant(expr.value, expr.type));
    else computed.push({ column, expr });
  }
  const loops = inLoopSizedShares(computed).map((assignments) =>
    c.loop('project', (e, selection, count) =>
      forEachRow(e, input, { selection, count }, (row, position) => {
        for (const { column, expr } of assignments) {
          const value = emitExpression(row, expr);
          const placeOf = reserveColumn(c, shapeOf(value));
          store(e, placeOf(e, position), value);
          columns.set(column.id, columnAt(placeOf, input.frame));
        }
      }),
    ),
  );
  return { spec: { kind: 'project', loops }, flow: { ...input, columns } };
}

export function projectStep(spec: ProjectSpec, context: Context): Step {
  const loops = spec.loops.map((loop) => context.loop(loop));
  return {
    push(batch) {
      for (const loop of loops) loop(batch.selection, batch.count);
      return batch;
    },
  };
}
