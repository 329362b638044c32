import { alignUp, type Shape, widthOf } from '../memory/index.ts';
import { type Emitter, load, type Place, shapeOf, store, type Value } from '../values/index.ts';
import type { I32 } from '../wasm/index.ts';

/** A value at `offset` and, if it is nullable, its flag right after. */
export interface Field {
  readonly shape: Shape;
  readonly offset: number;
}

/** Fields side by side, unaligned. It grows as code is generated, since only then are shapes known. */
export class RowLayout {
  constructor(private end = 0) {}

  get bytes(): number {
    return Math.max(4, alignUp(this.end, 4));
  }

  add(shape: Shape): Field {
    const field = { shape, offset: this.end };
    this.end += widthOf(shape) + (shape.nullable ? 1 : 0);
    return field;
  }

  /** Adds a field for the value, and stores it there. */
  put(e: Emitter, row: I32, value: Value, heap: I32): Field {
    const field = this.add(shapeOf(value));
    store(e, placeInRow(field, row), value, heap);
    return field;
  }
}

export function placeInRow({ shape, offset }: Field, row: I32): Place {
  return { shape, value: { base: row, offset }, nullFlag: { base: row, offset: offset + widthOf(shape) } };
}

export function loadField(e: Emitter, field: Field, row: I32): Value {
  return load(e, placeInRow(field, row));
}
