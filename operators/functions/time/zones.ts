/**
 * Time zones, from the data behind `Intl`. That tells only the offset at one instant, and slowly, so time is cut
 * into stretches too short for the clocks to change twice, and each thread remembers the stretches it has seen.
 */
import { SqlError } from '../../../planner/index.ts';

/** A stretch is 2^39 microseconds, or 6.4 days. The closest two changes on record are a week apart. */
export const STRETCH_BITS = 39;
const STRETCH_SECONDS = 2 ** STRETCH_BITS / 1e6;
const SECONDS_A_DAY = 86_400;

/** No zone changed its clocks before 1800. From 2100 only yearly rules are left, which repeat with the calendar. */
const FIRST_SECOND = Date.UTC(1800, 0) / 1000;
const RULES_ONLY = Date.UTC(2100, 0) / 1000;
const SECONDS_IN_400_YEARS = 146_097 * SECONDS_A_DAY;
const MAX_STRETCHES = 50_000;
const MAX_NAMES = 2000;

/** The offsets within a stretch, in seconds east of Greenwich. */
export interface Stretch {
  readonly before: number;
  /** The second since 1970 from which `after` holds. */
  readonly change: number;
  readonly after: number;
}

/** A zone's offset as a step function of time. */
export class Offsets {
  private readonly stretches = new Map<number, Stretch>();

  constructor(private readonly lookUp: (second: number) => number) {}

  at(second: number): number {
    const { before, change, after } = this.stretch(Math.floor(second / STRETCH_SECONDS));
    return second < change ? before : after;
  }

  atMicros(micros: bigint): number {
    return this.at(Number(micros / 1_000_000n) - (micros % 1_000_000n < 0n ? 1 : 0));
  }

  stretch(index: number): Stretch {
    let stretch = this.stretches.get(index);
    if (stretch === undefined) {
      stretch = this.bisect(Math.floor(index * STRETCH_SECONDS), Math.ceil((index + 1) * STRETCH_SECONDS));
      if (this.stretches.size === MAX_STRETCHES) this.stretches.clear();
      this.stretches.set(index, stretch);
    }
    return stretch;
  }

  private bisect(first: number, last: number): Stretch {
    const [before, after] = [this.lookUp(first), this.lookUp(last)];
    let [low, change] = [first, last];
    if (before === after) return { before, change, after };
    while (change - low > 1) {
      const middle = Math.floor((low + change) / 2);
      if (this.lookUp(middle) === before) low = middle;
      else change = middle;
    }
    return { before, change, after };
  }
}

export class Zone {
  readonly byInstant: Offsets;
  /** A time that a change of clocks repeats is the later one. A time that it skips goes by the old clocks. */
  readonly byWallClock = new Offsets((second) => {
    const later = this.byInstant.at(second + SECONDS_A_DAY);
    return this.byInstant.at(second - later) === later ? later : this.byInstant.at(second - SECONDS_A_DAY);
  });

  /** `rules` is an offset in seconds if that never changes. */
  constructor(
    readonly name: string,
    private readonly rules: number | Intl.DateTimeFormat,
  ) {
    this.byInstant = new Offsets((second) =>
      typeof rules === 'number' ? rules : offsetShown(rules, second),
    );
  }

  get fixedOffset(): number | undefined {
    return typeof this.rules === 'number' ? this.rules : undefined;
  }

  toInstant(wallClock: bigint): bigint {
    return wallClock - BigInt(this.fixedOffset ?? this.byWallClock.atMicros(wallClock)) * 1_000_000n;
  }

  offsetAt(instant: bigint): number {
    return this.fixedOffset ?? this.byInstant.atMicros(instant);
  }
}

function offsetShown(format: Intl.DateTimeFormat, second: number): number {
  const known = second < RULES_ONLY ? second : RULES_ONLY + ((second - RULES_ONLY) % SECONDS_IN_400_YEARS);
  const shown = format.format(Math.max(FIRST_SECOND, known) * 1000);
  return parseOffset(shown.slice(shown.indexOf('GMT') + 3));
}

/** `+5`, `+0530` or `-05:30:15`, in seconds. */
export function parseOffset(offset: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = (offset.match(/\d\d?/g) ?? []).map(Number);
  const size = hours * 3600 + minutes * 60 + seconds;
  return /^[-−]/.test(offset) ? 0 - size : size;
}

const zones = new Map<string, Zone | undefined>();

/** Names ignore case. */
export function findZone(name: string): Zone | undefined {
  let zone = zones.get(name);
  if (zone === undefined && !zones.has(name)) {
    zone = loadZone(name);
    if (zones.size === MAX_NAMES) zones.clear();
    zones.set(name, zone);
  }
  return zone;
}

export function zoneNamed(name: string): Zone {
  const zone = findZone(name);
  if (zone !== undefined) return zone;
  throw new SqlError('DATA_ERROR', `Unknown time zone '${name.slice(0, 100).toWellFormed()}'`, {
    hint: "Give a name such as 'Europe/Paris', or an offset such as 'UTC+05:30'.",
  });
}

function loadZone(given: string): Zone | undefined {
  const fixed = /^(?:UTC|GMT)([+-](?:[01]?\d|2[0-3])(?::[0-5]\d)?|[+-](?:[01]\d|2[0-3])[0-5]\d)?$/i.exec(
    given,
  );
  if (fixed !== null) return new Zone(given.toUpperCase(), parseOffset(fixed[1] ?? ''));
  // Engines disagree on the sign of a bare offset.
  if (!/^[a-z]/i.test(given)) return undefined;
  try {
    const format = new Intl.DateTimeFormat('en-US', { timeZone: given, timeZoneName: 'longOffset' });
    // Intl prefers some names that have since been changed, such as Asia/Calcutta.
    const { timeZone } = format.resolvedOptions();
    const name = timeZone.toLowerCase() === given.toLowerCase() ? timeZone : given;
    return new Zone(name, timeZone === 'UTC' ? 0 : format);
  } catch {
    return undefined;
  }
}
