/** The casts among dates, times and timestamps, to text, and from it where TIME or a zone is involved. */
import { rangeOfType, required, type SqlType, signedRange, TIME } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import {
  Choice,
  type Emitter,
  type ExactValue,
  exact,
  expect,
  type TextValue,
  type Value,
} from '../../values/index.ts';
import { hostRoutine, I32, I64, i32, routine } from '../../wasm/index.ts';
import { textInHeap } from '../on-host.ts';
import { MICROS_A_DAY, TIMESTAMP_RANGE } from '../time/calendar.ts';
import { Clock } from '../time/clock.ts';
import { formatTimestamp } from '../time/iso-text.ts';
import {
  FOUR_DIGIT_YEARS,
  MAX_ISO_BYTES,
  writeOffset,
  writeTime,
  writeTimestamp,
} from '../time/iso-writer.ts';
import { Whole } from '../whole.ts';
import { checkRange, isOutside } from '../wide.ts';
import type { FailIf } from './numbers.ts';
import { parseTime, parseTimestamp } from './parse-time.ts';
import { scanTime, scanWallClock } from './scan-time.ts';

/** More than four digits of years can hold. */
const SCANNED_RANGE = signedRange(60);

const isMoment = ({ kind }: SqlType): boolean => kind === 'date' || kind === 'timestamp';
const isZoned = (type: SqlType): boolean => type.kind === 'timestamp' && type.zoned;
const isPlainText = (type: SqlType): boolean => type.kind === 'varchar' && !type.json;

/** For two types that are not text. */
export function canCastTimes(from: SqlType, to: SqlType): boolean {
  return (isMoment(from) && isMoment(to)) || (from.kind === 'timestamp' && to.kind === 'time');
}

/** Gives undefined, and emits nothing, for a cast that is not one of this file's. */
export function castTimes(
  e: Emitter,
  value: Value,
  from: SqlType,
  to: SqlType,
  failIf: FailIf,
): Value | undefined {
  if (canCastTimes(from, to)) return castMoment(e, expect('exact', value), from, to, failIf);
  if (isPlainText(to) && from.kind === 'time') return timeToText(e, expect('exact', value));
  if (isPlainText(to) && from.kind === 'timestamp')
    return timestampToText(e, expect('exact', value), from.zoned);
  if (!isPlainText(from)) return undefined;
  if (to.kind === 'time') return textToTime(e, expect('text', value), failIf);
  return isZoned(to) && !Clock.of(e).isUtc ? textToInstant(e, expect('text', value), failIf) : undefined;
}

function castMoment(e: Emitter, value: ExactValue, from: SqlType, to: SqlType, failIf: FailIf): ExactValue {
  const given = new Whole(e.f, value);
  const micros = from.kind === 'date' ? given.times(MICROS_A_DAY) : given;
  const wallClock = isZoned(from) ? Clock.of(e).toWallClock(micros) : micros;
  if (to.kind === 'date') return wallClock.floorOver(MICROS_A_DAY).value;
  if (to.kind === 'time') return wallClock.modulo(MICROS_A_DAY).value;
  const result = isZoned(to) ? Clock.of(e).toInstant(wallClock) : wallClock;
  if (result === given) return value;
  const { value: checked, overflow } = checkRange(result.value, TIMESTAMP_RANGE);
  if (overflow !== undefined) failIf(overflow);
  return checked;
}

/** An empty zone means that the timestamp is not zoned. */
const formatOnHost = hostRoutine(
  'formatTimestamp',
  [I32, I32, I32, I64],
  [I32, I32],
  (heap, zone, length, micros): [number, number] => {
    const text = formatTimestamp(micros, length === 0 ? undefined : arena().text(zone, length));
    return textInHeap(heap, text);
  },
);

function written(e: Emitter, write: (at: I32) => I32): TextValue {
  const pointer = e.allocate(i32(MAX_ISO_BYTES));
  return { kind: 'text', pointer, length: e.f.let(write(pointer).sub(pointer)), pinned: false };
}

function timeToText(e: Emitter, { low }: ExactValue): TextValue {
  return written(e, (at) => e.f.call(writeTime, at, low)[0]);
}

function timestampToText(e: Emitter, value: ExactValue, zoned: boolean): Value {
  const { f } = e;
  const wallClock = Clock.of(e, zoned ? e.timeZone : 'UTC').toWallClock(new Whole(f, value)).value;
  const write = (at: I32): I32 => {
    const [end] = f.call(writeTimestamp, at, wallClock.low);
    return zoned ? f.call(writeOffset, end, wallClock.low.sub(value.low))[0] : end;
  };
  const isRare = isOutside(wallClock, FOUR_DIGIT_YEARS);
  if (isRare === undefined) return written(e, write);
  const choice = new Choice(e);
  const onHost = (): void => {
    const zone = e.text(zoned ? e.timeZone : '');
    const [pointer, length] = f.call(
      formatOnHost,
      e.instance.scratchHeap(),
      zone.pointer,
      zone.length,
      value.low,
    );
    choice.set({ kind: 'text', pointer, length, pinned: false });
  };
  f.if(isRare, onHost, () => choice.set(written(e, write)));
  return choice.result();
}

function orFailure(micros: bigint | undefined): [failed: number, micros: bigint] {
  return micros === undefined ? [1, 0n] : [0, micros];
}

const parseTimeOnHost = hostRoutine('parseTime', [I32, I32], [I32, I64], (pointer, length) =>
  orFailure(parseTime(arena().text(pointer, length))),
);

const readTime = routine('readTime', [I32, I32], [I32, I64], (f, pointer, length) => {
  f.block((miss) => f.return(i32(0), scanTime(f, { pointer, length }, miss)));
  return f.call(parseTimeOnHost, pointer, length);
});

function textToTime({ f }: Emitter, { pointer, length }: TextValue, failIf: FailIf): ExactValue {
  const [failed, micros] = f.call(readTime, pointer, length);
  failIf(failed);
  return exact(required(rangeOfType(TIME), 'range'), micros);
}

const parseInstantOnHost = hostRoutine(
  'parseInstant',
  [I32, I32, I32, I32],
  [I32, I64],
  (pointer, length, zone, zoneLength) =>
    orFailure(parseTimestamp(arena().text(pointer, length), true, arena().text(zone, zoneLength))),
);

/** Text that names no zone or offset is on the session's clocks. */
function textToInstant(e: Emitter, text: TextValue, failIf: FailIf): ExactValue {
  const { f } = e;
  const instant = f.local(I64);
  const failed = f.let(i32(0));
  f.block((done) => {
    f.block((miss) => {
      const { micros, hasOffset } = scanWallClock(f, text, true, miss);
      instant.set(micros);
      done.jumpIf(hasOffset);
      instant.set(Clock.of(e).toInstant(new Whole(f, exact(SCANNED_RANGE, micros))).value.low);
      done.jump();
    });
    const zone = e.text(e.timeZone);
    const parsed = f.call(parseInstantOnHost, text.pointer, text.length, zone.pointer, zone.length);
    failed.set(parsed[0]);
    instant.set(parsed[1]);
  });
  failIf(failed);
  return exact(TIMESTAMP_RANGE, instant);
}
