import {
  type Datum,
  type Interval,
  isJson,
  isNested,
  isUnnamed,
  type ListType,
  type MapType,
  type SqlType,
  type StructType,
  UNSIGNED_BIAS,
} from '../../../planner/index.ts';
import { type Unpacked, unpack } from '../../values/index.ts';
import { formatDate, formatTime, formatTimestamp } from '../time/iso-text.ts';

/** Text inside a nested value is quoted if it would not read back as itself. */
const NEEDS_QUOTES = /^$|^null$|^[ \t-\r]|[ \t-\r]$|["'(),:=[\\\]{}]/i;

const BYTE_TEXTS = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  const isPlain = byte >= 0x20 && byte < 0x7f && !`\\'"`.includes(character);
  return isPlain ? character : `\\x${byte.toString(16).toUpperCase().padStart(2, '0')}`;
});

/** What `CAST(… AS VARCHAR)` gives. NULL is `NULL`. */
export function formatDatum(datum: Datum, type: SqlType): string {
  return formatUnpacked(unpack(datum, type), type);
}

export function formatUnpacked(value: Unpacked, type: SqlType, timeZone = 'UTC'): string {
  if (value === null) return 'NULL';
  if (isNested(type)) return formatNested(value as readonly Unpacked[], type, timeZone);
  const datum = value as Exclude<Datum, null>;
  if (datum instanceof Uint8Array) return formatBlob(datum);
  if (typeof datum === 'object') return formatInterval(datum);
  if (typeof datum === 'number') return formatFloat(datum, type.kind === 'float' ? type.bits : 64);
  if (typeof datum !== 'bigint') return String(datum);
  switch (type.kind) {
    case 'decimal':
      return formatDecimal(datum, type.precision, type.scale);
    case 'date':
      return formatDate(Number(datum));
    case 'timestamp':
      return formatTimestamp(datum, type.zoned ? timeZone : undefined);
    case 'time':
      return formatTime(datum);
    case 'uuid':
      return formatUuid(datum + UNSIGNED_BIAS);
    case 'uhugeint':
      return String(datum + UNSIGNED_BIAS);
    default:
      return String(datum);
  }
}

function formatNested(
  parts: readonly Unpacked[],
  type: ListType | StructType | MapType,
  timeZone: string,
): string {
  const show = (part: Unpacked, partType: SqlType): string => {
    const text = formatUnpacked(part, partType, timeZone);
    const isBare = part === null || isNested(partType) || (type.kind === 'list' && isJson(partType));
    return isBare || !NEEDS_QUOTES.test(text) ? text : quoted(text);
  };
  if (type.kind === 'list') return `[${parts.map((part) => show(part, type.element)).join(', ')}]`;
  if (type.kind === 'map') {
    const entries = parts as readonly (readonly Unpacked[])[];
    return `{${entries.map(([key, value]) => `${show(key, type.key)}=${show(value, type.value)}`).join(', ')}}`;
  }
  const texts = type.fields.map((field, index) => show(parts[index], field.type));
  if (isUnnamed(type)) return `(${texts.join(', ')}${texts.length === 1 ? ',' : ''})`;
  return `{${type.fields.map(({ name }, index) => `${quoted(name)}: ${texts[index]}`).join(', ')}}`;
}

function quoted(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

function formatBlob(bytes: Uint8Array): string {
  let text = '';
  for (const byte of bytes) text += BYTE_TEXTS[byte];
  return text;
}

function formatUuid(value: bigint): string {
  const digits = value.toString(16).padStart(32, '0');
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** A type with no room for a whole part shows none: `.5`. */
function formatDecimal(value: bigint, precision: number, scale: number): string {
  if (scale === 0) return String(value);
  const digits = String(value < 0n ? -value : value).padStart(Math.min(precision, scale + 1), '0');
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

function formatInterval({ months, days, micros }: Interval): string {
  const counts = { year: Math.trunc(months / 12), month: months % 12, day: days };
  const parts = Object.entries(counts)
    .filter(([, count]) => count !== 0)
    .map(([unit, count]) => `${count} ${unit}${Math.abs(count) === 1 ? '' : 's'}`);
  if (micros !== 0n || parts.length === 0) parts.push(formatTime(micros));
  return parts.join(' ');
}
