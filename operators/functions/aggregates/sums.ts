/** `count`, `sum` and `avg`. Exact numbers are added exactly, in no more bits than their range needs. */
import {
  BIGINT,
  DOUBLE,
  decimal,
  type Expr,
  HUGEINT,
  INTERVAL,
  MAX_PRECISION,
  type Range,
  type Resolution,
  rangeContains,
  rangeOfType,
  required,
  type SqlType,
  scaleOf,
  signedRange,
  TIMESTAMP,
  TINYINT,
  typeName,
} from '../../../planner/index.ts';
import { INT64_RANGE, INT128_RANGE, type Shape } from '../../memory/index.ts';
import { addWithin, type Emitter, exactToF64, expect, type Value } from '../../values/index.ts';
import { MICROS_A_DAY } from '../time/calendar.ts';
import { emitCast } from '../casts/index.ts';
import type { Accumulator, AggregateTypes, Slot } from '../definition.ts';
import { fieldsOf } from '../time/intervals.ts';
import { floatValue } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedAdd, checkRange, rangeOf } from '../wide.ts';
import { aggregate } from './aggregate.ts';

const INTERVAL_FIELD_RANGES = [signedRange(32), signedRange(32), INT64_RANGE];

/** A total that could pass 128 bits gets the whole of that range, which is how `add` knows to check it. */
function totalShape({ min, max }: Range, maxRows: bigint): Shape {
  const range = rangeOf(0n, min * maxRows, max * maxRows);
  return { kind: 'exact', nullable: false, range: rangeContains(INT128_RANGE, range) ? range : INT128_RANGE };
}

function add(e: Emitter, slot: Slot, addend: Value): void {
  const total = slot.get();
  if (total.kind === 'float')
    return slot.set(floatValue(e, total.number.add(expect('float', addend).number)));
  const [a, b] = [expect('exact', total), expect('exact', addend)];
  if (!rangeContains(a.range, INT128_RANGE)) return slot.set(addWithin(e.f, a.range, a, b));
  const { value, overflow } = checkedAdd(e.f, a, b);
  if (overflow !== undefined) e.f.if(overflow, () => e.fail('Overflow in a sum: the total passes 128 bits'));
  slot.set(value);
}

function addAll(e: Emitter, state: readonly Slot[], addends: readonly Value[]): void {
  for (const [index, slot] of state.entries()) add(e, slot, addends[index]);
}

/** One total for a number, and one for each field of an interval. */
const TOTAL: Accumulator = {
  name: 'total',
  fields([shape], maxRows) {
    if (shape.kind === 'interval') return INTERVAL_FIELD_RANGES.map((range) => totalShape(range, maxRows));
    return [shape.kind === 'exact' ? totalShape(shape.range, maxRows) : { kind: 'float', nullable: false }];
  },
  update(e, state, [arg]) {
    if (arg.kind !== 'interval') return add(e, state[0], arg);
    const { months, days, micros } = fieldsOf(e.f, arg);
    addAll(e, state, [months.value, days.value, micros.value]);
  },
  merge: addAll,
};

/** The type in which numbers are added up. `sum` and `avg` agree on it, and so share their total. */
function addendType(args: readonly Expr[]): SqlType | undefined {
  if (args.length !== 1) return undefined;
  const [{ type }] = args;
  if (type.kind === 'integer' || type.kind === 'decimal') return type;
  if (type.kind === 'null') return BIGINT;
  return type.kind === 'float' || type.kind === 'uhugeint' ? DOUBLE : undefined;
}

function totalType(addend: SqlType): SqlType {
  if (addend.kind === 'float') return DOUBLE;
  return addend.kind === 'decimal' ? decimal(MAX_PRECISION, scaleOf(addend)) : HUGEINT;
}

function resolveCountIf(args: readonly Expr[]): Resolution | undefined {
  const isCondition = args.length === 1 && ['boolean', 'null'].includes(args[0].type.kind);
  return isCondition ? { parameters: [TINYINT], returns: HUGEINT } : undefined;
}

function resolveSum(args: readonly Expr[]): Resolution | undefined {
  if (args.length === 1 && args[0].type.kind === 'interval')
    return { parameters: [INTERVAL], returns: INTERVAL };
  const type = addendType(args);
  return type === undefined ? resolveCountIf(args) : { parameters: [type], returns: totalType(type) };
}

function resolveAverage(args: readonly Expr[]): Resolution | undefined {
  if (args.length !== 1) return undefined;
  const given = args[0].type.kind === 'date' ? TIMESTAMP : args[0].type;
  if (['interval', 'timestamp', 'time'].includes(given.kind)) return { parameters: [given], returns: given };
  const type = addendType(args);
  return type && { parameters: [type], returns: DOUBLE };
}

function sum(e: Emitter, state: readonly Value[], _: Value, { returns }: AggregateTypes): Value {
  if (returns.kind === 'interval')
    return intervalOfFields(
      e,
      state.map((field) => new Whole(e.f, expect('exact', field))),
    );
  const [total] = state;
  if (total.kind !== 'exact') return total;
  const { value, overflow } = checkRange(total, required(rangeOfType(returns), 'range'));
  if (overflow !== undefined) e.f.if(overflow, () => e.fail(`${typeName(returns)} overflow in a sum`));
  return value;
}

/** What is left over of the months goes to the days, and what is left of those to the time. */
function averageInterval(e: Emitter, totals: readonly Value[], count: Value): Value {
  const [months, days, micros, rows] = [...totals, count].map(
    (value) => new Whole(e.f, expect('exact', value)),
  );
  const spilledDays = months.remainder(rows).times(30n);
  const spilledMicros = days.remainder(rows).plus(spilledDays.remainder(rows)).times(MICROS_A_DAY);
  return intervalOfFields(e, [
    months.over(rows),
    days.over(rows).plus(spilledDays.over(rows)),
    micros.plus(spilledMicros).over(rows),
  ]);
}

function intervalOfFields(e: Emitter, fields: readonly Whole[]): Value {
  const [months, days, micros] = fields.map((field, index) => {
    const { value, overflow } = checkRange(field.value, INTERVAL_FIELD_RANGES[index]);
    if (overflow !== undefined) e.f.if(overflow, () => e.fail('INTERVAL overflow in a sum or an average'));
    return new Whole(e.f, value);
  });
  return { kind: 'interval', months: months.toI32(), days: days.toI32(), micros: micros.value.low };
}

function averageTimestamp(e: Emitter, sum: Value, count: Value, type: SqlType): Value {
  const [total, rows] = [sum, count].map((value) => new Whole(e.f, expect('exact', value)));
  const roundsUp = Whole.ofI32(e.f, total.remainder(rows).times(2n).isAbove(rows), rangeOf(0n, 1n));
  return total
    .over(rows)
    .plus(roundsUp)
    .knownWithin(required(rangeOfType(type), 'range')).value;
}

function average(e: Emitter, state: readonly Value[], count: Value, { args: [type] }: AggregateTypes): Value {
  if (type.kind === 'interval') return averageInterval(e, state, count);
  if (type.kind === 'timestamp' || type.kind === 'time') return averageTimestamp(e, state[0], count, type);
  const total = expect('float', emitCast(e, state[0], totalType(type), DOUBLE, false));
  return floatValue(e, total.number.div(exactToF64(e.f, expect('exact', count))));
}

const NUMBERS = 'FROM (VALUES (1), (2), (NULL)) t(x)';

export const SUM_AGGREGATES = [
  aggregate({
    name: 'count',
    aliases: ['count_star'],
    forms: ['count(*)', 'count(ANY)'],
    about: 'The number of rows, or of values that are not NULL.',
    example: [`count(x) ${NUMBERS}`, '2'],
    overNothing: 0n,
    resolve: (args) =>
      args.length <= 1 ? { parameters: args.map(({ type }) => type), returns: BIGINT } : undefined,
    result: (_e, _state, count) => count,
  }),
  aggregate({
    name: 'sum',
    forms: ['sum(INTEGER)', 'sum(DECIMAL)', 'sum(DOUBLE)', 'sum(BOOLEAN)', 'sum(INTERVAL)'],
    about: 'The total. That of integers or booleans is a `HUGEINT`, and that of decimals has 38 digits.',
    example: [`sum(x) ${NUMBERS}`, '3'],
    accumulator: TOTAL,
    resolve: resolveSum,
    result: sum,
  }),
  aggregate({
    name: 'count_if',
    aliases: ['countif'],
    forms: ['count_if(BOOLEAN)'],
    about: 'The number of rows in which the condition is true.',
    example: [`count_if(x > 1) ${NUMBERS}`, '1'],
    accumulator: TOTAL,
    resolve: resolveCountIf,
    result: sum,
  }),
  aggregate({
    name: 'avg',
    aliases: ['mean'],
    forms: ['avg(INTEGER)', 'avg(DECIMAL)', 'avg(DOUBLE)', 'avg(TIMESTAMP)', 'avg(TIME)', 'avg(INTERVAL)'],
    about: 'The mean. That of numbers is a `DOUBLE`, and that of dates a timestamp.',
    example: [`avg(x) ${NUMBERS}`, '1.5'],
    accumulator: TOTAL,
    resolve: resolveAverage,
    result: average,
  }),
];
