/** Loads the numbers that Parquet and Arrow store alike. */
import { signedRange } from '../../planner/index.ts';
import { INT64_RANGE, INT128_RANGE } from '../memory/index.ts';
import { type ExactValue, exact, highOf } from '../values/index.ts';
import { type F64, type FunctionBuilder, f64, type I32, select, V128 } from '../wasm/index.ts';

/** Of up to 16 bytes. */
export function loadBigEndian(f: FunctionBuilder, bytes: number, address: I32): ExactValue {
  // Reverses the bytes, and fills the rest from a vector of the sign.
  const order = Array.from({ length: 16 }, (_, index) => (index < bytes ? bytes - 1 - index : 16));
  const value = f.let(address.loadV128().shuffle(V128.splat(1, address.loadI8().shr(7)), order));
  return exact(signedRange(8 * bytes), f.let(value.lane64(0)), f.let(value.lane64(1)));
}

/** It is held with its top bit flipped, so that it sorts as a signed number. */
export function loadUuid(f: FunctionBuilder, address: I32): ExactValue {
  const value = loadBigEndian(f, 16, address);
  return exact(INT128_RANGE, value.low, f.let(highOf(value).xor(INT64_RANGE.min)));
}

export function loadFloat(f: FunctionBuilder, bytes: number, address: I32): F64 {
  if (bytes === 8) return address.loadF64();
  if (bytes === 4) return address.loadF32();
  // A half's bits, put in a float's places, are right but for the exponent's bias.
  const half = f.let(address.loadI16());
  const magnitude = f.let(half.and(0x7fff));
  const finite = magnitude
    .shl(13)
    .bitsAsFloat()
    .mul(2 ** 112);
  const special = select(magnitude.eq(0x7c00), f64(Infinity), f64(NaN));
  return select(magnitude.ltU(0x7c00), finite, special).copySign(half.toF64());
}
