/** Every spelling of a date, a time or a timestamp. `scan-time.ts` reads the ordinary ones faster. */
import { SqlError } from '../../../planner/index.ts';
import {
  DATE_RANGE,
  daysFromCivil,
  daysInMonth,
  MICROS_A_DAY,
  MICROS_A_SECOND,
  TIMESTAMP_RANGE,
} from '../time/calendar.ts';
import { findZone, parseOffset } from '../time/zones.ts';
import { holds } from '../wide.ts';

const DATE = String.raw`(?<year>-?\d{1,7})(?<mark>[-/\\ ])(?<month>\d\d?)\k<mark>(?<day>\d\d?)(?<era> \([Bb][Cc]\))?`;
const TIME = String.raw`(?<hour>\d\d?):(?<minute>\d\d?)(?::(?<second>\d\d?)(?:\.(?<fraction>\d*))?)?(?: ?(?<half>[AaPp])[Mm]\b)?`;
const ZONE = String.raw`(?<utc>Z)| ?(?<offset>[+-]\d\d(?::?\d\d){0,2})| (?<zone>[A-Za-z][\w/+:-]*)`;
const MOMENT = new RegExp(String.raw`^${DATE}(?:(?:T|\s+)${TIME}(?:${ZONE})?)?$`);
const TIME_ALONE = new RegExp(String.raw`^${TIME}(?:${ZONE})?$`);

type Parts = Partial<Record<string, string>>;

interface Moment {
  readonly days: number;
  /** Since midnight. */
  readonly micros: bigint;
  /** Seconds east of Greenwich, or the name of a zone, if the text gives either. */
  readonly zone?: number | string;
}

export function parseDate(text: string): bigint | undefined {
  const moment = parseMoment(text);
  return moment === undefined ? undefined : BigInt(moment.days);
}

/** A date before it and a zone after it are dropped. */
export function parseTime(text: string): bigint | undefined {
  const parts = TIME_ALONE.exec(text.trim())?.groups;
  return (parts === undefined ? parseMoment(text) : momentOn(0, parts))?.micros;
}

/**
 * A timestamp that is not zoned keeps the time as written, whatever zone follows it. A zoned one is in
 * `timeZone` unless the text says otherwise.
 */
export function parseTimestamp(text: string, zoned: boolean, timeZone = 'UTC'): bigint | undefined {
  const moment = parseMoment(text);
  if (moment === undefined) return undefined;
  let micros = BigInt(moment.days) * MICROS_A_DAY + moment.micros;
  if (zoned) {
    const { zone = timeZone } = moment;
    const instant =
      typeof zone === 'number' ? micros - BigInt(zone) * MICROS_A_SECOND : findZone(zone)?.toInstant(micros);
    if (instant === undefined) return undefined;
    micros = instant;
  }
  return holds(TIMESTAMP_RANGE, micros) ? micros : undefined;
}

function parseMoment(given: string): Moment | undefined {
  // PostgreSQL writes the era last.
  const text = given.trim().replace(/^(\d+-\d+-\d\d?)((?:[ T].*)?) BC$/i, '$1 (BC)$2');
  const parts: Parts | undefined = MOMENT.exec(text)?.groups;
  if (parts === undefined) return parseSpecial(text.toLowerCase());
  const written = Number(parts.year);
  if (parts.era !== undefined && written <= 0) return undefined;
  const year = parts.era === undefined ? written : 1 - written;
  const days = validDays(year, Number(parts.month), Number(parts.day));
  return days === undefined ? undefined : momentOn(days, parts);
}

function momentOn(days: number, parts: Parts): Moment | undefined {
  const [written, minute, second] = [parts.hour, parts.minute, parts.second].map((part) => Number(part ?? 0));
  if (parts.half !== undefined && (written < 1 || written > 12)) return undefined;
  const hour = parts.half === undefined ? written : (written % 12) + (/p/i.test(parts.half) ? 12 : 0);
  const fraction = Number((parts.fraction ?? '').slice(0, 6).padEnd(6, '0'));
  const micros = BigInt(((hour * 60 + minute) * 60 + second) * 1e6 + fraction);
  if (minute >= 60 || second >= 60 || micros > MICROS_A_DAY) return undefined;
  const offset = parts.offset ?? parts.utc;
  return { days, micros, zone: offset === undefined ? parts.zone : parseOffset(offset) };
}

/** What 'infinity' gets wherever it is met, even under TRY_CAST: a NULL in its place would be a wrong answer. */
export function infinityRefused(): SqlError {
  return new SqlError('NOT_SUPPORTED', 'Infinite dates and timestamps are not supported', {
    hint: "Use NULL, or a far date such as '9999-12-31'.",
  });
}

export function isInfinity(text: string): boolean {
  return /^[+-]?inf(inity)?$/i.test(text);
}

function parseSpecial(word: string): Moment | undefined {
  if (isInfinity(word)) throw infinityRefused();
  return word === 'epoch' ? { days: 0, micros: 0n, zone: 0 } : undefined;
}

export function validDays(year: number, month: number, day: number): number | undefined {
  if (month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return undefined;
  const days = daysFromCivil({ year, month, day });
  return holds(DATE_RANGE, BigInt(days)) ? days : undefined;
}
