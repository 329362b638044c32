/**
 * Powers. V8's own are often a bit off, which shows where the answer is well known: its 10 ** -5 is not 0.00001.
 * So a whole power is worked out by squaring, with twice the precision of a double.
 */

/** Within these bounds no step overflows, and no rounding error is too small to hold. */
const LEAST = 1e-280;
const GREATEST = 1e280;
const MAX_EXPONENT = 1024;

/** The 26 leading bits. Products of such halves are exact. */
function upperHalf(x: number): number {
  const scaled = x * (2 ** 27 + 1);
  return scaled - (scaled - x);
}

/** What rounding takes from `a * b`, by Dekker's method. */
function productError(a: number, b: number): number {
  const a1 = upperHalf(a);
  const b1 = upperHalf(b);
  return a1 * b1 - a * b + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1);
}

/** Undefined near the ends of a double's range. */
function wholePower(base: number, exponent: number): number | undefined {
  const count = Math.abs(exponent);
  let value = base;
  let lost = 0;
  for (let bit = 30 - Math.clz32(count); bit >= 0; bit--) {
    lost = productError(value, value) + 2 * value * lost;
    value *= value;
    if ((count >> bit) & 1) {
      lost = productError(value, base) + lost * base;
      value *= base;
    }
  }
  if (!(Math.abs(value) > LEAST && Math.abs(value) < GREATEST)) return undefined;
  if (exponent > 0) return value + lost;
  const inverse = 1 / value;
  return inverse + inverse * (1 - inverse * value - productError(inverse, value) - inverse * lost);
}

export function power(base: number, exponent: number): number {
  if (exponent === 2) return base * base;
  // JavaScript alone makes 1 to the power of NaN or infinity NaN.
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  const isWhole = Number.isInteger(exponent) && exponent !== 0 && Math.abs(exponent) <= MAX_EXPONENT;
  return (isWhole ? wholePower(base, exponent) : undefined) ?? base ** exponent;
}
