/**
 * Spread, shape, correlation and regression. They keep running means, and sums of products of distances from
 * those means (Welford's method): sums of plain squares would cancel to nothing for large, close values.
 */
import { unsigned } from '../../../planner/index.ts';
import { type Emitter, expect } from '../../values/index.ts';
import { type F64, f64, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { checkRange, rangeOf } from '../wide.ts';
import { aggregate } from './aggregate.ts';
import { floatFields, numbersOf, type OfDoubles, ofDoubles, setNumbers, takesDoubles } from './folds.ts';

/** Which two arguments a sum of products is of. */
type Pair = readonly [number, number];

/** The state is a mean for each argument, then a sum for each pair. */
function moments(name: string, arity: number, pairs: readonly Pair[]): Accumulator {
  const combine = (e: Emitter, state: readonly Slot[], other: F64[], rows: F64, otherRows: F64): void => {
    const { f } = e;
    const own = numbersOf(state.map((slot) => slot.get()));
    const share = f.let(otherRows.div(rows.add(otherRows)));
    const gaps = own.slice(0, arity).map((mean, index) => f.let(other[index].sub(mean)));
    const means = gaps.map((gap, index) => own[index].add(gap.mul(share)));
    // The weight comes first: it is zero for the first row, whose gap squared may be infinite.
    const sums = pairs.map(([a, b], index) =>
      own[arity + index].add(other[arity + index]).add(rows.mul(share).mul(gaps[a]).mul(gaps[b])),
    );
    setNumbers(e, state, [...means, ...sums]);
  };
  return {
    name,
    fields: () => floatFields(arity + pairs.length),
    update: (e, state, args, count) =>
      combine(e, state, [...numbersOf(args), ...pairs.map(() => f64(0))], count.toF64(), f64(1)),
    merge: (e, state, other, count, otherCount) =>
      combine(e, state, numbersOf(other), count.toF64(), otherCount.toF64()),
  };
}

const SQUARES: Pair = [0, 0];
const JOINT_PAIRS: readonly Pair[] = [[0, 1], SQUARES, [1, 1]];
const SPREAD = moments('spread', 1, [SQUARES]);
const JOINT_SPREAD = moments('joint spread', 2, JOINT_PAIRS);

/** The mean, then the sums of the second, third and fourth powers of the distances from it. */
function combinePowers(
  e: Emitter,
  state: readonly Slot[],
  other: readonly F64[],
  rows: F64,
  otherRows: F64,
): void {
  const { f } = e;
  const [mean, a2, a3, a4] = numbersOf(state.map((slot) => slot.get()));
  const [otherMean, b2, b3, b4] = other;
  const total = f.let(rows.add(otherRows));
  const gap = f.let(otherMean.sub(mean));
  // How far each part's mean lies from the new one.
  const [a, b] = [f.let(gap.mul(otherRows.div(total)).neg()), f.let(gap.mul(rows.div(total)))];
  const moved = (count: F64, by: F64, [m2, m3, m4]: readonly F64[]): F64[] => {
    const squares = f.let(count.mul(by).mul(by));
    return [
      m2.add(squares),
      m3.add(by.mul(m2.mul(3).add(squares))),
      m4.add(by.mul(m3.mul(4).add(by.mul(m2.mul(6).add(squares))))),
    ];
  };
  const [own, theirs] = [moved(rows, a, [a2, a3, a4]), moved(otherRows, b, [b2, b3, b4])];
  setNumbers(e, state, [mean.sub(a), ...own.map((sum, index) => sum.add(theirs[index]))]);
}

const SHAPE: Accumulator = {
  name: 'shape',
  fields: () => floatFields(4),
  update: (e, state, args, count) =>
    combinePowers(e, state, [...numbersOf(args), f64(0), f64(0), f64(0)], count.toF64(), f64(1)),
  merge: (e, state, other, count, otherCount) =>
    combinePowers(e, state, numbersOf(other), count.toF64(), otherCount.toF64()),
};

type Formula = (state: readonly F64[], rows: F64) => F64;

type Define = (
  names: readonly string[],
  about: string,
  exampleResult: string,
  formula: Formula,
  isNull?: OfDoubles['isNull'],
) => AggregateFunction;

/** An infinite value leaves a sum infinite if it came last, and NaN otherwise. The order must not show. */
function settled(state: readonly F64[], arity: number): F64[] {
  const pairs = arity === 1 ? [SQUARES] : JOINT_PAIRS;
  const zeroIfFinite = (mean: number): F64 => state[mean].sub(state[mean]);
  return state.map((field, index) => {
    const pair = index < arity ? undefined : pairs.at(index - arity);
    return pair === undefined ? field : field.add(zeroIfFinite(pair[0])).add(zeroIfFinite(pair[1]));
  });
}

function family(accumulator: Accumulator, parameters: readonly string[], args: string): Define {
  const rows = 'FROM (VALUES (1, 1), (2, 3), (3, 2), (6, 6)) t(y, x)';
  return (names, about, result, formula, isNull) =>
    ofDoubles(names, {
      about,
      example: [`round(${names[0]}(${args}), 3) ${rows}`, result],
      parameters,
      accumulator,
      compute: (_, state, count) => formula(settled(state, parameters.length), count),
      isNull,
    });
}

const spread = family(SPREAD, ['DOUBLE'], 'x');
const shape = family(SHAPE, ['DOUBLE'], 'x');
/** The state is the means of y and x, then the sums for xy, yy and xx. */
const joint = family(JOINT_SPREAD, ['y DOUBLE', 'x DOUBLE'], 'y, x');

const isOneRow: OfDoubles['isNull'] = (_, rows) => rows.eq(1);
const isVertical: OfDoubles['isNull'] = (state) => state[4].eq(0);
const sampleVariance: Formula = ([, squares], rows) => squares.div(rows.sub(1));
const variance: Formula = ([, squares], rows) => squares.div(rows);
const correlation: Formula = ([, , xy, yy, xx]) => xy.div(xx.sqrt().mul(yy.sqrt()));
const slope: Formula = ([, , xy, , xx]) => xy.div(xx);
const excess: Formula = ([, m2, , m4], rows) => rows.mul(m4.div(m2).div(m2)).sub(3);

export const STATISTIC_AGGREGATES = [
  spread(
    ['var_samp', 'variance'],
    'The variance of a sample. NULL for one row.',
    '4.667',
    sampleVariance,
    isOneRow,
  ),
  spread(['var_pop'], 'The variance of a whole population.', '3.5', variance),
  spread(
    ['stddev_samp', 'stddev'],
    'The standard deviation of a sample. NULL for one row.',
    '2.16',
    (state, rows) => sampleVariance(state, rows).sqrt(),
    isOneRow,
  ),
  spread(['stddev_pop'], 'The standard deviation of a whole population.', '1.871', (state, rows) =>
    variance(state, rows).sqrt(),
  ),
  spread(
    ['sem'],
    'The standard error of the mean: `stddev_pop` over the root of the count.',
    '0.935',
    ([, squares], rows) => squares.sqrt().div(rows),
  ),
  shape(
    ['skewness'],
    'The skewness of a sample. NULL for fewer than three rows, or if all are equal.',
    '1.19',
    ([, m2, m3], rows) => rows.mul(rows.sub(1).sqrt()).div(rows.sub(2)).mul(m3.div(m2).div(m2.sqrt())),
    ([, m2], rows) => rows.lt(3).or(m2.eq(0)),
  ),
  shape(
    ['kurtosis'],
    'The excess kurtosis of a sample. NULL for fewer than four rows, or if all are equal.',
    '1.5',
    (state, rows) =>
      excess(state, rows)
        .mul(rows.add(1))
        .add(6)
        .mul(rows.sub(1))
        .div(rows.sub(2).mul(rows.sub(3))),
    ([, m2], rows) => rows.lt(4).or(m2.eq(0)),
  ),
  shape(
    ['kurtosis_pop'],
    'The excess kurtosis of a whole population. NULL if all are equal.',
    '-1.0',
    excess,
    ([, m2]) => m2.eq(0),
  ),
  joint(
    ['covar_samp'],
    'The covariance of a sample. NULL for one row.',
    '4.333',
    ([, , xy], rows) => xy.div(rows.sub(1)),
    isOneRow,
  ),
  joint(['covar_pop'], 'The covariance of a whole population.', '3.25', ([, , xy], rows) => xy.div(rows)),
  joint(['corr'], "Pearson's correlation. NaN if either argument is constant.", '0.929', correlation),
  joint(['regr_slope'], 'The slope of the least-squares line. NaN if `x` is constant.', '0.929', slope),
  joint(
    ['regr_intercept'],
    'Where the least-squares line has `x` at 0. NULL if `x` is constant.',
    '0.214',
    (state, rows) => state[0].sub(slope(state, rows).mul(state[1])),
    isVertical,
  ),
  joint(
    ['regr_r2'],
    "The share of `y`'s variance that the line explains. NULL if `x` is constant.",
    '0.862',
    (state, rows) => select(state[3].eq(0), f64(1), correlation(state, rows).mul(correlation(state, rows))),
    isVertical,
  ),
  joint(['regr_avgx'], 'The mean of `x`, over the complete pairs.', '3.0', ([, x]) => x),
  joint(['regr_avgy'], 'The mean of `y`, over the complete pairs.', '3.0', ([y]) => y),
  joint(['regr_sxx'], 'The sum of the squared distances of `x` from its mean.', '14.0', (state) => state[4]),
  joint(['regr_syy'], 'The sum of the squared distances of `y` from its mean.', '14.0', (state) => state[3]),
  joint(['regr_sxy'], 'The sum of the products of both distances.', '13.0', (state) => state[2]),
  aggregate({
    name: 'regr_count',
    forms: ['regr_count(y DOUBLE, x DOUBLE)'],
    about: 'The number of rows in which neither is NULL.',
    example: ['regr_count(y, x) FROM (VALUES (1, 2), (3, NULL)) t(y, x)', '1'],
    overNothing: 0n,
    resolve: takesDoubles(2, unsigned(32)),
    result(e, _state, count) {
      const { value, overflow } = checkRange(expect('exact', count), rangeOf(0n, 2n ** 32n - 1n));
      if (overflow !== undefined) e.f.if(overflow, () => e.fail('UINTEGER overflow in regr_count'));
      return value;
    },
  }),
];
