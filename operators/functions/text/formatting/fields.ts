/** Writes one value as one field of `format` or `printf` asks. */
import { DOUBLE, SqlError } from '../../../../planner/index.ts';
import { formatDatum } from '../../casts/index.ts';
import { fixed, general, scientific } from './digits.ts';

export type Printable = boolean | bigint | number | string;

export interface Field {
  /** A letter such as `d` or `f`, or empty for the value's natural form. */
  readonly style: string;
  readonly width: number;
  readonly precision?: number;
  readonly fill: string;
  /** `<`, `>`, `^`, `=` to fill between the sign and the digits, or empty. */
  readonly align: string;
  /** What stands before a number that is not negative. */
  readonly plus: string;
  readonly isAlternate: boolean;
  readonly thousands: string;
}

const MAX_WIDTH = 1_000_000;
const MAX_FLOAT_PLACES = 2000;

const RADIXES: Partial<Record<string, readonly [radix: number, prefix: string]>> = {
  '': [10, ''],
  d: [10, ''],
  x: [16, '0x'],
  o: [8, '0'],
  b: [2, '0b'],
};

function mismatch({ style }: Field, what: string): SqlError {
  return new SqlError('DATA_ERROR', `The format '${style}' does not suit ${what}`, {
    hint: "Cast the argument: 'd' and 'x' take integers, 'f', 'e' and 'g' other numbers, and 's' text.",
  });
}

function padded(sign: string, body: string, { width, fill, align }: Field, natural: string): string {
  const missing = width === 0 ? 0 : Math.max(0, width - sign.length - Array.from(body).length);
  const side = align || natural;
  if (side === '=') return sign + fill.repeat(missing) + body;
  const before = side === '^' ? Math.floor(missing / 2) : side === '>' ? missing : 0;
  return fill.repeat(before) + sign + body + fill.repeat(missing - before);
}

/** Where points separate the thousands, a comma starts the fraction. */
function grouped(number: string, { thousands }: Field): string {
  if (thousands === '') return number;
  const text = thousands === '.' ? number.replace('.', ',') : number;
  return text.replace(/^\d+/, (whole) => whole.replaceAll(/\B(?=(\d{3})+$)/g, () => thousands));
}

function inCase(text: string, { style }: Field): string {
  return style === style.toLowerCase() ? text : text.toUpperCase();
}

function writeInteger(value: bigint, field: Field): string {
  const form = RADIXES[field.style.toLowerCase()];
  if (form === undefined) throw mismatch(field, 'an integer');
  const [radix, prefix] = form;
  const digits = (value < 0n ? -value : value).toString(radix);
  const body = (radix === 10 ? grouped(digits, field) : digits).padStart(field.precision ?? 0, '0');
  const isPrefixed = field.isAlternate && !(radix === 8 && body.startsWith('0'));
  const sign = (value < 0n ? '-' : field.plus) + (isPrefixed ? prefix : '');
  return padded(inCase(sign, field), inCase(body, field), field, '>');
}

function floatDigits(size: number, { style, precision, isAlternate }: Field): string {
  if (!Number.isFinite(size) || (style === '' && precision === undefined)) return formatDatum(size, DOUBLE);
  if (style === 'f' || style === 'F') return fixed(size, precision ?? 6);
  if (style === 'e' || style === 'E') return scientific(size, precision ?? 6);
  return general(size, Math.max(1, precision ?? 6), isAlternate || style === '');
}

function writeFloat(value: number, field: Field): string {
  if (!/^[efg]?$/i.test(field.style)) throw mismatch(field, 'a number with a fraction');
  if ((field.precision ?? 0) > MAX_FLOAT_PLACES)
    throw new SqlError('LIMIT_EXCEEDED', `A number may not be formatted to over ${MAX_FLOAT_PLACES} places`);
  const body = grouped(floatDigits(Math.abs(value), field), field);
  return padded(value < 0 ? '-' : field.plus, inCase(body, field), field, '>');
}

function writeText(value: string, field: Field): string {
  if (field.style !== '' && field.style !== 's') throw mismatch(field, 'text');
  const kept = field.precision === undefined ? value : Array.from(value).slice(0, field.precision).join('');
  return padded('', kept, field.align === '=' ? { ...field, fill: ' ' } : field, '<');
}

export function writeField(value: Printable, field: Field): string {
  if (Math.max(field.width, field.precision ?? 0) > MAX_WIDTH)
    throw new SqlError('LIMIT_EXCEEDED', `A formatted field may not be wider than ${MAX_WIDTH}`);
  if (typeof value === 'bigint') return writeInteger(value, field);
  if (typeof value === 'number') return writeFloat(value, field);
  if (typeof value === 'string' || field.style === '' || field.style === 's')
    return writeText(String(value), field);
  return writeInteger(BigInt(value), field);
}
