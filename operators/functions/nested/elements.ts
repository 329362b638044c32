/** Walking and building packed lists. An element is handled as its bytes, tag and all, wherever that will do. */
import { elementOf, internalError, SqlError, type SqlType } from '../../../planner/index.ts';
import {
  Choice,
  copyBytes,
  type Emitter,
  END_TAG,
  type ExactValue,
  emitPack,
  emitSkip,
  emitUnpack,
  exact,
  expect,
  NULL_TAG,
  packedBytes,
  payloadWidth,
  type TextValue,
  VALUE_TAG,
  type Value,
  whileElements,
} from '../../values/index.ts';
import {
  type FunctionBuilder,
  hostRoutine,
  type I32,
  type I64,
  i32,
  type Label,
  type Local,
} from '../../wasm/index.ts';

const MAX_LIST_BYTES = 2 ** 28;
const COUNT_RANGE = { min: 0n, max: 2n ** 31n - 1n };

/** A list or a map, in generated code. */
export interface List extends TextValue {
  readonly element: SqlType;
}

/** The bytes of one element, or of several in a row. */
export interface Span {
  readonly start: I32;
  readonly end: I32;
}

export function elementType(type: SqlType): SqlType {
  if (type.kind !== 'list' && type.kind !== 'map') throw internalError(`A ${type.kind} has no elements`);
  return elementOf(type);
}

export function asList(value: Value, type: SqlType): List {
  return { ...expect('text', value), element: elementType(type) };
}

/** An empty list in place of NULL. */
export function orEmpty(e: Emitter, list: List): List {
  if (list.isNull === undefined) return list;
  const { f } = e;
  const [pointer, length] = [f.let(list.pointer), f.let(list.length)];
  f.if(list.isNull, () => {
    pointer.set(e.bytes(Uint8Array.of(END_TAG)));
    length.set(i32(1));
  });
  return { kind: 'text', pointer, length, pinned: false, element: list.element };
}

export function allElements(list: TextValue): Span {
  return { start: list.pointer, end: list.pointer.add(list.length).sub(1) };
}

export function bytesOf({ start, end }: Span): I32 {
  return end.sub(start);
}

export function isNullElement(start: I32): I32 {
  return start.loadU8().eq(NULL_TAG);
}

export function countValue(f: FunctionBuilder, count: I32): ExactValue {
  return exact(COUNT_RANGE, f.let(count.toI64U()));
}

/** The element at `at`, which moves past it. */
export function takeSpan(f: FunctionBuilder, at: Local<I32>, type: SqlType): Span {
  const start = f.let(at);
  emitSkip(f, at, type);
  return { start, end: f.let(at) };
}

export function forEachSpan(f: FunctionBuilder, list: List, visit: (span: Span, exit: Label) => void): void {
  const at = f.let(list.pointer);
  whileElements(f, at, (exit) => visit(takeSpan(f, at, list.element), exit));
}

export function forEachValue(
  e: Emitter,
  list: List,
  visit: (value: Value, span: Span, exit: Label) => void,
): void {
  const at = e.f.let(list.pointer);
  whileElements(e.f, at, (exit) => {
    const start = e.f.let(at);
    visit(emitUnpack(e, at, list.element), { start, end: at }, exit);
  });
}

export function countElements(f: FunctionBuilder, list: List): I32 {
  const count = f.let(i32(0));
  forEachSpan(f, list, () => count.set(count.add(1)));
  return count;
}

/** The address `count` elements after `start`, or that of the list's end. */
export function skipElements(f: FunctionBuilder, start: I32, count: I64, type: SqlType): Local<I32> {
  const [at, remaining] = [f.let(start), f.let(count)];
  f.while(remaining.gt(0).and(at.loadU8().ne(END_TAG)), () => {
    emitSkip(f, at, type);
    remaining.set(remaining.sub(1));
  });
  return at;
}

/** The element at `start` where `isThere` holds, and elsewhere NULL. */
export function elementIf(e: Emitter, isThere: I32, start: I32, type: SqlType): Value {
  const choice = new Choice(e);
  e.f.if(
    isThere,
    () => choice.set(emitUnpack(e, e.f.let(start), type)),
    () => choice.setNull(),
  );
  return choice.result();
}

export const raiseListTooLong = hostRoutine('raiseListTooLong', [], [], () => {
  throw new SqlError('LIMIT_EXCEEDED', `A list may take at most ${MAX_LIST_BYTES / 2 ** 20} MB`);
});

/** The room that `count` elements are likely to take. */
export function roomFor(count: I64, type: SqlType): I64 {
  return count.mul(1 + (payloadWidth(type) ?? 7));
}

/** A list or struct under construction. It moves to twice the room when it is full. */
export class PackedBuilder {
  private readonly start: Local<I32>;
  private readonly at: Local<I32>;
  private readonly limit: Local<I32>;

  constructor(
    private readonly e: Emitter,
    expectedBytes: I32 | number,
  ) {
    const { f } = e;
    const room = f.let(i32(expectedBytes));
    this.start = f.let(this.allocate(room));
    this.at = f.let(this.start);
    this.limit = f.let(this.start.add(room));
  }

  /** For a size that may not fit 32 bits. */
  static expecting(e: Emitter, bytes: I64): PackedBuilder {
    e.f.if(bytes.gtU(MAX_LIST_BYTES), () => e.f.call(raiseListTooLong));
    return new PackedBuilder(e, bytes.toI32());
  }

  add(value: Value, type: SqlType): void {
    this.reserve(packedBytes(this.e, value, type));
    emitPack(this.e, this.at, value, type);
  }

  addSpan(span: Span): void {
    const bytes = this.e.f.let(bytesOf(span));
    this.reserve(bytes);
    copyBytes(this.e.f, this.at, span.start, bytes);
    this.at.set(this.at.add(bytes));
  }

  addNull(): void {
    this.addTag(NULL_TAG);
  }

  /** Starts an element that is a struct. Its fields are added next. */
  openStruct(): void {
    this.addTag(VALUE_TAG);
  }

  list(): TextValue {
    this.e.f.store8(this.at, END_TAG);
    return this.text(1);
  }

  /** What was added, with no end mark: a struct, or plain text. */
  bytes(): TextValue {
    return this.text(0);
  }

  private text(more: number): TextValue {
    const length = this.e.f.let(this.at.sub(this.start).add(more));
    return { kind: 'text', pointer: this.start, length, pinned: false };
  }

  private addTag(tag: number): void {
    this.reserve(i32(1));
    this.e.f.store8(this.at, tag);
    this.at.set(this.at.add(1));
  }

  /** Other strings are allocated while this one is written, so it owns the bytes that its writes spill into. */
  private allocate(room: I32): I32 {
    return this.e.allocate(this.e.f.let(room.add(17)));
  }

  private reserve(bytes: I32): void {
    const { f } = this.e;
    f.if(bytes.gtU(this.limit.sub(this.at)), () => {
      const used = f.let(this.at.sub(this.start));
      const needed = f.let(used.add(bytes));
      f.if(needed.gtU(MAX_LIST_BYTES), () => f.call(raiseListTooLong));
      const room = f.let(needed.shl(1));
      const moved = this.allocate(room);
      f.copy(moved, this.start, used);
      this.start.set(moved);
      this.at.set(moved.add(used));
      this.limit.set(moved.add(room));
    });
  }
}
