/** Values side by side, with strings in place as `[length][bytes]`. A record holds no address, so it can travel. */
import type { SqlType } from '../../../planner/index.ts';
import { type Shape, shapeOfType, widthOf } from '../../memory/index.ts';
import { type Emitter, expect, load, nullFlag, type Place, store, type Value } from '../../values/index.ts';
import { type I32, i32, type Local, select } from '../../wasm/index.ts';
import { forEachChunk, putBytes } from './pile.ts';
import type { Task } from './task.ts';

export class RecordFormat {
  private readonly shapes: readonly Shape[];

  /** With `nullable`, a flag comes before each value. */
  constructor(
    types: readonly SqlType[],
    private readonly nullable = false,
  ) {
    this.shapes = types.map((type) => shapeOfType(type, false));
  }

  /** Whether all records have one size. */
  get isFixed(): boolean {
    return this.shapes.every(({ kind }) => kind !== 'text');
  }

  bytes(values: readonly Value[]): I32 {
    const fixed = this.shapes.reduce(
      (sum, shape) => sum + (shape.kind === 'text' ? 4 : widthOf(shape)) + Number(this.nullable),
      0,
    );
    return values.reduce(
      (sum, value) => (value.kind === 'text' ? sum.add(lengthOf(value)) : sum),
      i32(fixed),
    );
  }

  /** Moves `at` past the record. A string may overrun by `SLACK`. */
  write(e: Emitter, at: Local<I32>, values: readonly Value[]): void {
    const { f } = e;
    for (const [index, shape] of this.shapes.entries()) {
      const value = values[index];
      if (this.nullable) {
        f.store8(at, nullFlag(value));
        at.set(at.add(1));
      }
      if (shape.kind === 'text') {
        const length = f.let(lengthOf(value));
        f.store32(at, length);
        at.set(at.add(4));
        putBytes(f, at, expect('text', value).pointer, length);
      } else {
        store(e, placeAt(shape, at), value);
        at.set(at.add(widthOf(shape)));
      }
    }
  }

  /** Moves `at` past the record. */
  take(e: Emitter, at: Local<I32>): Value[] {
    const { f } = e;
    return this.shapes.map((shape): Value => {
      const isNull = this.nullable ? f.let(at.loadU8()) : undefined;
      if (this.nullable) at.set(at.add(1));
      if (shape.kind !== 'text') {
        const value = load(e, placeAt(shape, at));
        at.set(at.add(widthOf(shape)));
        return { ...value, isNull };
      }
      const [length, pointer] = [f.let(at.loadI32()), f.let(at.add(4))];
      at.set(pointer.add(length));
      return { kind: 'text', pointer, length, pinned: false, isNull };
    });
  }

  read(e: Emitter, record: I32): Value[] {
    return this.take(e, e.f.let(record));
  }

  /** Visits the records of a pile, each of which follows a header of that many bytes. */
  forEach(
    task: Task,
    pile: readonly Value[],
    visit: (values: Value[], start: I32) => void,
    headerBytes = 0,
  ): void {
    const { e } = task;
    forEachChunk(task, pile, (first, end) => {
      const at = e.f.let(first);
      e.f.while(at.ltU(end), () => {
        const start = e.f.let(at);
        at.set(at.add(headerBytes));
        visit(this.take(e, at), start);
      });
    });
  }
}

function lengthOf(value: Value): I32 {
  const { length, isNull } = expect('text', value);
  return isNull === undefined ? length : select(isNull, i32(0), length);
}

function placeAt(shape: Shape, base: I32): Place {
  return { shape, value: { base, offset: 0 }, nullFlag: { base, offset: 0 } };
}
