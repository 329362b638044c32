/** Dates and times as a cast writes them. */
import { civilFromDays, MICROS_A_DAY, MICROS_A_SECOND } from './calendar.ts';
import { zoneNamed } from './zones.ts';

function padded(value: number, width = 2): string {
  return String(value).padStart(width, '0');
}

export function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days);
  const monthAndDay = `${padded(month)}-${padded(day)}`;
  return year > 0 ? `${padded(year, 4)}-${monthAndDay}` : `${padded(1 - year, 4)}-${monthAndDay} (BC)`;
}

/** Also the clock part of an interval, which can be negative or pass 24 hours. */
export function formatTime(micros: bigint): string {
  if (micros < 0n) return `-${formatTime(-micros)}`;
  const [seconds, rest] = [Number(micros / MICROS_A_SECOND), Number(micros % MICROS_A_SECOND)];
  const fraction = rest === 0 ? '' : `.${padded(rest, 6)}`.replace(/0+$/, '');
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${padded(hours)}:${padded(minutes)}:${padded(seconds % 60)}${fraction}`;
}

/** Given a zone, `micros` is an instant, shown on that zone's clocks and with its offset. */
export function formatTimestamp(micros: bigint, timeZone?: string): string {
  if (timeZone !== undefined) {
    const offset = zoneNamed(timeZone).offsetAt(micros);
    const wallClock = micros + BigInt(offset) * MICROS_A_SECOND;
    return formatTimestamp(wallClock) + formatOffset(offset - (offset % 60));
  }
  const time = ((micros % MICROS_A_DAY) + MICROS_A_DAY) % MICROS_A_DAY;
  return `${formatDate(Number((micros - time) / MICROS_A_DAY))} ${formatTime(time)}`;
}

/** `+01`, `+05:30` or `-04:56:02`. */
function formatOffset(seconds: number): string {
  const clock = formatTime(BigInt(Math.abs(seconds)) * MICROS_A_SECOND);
  return (seconds < 0 ? '-' : '+') + clock.replace(/(:00)+$/, '');
}
