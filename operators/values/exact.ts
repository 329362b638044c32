/** The arithmetic on exact values that operators themselves need. SQL's checked forms are in `functions/`. */
import type { Range } from '../../planner/index.ts';
import type { F64, FunctionBuilder, I32 } from '../wasm/index.ts';
import { type ExactValue, exact, highOf, isWide } from './value.ts';

/** The caller knows that the sum lies in `range`. Past 128 bits it wraps. */
export function addWithin(f: FunctionBuilder, range: Range, a: ExactValue, b: ExactValue): ExactValue {
  const low = f.let(a.low.add(b.low));
  if (!isWide(range)) return exact(range, low);
  return exact(range, low, f.let(highOf(a).add(highOf(b)).add(low.ltU(a.low).toI64U())));
}

export function exactEquals(a: ExactValue, b: ExactValue): I32 {
  const sameLow = a.low.eq(b.low);
  return (a.high ?? b.high) === undefined ? sameLow : sameLow.and(highOf(a).eq(highOf(b)));
}

export function exactLess(a: ExactValue, b: ExactValue): I32 {
  if ((a.high ?? b.high) === undefined) return a.low.lt(b.low);
  const [aHigh, bHigh] = [highOf(a), highOf(b)];
  return aHigh.lt(bHigh).or(aHigh.eq(bHigh).and(a.low.ltU(b.low)));
}

/** Ignores any decimal point. */
export function exactToF64(f: FunctionBuilder, { low, high }: ExactValue): F64 {
  const number = f.let(low.toF64());
  if (high !== undefined) {
    f.if(high.ne(low.shr(63)), () =>
      number.set(
        high
          .toF64()
          .mul(2 ** 64)
          .add(low.toF64U()),
      ),
    );
  }
  return number;
}
