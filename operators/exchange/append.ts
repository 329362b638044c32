/** Copies the rows of a flow to the end of a block. */
import type { ColumnRef } from '../../planner/index.ts';
import { widthOf } from '../memory/index.ts';
import { inLoopSizedShares, type StageCompiler } from '../pipeline/compiler.ts';
import type { Context, LoopSpec } from '../pipeline/context.ts';
import { type Flow, forEachRow, placeInVector } from '../pipeline/flow.ts';
import { type Field, RowLayout } from '../pipeline/row-layout.ts';
import { type Emitter, shapeOf, store, type Value } from '../values/index.ts';
import type { I32 } from '../wasm/index.ts';
import {
  addRows,
  BLOCK_HEADER_BYTES,
  BLOCK_HEAP,
  BLOCK_ROWS,
  BLOCK_STRIDE,
  type Block,
  type BlockLayout,
} from './block.ts';

export interface AppendSpec {
  readonly layout: BlockLayout;
  /** Each copies some of the columns. */
  readonly appends: readonly LoopSpec[];
}

/** The block must have room. */
export type Append = (block: Block, selection: number, rows: number) => void;

/** Each value is stored as `asSent` gives it. */
export function compileAppends(
  c: StageCompiler,
  flow: Flow,
  sent: readonly ColumnRef[],
  asSent: (e: Emitter, value: Value) => Value,
): AppendSpec {
  const row = new RowLayout();
  const fields: Field[] = [];
  const appends = inLoopSizedShares(sent).map((columns) =>
    c.loop('send', (e, selection, count, block) => {
      const { f } = e;
      const stride = f.onEntry(block.loadI32(BLOCK_STRIDE));
      const filled = f.onEntry(block.loadI32(BLOCK_ROWS));
      const firstFree = (offset: number, width: number): I32 =>
        f.onEntry(block.add(BLOCK_HEADER_BYTES).add(stride.mul(offset)).at(filled, width));
      forEachRow(e, flow, { selection, count }, (scope, _position, index) => {
        for (const { id } of columns) {
          const value = asSent(e, scope.column(id));
          const field = row.add(shapeOf(value));
          const width = widthOf(field.shape);
          const data = firstFree(field.offset, width);
          const nulls = field.shape.nullable ? firstFree(field.offset + width, 1) : data;
          store(e, placeInVector(field.shape, data, nulls, index), value, block.add(BLOCK_HEAP));
          fields.push(field);
        }
      });
    }),
  );
  return { layout: { fields, rowBytes: row.bytes }, appends };
}

export function appender({ appends }: AppendSpec, context: Context): Append {
  const loops = appends.map((loop) => context.loop(loop));
  return (block, selection, rows) => {
    for (const loop of loops) loop(selection, rows, block);
    addRows(block, rows);
  };
}
