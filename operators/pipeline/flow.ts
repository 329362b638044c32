/**
 * The rows between two steps, as the code generator sees them. Nothing is copied from step to step:
 * a column is a recipe for finding a row's value where it already lies, and only loops that use it run it.
 */
import { type ColumnId, required } from '../../planner/index.ts';
import { Scope } from '../expressions/index.ts';
import { type Shape, widthOf } from '../memory/index.ts';
import type { Emitter, Place, Value } from '../values/index.ts';
import type { I32 } from '../wasm/index.ts';
import { emitCompact, reserveFlags } from './compact.ts';
import { positionsAt, stateOf } from './compiler.ts';

/**
 * One numbering of a batch's rows. A join that may repeat a row starts a new frame, and keeps
 * an array that leads from its positions back to those of the frame before.
 */
export class Frame {
  private next?: { readonly frame: Frame; readonly origins: number };

  /** `origins` is the offset of that array in the state. */
  follow(origins: number): Frame {
    this.next = { frame: new Frame(), origins };
    return this.next.frame;
  }

  position(scope: Scope): I32 {
    return scope.once(this, () => {
      const { frame, origins } = required(this.next, 'frame');
      return scope.e.f.let(positionsAt(scope.e, origins).get(frame.position(scope)));
    });
  }
}

export type Column = (scope: Scope) => Value;

export interface Flow {
  readonly frame: Frame;
  readonly columns: ReadonlyMap<ColumnId, Column>;
  /** Over all instances. It decides how wide sums and counts must be. */
  readonly maxRows: bigint;
}

/** More rows than any machine could count. */
const COUNTLESS = 2n ** 62n;

export function boundedRows(rows: bigint): bigint {
  return rows < COUNTLESS ? rows : COUNTLESS;
}

export function rowAt(e: Emitter, flow: Flow, position: I32): Scope {
  const read = (scope: Scope, id: ColumnId): Value => required(flow.columns.get(id), `column ${id}`)(scope);
  return new Scope(e, read).assume(flow.frame, position);
}

/** A loop's arguments that say which rows to visit. */
export interface Selected {
  readonly selection: I32;
  readonly count: I32;
}

export function forEachRow(
  e: Emitter,
  flow: Flow,
  { selection, count }: Selected,
  body: (row: Scope, position: I32, index: I32) => void,
): void {
  e.f.for(0, count, (index) => {
    const position = e.f.let(selection.at(index, 2).loadU16());
    body(rowAt(e, flow, position), position, index);
  });
}

/** Writes the positions of the rows that pass to an array of the state, without a branch. Gives their number. */
export function keepRows(
  e: Emitter,
  flow: Flow,
  rows: Selected,
  { kept: into, batchRows }: { readonly kept: number; readonly batchRows: number },
  passes: (row: Scope, position: I32) => I32,
): I32 {
  const flags = reserveFlags(e, batchRows);
  forEachRow(e, flow, rows, (row, position, index) => {
    const bit = passes(row, position);
    e.f.store8(flags.add(index), bit);
  });
  return emitCompact(e, rows.selection, rows.count, flags, stateOf(e).add(into));
}

/** Where a vector holds one row's value. */
export function placeInVector(shape: Shape, data: I32, nulls: I32, position: I32): Place {
  return {
    shape,
    value: { base: data.at(position, widthOf(shape)), offset: 0 },
    nullFlag: { base: nulls.add(position), offset: 0 },
  };
}
