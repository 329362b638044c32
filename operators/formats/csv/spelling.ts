/** Decides what a cell means. The kernels give the same answers for the cells that they accept. */
import { type Datum, isNumeric, SqlError } from '../../../planner/index.ts';
import { parseAny } from '../../functions/casts/index.ts';
import { DOUBLE_DIGITS, LARGE_DOUBLE } from './convert.ts';
import type { CellFormat } from './description.ts';
import { toIsoTime } from '../files/time-format.ts';

/** No plus sign and no leading zero: those mark codes and telephone numbers. */
const PLAIN_INTEGER = /^-?(0|[1-9]\d*)$/;
const PLAIN_NUMBER = /^-?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const NOT_FINITE = /^-?(inf|infinity|nan)$/i;
const PLAIN_BOOLEAN = /^(true|false|t|f|yes|no)$/i;
/** Without its seconds, `3:45` is as likely the length of a song. */
const PLAIN_TIME = /^\d\d?:\d\d:\d\d(\.\d{1,6}0*)?$/;
const ISO_DAY = String.raw`\d{4}[-/]\d\d?[-/]\d\d?`;
const PLAIN_DATE = new RegExp(`^${ISO_DAY}$`);
const PLAIN_TIMESTAMP = new RegExp(String.raw`^${ISO_DAY}([ T]\d\d?:[\d:.]+)?$`);
const ZONED_TIMESTAMP = new RegExp(String.raw`^${ISO_DAY}([ T]\d\d?:[\d:.]+(Z| UTC| ?[+-][\d:]+)?)?$`);

/** The most that `toFixed` gives. */
const MAX_FIXED_DIGITS = 100;

/** Undefined if the cell does not fit the format. */
export function readCell(cell: string, format: CellFormat): Datum | undefined {
  const { type, nullWords } = format;
  // Whether text is NULL depends on its quotes, and the kernels have seen to that.
  if (type.kind === 'varchar' || type.kind === 'blob') return parsed(cell, format);
  const trimmed = cell.trim();
  if (trimmed === '') return nullWords.length > 0 ? null : undefined;
  if (nullWords.includes(trimmed)) return null;
  const text = respell(trimmed, format);
  if (text === undefined || (format.inferred && !losesNothing(text, format))) return undefined;
  if (type.kind === 'integer' && !PLAIN_INTEGER.test(text) && Number(text.replaceAll('_', '')) % 1 !== 0)
    return undefined;
  return parsed(text, format);
}

function parsed(text: string, { type, timeZone }: CellFormat): Datum | undefined {
  try {
    return parseAny(text, type, timeZone);
  } catch (error) {
    // An infinite date is one more value that does not fit, and should be reported with its line.
    if (error instanceof SqlError) return undefined;
    throw error;
  }
}

/** Into the spelling that CAST reads. */
function respell(
  text: string,
  { type, decimalComma, thousands, timeFormat }: CellFormat,
): string | undefined {
  if (timeFormat !== undefined) return toIsoTime(text, timeFormat);
  if (!isNumeric(type)) return text;
  const signed = text.replace(OTHER_NEGATIVE, '-$1$2$3').replace(PLUS_BEFORE_FRACTION, '');
  const ungrouped = thousands === undefined ? signed : ungroup(signed, thousands);
  if (!decimalComma) return ungrouped;
  return ungrouped.includes('.') ? undefined : ungrouped.replace(',', '.');
}

/** A true minus sign, or an accountant's `(7.50)` and `7.50-`. Without the cents those could be a note or a grade. */
const OTHER_NEGATIVE = /^(?:\u2212(\d.*)|\((\d[\d.,]*[.,]\d\d)\)|(\d[\d.,]*[.,]\d\d)-)$/;
/** `+1.25` is no telephone number. */
const PLUS_BEFORE_FRACTION = /^\+(?=\d+[.,]\d{1,6}$)/;
const GROUPED = /^-?[1-9]\d{0,2}(\D)\d{3}(?:\1\d{3})*(?!\d)/;

function ungroup(text: string, marks: string): string {
  return text.replace(GROUPED, (whole, mark: string) =>
    marks.includes(mark) ? whole.replaceAll(mark, '') : whole,
  );
}

function losesNothing(text: string, { type }: CellFormat): boolean {
  switch (type.kind) {
    case 'boolean':
      return PLAIN_BOOLEAN.test(text);
    case 'integer':
      return PLAIN_INTEGER.test(text);
    case 'float':
      return PLAIN_NUMBER.test(text) ? fitsDouble(text) : NOT_FINITE.test(text);
    case 'decimal':
      return PLAIN_NUMBER.test(text) && !/e/i.test(text) && (text.split('.')[1] ?? '').length <= type.scale;
    case 'date':
      return PLAIN_DATE.test(text);
    case 'time':
      return PLAIN_TIME.test(text);
    case 'timestamp':
      return (type.zoned ? ZONED_TIMESTAMP : PLAIN_TIMESTAMP).test(text) && !/\.\d{6}0*[1-9]/.test(text);
    default:
      return true;
  }
}

/** A number with an exponent was a float all along. A large one without is an id or money, and must come back whole. */
function fitsDouble(text: string): boolean {
  const number = Math.abs(Number(text));
  if (/e/i.test(text)) return Number.isFinite(number) && (number > 0 || !/^[^e]*[1-9]/i.test(text));
  if (number < LARGE_DOUBLE) return significantDigits(text) <= DOUBLE_DIGITS || isPrintedDouble(text);
  const digits = text
    .replace(/^-/, '')
    .replace(/(\.\d*?)0*$/, '$1')
    .replace(/\.$/, '');
  return number <= Number.MAX_SAFE_INTEGER && String(number) === digits;
}

function significantDigits(text: string): number {
  return text.replace(/^[-0.]+|\./g, '').replace(/0+$/, '').length;
}

/** `0.10000000000000000555` is what `%.20f` makes of a double, and holds no more than that did. */
function isPrintedDouble(text: string): boolean {
  const scale = text.length - 1 - text.indexOf('.');
  return scale <= MAX_FIXED_DIGITS && Number(text).toFixed(scale) === text;
}
