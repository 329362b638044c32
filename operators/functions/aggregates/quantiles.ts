/** Exact quantiles. A group collects all its values, and the result puts in place just the ones that it reads. */
import {
  DOUBLE,
  type Expr,
  INTERVAL,
  isNumeric,
  type Resolution,
  rangeOfType,
  type SqlType,
  TIMESTAMP,
  typeName,
} from '../../../planner/index.ts';
import { type Emitter, exact, expect, floatOrderKey, isWide, less, type Value } from '../../values/index.ts';
import { type F64, f64, type I32, type I64, i32, i64, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, AggregateTypes } from '../definition.ts';
import { floatValue } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { checkedSubtract, selectExact } from '../wide.ts';
import { aggregate, type Documentation } from './aggregate.ts';
import { Fractions, HALF } from './fractions.ts';
import { asNumber, interpolate, intervalOf } from './interpolate.ts';
import { appendToPile, piling } from './pile.ts';
import { byAddress, Entries, type Ranking, type Wanted } from './quicksort.ts';
import { RecordFormat } from './records.ts';
import { Task } from './task.ts';

/** Finds a value by its rank, from 0. */
type Nth = (index: I64) => Value;

function collecting(types: readonly SqlType[]): Accumulator {
  const format = new RecordFormat(types);
  return piling(`values ${typeName(types[0])}`, (e, state, args) =>
    appendToPile(e, state, format.bytes(args), (at) => format.write(e, at, args)),
  );
}

const SIGNED_WORDS: Ranking = { words: 1, before: (_, [a], [b]) => a.lt(b) };

/** Sorts the records that `forEach` visits, by their first value. Numbers that fit are sorted as bare words. */
export function sortValues(
  task: Task,
  { type, format, count }: { type: SqlType; format: RecordFormat; count: I32 },
  forEach: (visit: (values: Value[], record: I32) => void) => void,
  wanted?: Wanted,
): Nth {
  const { e } = task;
  const range = rangeOfType(type);
  const isWord = type.kind === 'float' || (range !== undefined && !isWide(range));
  const read = (record: I32): Value => format.read(e, record)[0];
  const entries = new Entries(
    task,
    isWord ? SIGNED_WORDS : byAddress((_, a, b) => less(e, read(a), read(b))),
    count,
  );
  forEach(([value], record) => {
    if (!isWord) entries.push([record.toI64U()]);
    else
      entries.push([value.kind === 'float' ? floatOrderKey(e.f, value.number) : expect('exact', value).low]);
  });
  entries.sort(wanted);
  return (index) => {
    const [word] = entries.get(index.toI32());
    if (!isWord) return read(word.toI32());
    return range === undefined
      ? floatValue(e, word.xor(word.shr(63).shrU(1)).bitsAsF64())
      : exact(range, word);
  };
}

function sortPile(
  task: Task,
  pile: readonly Value[],
  count: I64,
  types: AggregateTypes,
  wanted?: Wanted,
): Nth {
  const format = new RecordFormat(types.args);
  const values = { type: types.args[0], format, count: count.toI32() };
  return sortValues(task, values, (visit) => format.forEach(task, pile, visit), wanted);
}

/** A quantile lies `share` of the way from one rank to another. */
interface Position {
  readonly from: I64;
  readonly to: I64;
  readonly share?: F64;
}

function positionOf(
  { f }: Emitter,
  fraction: F64,
  count: I64,
  interpolates: boolean,
  descending: boolean,
): Position {
  const directed = (rank: F64): I64 => f.let(descending ? count.sub(1).sub(rank.toI64()) : rank.toI64());
  if (interpolates) {
    const rank = f.let(count.sub(1).toF64().mul(fraction));
    return { from: directed(rank.floor()), to: directed(rank.ceil()), share: f.let(rank.sub(rank.floor())) };
  }
  // The fraction is only the double nearest to a decimal: 0.07 of 100 rows must be 7 and no more.
  const rows = count
    .toF64()
    .mul(fraction)
    .mul(1 - 2 ** -51);
  const rank = directed(rows.ceil().max(1).sub(1));
  return { from: rank, to: rank };
}

function valueAt(e: Emitter, nth: Nth, { from, to, share }: Position, type: SqlType): Value {
  return share === undefined ? nth(from) : interpolate(e, nth(from), nth(to), share, type);
}

/** The parameter and the result, if a value can lie between two of this type. */
function continuous(type: SqlType): Resolution | undefined {
  if (type.kind === 'integer') return { parameters: [type], returns: DOUBLE };
  if (type.kind === 'null' || type.kind === 'uhugeint') return { parameters: [DOUBLE], returns: DOUBLE };
  if (type.kind === 'date') return { parameters: [TIMESTAMP], returns: TIMESTAMP };
  const isContinuous = isNumeric(type) || ['timestamp', 'time', 'interval'].includes(type.kind);
  return isContinuous ? { parameters: [type], returns: type } : undefined;
}

type Method = 'continuous' | 'discrete' | 'either';

function quantile(
  name: string,
  forms: readonly string[],
  fractions: Fractions,
  method: Method,
): AggregateFunction {
  const interpolates = (type: SqlType): boolean => method !== 'discrete' && continuous(type) !== undefined;
  const locate = (e: Emitter, fraction: F64, count: I64, { args }: AggregateTypes): Position =>
    positionOf(e, fraction, count, interpolates(args[0]), fractions.descending);
  const fromSorted = (e: Emitter, nth: Nth, count: I64, types: AggregateTypes): Value =>
    fractions.result(e, types.returns, (fraction, type) =>
      valueAt(e, nth, locate(e, fraction, count, types), type),
    );
  return aggregate({
    name,
    forms,
    accumulatorFor: collecting,
    fromSorted,
    resolve(args) {
      if (args.length !== 1) return undefined;
      const [{ type }] = args;
      const discrete = method === 'continuous' ? undefined : { parameters: [type], returns: type };
      const resolution = interpolates(type) ? continuous(type) : discrete;
      return resolution && { ...resolution, returns: fractions.resultType(resolution.returns) };
    },
    result(e, state, count, types, task = new Task(e)) {
      const rows = expect('exact', count).low;
      const wanted: Wanted = (first, end) => {
        const isWanted = e.f.let(i32(0));
        const holds = (rank: I64): I32 => rank.toI32().sub(first).ltU(end.sub(first));
        fractions.forEach(e, (fraction) => {
          const { from, to } = locate(e, fraction, rows, types);
          isWanted.set(isWanted.or(holds(from)).or(holds(to)));
        });
        return isWanted;
      };
      return fromSorted(e, sortPile(task, state, rows, types, wanted), rows, types);
    },
  });
}

function withFractions(
  [name, ...aliases]: readonly string[],
  method: Method,
  documentation: Documentation,
): AggregateFunction {
  const type = method === 'discrete' ? 'ANY' : 'DOUBLE';
  const forms = [`${name}(${type}, fraction DOUBLE)`, `${name}(${type}, fractions DOUBLE[])`];
  const fn: AggregateFunction = {
    ...quantile(name, forms, HALF, method),
    ...documentation,
    aliases,
    resolve: () => undefined,
    specialize(args, valueOf) {
      if (args.length !== 2) return { fn, args };
      const fractions = Fractions.of(name, valueOf(args[1]), true);
      return { fn: quantile(`${name}[${fractions.toString()}]`, forms, fractions, method), args: [args[0]] };
    },
  };
  return fn;
}

function resolveDeviation(args: readonly Expr[]): Resolution | undefined {
  const type = args.length === 1 ? continuous(args[0].type)?.returns : undefined;
  if (type === undefined || type.kind === 'interval') return undefined;
  return { parameters: [type], returns: isNumeric(type) ? type : INTERVAL };
}

/** `a - b`, which the caller knows to be no less than zero. */
function distance(e: Emitter, a: Value, b: Value, type: SqlType): Value {
  if (a.kind === 'float') return floatValue(e, a.number.sub(asNumber(e, b)), type);
  const { value, overflow } = checkedSubtract(e.f, expect('exact', a), expect('exact', b));
  if (overflow !== undefined) e.f.if(overflow, () => e.fail(`${typeName(type)} overflow in mad`));
  return value;
}

function choose({ f }: Emitter, test: I32, a: Value, b: Value): Value {
  if (a.kind === 'float')
    return { kind: 'float', number: f.let(select(test, a.number, expect('float', b).number)) };
  return selectExact(f, test, expect('exact', a), expect('exact', b));
}

/** The values nearest the median are neighbours in order, so a binary search finds the run of them that is wanted. */
function medianDeviation(e: Emitter, nth: Nth, count: I64, { args: [type], returns }: AggregateTypes): Value {
  const { f } = e;
  const middle = positionOf(e, f64(0.5), count, true, false);
  const median = valueAt(e, nth, middle, type);
  const deviation = (index: I64): Value => {
    const value = nth(f.let(index));
    const isBelow = f.let(less(e, value, median));
    return distance(e, choose(e, isBelow, median, value), choose(e, isBelow, value, median), type);
  };
  const nthDeviation: Nth = (rank) => {
    const [low, high] = [f.let(i64(0)), f.let(count.sub(rank).sub(1))];
    f.while(low.lt(high), () => {
      const start = f.let(low.add(high).shr(1));
      const next = f.let(start.add(rank).add(1));
      const movesOn = f.let(
        less(e, nth(start), median).and(less(e, deviation(start), deviation(next)).isZero()),
      );
      f.if(
        movesOn,
        () => low.set(start.add(1)),
        () => high.set(start),
      );
    });
    const [first, last] = [deviation(low), deviation(low.add(rank))];
    return choose(e, f.let(less(e, first, last)), last, first);
  };
  const result = valueAt(e, nthDeviation, middle, type);
  return returns.kind === 'interval' ? intervalOf(e, new Whole(f, expect('exact', result))) : result;
}

const NUMBERS = 'FROM (VALUES (1), (2), (4), (9)) t(x)';

export const QUANTILE_AGGREGATES = [
  {
    ...quantile('median', ['median(ANY)'], HALF, 'either'),
    about:
      'The middle value. Of two, the point halfway between them, or the lower if the type has no such point.',
    example: [`median(x) ${NUMBERS}`, '3.0'] as const,
  },
  withFractions(['quantile_cont'], 'continuous', {
    about: 'The value at that fraction of the way through the sorted numbers, dates or times, interpolated.',
    example: [`quantile_cont(x, 0.25) ${NUMBERS}`, '1.75'],
  }),
  withFractions(['quantile_disc', 'quantile'], 'discrete', {
    about: 'The first value, in order, at which that fraction of the values is reached.',
    example: [`quantile_disc(x, [0.5, 0.75]) ${NUMBERS}`, '[2, 4]'],
  }),
  aggregate({
    name: 'mad',
    forms: ['mad(DOUBLE)', 'mad(DECIMAL)', 'mad(TIMESTAMP)', 'mad(TIME)'],
    about: 'The median distance from the median. For dates and times it is an interval.',
    example: [`mad(x) ${NUMBERS}`, '1.5'],
    accumulatorFor: collecting,
    resolve: resolveDeviation,
    fromSorted: medianDeviation,
    result(e, state, count, types, task = new Task(e)) {
      const rows = expect('exact', count).low;
      return medianDeviation(e, sortPile(task, state, rows, types), rows, types);
    },
  }),
];
