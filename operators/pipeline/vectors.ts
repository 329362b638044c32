/** How a source shows chunks to generated code: two words of state a column, pointed at each batch in turn. */
import type { ColumnRef } from '../../planner/index.ts';
import { arena, type Chunk, type Shape, VIEW_BYTES, type Vector, widthOf } from '../memory/index.ts';
import { load } from '../values/index.ts';
import { type StageCompiler, stateWord } from './compiler.ts';
import type { Context } from './context.ts';
import { type Column, type Flow, Frame, placeInVector } from './flow.ts';
import { BATCH_ROWS, type Work } from './step.ts';
import { lookUpCodes, widen } from './widen.ts';

export interface VectorSlot {
  readonly shape: Shape;
  /** Offsets in the state of the two addresses. */
  readonly data: number;
  readonly nulls: number;
}

export function compileVectors(
  c: StageCompiler,
  refs: readonly ColumnRef[],
  shapes: readonly Shape[],
  maxRows: bigint,
): { slots: VectorSlot[]; flow: Flow } {
  const frame = new Frame();
  const first = c.reserve(shapes.length * 8);
  const slots = shapes.map((shape, index) => ({
    shape,
    data: first + index * 8,
    nulls: first + index * 8 + 4,
  }));
  const columns = new Map(
    slots.map(({ shape, data, nulls }, index): [number, Column] => [
      refs[index].id,
      (scope) => {
        const values = stateWord(scope.e, data);
        const flags = shape.nullable ? stateWord(scope.e, nulls) : values;
        return load(scope.e, placeInVector(shape, values, flags, frame.position(scope)));
      },
    ]),
  );
  return { slots, flow: { frame, columns, maxRows } };
}

export class VectorFeed {
  private readonly widths: number[];
  private readonly converted: number[] = [];

  constructor(
    private readonly slots: readonly VectorSlot[],
    private readonly context: Context,
    private readonly batchRows = BATCH_ROWS,
  ) {
    this.widths = slots.map(({ shape }) => widthOf(shape));
  }

  *batches({ rows, vectors }: Chunk): Work {
    const { slots, context, batchRows } = this;
    const { words } = arena();
    for (let first = 0; first < rows; first += batchRows) {
      const count = Math.min(batchRows, rows - first);
      for (let column = 0; column < slots.length; column++) {
        const vector = vectors[column];
        words[(context.state + slots[column].data) >>> 2] = this.inShape(column, vector, first, count);
        words[(context.state + slots[column].nulls) >>> 2] = vector.nulls === 0 ? 0 : vector.nulls + first;
      }
      yield context.wholeBatch(count);
    }
  }

  /** Code is generated for one shape a column, so a vector that is held more compactly is converted. */
  private inShape(column: number, { data, width, dictionary }: Vector, first: number, count: number): number {
    const values = data + first * width;
    const wanted = this.widths[column];
    if (width === wanted) return values;
    const target = (this.converted[column] ??= this.context.around.workspace.reserve(
      this.batchRows * wanted,
    ));
    if (dictionary !== undefined && wanted === VIEW_BYTES)
      lookUpCodes(values, width, count, dictionary, target);
    else widen(values, width, count, wanted, target);
    return target;
  }
}
