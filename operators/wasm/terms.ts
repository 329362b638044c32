/**
 * Typed WebAssembly expressions. Each is a recipe, not a result: it runs where a statement uses it,
 * and again at each use. `FunctionBuilder.let` runs one now and keeps the value.
 *
 * Operations are signed unless their name ends in U. Comparisons give an I32 that is 0 or 1.
 */
import { memoryOperand, signedLeb, signedLeb64, simd } from './encoding.ts';
import { Term } from './term.ts';

export type Width = 1 | 2 | 4 | 8;

const SIGNED_LOADS = { 1: 0x30, 2: 0x32, 4: 0x34, 8: 0x29 };

/** Also an address, which is unsigned: compare addresses with the U forms. */
export class I32 extends Term {
  static readonly valueType = 0x7f;
  declare protected readonly brand: 'i32';

  add(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x6a]);
  }
  sub(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x6b]);
  }
  mul(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x6c]);
  }
  div(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x6d]);
  }
  divU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x6e]);
  }
  rem(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x6f]);
  }
  remU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x70]);
  }
  and(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x71]);
  }
  or(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x72]);
  }
  xor(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x73]);
  }
  shl(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x74]);
  }
  shr(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x75]);
  }
  shrU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x76]);
  }
  rotl(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x77]);
  }

  eq(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x46]);
  }
  ne(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x47]);
  }
  lt(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x48]);
  }
  ltU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x49]);
  }
  gt(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x4a]);
  }
  gtU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x4b]);
  }
  le(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x4c]);
  }
  leU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x4d]);
  }
  ge(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x4e]);
  }
  geU(other: I32 | number): I32 {
    return new I32([this.code, i32(other).code, 0x4f]);
  }

  isZero(): I32 {
    return new I32([this.code, 0x45]);
  }
  clz(): I32 {
    return new I32([this.code, 0x67]);
  }
  ctz(): I32 {
    return new I32([this.code, 0x68]);
  }
  popcnt(): I32 {
    return new I32([this.code, 0x69]);
  }
  toI64(): I64 {
    return new I64([this.code, 0xac]);
  }
  toI64U(): I64 {
    return new I64([this.code, 0xad]);
  }
  toF64(): F64 {
    return new F64([this.code, 0xb7]);
  }
  /** Reads the bits as a 32-bit float, and widens it. */
  bitsAsFloat(): F64 {
    return new F64([this.code, 0xbe, 0xbb]);
  }

  loadI8(offset = 0): I32 {
    return new I32([this.code, 0x2c, memoryOperand(offset)]);
  }
  loadU8(offset = 0): I32 {
    return new I32([this.code, 0x2d, memoryOperand(offset)]);
  }
  loadI16(offset = 0): I32 {
    return new I32([this.code, 0x2e, memoryOperand(offset)]);
  }
  loadU16(offset = 0): I32 {
    return new I32([this.code, 0x2f, memoryOperand(offset)]);
  }
  loadI32(offset = 0): I32 {
    return new I32([this.code, 0x28, memoryOperand(offset)]);
  }
  loadI64(offset = 0): I64 {
    return new I64([this.code, 0x29, memoryOperand(offset)]);
  }
  loadF32(offset = 0): F64 {
    return new F64([this.code, 0x2a, memoryOperand(offset), 0xbb]);
  }
  loadF64(offset = 0): F64 {
    return new F64([this.code, 0x2b, memoryOperand(offset)]);
  }
  loadV128(offset = 0): V128 {
    return new V128([this.code, simd(0x00), memoryOperand(offset)]);
  }
  loadSigned(width: Width, offset = 0): I64 {
    return new I64([this.code, SIGNED_LOADS[width], memoryOperand(offset)]);
  }

  /** The address of element `index` in an array that starts here. */
  at(index: I32, width: number): I32 {
    if (width === 1) return this.add(index);
    const isPowerOfTwo = width > 0 && (width & (width - 1)) === 0;
    return this.add(isPowerOfTwo ? index.shl(Math.log2(width)) : index.mul(width));
  }
}

export class I64 extends Term {
  static readonly valueType = 0x7e;
  declare protected readonly brand: 'i64';

  add(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x7c]);
  }
  sub(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x7d]);
  }
  mul(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x7e]);
  }
  div(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x7f]);
  }
  divU(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x80]);
  }
  rem(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x81]);
  }
  remU(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x82]);
  }
  and(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x83]);
  }
  or(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x84]);
  }
  xor(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x85]);
  }
  shl(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x86]);
  }
  shr(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x87]);
  }
  shrU(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x88]);
  }
  rotl(other: I64 | bigint | number): I64 {
    return new I64([this.code, i64(other).code, 0x89]);
  }

  eq(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x51]);
  }
  ne(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x52]);
  }
  lt(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x53]);
  }
  ltU(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x54]);
  }
  gt(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x55]);
  }
  gtU(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x56]);
  }
  le(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x57]);
  }
  leU(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x58]);
  }
  ge(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x59]);
  }
  geU(other: I64 | bigint | number): I32 {
    return new I32([this.code, i64(other).code, 0x5a]);
  }

  isZero(): I32 {
    return new I32([this.code, 0x50]);
  }
  clz(): I64 {
    return new I64([this.code, 0x79]);
  }
  ctz(): I64 {
    return new I64([this.code, 0x7a]);
  }
  popcnt(): I64 {
    return new I64([this.code, 0x7b]);
  }
  /** Keeps the low half. */
  toI32(): I32 {
    return new I32([this.code, 0xa7]);
  }
  toF64(): F64 {
    return new F64([this.code, 0xb9]);
  }
  toF64U(): F64 {
    return new F64([this.code, 0xba]);
  }
  /** Rounds once, to the nearest 32-bit float. */
  toFloat(): F64 {
    return new F64([this.code, 0xb4, 0xbb]);
  }
  bitsAsF64(): F64 {
    return new F64([this.code, 0xbf]);
  }
}

export class F64 extends Term {
  static readonly valueType = 0x7c;
  declare protected readonly brand: 'f64';

  add(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa0]);
  }
  sub(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa1]);
  }
  mul(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa2]);
  }
  div(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa3]);
  }
  min(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa4]);
  }
  max(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa5]);
  }
  copySign(other: F64 | number): F64 {
    return new F64([this.code, f64(other).code, 0xa6]);
  }

  eq(other: F64 | number): I32 {
    return new I32([this.code, f64(other).code, 0x61]);
  }
  ne(other: F64 | number): I32 {
    return new I32([this.code, f64(other).code, 0x62]);
  }
  lt(other: F64 | number): I32 {
    return new I32([this.code, f64(other).code, 0x63]);
  }
  gt(other: F64 | number): I32 {
    return new I32([this.code, f64(other).code, 0x64]);
  }
  le(other: F64 | number): I32 {
    return new I32([this.code, f64(other).code, 0x65]);
  }
  ge(other: F64 | number): I32 {
    return new I32([this.code, f64(other).code, 0x66]);
  }

  abs(): F64 {
    return new F64([this.code, 0x99]);
  }
  neg(): F64 {
    return new F64([this.code, 0x9a]);
  }
  ceil(): F64 {
    return new F64([this.code, 0x9b]);
  }
  floor(): F64 {
    return new F64([this.code, 0x9c]);
  }
  trunc(): F64 {
    return new F64([this.code, 0x9d]);
  }
  /** Ties go to the even neighbour. */
  nearest(): F64 {
    return new F64([this.code, 0x9e]);
  }
  sqrt(): F64 {
    return new F64([this.code, 0x9f]);
  }
  /** Rounds to the nearest 32-bit float. */
  toFloat(): F64 {
    return new F64([this.code, 0xb6, 0xbb]);
  }
  /** Truncates, and saturates instead of trapping. */
  toI64(): I64 {
    return new I64([this.code, 0xfc, 0x06]);
  }
  toI64U(): I64 {
    return new I64([this.code, 0xfc, 0x07]);
  }
  /** The bits of the nearest 32-bit float. */
  floatBits(): I32 {
    return new I32([this.code, 0xb6, 0xbc]);
  }
  bits(): I64 {
    return new I64([this.code, 0xbd]);
  }
}

/** The width of a SIMD lane in bytes. */
export type Lane = 1 | 2 | 4;

const LANE_OPCODES = {
  splat: { 1: 0x0f, 2: 0x10, 4: 0x11 },
  eq: { 1: 0x23, 2: 0x2d, 4: 0x37 },
  lt: { 1: 0x25, 2: 0x2f, 4: 0x39 },
  gt: { 1: 0x27, 2: 0x31, 4: 0x3b },
  add: { 1: 0x6e, 2: 0x8e, 4: 0xae },
  sub: { 1: 0x71, 2: 0x91, 4: 0xb1 },
  min: { 1: 0x76, 2: 0x96, 4: 0xb6 },
  max: { 1: 0x78, 2: 0x98, 4: 0xb8 },
  bitmask: { 1: 0x64, 2: 0x84, 4: 0xa4 },
  narrow: { 2: 0x65, 4: 0x85 },
  widenLow: { 1: 0x87, 2: 0xa7, 4: 0xc7 },
  widenHigh: { 1: 0x88, 2: 0xa8, 4: 0xc8 },
};

/** Comparisons set every bit of the lanes where they hold. */
export class V128 extends Term {
  static readonly valueType = 0x7b;
  declare protected readonly brand: 'v128';

  static splat(lane: Lane, value: I32 | number): V128 {
    return new V128([i32(value).code, simd(LANE_OPCODES.splat[lane])]);
  }
  static splat64(value: I64): V128 {
    return new V128([value.code, simd(0x12)]);
  }
  static ofBytes(bytes: readonly number[]): V128 {
    return new V128([simd(0x0c), bytes]);
  }

  and(other: V128): V128 {
    return new V128([this.code, other.code, simd(0x4e)]);
  }
  andNot(other: V128): V128 {
    return new V128([this.code, other.code, simd(0x4f)]);
  }
  or(other: V128): V128 {
    return new V128([this.code, other.code, simd(0x50)]);
  }
  xor(other: V128): V128 {
    return new V128([this.code, other.code, simd(0x51)]);
  }
  not(): V128 {
    return new V128([this.code, simd(0x4d)]);
  }
  anyTrue(): I32 {
    return new I32([this.code, simd(0x53)]);
  }

  eq(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.eq[lane])]);
  }
  lt(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.lt[lane])]);
  }
  gt(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.gt[lane])]);
  }
  add(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.add[lane])]);
  }
  sub(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.sub[lane])]);
  }
  min(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.min[lane])]);
  }
  max(lane: Lane, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.max[lane])]);
  }
  minU32(other: V128): V128 {
    return new V128([this.code, other.code, simd(0xb7)]);
  }
  ltU8(other: V128): V128 {
    return new V128([this.code, other.code, simd(0x26)]);
  }
  shrU8(bits: number): V128 {
    return new V128([this.code, i32(bits).code, simd(0x6d)]);
  }
  /** The top bit of each lane. */
  bitmask(lane: Lane): I32 {
    return new I32([this.code, simd(LANE_OPCODES.bitmask[lane])]);
  }
  /** Packs this vector's lanes, then the other's, into lanes of half the width, saturating. */
  narrow(lane: 2 | 4, other: V128): V128 {
    return new V128([this.code, other.code, simd(LANE_OPCODES.narrow[lane])]);
  }
  widenLow(lane: Lane): V128 {
    return new V128([this.code, simd(LANE_OPCODES.widenLow[lane])]);
  }
  widenHigh(lane: Lane): V128 {
    return new V128([this.code, simd(LANE_OPCODES.widenHigh[lane])]);
  }
  /** Picks bytes by index; an index past 15 gives 0. */
  swizzle(indices: V128): V128 {
    return new V128([this.code, indices.code, simd(0x0e)]);
  }
  /** Picks bytes from this vector (0 to 15) and the other (16 to 31). */
  shuffle(other: V128, indices: readonly number[]): V128 {
    return new V128([this.code, other.code, simd(0x0d), indices]);
  }
  lane32(index: number): I32 {
    return new I32([this.code, simd(0x1b), index]);
  }
  lane64(index: number): I64 {
    return new I64([this.code, simd(0x1d), index]);
  }
  withLane32(index: number, value: I32): V128 {
    return new V128([this.code, value.code, simd(0x1c), index]);
  }
}

export function i32(value: I32 | number): I32 {
  return typeof value === 'number' ? new I32([0x41, signedLeb(value | 0)]) : value;
}

export function i64(value: I64 | bigint | number): I64 {
  return value instanceof I64 ? value : new I64([0x42, signedLeb64(BigInt.asIntN(64, BigInt(value)))]);
}

export function f64(value: F64 | number): F64 {
  return typeof value === 'number'
    ? new F64([0x44, [...new Uint8Array(Float64Array.of(value).buffer)]])
    : value;
}
