/**
 * Walks packed values beside a table of their tree's nodes, in depth-first order, and adds an entry to each
 * scalar's strand as it goes. One walk only counts, so that the other has room. No code depends on the type.
 */
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  DOUBLE,
  HUGEINT,
  INTEGER,
  INTERVAL,
  internalError,
  SMALLINT,
  type SqlType,
  TINYINT,
} from '../../../../planner/index.ts';
import { kernels, shapeOfType, VIEW_BYTES, widthOf } from '../../../memory/index.ts';
import { emitSkip, emitUnpack, loadText, NULL_TAG, store, whileElements } from '../../../values/index.ts';
import {
  type FunctionBuilder,
  hostRoutine,
  I32,
  i32,
  type Local,
  type Routine,
  routine,
} from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { LEVEL_BYTES } from './hybrid.ts';

/** Every scalar is packed as one of these is. A scalar node's kind is its position here. */
export const SCALAR_KINDS: readonly SqlType[] = [
  BLOB,
  INTEGER,
  BIGINT,
  DOUBLE,
  HUGEINT,
  BOOLEAN,
  TINYINT,
  SMALLINT,
  INTERVAL,
];
export const STRUCT_KIND = SCALAR_KINDS.length;
export const LIST_KIND = STRUCT_KIND + 1;

/** The fields of a node. The two counts take 64 bits, since many rows may share one huge value. */
export const NODE = {
  kind: 0,
  /** The address after the last node below it. */
  end: 4,
  definition: 8,
  repetition: 12,
  isOptional: 16,
  definitions: 20,
  repetitions: 24,
  data: 28,
  entries: 32,
  values: 40,
};
export const NODE_BYTES = 48;

interface Walk {
  readonly f: FunctionBuilder;
  readonly at: Local<I32>;
  /** Where strings with escapes are spelled out. Absent while counting. */
  readonly heap: I32 | undefined;
}

const raiseNullKey = hostRoutine('raiseNullMapKey', [], [], () => {
  throw internalError('A map has a NULL key');
});

/** Gives the count as it was. */
function increment(f: FunctionBuilder, node: I32, field: number): I32 {
  const count = f.let(node.loadI64(field));
  f.store64(node, count.add(1), field);
  return count.toI32();
}

function addEntry({ f, heap }: Walk, scalar: I32, definition: I32, repetition: I32): void {
  const entry = increment(f, scalar, NODE.entries);
  if (heap === undefined) return;
  f.store16(scalar.loadI32(NODE.definitions).at(entry, LEVEL_BYTES), definition);
  f.store16(scalar.loadI32(NODE.repetitions).at(entry, LEVEL_BYTES), repetition);
}

/** Tells every scalar at or below the node that its path ends early. */
function addAbsent(walk: Walk, node: I32, definition: I32, repetition: I32): void {
  const { f } = walk;
  const visit = (below: I32): void =>
    f.if(below.loadI32(NODE.kind).ltU(STRUCT_KIND), () => addEntry(walk, below, definition, repetition));
  f.for(node, node.loadI32(NODE.end), visit, NODE_BYTES);
}

function addValue({ f, at, heap }: Walk, scalar: I32, kind: I32): void {
  const index = increment(f, scalar, NODE.values);
  const take = (type: SqlType): void => {
    if (heap === undefined) return emitSkip(f, at, type);
    const e = bareEmitter(f, heap);
    const shape = shapeOfType(type, false);
    const value = { base: f.let(scalar.loadI32(NODE.data).at(index, widthOf(shape))), offset: 0 };
    store(e, { shape, value, nullFlag: value }, emitUnpack(e, at, type));
  };
  f.block((done) => {
    for (const [position, type] of SCALAR_KINDS.entries()) {
      f.if(kind.eq(position), () => {
        take(type);
        done.jump();
      });
    }
  });
}

/** Takes a list or struct: its node, its payload, its repetition level and the heap. Gives the address after it. */
type PartsRoutine = Routine<readonly [typeof I32, typeof I32, typeof I32, typeof I32], readonly [typeof I32]>;

function walkElement(walk: Walk, parts: PartsRoutine, node: I32, repetition: I32): void {
  const { f, at } = walk;
  const [kind, definition] = [f.let(node.loadI32(NODE.kind)), node.loadI32(NODE.definition)];
  f.block((done) => {
    f.if(at.loadU8().eq(NULL_TAG), () => {
      f.if(node.loadI32(NODE.isOptional).isZero(), () => f.call(raiseNullKey));
      addAbsent(walk, node, definition.sub(1), repetition);
      at.set(at.add(1));
      done.jump();
    });
    f.if(kind.geU(STRUCT_KIND), () => {
      at.set(f.call(parts, node, at.add(1), repetition, walk.heap ?? i32(0))[0]);
      done.jump();
    });
    addEntry(walk, node, definition, repetition);
    addValue(walk, node, kind);
  });
}

function partsRoutine(name: string, isCounting: boolean): PartsRoutine {
  const parts: PartsRoutine = routine(name, [I32, I32, I32, I32], [I32], (f, node, at, repetition, heap) => {
    const walk = { f, at, heap: isCounting ? undefined : heap };
    const child = f.let(node.add(NODE_BYTES));
    f.if(node.loadI32(NODE.kind).eq(STRUCT_KIND), () => {
      f.while(child.ltU(node.loadI32(NODE.end)), () => {
        walkElement(walk, parts, child, repetition);
        child.set(child.loadI32(NODE.end));
      });
      f.return(at);
    });
    const start = f.let(at);
    whileElements(f, at, () => {
      walkElement(walk, parts, child, repetition);
      repetition.set(child.loadI32(NODE.repetition));
    });
    f.if(at.eq(start), () => addAbsent(walk, child, node.loadI32(NODE.definition), repetition));
    return [at.add(1)];
  });
  return parts;
}

type RowsRoutine = Routine<
  readonly [typeof I32, typeof I32, typeof I32, typeof I32, typeof I32, typeof I32],
  readonly []
>;

function rowsRoutine(name: string, isCounting: boolean): RowsRoutine {
  const parts = partsRoutine(`${name}Parts`, isCounting);
  return routine(name, [I32, I32, I32, I32, I32, I32], [], (f, root, views, nulls, first, end, heap) => {
    const walk = { f, at: f.local(I32), heap: isCounting ? undefined : heap };
    f.for(first, end, (row) =>
      f.if(
        nulls.add(row).loadU8(),
        () => addAbsent(walk, root, i32(0), i32(0)),
        () => f.call(parts, root, loadText(f, views.at(row, VIEW_BYTES), true).pointer, i32(0), heap),
      ),
    );
  });
}

export const shredKernels = kernels(() => ({
  count: rowsRoutine('countEntries', true),
  fill: rowsRoutine('fillStrands', false),
}));
