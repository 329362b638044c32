/** `row_number() OVER ()` needs no other row, so it counts the rows as they pass. */
import type { Window } from '../../../planner/index.ts';
import { type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import { columnAt, reserveColumn } from '../../pipeline/computed-columns.ts';
import { boundedRows, type Flow, forEachRow } from '../../pipeline/flow.ts';
import { exact, store } from '../../values/index.ts';
import type { ProjectSpec } from '../project.ts';

export function compileNumbering(
  c: StageCompiler,
  input: Flow,
  plan: Window,
): { spec: ProjectSpec; flow: Flow } {
  const range = { min: 1n, max: boundedRows(input.maxRows + 1n) };
  const placeOf = reserveColumn(c, { kind: 'exact', nullable: false, range });
  const counter = c.reserve(8);
  const loop = c.loop('numberRows', (e, selection, count) => {
    const number = e.f.let(stateOf(e).loadI64(counter));
    forEachRow(e, input, { selection, count }, (_row, position) => {
      number.set(number.add(1));
      store(e, placeOf(e, position), exact(range, number));
    });
    e.f.store64(stateOf(e), number, counter);
  });
  const columns = new Map(input.columns);
  for (const { column } of plan.calls) columns.set(column.id, columnAt(placeOf, input.frame));
  return { spec: { kind: 'project', loops: [loop] }, flow: { ...input, columns } };
}
