/** How each exact type becomes a JavaScript value. */
import { formatDatum } from '../../operators/index.ts';
import { DATE, SqlError, TIMESTAMP, UNSIGNED_BIAS, UUID } from '../../planner/index.ts';

/** `small` takes every value that a number holds exactly, so most values never become a bigint. */
export interface ExactConversion {
  readonly small: (value: number) => unknown;
  readonly wide: (value: bigint) => unknown;
}

const MICROS_PER_DAY = 86_400_000_000;
const MILLIS_PER_DAY = 86_400_000;
/** 0001-01-01 and 9999-12-31, between which ISO 8601 and SQL write a date alike. */
const FIRST_PLAIN_DAY = -719_162;
const LAST_PLAIN_DAY = 2_932_896;
/** Powers of ten up to here are exact numbers, so one division rounds correctly. */
const MAX_EXACT_SCALE = 22;
const TWO_DIGITS = Array.from({ length: 60 }, (_, value) => String(value).padStart(2, '0'));

export function integerConversion(column: string, as: 'number' | 'bigint' | 'string'): ExactConversion {
  if (as === 'bigint') return { small: BigInt, wide: (value) => value };
  if (as === 'string') return { small: String, wide: String };
  return {
    small: (value) => value,
    wide: (value) => {
      const message =
        `The value ${value} in column "${column}" is too large for a JavaScript number; ` +
        `pass types: { bigint: 'bigint' } or { bigint: 'string' }`;
      throw new SqlError('DATA_ERROR', message);
    },
  };
}

export function decimalConversion(scale: number, as: 'string' | 'number'): ExactConversion {
  const unit = Number(`1e${scale}`);
  const wide = (value: bigint): string => placePoint(value, scale);
  if (as === 'number') {
    return {
      small: (value) => (scale <= MAX_EXACT_SCALE ? value / unit : Number(placePoint(value, scale))),
      wide: (value) => Number(wide(value)),
    };
  }
  if (scale === 0) return { small: String, wide };
  if (scale > 3) return { small: (value) => placePoint(value, scale), wide };
  const fractions = fractionsOf(scale);
  const small = (value: number): string => {
    const size = Math.abs(value);
    const whole = Math.floor(size / unit);
    return (value < 0 ? `-${whole}` : whole) + fractions[size - whole * unit];
  };
  return { small, wide };
}

const fractionsByScale: string[][] = [];

/** `.00` to `.99` for scale 2. */
function fractionsOf(scale: number): readonly string[] {
  fractionsByScale[scale] ??= Array.from(
    { length: 10 ** scale },
    (_, digits) => `.${String(digits).padStart(scale, '0')}`,
  );
  return fractionsByScale[scale];
}

function placePoint(value: number | bigint, scale: number): string {
  if (scale === 0) return String(value);
  const digits = String(value < 0 ? -value : value).padStart(scale + 1, '0');
  return `${value < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Direct-mapped, so it never grows: any 45 years in a row fit without a collision. */
const CACHED_DAYS = 16384;
const cachedDays = new Int32Array(CACHED_DAYS);
const cachedDates = new Array<string | undefined>(CACHED_DAYS);

function dateText(day: number): string {
  const slot = day & (CACHED_DAYS - 1);
  const cached = cachedDates[slot];
  if (cached !== undefined && cachedDays[slot] === day) return cached;
  const isPlain = day >= FIRST_PLAIN_DAY && day <= LAST_PLAIN_DAY;
  const text = isPlain
    ? new Date(day * MILLIS_PER_DAY).toISOString().slice(0, 10)
    : formatDatum(BigInt(day), DATE);
  cachedDays[slot] = day;
  cachedDates[slot] = text;
  return text;
}

export const DATE_CONVERSION: ExactConversion = { small: dateText, wide: (day) => formatDatum(day, DATE) };

function timeText(micros: number): string {
  const seconds = Math.floor(micros / 1e6);
  const fraction = micros - seconds * 1e6;
  const [hour, minute] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const time = `${TWO_DIGITS[hour]}:${TWO_DIGITS[minute]}:${TWO_DIGITS[seconds % 60]}`;
  if (fraction === 0) return time;
  const digits = String(1e6 + fraction);
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return `${time}.${digits.slice(1, end)}`;
}

export const TIME_CONVERSION: ExactConversion = {
  small: timeText,
  wide: (micros) => timeText(Number(micros)),
};

export const UUID_CONVERSION: ExactConversion = {
  small: (value) => formatDatum(BigInt(value), UUID),
  wide: (value) => formatDatum(value, UUID),
};

export function convertExact({ small, wide }: ExactConversion, value: bigint): unknown {
  const number = Number(value);
  return Number.isSafeInteger(number) ? small(number) : wide(value);
}

/** For a UHUGEINT, from the conversion of the other integers. */
export function unbiased(conversion: ExactConversion): ExactConversion {
  const wide = (value: bigint): unknown => convertExact(conversion, value + UNSIGNED_BIAS);
  return { small: (value) => wide(BigInt(value)), wide };
}

function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

export function timestampTextConversion(zoned: boolean): ExactConversion {
  const zone = zoned ? 'Z' : '';
  return {
    small: (micros) => {
      const rest = micros % MICROS_PER_DAY;
      const day = (micros - rest) / MICROS_PER_DAY;
      if (rest < 0) return `${dateText(day - 1)}T${timeText(rest + MICROS_PER_DAY)}${zone}`;
      return `${dateText(day)}T${timeText(rest)}${zone}`;
    },
    wide: (micros) => {
      const day = floorDivide(micros, BigInt(MICROS_PER_DAY));
      return `${dateText(Number(day))}T${timeText(Number(micros - day * BigInt(MICROS_PER_DAY)))}${zone}`;
    },
  };
}

/** A Date counts milliseconds, so finer digits are dropped. */
export function timestampDateConversion(column: string): ExactConversion {
  return {
    small: (micros) => new Date(Math.floor(micros / 1000)),
    wide: (micros) => {
      const date = new Date(Number(floorDivide(micros, 1000n)));
      if (!Number.isNaN(date.getTime())) return date;
      const text = formatDatum(micros, TIMESTAMP);
      throw new SqlError('DATA_ERROR', `The timestamp ${text} in column "${column}" does not fit in a Date`, {
        hint: "Leave out types: { timestamp: 'date' } to get it as text.",
      });
    },
  };
}
