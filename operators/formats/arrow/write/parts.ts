/** Opens a vector of lists or structs by one level, into a vector of their elements or of each field. */
import { type SqlType } from '../../../../planner/index.ts';
import {
  allocateInHeap,
  alignUp,
  kernels,
  rewindHeap,
  shapeOfType,
  type Vector,
  VIEW_BYTES,
  type Workspace,
  widthOf,
} from '../../../memory/index.ts';
import { emitSkip, emitUnpack, loadText, store, whileElements } from '../../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, type Local, routine, V128 } from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { specialized } from '../../specialized.ts';
import { checkedSize } from './limits.ts';

/** A vector, and how many values it has. */
export interface Values extends Vector {
  readonly count: number;
}

const cursorKernels = kernels(() => ({
  startCursors: routine('startCursors', [I32, I32, I32], [], (f, views, count, cursors) =>
    f.for(0, count, (row) => f.store32(cursors.at(row, 4), payloadAt(f, views, row))),
  ),
}));

function payloadAt(f: FunctionBuilder, views: I32, row: I32): Local<I32> {
  return f.let(loadText(f, views.at(row, VIEW_BYTES), true).pointer);
}

/** Moves the element at `at` into a vector. A string with escapes is spelled out in the heap. */
function unpackInto(
  f: FunctionBuilder,
  type: SqlType,
  at: Local<I32>,
  [data, nulls, heap]: readonly I32[],
  index: I32,
): void {
  const e = bareEmitter(f, heap);
  const shape = shapeOfType(type, true);
  const [value, nullFlag] = [data.at(index, widthOf(shape)), nulls.add(index)].map((address) => ({
    base: f.let(address),
    offset: 0,
  }));
  store(e, { shape, value, nullFlag }, emitUnpack(e, at, type));
}

function typeIn(spelled: string): SqlType {
  return JSON.parse(spelled) as SqlType;
}

export class Parts {
  private readonly heap: number;

  // There is no end to nested types, so the kernels for them last only as long as the statement.
  private readonly countElements = specialized((spelled: string) =>
    routine('countElements', [I32, I32, I32, I32], [I64], (f, views, nulls, count, offsets) => {
      const total = f.let(i64(0));
      f.store32(offsets, 0);
      f.for(0, count, (row) => {
        f.if(nulls.add(row).loadU8().isZero(), () => {
          const at = payloadAt(f, views, row);
          whileElements(f, at, () => {
            emitSkip(f, at, typeIn(spelled));
            total.set(total.add(1));
          });
        });
        f.storeLow(4, offsets.at(row, 4), total, 4);
      });
      return [total];
    }),
  );

  private readonly takeElements = specialized((spelled: string) =>
    routine('takeElements', [I32, I32, I32, I32, I32, I32], [], (f, views, nulls, count, ...target) => {
      const index = f.let(i32(0));
      f.for(0, count, (row) =>
        f.if(nulls.add(row).loadU8().isZero(), () => {
          const at = payloadAt(f, views, row);
          whileElements(f, at, () => {
            unpackInto(f, typeIn(spelled), at, target, index);
            index.set(index.add(1));
          });
        }),
      );
    }),
  );

  private readonly takeField = specialized((spelled: string) =>
    routine('takeField', [I32, I32, I32, I32, I32, I32], [], (f, cursors, nulls, count, ...target) => {
      const type = typeIn(spelled);
      f.for(0, count, (row) => {
        const hide = (): void => {
          f.storeV128(target[0].at(row, widthOf(shapeOfType(type, true))), V128.splat(1, 0));
          f.store8(target[1].add(row), 1);
        };
        f.if(nulls.add(row).loadU8(), hide, () => {
          const at = f.let(cursors.at(row, 4).loadI32());
          unpackInto(f, type, at, target, row);
          f.store32(cursors.at(row, 4), at);
        });
      });
    }),
  );

  constructor(workspace: Workspace) {
    this.heap = workspace.heap();
  }

  /** The vectors that it has given are lost. */
  clear(): void {
    rewindHeap(this.heap);
  }

  /** Gives the number of elements. */
  writeOffsets(element: SqlType, { data, nulls, count }: Values, target: number): number {
    return checkedSize(this.countElements(JSON.stringify(element))(data, nulls, count, target));
  }

  elementsOf(element: SqlType, { data, nulls, count }: Values, total: number): Values {
    const elements = this.vectorOf(element, total);
    this.takeElements(JSON.stringify(element))(data, nulls, count, elements.data, elements.nulls, this.heap);
    return elements;
  }

  /** Gives a function that must be called for each field in turn. The fields of a NULL are NULL. */
  fieldsOf({ data, nulls, count }: Values): (type: SqlType) => Values {
    const cursors = this.take(4 * count);
    cursorKernels().startCursors(data, count, cursors);
    return (type) => {
      const field = this.vectorOf(type, count);
      this.takeField(JSON.stringify(type))(cursors, nulls, count, field.data, field.nulls, this.heap);
      return field;
    };
  }

  private vectorOf(type: SqlType, count: number): Values {
    const width = widthOf(shapeOfType(type, true));
    return { data: this.take(count * width), nulls: this.take(count), width, count };
  }

  private take(bytes: number): number {
    return allocateInHeap(this.heap, alignUp(checkedSize(bytes) + VIEW_BYTES, 16));
  }
}
