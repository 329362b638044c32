/**
 * Bytes that a group collects. They lie in a ring of chunks, each `[next][end][bytes…]`, which double in size
 * up to a limit. So a small group takes little room, and nothing is ever moved.
 */
import { signedRange } from '../../../planner/index.ts';
import { emitAllocate, type Shape } from '../../memory/index.ts';
import { copyBytes, type Emitter, exact, expect, type TextValue, type Value } from '../../values/index.ts';
import { type FunctionBuilder, I32, i32, type Local, routine, select } from '../../wasm/index.ts';
import type { Accumulator, Slot } from '../definition.ts';
import { Task } from './task.ts';

const NEXT = 0;
/** Set once the chunk is no longer the newest. */
const END = 4;
const HEADER_BYTES = 8;
const FIRST_BYTES = 40;
const MAX_BYTES = 32768;
/** What a write may overrun by. */
export const SLACK = 16;

/** A field that holds an address or a size. */
export const WORD: Shape = { kind: 'exact', nullable: false, range: signedRange(32) };

export function wordOf(value: Value): I32 {
  return expect('exact', value).low.toI32();
}

export function setWord(slot: Slot, word: I32): void {
  slot.set(exact(signedRange(32), word.toI64()));
}

/** The newest chunk, where its bytes end, and where its room ends. */
export const PILE_FIELDS = [WORD, WORD, WORD];

/** Gives the new chunk and the end of its room. */
const addChunk = routine(
  'addChunk',
  [I32, I32, I32, I32, I32],
  [I32, I32],
  (f, heap, newest, cursor, limit, bytes) => {
    const room = f.let(select(newest, limit.sub(newest).shl(1), i32(FIRST_BYTES)));
    room.set(select(room.gtU(MAX_BYTES), i32(MAX_BYTES), room));
    room.set(select(room.ltU(bytes), bytes, room));
    const chunk = emitAllocate(f, heap, f.let(room.add(HEADER_BYTES + SLACK)));
    f.store32(chunk, chunk, NEXT);
    f.if(newest, () => {
      f.store32(chunk, newest.loadI32(NEXT), NEXT);
      f.store32(newest, chunk, NEXT);
      f.store32(newest, cursor, END);
    });
    return [chunk, chunk.add(HEADER_BYTES).add(room)];
  },
);

/** `write` moves its address past what it writes: at most `maxBytes`, which all land in one chunk. */
export function appendToPile(
  { f }: Emitter,
  [newest, cursor, limit]: readonly Slot[],
  maxBytes: I32,
  write: (at: Local<I32>) => void,
): void {
  const [at, end, bytes] = [f.let(wordOf(cursor.get())), f.let(wordOf(limit.get())), f.let(maxBytes)];
  f.if(bytes.gtU(end.sub(at)), () => {
    const [chunk, chunkEnd] = f.call(addChunk, newest.heap, wordOf(newest.get()), at, end, bytes);
    setWord(newest, chunk);
    setWord(limit, chunkEnd);
    at.set(chunk.add(HEADER_BYTES));
  });
  write(at);
  setWord(cursor, at);
}

/** Writes bytes at `at` and moves past them. It may overrun by `SLACK`. */
export function putBytes(f: FunctionBuilder, at: Local<I32>, pointer: I32, length: I32): void {
  f.if(
    length.gtU(256),
    () => f.copy(at, pointer, length),
    () => copyBytes(f, at, pointer, length),
  );
  at.set(at.add(length));
}

type ChunkVisitor = (start: I32, end: I32) => void;

/** Visits the bytes of a pile, or of a flattened one, oldest first. A unit of work covers 2^`cheapness` bytes. */
export function forEachChunk(task: Task, pile: readonly Value[], visit: ChunkVisitor, cheapness = 1): void {
  const { f } = task.e;
  const [first] = pile;
  if (first.kind === 'text') return visit(first.pointer, f.let(first.pointer.add(first.length)));
  const [newest, cursor] = [f.let(wordOf(first)), wordOf(pile[1])];
  const chunk = task.keep(select(newest, newest.loadI32(NEXT), i32(0)));
  task.repeat(chunk, () => {
    const isNewest = f.let(chunk.eq(newest));
    const [start, end] = [
      f.let(chunk.add(HEADER_BYTES)),
      f.let(select(isNewest, cursor, chunk.loadI32(END))),
    ];
    visit(start, end);
    chunk.set(select(isNewest, i32(0), chunk.loadI32(NEXT)));
    return end.sub(start).shrU(cheapness).add(8);
  });
}

function bytesInPile(e: Emitter, pile: readonly Value[]): I32 {
  const bytes = e.f.let(i32(0));
  forEachChunk(new Task(e), pile, (start, end) => bytes.set(bytes.add(end.sub(start))));
  return bytes;
}

/** A copy of all the bytes, side by side, with room for `spare` more. */
export function flattenPile(task: Task, pile: readonly Value[], spare = 0): TextValue {
  const { f } = task.e;
  const length = task.keep(i32(0));
  task.step(() => length.set(bytesInPile(task.e, pile)));
  const pointer = task.allocate(length.add(spare));
  const at = task.keep(pointer);
  forEachChunk(task, pile, (start, end) => putBytes(f, at, start, f.let(end.sub(start))), 2);
  return { kind: 'text', pointer, length, pinned: false };
}

/** An accumulator that keeps whatever `update` appends. */
export function piling(name: string, update: Accumulator['update']): Accumulator {
  return {
    name,
    fields: () => PILE_FIELDS,
    update,
    merge: (e, state, other) =>
      forEachChunk(new Task(e), other, (start, end) => {
        const length = e.f.let(end.sub(start));
        appendToPile(e, state, length, (at) => putBytes(e.f, at, start, length));
      }),
    flatten: (e, state) => flattenPile(new Task(e), state),
  };
}
