/** Generated code that writes times and timestamps as `iso-text.ts` does, for the years that have four digits. */
import type { Range } from '../../../planner/index.ts';
import { type FunctionBuilder, I32, I64, i32, routine, select } from '../../wasm/index.ts';
import { code } from '../casts/scan-number.ts';
import {
  daysFromCivil,
  emitCivilFromDays,
  MICROS_A_DAY,
  MICROS_A_MINUTE,
  MICROS_A_SECOND,
} from './calendar.ts';

export const MAX_ISO_BYTES = '2024-02-29 08:30:00.000001+05:30'.length;

const FIRST_DAY = BigInt(daysFromCivil({ year: 1, month: 1, day: 1 }));
export const FOUR_DIGIT_YEARS: Range = {
  min: FIRST_DAY * MICROS_A_DAY,
  max: BigInt(daysFromCivil({ year: 10_000, month: 1, day: 1 })) * MICROS_A_DAY - 1n,
};

/** Fills each `00` of the pattern with the next number. */
function writePairs(f: FunctionBuilder, at: I32, pattern: string, numbers: readonly I32[]): void {
  let next = 0;
  for (const { 0: piece, index } of pattern.matchAll(/00|./g)) {
    if (piece !== '00') {
      f.store8(at, code(piece), index);
      continue;
    }
    const number = f.let(numbers[next++]);
    const tens = f.let(number.divU(10));
    f.store16(at, number.sub(tens.mul(10)).shl(8).or(tens).or(0x3030), index);
  }
}

/** Each writer tells where its text ends. */
export const writeTime = routine('writeTime', [I32, I64], [I32], (f, at, micros) => {
  const seconds = f.let(micros.divU(MICROS_A_SECOND).toI32());
  const fraction = f.let(micros.remU(MICROS_A_SECOND).toI32());
  writePairs(f, at, '00:00:00', [seconds.divU(3600), seconds.divU(60).remU(60), seconds.remU(60)]);
  at.set(at.add('00:00:00'.length));
  f.if(fraction, () => {
    writePairs(f, at, '.000000', [fraction.divU(10_000), fraction.divU(100).remU(100), fraction.remU(100)]);
    at.set(at.add('.000000'.length));
    f.while(at.sub(1).loadU8().eq(code('0')), () => at.set(at.sub(1)));
  });
  return [at];
});

export const writeTimestamp = routine('writeTimestamp', [I32, I64], [I32], (f, at, micros) => {
  const sinceYearOne = f.let(micros.sub(FOUR_DIGIT_YEARS.min));
  const { year, month, day } = emitCivilFromDays(f, sinceYearOne.divU(MICROS_A_DAY).add(FIRST_DAY));
  writePairs(f, at, '0000-00-00 ', [year.divU(100), year.remU(100), month, day]);
  return f.call(writeTime, at.add('0000-00-00 '.length), sinceYearOne.remU(MICROS_A_DAY));
});

/** Seconds are left out. */
export const writeOffset = routine('writeOffset', [I32, I64], [I32], (f, at, micros) => {
  const signed = f.let(micros.div(MICROS_A_MINUTE).toI32());
  const minutes = f.let(select(signed.lt(0), i32(0).sub(signed), signed));
  writePairs(f, at, '+00:00', [minutes.divU(60), minutes.remU(60)]);
  f.if(signed.lt(0), () => f.store8(at, code('-')));
  return [at.add(select(minutes.remU(60), i32('+00:00'.length), i32('+00'.length)))];
});
