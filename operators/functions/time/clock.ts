/** A time zone in generated code: from an instant to what the zone's wall clocks show, and back. */
import type { Expr, Range } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { type Emitter, exact, type TextValue } from '../../values/index.ts';
import { hostRoutine, I32, I64, i32, routine, select } from '../../wasm/index.ts';
import { Whole } from '../whole.ts';
import { MICROS_A_DAY, MICROS_A_SECOND } from './calendar.ts';
import { findZone, type Offsets, STRETCH_BITS, zoneNamed } from './zones.ts';

const OFFSET_RANGE: Range = { min: -MICROS_A_DAY, max: MICROS_A_DAY };

/** Each instance keeps the stretches it has met in a table, indexed by their low bits. It spans 35 years. */
const SLOTS = 2048;
const SLOT = { key: 0, change: 4, before: 8, after: 12, bytes: 16 };
/** Makes every key positive, so that a slot of zeros is empty. */
const KEY_BIAS = 2 ** 30;

function offsetsOf(pointer: number, length: number, isWallClock: number): Offsets {
  const zone = zoneNamed(arena().text(pointer, length));
  return isWallClock ? zone.byWallClock : zone.byInstant;
}

const offsetOnHost = hostRoutine(
  'zoneOffset',
  [I32, I32, I32, I64],
  [I32],
  (name, length, isWallClock, micros) => offsetsOf(name, length, isWallClock).atMicros(micros),
);

/** The change is given as the low half of its second, which is enough to compare with others of the stretch. */
const stretchOnHost = hostRoutine(
  'zoneStretch',
  [I32, I32, I32, I32],
  [I32, I32, I32],
  (name, length, isWallClock, index): [number, number, number] => {
    const { change, before, after } = offsetsOf(name, length, isWallClock).stretch(index);
    return [change | 0, before, after];
  },
);

const cachedOffset = routine(
  'cachedZoneOffset',
  [I32, I32, I32, I32, I64],
  [I32],
  (f, table, name, length, isWallClock, micros) => {
    const index = f.let(micros.shr(STRETCH_BITS).toI32());
    const slot = f.let(table.at(index.and(SLOTS - 1), SLOT.bytes));
    f.if(slot.loadI32(SLOT.key).ne(index.add(KEY_BIAS)), () => {
      const [change, before, after] = f.call(stretchOnHost, name, length, isWallClock, index);
      f.store32(slot, index.add(KEY_BIAS), SLOT.key);
      f.store32(slot, change, SLOT.change);
      f.store32(slot, before, SLOT.before);
      f.store32(slot, after, SLOT.after);
    });
    const sign = f.let(micros.shr(63));
    const second = micros.xor(sign).divU(MICROS_A_SECOND).xor(sign).toI32();
    const isEarlier = second.sub(slot.loadI32(SLOT.change)).lt(0);
    return [select(isEarlier, slot.loadI32(SLOT.before), slot.loadI32(SLOT.after))];
  },
);

const clocks = new WeakMap<Emitter, Map<string, Clock>>();

/** Times are in microseconds since 1970. Near the ends of a timestamp's range a result can pass 64 bits. */
export class Clock {
  private readonly tables: (I32 | undefined)[] = [];

  /** `zone` is a valid name, or text that only each row knows. */
  private constructor(
    private readonly e: Emitter,
    private readonly zone: string | TextValue,
  ) {}

  /** By default the session's. */
  static of(e: Emitter, zone = e.timeZone): Clock {
    const known = clocks.get(e) ?? new Map<string, Clock>();
    const clock = known.get(zone) ?? new Clock(e, zone);
    clocks.set(e, known.set(zone, clock));
    return clock;
  }

  /** The zone that an argument names. An unknown one fails when a row uses it. */
  static named(e: Emitter, name: TextValue, expr: Expr): Clock {
    const constant = expr.kind === 'constant' ? expr.value : null;
    return typeof constant === 'string' && findZone(constant) ? Clock.of(e, constant) : new Clock(e, name);
  }

  /** Whether every day has 24 hours. */
  get isSteady(): boolean {
    return this.fixedOffset !== undefined;
  }

  get isUtc(): boolean {
    return this.fixedOffset === 0;
  }

  offsetAt(instant: Whole): Whole {
    return this.offset(instant, 0);
  }

  toWallClock(instant: Whole): Whole {
    return this.isUtc ? instant : instant.plus(this.offset(instant, 0));
  }

  toInstant(wallClock: Whole): Whole {
    return this.isUtc ? wallClock : wallClock.minus(this.offset(wallClock, 1));
  }

  private get fixedOffset(): number | undefined {
    return typeof this.zone === 'string' ? zoneNamed(this.zone).fixedOffset : undefined;
  }

  private offset(time: Whole, isWallClock: 0 | 1): Whole {
    const { e, zone, fixedOffset } = this;
    const { f } = e;
    if (fixedOffset !== undefined) return Whole.constant(f, BigInt(fixedOffset) * MICROS_A_SECOND);
    const micros = time.value.high ? time.clamped(-(2n ** 63n), 2n ** 63n - 1n).value.low : time.value.low;
    const [seconds] =
      typeof zone === 'string'
        ? this.lookUp(e.text(zone), isWallClock, micros)
        : f.call(offsetOnHost, zone.pointer, zone.length, i32(isWallClock), micros);
    return new Whole(f, exact(OFFSET_RANGE, f.let(seconds.toI64().mul(MICROS_A_SECOND))));
  }

  private lookUp({ pointer, length }: TextValue, isWallClock: 0 | 1, micros: I64): [I32] {
    const table = (this.tables[isWallClock] ??= this.e.instance.reserve(SLOTS * SLOT.bytes));
    return this.e.f.call(cachedOffset, table, pointer, length, i32(isWallClock), micros);
  }
}
