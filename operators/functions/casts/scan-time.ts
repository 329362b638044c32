/** Generated code that reads ISO dates, times and timestamps, by the rules of `scan-number.ts`. */
import {
  type FunctionBuilder,
  type I32,
  type I64,
  i32,
  type Label,
  type Local,
  select,
} from '../../wasm/index.ts';
import {
  emitDaysFromCivil,
  emitDaysInMonth,
  MICROS_A_DAY,
  MICROS_A_MINUTE,
  MICROS_A_SECOND,
} from '../time/calendar.ts';
import { DATE_BYTES } from './digits.ts';
import { code, type Span } from './scan-number.ts';

/**
 * Matches up to 8 bytes at once against a pattern in which `0` is any digit. The result gives the
 * two-digit number that starts at a position.
 */
function match(f: FunctionBuilder, pointer: I32, pattern: string, miss: Label): (at: number) => I32 {
  const word = (byteOf: (character: string) => number): bigint =>
    Buffer.from(
      Array.from({ length: 8 }, (_, at) => (at < pattern.length ? byteOf(pattern[at]) : 0)),
    ).readBigInt64LE();
  const values = f.let(
    pointer
      .loadI64()
      .xor(word(code))
      .and(word(() => 0xff)),
  );
  // Adding this sets the top bit of a digit above 9, and of a mark that differs at all.
  const headroom = word((character) => (character === '0' ? 0x76 : 0x7f));
  miss.jumpIf(
    values
      .add(headroom)
      .or(values)
      .and(word(() => 0x80))
      .ne(0),
  );
  const pairs = f.let(values.mul(10).add(values.shrU(8)));
  return (at) =>
    f.let(
      pairs
        .shrU(8 * at)
        .toI32()
        .and(0xff),
    );
}

function scanDay(f: FunctionBuilder, pointer: I32, miss: Label): I64 {
  const head = match(f, pointer, '0000-00-', miss);
  const year = f.let(head(0).mul(100).add(head(2)));
  const month = head(5);
  const day = match(f, pointer.add(8), '00', miss)(0);
  miss.jumpIf(
    month
      .sub(1)
      .geU(12)
      .or(day.sub(1).geU(emitDaysInMonth(f, year, month))),
  );
  return emitDaysFromCivil(f, { year, month, day });
}

/** `2024-02-29`. */
export function scanDate(f: FunctionBuilder, { pointer, length }: Span, miss: Label): I64 {
  miss.jumpIf(length.ne(DATE_BYTES));
  return scanDay(f, pointer, miss);
}

/** `08:30[:00[.25]]`. */
export function scanTime(f: FunctionBuilder, text: Span, miss: Label): I64 {
  const at = f.let(i32(0));
  const micros = scanClock(f, text, at, miss);
  miss.jumpIf(at.ne(text.length));
  return micros;
}

/** `2024-02-29[ 08:30[:00[.25]][Z|+01[:00]]]`, with a space or a T. With no offset, a zoned one is in UTC. */
export function scanTimestamp(f: FunctionBuilder, text: Span, zoned: boolean, miss: Label): I64 {
  return scanWallClock(f, text, zoned, miss).micros;
}

/** Like `scanTimestamp`, for a caller that knows better what no offset means. */
export function scanWallClock(
  f: FunctionBuilder,
  text: Span,
  zoned: boolean,
  miss: Label,
): { micros: I64; hasOffset: I32 } {
  const { pointer, length } = text;
  const micros = f.let(scanDay(f, pointer, miss).mul(MICROS_A_DAY));
  const hasOffset = f.let(i32(0));
  f.if(length.ne(DATE_BYTES), () => {
    const mark = f.let(pointer.loadU8(DATE_BYTES));
    miss.jumpIf(mark.ne(code(' ')).and(mark.ne(code('T'))));
    const at = f.let(i32(DATE_BYTES + 1));
    micros.set(micros.add(scanClock(f, text, at, miss)));
    f.if(at.ltU(length), () => {
      const minutesEast = scanZone(f, text, at, miss);
      hasOffset.set(i32(1));
      if (zoned) micros.set(micros.sub(minutesEast.toI64().mul(MICROS_A_MINUTE)));
    });
    // This also catches a match that ran past the end.
    miss.jumpIf(at.ne(length));
  });
  return { micros, hasOffset };
}

function scanClock(f: FunctionBuilder, text: Span, at: Local<I32>, miss: Label): I64 {
  const clock = match(f, text.pointer.add(at), '00:00', miss);
  const [hour, minute] = [clock(0), clock(3)];
  miss.jumpIf(hour.geU(24).or(minute.geU(60)));
  const micros = f.let(hour.mul(60).add(minute).toI64().mul(MICROS_A_MINUTE));
  at.set(at.add('00:00'.length));
  f.if(isAt(text, at, ':'), () => micros.set(micros.add(scanSeconds(f, text, at, miss))));
  return micros;
}

function isAt({ pointer, length }: Span, at: I32, character: string): I32 {
  return at.ltU(length).and(pointer.add(at).loadU8().eq(code(character)));
}

function scanSeconds(f: FunctionBuilder, text: Span, at: Local<I32>, miss: Label): I64 {
  const second = match(f, text.pointer.add(at), ':00', miss)(1);
  miss.jumpIf(second.geU(60));
  const micros = f.let(second.toI64().mul(MICROS_A_SECOND));
  at.set(at.add(3));
  f.if(isAt(text, at, '.'), () => {
    at.set(at.add(1));
    const worth = f.let(i32(100_000));
    f.while(at.ltU(text.length), (exit) => {
      const digit = f.let(text.pointer.add(at).loadU8().sub(code('0')));
      exit.jumpIf(digit.gtU(9));
      micros.set(micros.add(digit.mul(worth).toI64()));
      worth.set(worth.divU(10));
      at.set(at.add(1));
    });
  });
  return micros;
}

/** Gives minutes east of Greenwich. */
function scanZone(f: FunctionBuilder, text: Span, at: Local<I32>, miss: Label): I32 {
  const sign = f.let(text.pointer.add(at).loadU8());
  const minutes = f.let(i32(0));
  at.set(at.add(1));
  f.if(sign.ne(code('Z')), () => {
    miss.jumpIf(sign.ne(code('+')).and(sign.ne(code('-'))));
    minutes.set(match(f, text.pointer.add(at), '00', miss)(0).mul(60));
    at.set(at.add(2));
    f.if(at.ltU(text.length), () => {
      minutes.set(minutes.add(match(f, text.pointer.add(at), ':00', miss)(1)));
      at.set(at.add(3));
    });
  });
  return select(sign.eq(code('-')), i32(0).sub(minutes), minutes);
}
