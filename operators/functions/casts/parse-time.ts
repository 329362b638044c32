/** Every spelling of a date or a timestamp. `scan-time.ts` reads the ordinary ones faster. */
import { SqlError } from '../../../planner/index.ts';
import {
  DATE_RANGE,
  daysFromCivil,
  daysInMonth,
  MICROS_A_DAY,
  MICROS_A_SECOND,
  TIMESTAMP_RANGE,
} from '../time/calendar.ts';
import { holds } from '../wide.ts';

const DATE = String.raw`(?<year>-?\d{1,7})(?<mark>[-/\\ ])(?<month>\d\d?)\k<mark>(?<day>\d\d?)(?<era> \([Bb][Cc]\))?`;
const TIME = String.raw`(?<hour>\d\d?):(?<minute>\d\d?)(?::(?<second>\d\d?)(?:\.(?<fraction>\d*))?)?`;
const ZONE = String.raw`Z| ?(?<offset>[+-]\d\d(?::?\d\d){0,2})| (?<zone>[A-Za-z][\w/+-]*)`;
const MOMENT = new RegExp(String.raw`^${DATE}(?:(?:T|\s+)${TIME}(?:${ZONE})?)?$`);

interface Moment {
  readonly days: number;
  /** Since midnight. */
  readonly micros: bigint;
  /** Seconds east of Greenwich, or the zone that decides them. */
  readonly zone: number | Intl.DateTimeFormat;
}

export function parseDate(text: string): bigint | undefined {
  const moment = parseMoment(text);
  return moment === undefined ? undefined : BigInt(moment.days);
}

/** A timestamp that is not zoned keeps the time as written, whatever zone follows it. */
export function parseTimestamp(text: string, zoned: boolean): bigint | undefined {
  const moment = parseMoment(text);
  if (moment === undefined) return undefined;
  const local = BigInt(moment.days) * MICROS_A_DAY + moment.micros;
  const micros = zoned ? local - BigInt(secondsEast(moment.zone, local)) * MICROS_A_SECOND : local;
  return holds(TIMESTAMP_RANGE, micros) ? micros : undefined;
}

function parseMoment(given: string): Moment | undefined {
  const text = given.trim();
  const parts: Partial<Record<string, string>> | undefined = MOMENT.exec(text)?.groups;
  if (parts === undefined) return parseSpecial(text.toLowerCase());
  const written = Number(parts.year);
  if (parts.era !== undefined && written <= 0) return undefined;
  const days = validDays(
    parts.era === undefined ? written : 1 - written,
    Number(parts.month),
    Number(parts.day),
  );
  const [hour, minute, second] = [parts.hour, parts.minute, parts.second].map((part) => Number(part ?? 0));
  const fraction = Number((parts.fraction ?? '').slice(0, 6).padEnd(6, '0'));
  const micros = BigInt(((hour * 60 + minute) * 60 + second) * 1e6 + fraction);
  const zone = parts.zone === undefined ? parseOffset(parts.offset ?? '+00') : zoneNamed(parts.zone);
  if (days === undefined || zone === undefined) return undefined;
  return minute < 60 && second < 60 && micros <= MICROS_A_DAY ? { days, micros, zone } : undefined;
}

function parseSpecial(word: string): Moment | undefined {
  if (/^-?inf(inity)?$/.test(word)) {
    throw new SqlError('NOT_SUPPORTED', 'Infinite dates and timestamps are not supported');
  }
  return word === 'epoch' ? { days: 0, micros: 0n, zone: 0 } : undefined;
}

function validDays(year: number, month: number, day: number): number | undefined {
  if (month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return undefined;
  const days = daysFromCivil({ year, month, day });
  return holds(DATE_RANGE, BigInt(days)) ? days : undefined;
}

/** `+05`, `+0530` or `-05:30:15`, in seconds. */
function parseOffset(offset: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = (offset.match(/\d\d/g) ?? []).map(Number);
  return (offset.startsWith('-') ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
}

const zones = new Map<string, Intl.DateTimeFormat>();

function zoneNamed(given: string): Moment['zone'] | undefined {
  const timeZone = given.toLowerCase();
  if (timeZone === 'utc') return 0;
  try {
    if (!zones.has(timeZone)) {
      zones.set(timeZone, new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }));
    }
    return zones.get(timeZone);
  } catch {
    return undefined;
  }
}

const MILLIS_A_DAY = 86_400_000;
const LAST_JS_DATE = 8.64e15;

/** A time that a change of clocks repeats is the later one. A time that it skips goes by the old clocks. */
function secondsEast(zone: Moment['zone'], localMicros: bigint): number {
  if (typeof zone === 'number') return zone;
  const offsetAt = (millis: number): number => {
    const shown = zone.format(Math.max(-LAST_JS_DATE, Math.min(LAST_JS_DATE, millis)));
    return parseOffset(shown.slice(shown.indexOf('GMT') + 3).replace('−', '-'));
  };
  const local = Number(localMicros / 1000n);
  const later = offsetAt(local + MILLIS_A_DAY);
  return offsetAt(local - later * 1000) === later ? later : offsetAt(local - MILLIS_A_DAY);
}
