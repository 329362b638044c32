/** Which values an inferred type holds without loss. Inference and conversion both go by these rules. */
import {
  DATE,
  type Datum,
  SqlError,
  type SqlType,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  UUID,
} from '../../../planner/index.ts';
import { parseAny } from '../../functions/casts/index.ts';
import { significantDigits } from '../../functions/json/numbers.ts';
import { toIsoTime } from '../files/time-format.ts';

/** A double keeps any number of so many digits, and is printed with at most so many. */
export const DOUBLE_DIGITS = { kept: 15, printed: 17 } as const;
/** Below this, the last of 17 digits is far finer than any id or sum of money. */
export const LARGE_DOUBLE = 1e13;
const SMALLEST_NORMAL = 2 ** -1022;
const MAX_PRINTED_DIGITS = 100;

/** True for whatever was a double before it was written, however many digits the writer gave it. */
export function fitsDouble(text: string): boolean {
  if (!/\d/.test(text)) return true;
  const magnitude = Math.abs(Number(text));
  const digits = significantDigits(text);
  if (digits === '') return true;
  if (magnitude === Infinity || magnitude === 0 || digits.length > MAX_PRINTED_DIGITS) return false;
  const sureDigits = magnitude < LARGE_DOUBLE ? DOUBLE_DIGITS.printed : DOUBLE_DIGITS.kept;
  if (digits.length <= sureDigits && magnitude >= SMALLEST_NORMAL) return true;
  if (/^-?\d+$/.test(text)) return magnitude <= 2 ** 53 && BigInt(text) === BigInt(Number(text));
  return [String(magnitude), magnitude.toPrecision(digits.length)].map(significantDigits).includes(digits);
}

/** A type that a string may turn out to have. */
export interface Reading {
  readonly type: SqlType;
  readonly timeFormat?: string;
  /** Of a TIMESTAMPTZ that has no offset. UTC if absent. */
  readonly timeZone?: string;
}

const DAY = String.raw`\d{4}-\d\d-\d\d`;
const CLOCK = String.raw`([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6}0*)?`;
const ZONE = String.raw`(Z|[+-]\d\d(:?\d\d)?)`;
const PLAIN = {
  date: new RegExp(`^${DAY}$`),
  time: new RegExp(`^${CLOCK}$`),
  timestamp: new RegExp(`^${DAY}([ T]${CLOCK})?$`),
  zoned: new RegExp(`^${DAY}[ T]${CLOCK}${ZONE}$`),
  uuid: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/,
};

/** In order of preference. */
export function readingsFor(dateFormat?: string, timestampFormat?: string): Reading[] {
  const given: Reading[] = [
    { type: DATE, timeFormat: dateFormat },
    { type: timestampFormat?.includes('%z') ? TIMESTAMPTZ : TIMESTAMP, timeFormat: timestampFormat },
  ];
  const plain = [DATE, TIMESTAMP, TIMESTAMPTZ, TIME, UUID].map((type) => ({ type }));
  return [...given.filter(({ timeFormat }) => timeFormat !== undefined), ...plain];
}

/** What CAST makes of the text. Undefined if it fails, or if `exactly` and something would be lost. */
export function readText(
  text: string,
  { type, timeFormat, timeZone }: Reading,
  exactly: boolean,
): Datum | undefined {
  const iso = timeFormat === undefined ? text : toIsoTime(text, timeFormat);
  if (iso === undefined || (exactly && !losesNothing(iso, type, timeFormat !== undefined))) return undefined;
  try {
    return parseAny(iso, type, timeZone);
  } catch (error) {
    // An infinite date is one more value that does not fit, and should be reported with its line.
    if (error instanceof SqlError) return undefined;
    throw error;
  }
}

function losesNothing(text: string, type: SqlType, wasRespelt: boolean): boolean {
  if (wasRespelt) return type.kind === 'date' ? !text.includes(':') : !/\.\d{6}0*[1-9]/.test(text);
  if (type.kind === 'timestamp' && type.zoned) return PLAIN.zoned.test(text);
  const patterns: Partial<Record<SqlType['kind'], RegExp>> = PLAIN;
  return patterns[type.kind]?.test(text) ?? false;
}
