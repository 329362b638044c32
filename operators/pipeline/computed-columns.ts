/** Columns that a step computes. A batch of their values lies in the state, by position. */
import { type Shape, widthOf } from '../memory/index.ts';
import { type Emitter, load, type Place } from '../values/index.ts';
import type { I32 } from '../wasm/index.ts';
import { type StageCompiler, stateOf } from './compiler.ts';
import type { Column, Frame } from './flow.ts';

export type PlaceFinder = (e: Emitter, position: I32) => Place;

export function columnAt(placeOf: PlaceFinder, frame: Frame): Column {
  return (scope) => load(scope.e, placeOf(scope.e, frame.position(scope)));
}

export function reserveColumn(c: StageCompiler, shape: Shape): PlaceFinder {
  const width = widthOf(shape);
  const values = c.array(width);
  const flags = shape.nullable ? c.array(1) : 0;
  return (e, position) => ({
    shape,
    value: { base: stateOf(e).at(position, width), offset: values },
    nullFlag: { base: stateOf(e).add(position), offset: flags },
  });
}
