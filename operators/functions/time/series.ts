/** Lists of evenly stepped timestamps. */
import { listOf } from '../../../planner/index.ts';
import { type Emitter, END_TAG, emitPack, exact, packedBytes, type TextValue } from '../../values/index.ts';
import { i32, i64, select } from '../../wasm/index.ts';
import { allocateText, MAX_VALUE_BYTES } from '../bytes-builder.ts';
import type { ScalarFunction } from '../definition.ts';
import { type Arguments, CAN_FAIL, type CallSite, scalar, type Traits, TYPES, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { TIMESTAMP_RANGE } from './calendar.ts';
import { fieldsOf } from './intervals.ts';
import { clockOf, TIMESTAMP_TYPES } from './moment.ts';
import { adderFor } from './steps.ts';

type Bounds = Arguments<['TIMESTAMP', 'TIMESTAMP', 'INTERVAL']>;

/** Each step starts where the last one ended, so the list is walked twice: to measure it, and to fill it. */
function series(e: Emitter, [start, stop, interval]: Bounds, call: CallSite, hasStop: boolean): TextValue {
  const { f } = e;
  const { checks, args } = call;
  const { type } = args[0];
  const step = fieldsOf(f, interval, args[2]);
  const fields = Object.values(step);
  const rises = f.let(fields.reduce((found, field) => found.or(field.isAbove(0n)), i32(0)));
  const falls = f.let(fields.reduce((found, field) => found.or(field.isBelow(0n)), i32(0)));
  checks.refuse(rises.and(falls), 'A step cannot go both forwards and backwards');
  const walk = (visit: (value: Whole) => void): void => {
    const current = f.let(start.low);
    const value = new Whole(f, exact(TIMESTAMP_RANGE, current));
    f.loop((exit) => {
      const isBefore = select(rises, current.lt(stop.low), falls.and(current.gt(stop.low)));
      exit.jumpIf((hasStop ? isBefore.or(current.eq(stop.low).and(rises.or(falls))) : isBefore).isZero());
      visit(value);
      const next = adderFor(type)(clockOf(e, type), value, step, checks);
      exit.jumpIf(select(rises, next.isAbove(new Whole(f, stop)), next.isBelow(new Whole(f, stop))));
      current.set(next.value.low);
    });
  };
  const bytes = f.let(i64(1));
  walk(({ value }) => {
    bytes.set(bytes.add(packedBytes(e, value, type).toI64U()));
    checks.refuse(bytes.gt(MAX_VALUE_BYTES), 'Too many steps');
  });
  const list = allocateText(e, bytes);
  const at = f.let(list.pointer);
  walk(({ value }) => emitPack(e, at, value, type));
  f.store8(at, END_TAG);
  return list;
}

function seriesFunction(name: string, hasStop: boolean, traits: Traits): ScalarFunction {
  const overloads = TIMESTAMP_TYPES.map((type) =>
    takes([type, type, 'INTERVAL'], listOf(TYPES[type]), (e, args, call) => series(e, args, call, hasStop)),
  );
  return scalar(name, overloads, { ...CAN_FAIL, ...traits });
}

export const SERIES_FUNCTIONS = [
  seriesFunction('range', false, {
    about: 'The timestamps from a start, a step apart, that come before the stop.',
    example: ["len(range(DATE '2024-02-01', DATE '2024-03-01', INTERVAL 1 DAY))", '29'],
  }),
  seriesFunction('generate_series', true, {
    about: 'Like `range`, but the stop is included.',
    example: ["len(generate_series(DATE '2024-02-01', DATE '2024-03-01', INTERVAL 1 DAY))", '30'],
  }),
];
