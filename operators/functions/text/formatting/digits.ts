/** The decimal digits of a finite double that is not negative. They are exact, and a half rounds to even. */

const scratch = new DataView(new ArrayBuffer(8));

/** The whole number nearest to `number` × 10^`power`. */
function scaled(number: number, power: number): bigint {
  scratch.setFloat64(0, number);
  const bits = scratch.getBigUint64(0);
  const biased = Number(bits >> 52n);
  const mantissa = BigInt.asUintN(52, bits) | (biased > 0 ? 2n ** 52n : 0n);
  const exponent = Math.max(biased, 1) - 1075;
  const factor = (twos: number, tens: number): bigint =>
    (10n ** BigInt(Math.max(tens, 0))) << BigInt(Math.max(twos, 0));
  const [top, bottom] = [mantissa * factor(exponent, power), factor(-exponent, -power)];
  const quotient = top / bottom;
  return 2n * (top % bottom) + (quotient & 1n) > bottom ? quotient + 1n : quotient;
}

export function fixed(number: number, places: number): string {
  // JavaScript is exact too, within its limits, but rounds a half up.
  const isHalf = (number * 2 ** (places + 1)) % 2 === 1;
  if (!isHalf && number < 1e21 && places <= 100) return number.toFixed(places);
  const digits = String(scaled(number, places)).padStart(places + 1, '0');
  return places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

/** The first `count` digits, and the power of ten of the first. */
function significant(number: number, count: number): [string, number] {
  if (number === 0) return ['0'.repeat(count), 0];
  // The logarithm may be a little off, and rounding may carry.
  for (let exponent = Math.floor(Math.log10(number)) - 1; ; exponent++) {
    const digits = String(scaled(number, count - 1 - exponent));
    if (digits.length <= count) return [digits, exponent];
  }
}

function withExponent(digits: string, exponent: number): string {
  const fraction = digits.length > 1 ? `.${digits.slice(1)}` : '';
  return `${digits[0]}${fraction}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

export function scientific(number: number, places: number): string {
  return withExponent(...significant(number, places + 1));
}

/** C's `%g`. As in DuckDB, a plain fraction below 1 never keeps its last zeros. */
export function general(number: number, count: number, keepsZeros: boolean): string {
  const [digits, exponent] = significant(number, count);
  const text =
    exponent < -4 || exponent >= count ? withExponent(digits, exponent) : fixed(number, count - 1 - exponent);
  const isPlainFraction = exponent < 0 && exponent >= -4;
  return (keepsZeros && !isPlainFraction) || !text.includes('.') ? text : text.replace(/\.?0*(?=e|$)/, '');
}
