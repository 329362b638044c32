import { type Datum, rangeOfType, required, type SqlType, UNSIGNED_BIAS } from '../../../planner/index.ts';
import { holds } from '../wide.ts';
import { parseInterval } from './parse-interval.ts';
import { parseDouble, parseFloat32, parseInteger, parseScaled } from './parse-number.ts';
import { parseDate, parseTime, parseTimestamp } from './parse-time.ts';

const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((word) => [word, false] as const),
]);

/** What casting the text gives, or undefined if that fails. */
export function parseDatum(
  text: string,
  type: SqlType,
  timeZone?: string,
): Exclude<Datum, string | Uint8Array | null> | undefined {
  switch (type.kind) {
    case 'boolean':
      return BOOLEANS.get(text.toLowerCase());
    case 'integer':
      return within(type, parseInteger(text));
    case 'decimal':
      return within(type, parseScaled(text, type.scale));
    case 'float':
      return type.bits === 32 ? parseFloat32(text) : parseDouble(text);
    case 'date':
      return parseDate(text);
    case 'timestamp':
      return parseTimestamp(text, type.zoned, timeZone);
    case 'time':
      return parseTime(text);
    case 'uuid':
      return parseUuid(text);
    case 'uhugeint': {
      const value = parseInteger(text);
      return value === undefined ? undefined : within(type, value - UNSIGNED_BIAS);
    }
    case 'interval':
      return parseInterval(text);
    default:
      return undefined;
  }
}

/** Hyphens may stand anywhere, and braces around it all. */
function parseUuid(text: string): bigint | undefined {
  const digits = text.replace(/^\{(.*)\}$/, '$1').replaceAll('-', '');
  return /^[\da-f]{32}$/i.test(digits) ? BigInt(`0x${digits}`) - UNSIGNED_BIAS : undefined;
}

/** A BLOB is written in ASCII, with `\xFF` for any byte. */
export function parseBlob(text: string): Uint8Array | undefined {
  if (/[^\0-\x7f]|\\(?!x[\da-fA-F]{2})/.test(text)) return undefined;
  const byteOf = (_: string, digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));
  return Buffer.from(text.replace(/\\x(..)/g, byteOf), 'latin1');
}

function within(type: SqlType, value: bigint | undefined): bigint | undefined {
  return value !== undefined && holds(required(rangeOfType(type), 'range'), value) ? value : undefined;
}
