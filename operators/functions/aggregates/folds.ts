/** Aggregates that fold their values into a few numbers: products, bits, and sums that mind their rounding. */
import {
  BIGINT,
  convertsImplicitly,
  DOUBLE,
  type Expr,
  type Resolution,
  rangeOfType,
  required,
} from '../../../planner/index.ts';
import { INT128_RANGE, INT64_RANGE, type Shape } from '../../memory/index.ts';
import { type Emitter, exact, expect, highOf, isWide, type Value } from '../../values/index.ts';
import { F64, f64, hostRoutine, type I32, type I64, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { allOfType, floatValue } from '../overloads.ts';
import { knownWithin } from '../wide.ts';
import { aggregate, type Documentation } from './aggregate.ts';

export function numbersOf(values: readonly Value[]): F64[] {
  return values.map((value) => expect('float', value).number);
}

export function floatFields(count: number): Shape[] {
  return Array.from({ length: count }, () => ({ kind: 'float', nullable: false }));
}

export function setNumbers(e: Emitter, state: readonly Slot[], numbers: readonly F64[]): void {
  for (const [index, value] of numbers.map((number) => floatValue(e, number)).entries())
    state[index].set(value);
}

export interface OfDoubles extends Documentation {
  readonly parameters?: readonly string[];
  readonly accumulator: Accumulator;
  readonly compute: (e: Emitter, state: readonly F64[], rows: F64) => F64;
  readonly isNull?: (state: readonly F64[], rows: F64) => I32;
}

export function takesDoubles(
  arity: number,
  returns = DOUBLE,
): (args: readonly Expr[]) => Resolution | undefined {
  return (args) =>
    args.length === arity && args.every((arg) => convertsImplicitly(arg, DOUBLE))
      ? allOfType(args, DOUBLE, returns)
      : undefined;
}

/** An aggregate whose arguments, state and result are all doubles. */
export function ofDoubles([name, ...aliases]: readonly string[], definition: OfDoubles): AggregateFunction {
  const { parameters = ['DOUBLE'], accumulator, compute, isNull, about, example } = definition;
  return aggregate({
    name,
    aliases,
    about,
    example,
    forms: [`${name}(${parameters.join(', ')})`],
    accumulator,
    resolve: takesDoubles(parameters.length),
    result(e, state, count) {
      const [numbers, rows] = [numbersOf(state), e.f.let(expect('exact', count).low.toF64())];
      return {
        ...floatValue(e, compute(e, numbers, rows)),
        isNull: isNull && e.f.let(isNull(numbers, rows)),
      };
    },
  });
}

/** `lift` makes the state of one row, and `combine` joins two states. */
function folding(
  name: string,
  fields: number,
  lift: (e: Emitter, args: readonly F64[]) => F64[],
  combine: (e: Emitter, own: readonly F64[], other: readonly F64[], count: I64) => F64[],
): Accumulator {
  const absorb = (e: Emitter, state: readonly Slot[], other: readonly F64[], count: I64): void =>
    setNumbers(e, state, combine(e, numbersOf(state.map((slot) => slot.get())), other, count));
  return {
    name,
    fields: () => floatFields(fields),
    update: (e, state, args, count) => absorb(e, state, lift(e, numbersOf(args)), count),
    merge: (e, state, other, count) => absorb(e, state, numbersOf(other), count),
  };
}

const ln = hostRoutine('geomeanLn', [F64], [F64], Math.log);
const exp = hostRoutine('geomeanExp', [F64], [F64], Math.exp);
const addUp = (_: Emitter, own: readonly F64[], other: readonly F64[]): F64[] =>
  own.map((sum, at) => sum.add(other[at]));

const PRODUCT = folding(
  'product',
  1,
  (_, [x]) => [x],
  (_, [a], [b], count) => [select(count.isZero(), b, a.mul(b))],
);
const LOGARITHMS = folding('logarithms', 1, ({ f }, [x]) => f.call(ln, x), addUp);
const WEIGHTED = folding('weighted', 2, (_, [x, weight]) => [x.mul(weight), weight], addUp);

/** A total, and all that rounding has taken from it. */
const COMPENSATED = folding(
  'compensated',
  2,
  (_, [x]) => [x, f64(0)],
  ({ f }, [a, aLost], [b, bLost]) => {
    const total = f.let(a.add(b));
    const bPart = f.let(total.sub(a));
    return [total, aLost.add(bLost).add(a.sub(total.sub(bPart)).add(b.sub(bPart)))];
  },
);

function compensated([total, lost]: readonly F64[]): F64 {
  return select(total.abs().lt(Infinity), total.add(lost), total);
}

type BitOperation = 'and' | 'or' | 'xor';

/** `flipped` is for a UHUGEINT, whose top bit is held inverted. */
function bits(name: BitOperation, flipped: boolean): Accumulator {
  const absorb = (e: Emitter, [slot]: readonly Slot[], [other]: readonly Value[], count: I64): void => {
    const [a, b] = [expect('exact', slot.get()), expect('exact', other)];
    const join = (x: I64, y: I64, flip = 0n): I64 =>
      e.f.let(select(count.isZero(), y, x.xor(flip)[name](y.xor(flip)).xor(flip)));
    slot.set(exact(a.range, join(a.low, b.low), a.high && join(a.high, highOf(b), flipped ? 2n ** 63n : 0n)));
  };
  return {
    name: `bit_${name}`,
    fields([shape]) {
      const isLarge = flipped || (shape.kind === 'exact' && isWide(shape.range));
      return [{ kind: 'exact', nullable: false, range: isLarge ? INT128_RANGE : INT64_RANGE }];
    },
    update: absorb,
    merge: absorb,
  };
}

function bitwise(name: BitOperation, result: string): AggregateFunction {
  return aggregate({
    name: `bit_${name}`,
    forms: [`bit_${name}(INTEGER)`],
    about: `The bitwise ${name.toUpperCase()} of integers, in their type.`,
    example: [`bit_${name}(x) FROM (VALUES (5), (6)) t(x)`, result],
    ignoresDuplicates: name !== 'xor',
    accumulatorFor: ([type]) => bits(name, type.kind === 'uhugeint'),
    resolve(args) {
      const type = args.length === 1 ? args[0].type : undefined;
      if (type?.kind === 'null') return allOfType(args, BIGINT);
      return type?.kind === 'integer' || type?.kind === 'uhugeint' ? allOfType(args, type) : undefined;
    },
    result: (_, [folded], _count, { returns }) =>
      knownWithin(expect('exact', folded), required(rangeOfType(returns), 'range')),
  });
}

const NUMBERS = 'FROM (VALUES (1, 3), (4, 1)) t(x, w)';
const UNEVEN = 'FROM (VALUES (1e20), (1), (2), (-1e20)) t(x)';

export const FOLD_AGGREGATES = [
  ofDoubles(['fsum', 'kahan_sum', 'sumkahan'], {
    about: 'A sum that keeps track of its rounding errors, and makes up for them.',
    example: [`fsum(x) ${UNEVEN}`, '3.0'],
    accumulator: COMPENSATED,
    compute: (_, state) => compensated(state),
  }),
  ofDoubles(['favg'], {
    about: 'The mean, by way of `fsum`.',
    example: [`favg(x) ${UNEVEN}`, '0.75'],
    accumulator: COMPENSATED,
    compute: (_, state, rows) => compensated(state).div(rows),
  }),
  ofDoubles(['weighted_avg', 'wavg'], {
    about: 'The mean in which each value counts by its weight.',
    example: [`weighted_avg(x, w) ${NUMBERS}`, '1.75'],
    parameters: ['DOUBLE', 'weight DOUBLE'],
    accumulator: WEIGHTED,
    compute: (_, [total, weights]) => total.div(weights),
  }),
  ofDoubles(['product'], {
    about: 'The product of the values.',
    example: [`product(x + 1) ${NUMBERS}`, '10.0'],
    accumulator: PRODUCT,
    compute: (_, [product]) => product,
  }),
  ofDoubles(['geomean', 'geometric_mean'], {
    about: 'The geometric mean.',
    example: [`geomean(x) ${NUMBERS}`, '2.0'],
    accumulator: LOGARITHMS,
    compute: ({ f }, [total], rows) => f.call(exp, total.div(rows))[0],
  }),
  bitwise('and', '4'),
  bitwise('or', '7'),
  bitwise('xor', '3'),
];
