import { type Datum, type Interval, SqlError, type SqlType } from '../../../planner/index.ts';
import { civilFromDays, MICROS_A_DAY } from '../time/calendar.ts';

/** What `CAST(… AS VARCHAR)` gives. NULL is `NULL`. */
export function formatDatum(datum: Datum, type: SqlType): string {
  if (datum === null) return 'NULL';
  if (datum instanceof Uint8Array) throw new SqlError('NOT_SUPPORTED', `Cannot show a ${type.kind} yet`);
  if (typeof datum === 'object') return formatInterval(datum);
  if (typeof datum === 'number') return formatFloat(datum, type.kind === 'float' ? type.bits : 64);
  if (typeof datum !== 'bigint') return String(datum);
  switch (type.kind) {
    case 'decimal':
      return formatDecimal(datum, type.precision, type.scale);
    case 'date':
      return formatDate(Number(datum));
    case 'timestamp':
      return formatTimestamp(datum) + (type.zoned ? '+00' : '');
    default:
      return String(datum);
  }
}

function padded(value: number | bigint, width: number): string {
  return String(value).padStart(width, '0');
}

/** A type with no room for a whole part shows none: `.5`. */
function formatDecimal(value: bigint, precision: number, scale: number): string {
  if (scale === 0) return String(value);
  const digits = padded(value < 0n ? -value : value, Math.min(precision, scale + 1));
  return `${value < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The fewest digits that read back as the same number. */
function formatFloat(value: number, bits: 32 | 64): string {
  if (Number.isNaN(value)) return 'nan';
  if (value < 0 || Object.is(value, -0)) return `-${formatFloat(-value, bits)}`;
  if (value === Infinity) return 'inf';
  const number = bits === 32 ? shortestFloat32(value) : value;
  if (number !== 0 && (number < 1e-4 || number >= 1e16)) {
    return number.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  }
  return Number.isInteger(number) ? `${number}.0` : String(number);
}

function shortestFloat32(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return value;
}

function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days);
  const monthAndDay = `${padded(month, 2)}-${padded(day, 2)}`;
  return year > 0 ? `${padded(year, 4)}-${monthAndDay}` : `${padded(1 - year, 4)}-${monthAndDay} (BC)`;
}

function formatTimestamp(micros: bigint): string {
  const time = ((micros % MICROS_A_DAY) + MICROS_A_DAY) % MICROS_A_DAY;
  return `${formatDate(Number((micros - time) / MICROS_A_DAY))} ${formatClock(time)}`;
}

function formatClock(micros: bigint): string {
  if (micros < 0n) return `-${formatClock(-micros)}`;
  const seconds = Number(micros / 1_000_000n);
  const fraction = `.${padded(micros % 1_000_000n, 6)}`.replace(/\.?0*$/, '');
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => padded(part, 2)).join(':') + fraction;
}

function formatInterval({ months, days, micros }: Interval): string {
  const counts = { year: Math.trunc(months / 12), month: months % 12, day: days };
  const parts = Object.entries(counts)
    .filter(([, count]) => count !== 0)
    .map(([unit, count]) => `${count} ${unit}${Math.abs(count) === 1 ? '' : 's'}`);
  if (micros !== 0n || parts.length === 0) parts.push(formatClock(micros));
  return parts.join(' ');
}
