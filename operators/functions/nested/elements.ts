/** Walking and building packed lists. An element is handled as its bytes, tag and all, wherever that will do. */
import { elementOf, internalError, type SqlType } from '../../../planner/index.ts';
import {
  Choice,
  type Emitter,
  END_TAG,
  type ExactValue,
  emitSkip,
  emitUnpack,
  exact,
  expect,
  NULL_TAG,
  payloadWidth,
  type TextValue,
  type Value,
  whileElements,
} from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i32, type Label, type Local } from '../../wasm/index.ts';
import type { Span } from '../bytes-builder.ts';

const COUNT_RANGE = { min: 0n, max: 2n ** 31n - 1n };

/** A list or a map, in generated code. */
export interface List extends TextValue {
  readonly element: SqlType;
}

function elementType(type: SqlType): SqlType {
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

/** The room that `count` elements are likely to take. */
export function roomFor(count: I64, type: SqlType): I64 {
  return count.mul(1 + (payloadWidth(type) ?? 7));
}
