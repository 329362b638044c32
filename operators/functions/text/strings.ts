/** What the text functions are made of: counting and skipping code points, searching, and joining. */
import {
  bytesEqual,
  copyBytes,
  type Emitter,
  exact,
  type ExactValue,
  type TextValue,
} from '../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  i32,
  I64,
  i64,
  leaveIfStopped,
  routine,
  select,
  V128,
} from '../../wasm/index.ts';
import { allocateText } from '../bytes-builder.ts';
import { repeated } from '../casts/scan-number.ts';
import { rangeOf } from '../wide.ts';

const LENGTH_RANGE = rangeOf(0n, 2n ** 31n - 1n);

export function lengthValue(f: FunctionBuilder, length: I32): ExactValue {
  return exact(LENGTH_RANGE, f.let(length.toI64U()));
}

export function endOf(text: TextValue): I32 {
  return text.pointer.add(text.length);
}

/** The bytes of `text` between two addresses. Nothing is copied. */
export function partOf(f: FunctionBuilder, text: TextValue, start: I32, end: I32): TextValue {
  // A short string lies inside its view, which may not last; but any part of it is short too, and so is copied.
  return { kind: 'text', pointer: f.let(start), length: f.let(end.sub(start)), pinned: text.pinned };
}

/** Gives a function that appends to a new string. Each append may spill 15 bytes into the room after it. */
export function appender(f: FunctionBuilder, target: TextValue): (pointer: I32, length: I32) => void {
  const cursor = f.let(target.pointer);
  return (pointer, length) => {
    copyBytes(f, cursor, pointer, length);
    cursor.set(cursor.add(length));
  };
}

export function join(e: Emitter, parts: readonly TextValue[]): TextValue {
  const bytes = e.f.let(i64(0));
  for (const part of parts) bytes.set(bytes.add(part.length.toI64U()));
  const joined = allocateText(e, bytes);
  const append = appender(e.f, joined);
  for (const part of parts) append(part.pointer, part.length);
  return joined;
}

/** A bit for each of the first `count` of 16 bytes. */
function firstLanes(count: I32): I32 {
  return select(count.ltU(16), i32(1).shl(count).sub(1), i32(0xffff));
}

/** A bit for each of 16 bytes that starts a code point. Read as signed, the other bytes are below -64. */
function leadingBytes(pointer: I32): I32 {
  return pointer.loadV128().gt(1, repeated(-65)).bitmask(1);
}

export function isContinuation(pointer: I32): I32 {
  return pointer.loadI8().lt(-64);
}

/** The length of the code point that starts here. */
export function characterBytes(pointer: I32): I32 {
  const byte = pointer.loadU8();
  return byte.geU(0xc0).add(byte.geU(0xe0)).add(byte.geU(0xf0)).add(1);
}

export function codePointAt(f: FunctionBuilder, pointer: I32): I32 {
  const point = f.let(pointer.loadU8());
  f.if(point.geU(0x80), () => {
    const bytes = f.let(characterBytes(pointer));
    point.set(point.and(i32(0x7f).shrU(bytes)));
    f.for(1, bytes, (index) => point.set(point.shl(6).or(pointer.add(index).loadU8().and(0x3f))));
  });
  return point;
}

export function countCharacters(f: FunctionBuilder, start: I32, end: I32): I32 {
  const count = f.let(i32(0));
  f.for(
    start,
    end,
    (at) =>
      count.set(
        count.add(
          leadingBytes(at)
            .and(firstLanes(end.sub(at)))
            .popcnt(),
        ),
      ),
    16,
  );
  return count;
}

const skipAnyCharacters = routine('skipAnyCharacters', [I32, I32, I32], [I32], (f, at, end, count) => {
  f.while(at.ltU(end), () => {
    const starts = f.let(leadingBytes(at).and(firstLanes(end.sub(at))));
    f.if(count.ltU(starts.popcnt()), () => {
      f.for(0, count, () => starts.set(starts.and(starts.sub(1))));
      f.return(at.add(starts.ctz()));
    });
    count.set(count.sub(starts.popcnt()));
    at.set(at.add(16));
  });
  return [end];
});

/** The address `count` code points after `start`, kept between `start` and `end`. */
export function skipCharacters(f: FunctionBuilder, start: I32, end: I32, count: I64): I32 {
  const wanted = f.let(select(count.gt(0), count, i64(0)));
  const available = f.let(end.sub(start));
  const bytes = f.let(select(wanted.lt(available.toI64U()), wanted.toI32(), available));
  const address = f.let(start.add(bytes));
  const isShortAscii = bytes.leU(16).and(start.loadV128().bitmask(1).and(firstLanes(bytes)).isZero());
  f.if(isShortAscii.isZero(), () => address.set(f.call(skipAnyCharacters, start, end, bytes)[0]));
  return address;
}

/** Bytes to look for, which are not empty. */
export interface Needle {
  readonly length: I32;
  /** The first byte, in every lane. */
  readonly first: V128;
  readonly last: V128;
  /** Whether the bytes lie at this address. The caller has checked that there is room for them. */
  isAt(address: I32): I32;
}

export function needleOf(f: FunctionBuilder, pointer: I32, length: I32): Needle {
  return {
    length,
    first: f.let(V128.splat(1, pointer.loadU8())),
    last: f.let(V128.splat(1, pointer.add(length).sub(1).loadU8())),
    isAt: (address) => bytesEqual(f, address, pointer, length),
  };
}

export function constantNeedle(e: Emitter, bytes: Uint8Array): Needle {
  const { f } = e;
  // V8 builds a vector constant anew at each use, but keeps a loaded one in a register.
  const vector = (lanes: Uint8Array): V128 => f.let(e.bytes(lanes).loadV128());
  const length = i32(bytes.length);
  const isAt = (address: I32): I32 => {
    if (bytes.length > 16) return bytesEqual(f, address, e.bytes(bytes), length);
    const same = address.loadV128().eq(1, e.bytes(bytes).loadV128());
    return same.bitmask(1).xor(-1).ctz().geU(bytes.length);
  };
  return {
    length,
    first: vector(new Uint8Array(16).fill(bytes[0])),
    last: vector(new Uint8Array(16).fill(bytes[bytes.length - 1])),
    isAt,
  };
}

/**
 * The address of the needle's first occurrence between two addresses, or 0. It tries 16 positions at a time,
 * and compares in full only where both the first and the last byte agree.
 */
export function search(f: FunctionBuilder, start: I32, end: I32, needle: Needle): I32 {
  const found = f.let(i32(0));
  f.block((done) => {
    done.jumpIf(end.sub(start).ltU(needle.length));
    const toLast = f.let(needle.length.sub(1));
    const limit = f.let(end.sub(toLast));
    const scan = (at: I32): void => {
      const ends = at.add(toLast).loadV128().eq(1, needle.last);
      const candidates = f.let(at.loadV128().eq(1, needle.first).and(ends).bitmask(1));
      f.while(candidates, () => {
        const candidate = f.let(at.add(candidates.ctz()));
        done.jumpIf(candidate.geU(limit));
        f.if(needle.isAt(candidate), () => {
          found.set(candidate);
          done.jump();
        });
        leaveIfStopped(f);
        candidates.set(candidates.and(candidates.sub(1)));
      });
    };
    f.for(start, limit, scan, 16);
  });
  return found;
}

/** As `search`, for any text. The empty string is found at once. */
export function searchFor(f: FunctionBuilder, start: I32, end: I32, { pointer, length }: TextValue): I32 {
  const found = f.let(start);
  f.if(length, () => found.set(search(f, start, end, needleOf(f, pointer, length))));
  return found;
}
