/**
 * Puts rows together from the queues of their leaves, by walking a table of the column's nodes.
 *
 * A node learns from its first leaf whether it is NULL or empty, and whether a list goes on. Every entry that is taken,
 * from any leaf, must have exactly the levels that the walk expects. So leaves cannot disagree unnoticed, and the
 * impossible level at the end of a queue is never passed. Each visit to a node takes an entry from its first leaf,
 * which bounds the time and the bytes written.
 */
import { INTERVAL } from '../../../../planner/index.ts';
import { kernels, shapeOfType, VIEW_BYTES } from '../../../memory/index.ts';
import {
  copyBytes,
  END_TAG,
  emitPack,
  emitUnpack,
  expect,
  NULL_TAG,
  store,
  storeText,
  VALUE_TAG,
} from '../../../values/index.ts';
import {
  type FunctionBuilder,
  hostRoutine,
  I32,
  i32,
  type Local,
  type Routine,
  routine,
  select,
  V128,
} from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { Problem } from '../../files/problems.ts';
import { INTERVAL_PARTS } from '../schema.ts';
import { LENGTH_BYTES } from './elements.ts';
import { LEVEL_BYTES } from './levels.ts';

/** The first two are leaves. `absent` is a field that this file's struct lacks. */
export const KINDS = { value: 0, alwaysNull: 1, list: 2, map: 3, struct: 4, interval: 5, absent: 6 };

/**
 * A node's record. Its children follow it, up to `end`, and the cursors of its leaves lie from `cursors` up to
 * `cursorsEnd`. `repetition` is the level at which a list goes on, and `bytes` a leaf's `elementBytes`.
 */
export const NODE = {
  kind: 0,
  floor: 4,
  defined: 8,
  repetition: 12,
  bytes: 16,
  end: 20,
  cursors: 24,
  cursorsEnd: 28,
};
export const NODE_BYTES = 32;

/** The fronts of a leaf's three queues. */
export const CURSOR = { repetition: 0, definition: 4, element: 8 };
export const CURSOR_BYTES = 12;

export const BAD_LEVELS = 'its repetition and definition levels contradict each other';

const raiseBadLevels = hostRoutine('raiseBadLevels', [], [], () => {
  throw new Problem(BAD_LEVELS);
});

const raiseNullKey = hostRoutine('raiseNullKey', [], [], () => {
  throw new Problem('a map has a NULL key');
});

/** One visit to a node. Its entries must begin at the level `repetition`, and its element goes to `at`. */
interface Visit {
  readonly node: I32;
  readonly repetition: I32;
  readonly at: Local<I32>;
}

function put(f: FunctionBuilder, at: Local<I32>, tag: number): void {
  f.store8(at, tag);
  at.set(at.add(1));
}

function nextLevel(node: I32, queue: number): I32 {
  return node.loadI32(NODE.cursors).loadI32(queue).loadU16();
}

function takeEntry(f: FunctionBuilder, cursor: I32, repetition: I32, definition: I32): void {
  const repetitions = f.let(cursor.loadI32(CURSOR.repetition));
  const definitions = f.let(cursor.loadI32(CURSOR.definition));
  f.if(repetitions.loadU16().ne(repetition).or(definitions.loadU16().ne(definition)), () =>
    f.call(raiseBadLevels),
  );
  f.store32(cursor, repetitions.add(LEVEL_BYTES), CURSOR.repetition);
  f.store32(cursor, definitions.add(LEVEL_BYTES), CURSOR.definition);
}

/** A NULL or an empty list has one entry in each leaf below it. */
function takeFromEveryLeaf(f: FunctionBuilder, { node, repetition }: Visit, definition: I32): void {
  const end = f.let(node.loadI32(NODE.cursorsEnd));
  f.for(
    node.loadI32(NODE.cursors),
    end,
    (cursor) => takeEntry(f, cursor, repetition, definition),
    CURSOR_BYTES,
  );
}

function visitLeaf(f: FunctionBuilder, { node, repetition, at }: Visit): void {
  const cursor = f.let(node.loadI32(NODE.cursors));
  const isNull = f.let(nextLevel(node, CURSOR.definition).ne(node.loadI32(NODE.defined)));
  takeEntry(f, cursor, repetition, select(isNull, node.loadI32(NODE.floor), node.loadI32(NODE.defined)));
  f.if(
    isNull.or(node.loadI32(NODE.kind).eq(KINDS.alwaysNull)),
    () => put(f, at, NULL_TAG),
    () => {
      const [element, bytes] = [f.let(cursor.loadI32(CURSOR.element)), f.let(node.loadI32(NODE.bytes))];
      f.if(bytes.isZero(), () => {
        bytes.set(element.loadI32());
        element.set(element.add(LENGTH_BYTES));
      });
      copyBytes(f, at, element, bytes);
      f.store32(cursor, element.add(bytes), CURSOR.element);
      at.set(at.add(bytes));
    },
  );
}

/** Most visits are to leaves, which are spared a call. */
function visitChild(f: FunctionBuilder, visit: Visit): void {
  const { node, repetition, at } = visit;
  f.if(
    node.loadI32(NODE.kind).leU(KINDS.alwaysNull),
    () => visitLeaf(f, visit),
    () => at.set(f.call(visitGroup, node, repetition, at)[0]),
  );
}

function visitElements(f: FunctionBuilder, { node, repetition: first, at }: Visit): void {
  const repetition = f.let(first);
  f.loop((exit) => {
    const start = f.let(at);
    visitChild(f, { node: node.add(NODE_BYTES), repetition, at });
    f.if(node.loadI32(NODE.kind).eq(KINDS.map), () =>
      f.if(start.loadU8(1).eq(NULL_TAG), () => f.call(raiseNullKey)),
    );
    repetition.set(node.loadI32(NODE.repetition));
    exit.jumpIf(nextLevel(node, CURSOR.repetition).ne(repetition));
  });
}

function visitFields(f: FunctionBuilder, { node, repetition, at }: Visit): void {
  const field = f.let(node.add(NODE_BYTES));
  f.while(field.ltU(node.loadI32(NODE.end)), () => {
    visitChild(f, { node: field, repetition, at });
    field.set(field.loadI32(NODE.end));
  });
}

/** Rewrites the struct of an interval's parts at `start` as that interval. */
function repackInterval(f: FunctionBuilder, start: I32, at: Local<I32>): void {
  const e = bareEmitter(f);
  at.set(start.add(1));
  const [months, days, micros] = INTERVAL_PARTS.fields.map(
    ({ type }) => expect('exact', emitUnpack(e, at, type)).low,
  );
  at.set(start);
  emitPack(e, at, { kind: 'interval', months: months.toI32(), days: days.toI32(), micros }, INTERVAL);
}

type GroupVisitor = Routine<readonly [typeof I32, typeof I32, typeof I32], readonly [typeof I32]>;

/** Gives the address after the element. */
const visitGroup: GroupVisitor = routine('visitGroup', [I32, I32, I32], [I32], (f, node, repetition, at) => {
  const visit = { node, repetition, at };
  const [kind, start] = [f.let(node.loadI32(NODE.kind)), f.let(at)];
  put(f, at, NULL_TAG);
  f.if(kind.eq(KINDS.absent), () => f.return(at));
  const definition = f.let(nextLevel(node, CURSOR.definition));
  f.if(definition.ltU(node.loadI32(NODE.defined)), () => {
    takeFromEveryLeaf(f, visit, node.loadI32(NODE.floor));
    f.return(at);
  });
  f.store8(start, VALUE_TAG);
  f.if(kind.geU(KINDS.struct), () => {
    visitFields(f, visit);
    f.if(kind.eq(KINDS.interval), () => repackInterval(f, start, at));
    f.return(at);
  });
  f.if(
    definition.eq(node.loadI32(NODE.defined)),
    () => takeFromEveryLeaf(f, visit, definition),
    () => visitElements(f, visit),
  );
  put(f, at, END_TAG);
  return [at];
});

/** Writes the rows' elements from `at` on, and fills a vector with what they hold. */
function rowAssembler(
  name: string,
  storeValue: (f: FunctionBuilder, target: I32, element: Local<I32>, end: I32) => void,
): Routine<readonly [typeof I32, typeof I32, typeof I32, typeof I32, typeof I32], readonly []> {
  return routine(name, [I32, I32, I32, I32, I32], [], (f, root, rows, at, data, nulls) => {
    f.for(0, rows, (row) => {
      const [element, target] = [f.let(at), f.let(data.at(row, VIEW_BYTES))];
      at.set(f.call(visitGroup, root, i32(0), at)[0]);
      const isNull = f.let(element.loadU8().eq(NULL_TAG));
      f.store8(nulls.add(row), isNull);
      f.if(
        isNull,
        () => f.storeV128(target, V128.splat(1, 0)),
        () => storeValue(f, target, element, at),
      );
    });
  });
}

export const assemblers = kernels(() => ({
  views: rowAssembler('assembleViews', (f, target, element, end) => {
    const pointer = f.let(element.add(1));
    storeText(
      f,
      target,
      { kind: 'text', pointer, length: f.let(end.sub(pointer)), pinned: false },
      undefined,
    );
  }),
  intervals: rowAssembler('assembleIntervals', (f, target, element) => {
    const [e, address] = [bareEmitter(f), { base: target, offset: 0 }];
    const place = { shape: shapeOfType(INTERVAL, false), value: address, nullFlag: address };
    store(e, place, emitUnpack(e, element, INTERVAL));
  }),
}));
