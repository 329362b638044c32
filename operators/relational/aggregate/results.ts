/** Results that take long, such as a median, are computed ahead of the next step, by a loop that can pause. */
import { type AggregateCall, required } from '../../../planner/index.ts';
import { Task } from '../../functions/aggregates/task.ts';
import { rewindHeap } from '../../memory/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import { columnAt, type PlaceFinder, reserveColumn } from '../../pipeline/computed-columns.ts';
import type { Context, LoopSpec } from '../../pipeline/context.ts';
import type { Column, Frame } from '../../pipeline/flow.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import { shapeOf, store } from '../../values/index.ts';
import { i32 } from '../../wasm/index.ts';
import type { CallStates } from './states.ts';

/** The loop takes the first group's row and the number of groups. It gives 0 if it must be called again. */
export function compileSlowResult(
  c: StageCompiler,
  states: CallStates,
  call: AggregateCall,
  { frame, rowBytes }: { frame: Frame; rowBytes: number },
): { loop: LoopSpec; column: Column } {
  let placeOf: PlaceFinder | undefined;
  const loop = c.loop('result', (e, firstRow, count) => {
    const { f } = e;
    const done = e.instance.reserve(4);
    f.for(done.loadI32(), count, (position) => {
      f.store32(done, position);
      Task.pausable(e, (task) => {
        const value = states.result(e, call, f.let(firstRow.at(position, rowBytes)), task);
        placeOf = reserveColumn(c, shapeOf(value));
        store(e, placeOf(e, position), value);
      });
    });
    f.store32(done, 0);
    return i32(1);
  });
  return { loop, column: columnAt(required(placeOf, 'result'), frame) };
}

export type SlowResult = (firstRow: number, groups: number) => Work;

export function slowResult({ name, scratch }: LoopSpec, context: Context): SlowResult {
  // The loop's scratch heap must outlast its pauses, so it is rewound here and not at each call.
  const loop = context.loop({ name });
  const heap = scratch === undefined ? undefined : context.around.workspace.heap(context.state + scratch);
  return function* (firstRow, groups) {
    if (heap !== undefined) rewindHeap(heap);
    while (loop(firstRow, groups) === 0) yield NO_ROWS;
  };
}
