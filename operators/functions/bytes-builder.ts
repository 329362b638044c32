/** Room for new strings, lists and structs, whose size has a limit. */
import { SqlError, type SqlType } from '../../planner/index.ts';
import {
  copyBytes,
  type Emitter,
  END_TAG,
  emitPack,
  NULL_TAG,
  packedBytes,
  type TextValue,
  VALUE_TAG,
  type Value,
} from '../values/index.ts';
import { hostRoutine, type I32, type I64, i32, type Local, select } from '../wasm/index.ts';

export const MAX_VALUE_BYTES = 2 ** 28;

/** A write may overrun by 16 bytes, and a list's end mark follows its room. */
const SPARE_BYTES = 17;

/** The bytes between two addresses: in a list, one element or several in a row. */
export interface Span {
  readonly start: I32;
  readonly end: I32;
}

export function tooLong(): SqlError {
  return new SqlError(
    'LIMIT_EXCEEDED',
    `A string or a list may take at most ${MAX_VALUE_BYTES / 2 ** 20} MB`,
  );
}

export const raiseTooLong = hostRoutine('raiseTooLong', [], [], () => {
  throw tooLong();
});

/** The length is given in 64 bits, so that it cannot have wrapped. */
export function allocateText(e: Emitter, bytes: I64): TextValue {
  const { f } = e;
  const length = f.let(bytes);
  f.if(length.gtU(MAX_VALUE_BYTES), () => f.call(raiseTooLong));
  return { kind: 'text', pointer: e.allocate(length.toI32()), length: f.let(length.toI32()), pinned: false };
}

/** A string, list or struct whose length is not known ahead. It moves to twice the room when it is full. */
export class BytesBuilder {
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
  static expecting(e: Emitter, bytes: I64): BytesBuilder {
    e.f.if(bytes.gtU(MAX_VALUE_BYTES), () => e.f.call(raiseTooLong));
    return new BytesBuilder(e, bytes.toI32());
  }

  /** Packs an element or a field. */
  add(value: Value, type: SqlType): void {
    this.reserve(packedBytes(this.e, value, type));
    emitPack(this.e, this.at, value, type);
  }

  addNull(): void {
    this.addByte(NULL_TAG);
  }

  /** Starts an element that is a struct. Its fields are added next. */
  openStruct(): void {
    this.addByte(VALUE_TAG);
  }

  addSpan({ start, end }: Span): void {
    this.addBytes(start, this.e.f.let(end.sub(start)));
  }

  addBytes(pointer: I32, length: I32): void {
    this.reserve(length);
    copyBytes(this.e.f, this.at, pointer, length);
    this.at.set(this.at.add(length));
  }

  addByte(byte: I32 | number): void {
    this.reserve(i32(1));
    this.e.f.store8(this.at, byte);
    this.at.set(this.at.add(1));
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

  /** Other strings are allocated while this one is written, so it owns the bytes that its writes spill into. */
  private allocate(room: I32): I32 {
    return this.e.allocate(this.e.f.let(room.add(SPARE_BYTES)));
  }

  private reserve(bytes: I32): void {
    const { f } = this.e;
    f.if(bytes.gtU(this.limit.sub(this.at)), () => {
      const used = f.let(this.at.sub(this.start));
      const needed = f.let(used.add(bytes));
      f.if(needed.gtU(MAX_VALUE_BYTES), () => f.call(raiseTooLong));
      const room = f.let(select(needed.ltU(MAX_VALUE_BYTES / 2), needed.shl(1), i32(MAX_VALUE_BYTES)));
      const moved = this.allocate(room);
      f.copy(moved, this.start, used);
      this.start.set(moved);
      this.at.set(moved.add(used));
      this.limit.set(moved.add(room));
    });
  }
}
