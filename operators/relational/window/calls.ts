/** The loop that computes one call over partitions that are in memory. */
import type { WindowCall } from '../../../planner/index.ts';
import { type PlaceFinder, reserveColumn } from '../../pipeline/computed-columns.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Emitter, shapeOf, store, unpinned, type Value } from '../../values/index.ts';
import type { I32 } from '../../wasm/index.ts';
import { compileFrameAggregate } from './aggregates.ts';
import type { WindowCompiler } from './compiler.ts';
import type { AggregateOverFrame } from './frame-state.ts';
import { emitNthValue, emitOffset } from './navigation.ts';
import { emitRanking, standingOf } from './ranking.ts';
import type { ResultHeap } from './results.ts';

export interface CompiledCall {
  readonly call: WindowCall;
  /** It takes a range of rows, and the first row of their batch. */
  readonly loop: LoopSpec;
  /** Where it puts the result for each position of the batch. */
  readonly placeOf: PlaceFinder;
  readonly heap?: ResultHeap;
}

export function nameOf({ fn }: WindowCall): string {
  return typeof fn === 'string' ? fn : fn.name;
}

export function compileCall(w: WindowCompiler, call: WindowCall, hasSteadyFrame: boolean): CompiledCall {
  const { emit, heap } = compileResult(w, call, hasSteadyFrame);
  const places: PlaceFinder[] = [];
  const loop = w.loop(nameOf(call), (e, row, first) => {
    const value = emit(e, row);
    // A string may lie in the window's own memory, which does not last.
    places.push(reserveColumn(w.stage, shapeOf(unpinned(value))));
    store(e, places[0](e, row.sub(first)), value);
  });
  return { call, loop, placeOf: places[0], heap };
}

function compileResult(
  w: WindowCompiler,
  call: WindowCall,
  hasSteadyFrame: boolean,
): { emit: (e: Emitter, row: I32) => Value; heap?: ResultHeap } {
  const { fn, args } = call;
  if (typeof fn !== 'string') return compileFrameAggregate(w, call as AggregateOverFrame, hasSteadyFrame);
  switch (fn) {
    case 'lag':
    case 'lead':
      return { emit: (e, row) => emitOffset(w, e, call, row) };
    case 'first_value':
    case 'last_value':
    case 'nth_value':
      return { emit: (e, row) => emitNthValue(w, e, call, row) };
    default:
      return { emit: (e, row) => emitRanking(w, e, { fn, args }, row, standingOf(w, e, row)) };
  }
}
