import { type Datum, rangeOfType, required, type SqlType } from '../../../planner/index.ts';
import { holds } from '../wide.ts';
import { parseInterval } from './parse-interval.ts';
import { parseDouble, parseFloat32, parseInteger, parseScaled } from './parse-number.ts';
import { parseDate, parseTimestamp } from './parse-time.ts';

const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((word) => [word, false] as const),
]);

/** What casting the text gives, or undefined if that fails. */
export function parseDatum(
  text: string,
  type: SqlType,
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
      return parseTimestamp(text, type.zoned);
    case 'interval':
      return parseInterval(text);
    default:
      return undefined;
  }
}

function within(type: SqlType, value: bigint | undefined): bigint | undefined {
  return value !== undefined && holds(required(rangeOfType(type), 'range'), value) ? value : undefined;
}
