/** Every spelling of a number. `scan-number.ts` reads the ordinary ones faster. */

const DIGITS = String.raw`\d+(?:_\d+)*`;
const NUMERAL = new RegExp(
  String.raw`^\s*([+-]?)(?=\.?\d)(${DIGITS})?(?:\.(${DIGITS})?)?(?:e([+-]?\d+))?\s*$`,
  'i',
);
const RADIX_NUMERAL = /^\s*(0x[\da-f]+(?:_[\da-f]+)*|0b[01]+(?:_[01]+)*)\s*$/i;
const NON_FINITE = /^\s*([+-]?)(inf|infinity|nan)\s*$/i;
/** No exact type has as many digits. */
const TOO_MANY_DIGITS = 41;

/** Its value is `digits` × 10^`exponent`. The digits have no leading zero. */
interface Numeral {
  readonly negative: boolean;
  readonly digits: string;
  readonly exponent: number;
}

function parseNumeral(text: string): Numeral | undefined {
  const match = NUMERAL.exec(text);
  if (match === null) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = match;
  const decimals = fraction.replaceAll('_', '');
  return {
    negative: sign === '-',
    digits: (whole.replaceAll('_', '') + decimals).replace(/^0+/, ''),
    exponent: Number(exponent) - decimals.length,
  };
}

/** The number times 10^scale, with halves rounded away from zero. */
export function parseScaled(text: string, scale: number): bigint | undefined {
  const numeral = parseNumeral(text);
  if (numeral === undefined) return undefined;
  const { negative, digits, exponent } = numeral;
  const kept = digits.length + exponent + scale;
  if (digits === '' || kept < 0) return 0n;
  if (kept >= TOO_MANY_DIGITS) return undefined;
  const magnitude = BigInt(digits.slice(0, kept).padEnd(kept, '0')) + (digits.charAt(kept) >= '5' ? 1n : 0n);
  return negative ? -magnitude : magnitude;
}

export function parseInteger(text: string): bigint | undefined {
  const radix = RADIX_NUMERAL.exec(text);
  return radix === null ? parseScaled(text, 0) : BigInt(radix[1].replaceAll('_', ''));
}

export function parseDouble(text: string): number | undefined {
  if (NUMERAL.test(text)) return Number(text.replaceAll('_', ''));
  const match = NON_FINITE.exec(text);
  if (match === null) return undefined;
  if (match[2].toLowerCase() === 'nan') return NaN;
  return match[1] === '-' ? -Infinity : Infinity;
}

/** Rounding twice errs only if the double falls midway between two floats. Then the digits decide. */
export function parseFloat32(text: string): number | undefined {
  const double = parseDouble(text);
  if (double === undefined) return undefined;
  const nearest = Math.fround(double);
  const opposite = double + (double - nearest);
  const numeral = parseNumeral(text);
  const isMidway = Number.isFinite(nearest) && nearest !== double && Math.fround(opposite) === opposite;
  if (!isMidway || numeral === undefined) return nearest;
  const excess = excessOver(numeral, Math.abs(double));
  if (excess === 0n) return nearest;
  return excess > 0n === Math.abs(opposite) > Math.abs(nearest) ? opposite : nearest;
}

/** Has the sign of the numeral's magnitude minus `midpoint`, which is a multiple of 2^-150. */
function excessOver({ digits, exponent }: Numeral, midpoint: number): bigint {
  const power = 10n ** BigInt(Math.abs(exponent));
  const [written, middle] = [BigInt(digits) << 150n, BigInt(midpoint * 2 ** 150)];
  return exponent < 0 ? written - middle * power : written * power - middle;
}
