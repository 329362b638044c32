/** Kernels between vectors and the elements of `values/packed.ts`. */
import { BLOB, isByteString, type SqlType } from '../../../../planner/index.ts';
import { shapeOfType, widthOf } from '../../../memory/index.ts';
import { emitPack, load, payloadWidth } from '../../../values/index.ts';
import { I32, routine } from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { specialized } from '../../specialized.ts';

/** While it is queued, an element of text follows its length. */
export const LENGTH_BYTES = 4;

/** The bytes of an element that is not NULL, or 0 if they vary. */
export function elementBytes(type: SqlType): number {
  return isByteString(type) ? 0 : 1 + (payloadWidth(type) ?? 0);
}

/** Packs the values of a vector of the type's full width, and gives the address after them. */
export function packerFor(type: SqlType): (values: number, count: number, target: number) => number {
  return packKernel(JSON.stringify(isByteString(type) ? BLOB : type));
}

const packKernel = specialized((spelled: string) =>
  routine('packLeaves', [I32, I32, I32], [I32], (f, values, count, at) => {
    const type = JSON.parse(spelled) as SqlType;
    const shape = shapeOfType(type, false);
    const e = bareEmitter(f);
    f.for(0, count, (index) => {
      const address = { base: f.let(values.at(index, widthOf(shape))), offset: 0 };
      const value = load(e, { shape, value: address, nullFlag: address });
      if (shape.kind !== 'text') return emitPack(e, at, value, type);
      const start = f.let(at);
      at.set(at.add(LENGTH_BYTES));
      emitPack(e, at, value, type);
      f.store32(start, at.sub(start).sub(LENGTH_BYTES));
    });
    return [at];
  }),
);
