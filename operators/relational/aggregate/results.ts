/** Results that take long, such as a median, are computed ahead of the next step, by a loop that can pause. */
import { type AggregateCall, required } from '../../../planner/index.ts';
import { Task } from '../../functions/aggregates/task.ts';
import { rewindHeap, widthOf } from '../../memory/index.ts';
import { type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../../pipeline/context.ts';
import type { Column, Frame } from '../../pipeline/flow.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import { type Emitter, load, type Place, shapeOf, store } from '../../values/index.ts';
import { type I32, i32 } from '../../wasm/index.ts';
import type { CallStates } from './states.ts';

/** The loop takes the first group's row and the number of groups. It gives 0 if it must be called again. */
export function compileSlowResult(
  c: StageCompiler,
  states: CallStates,
  call: AggregateCall,
  { frame, rowBytes }: { frame: Frame; rowBytes: number },
): { loop: LoopSpec; column: Column } {
  let placeOf: ((e: Emitter, position: I32) => Place) | undefined;
  const loop = c.loop('result', (e, firstRow, count) => {
    const { f } = e;
    const done = e.instance.reserve(4);
    f.for(done.loadI32(), count, (position) => {
      f.store32(done, position);
      Task.pausable(e, (task) => {
        const value = states.result(e, call, f.let(firstRow.at(position, rowBytes)), task);
        const shape = shapeOf(value);
        const [values, flags] = [c.array(widthOf(shape)), c.array(1)];
        placeOf = (within, at) => ({
          shape,
          value: { base: stateOf(within).at(at, widthOf(shape)), offset: values },
          nullFlag: { base: stateOf(within).add(at), offset: flags },
        });
        store(e, placeOf(e, position), value);
      });
    });
    f.store32(done, 0);
    return i32(1);
  });
  const place = required(placeOf, 'result');
  return { loop, column: (scope) => load(scope.e, place(scope.e, frame.position(scope))) };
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
