/**
 * Variance, covariance and correlation. They keep running means, and sums of products of distances from
 * those means (Welford's method): sums of plain squares would cancel to nothing for large, close values.
 */
import { convertsImplicitly, DOUBLE } from '../../../planner/index.ts';
import { type Emitter, exactToF64, expect, type Value } from '../../values/index.ts';
import { type F64, f64 } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { allOfType, floatValue } from '../overloads.ts';
import { aggregate } from './aggregate.ts';

/** Which two arguments a sum of products is of. */
type Pair = readonly [number, number];

function numbersOf(values: readonly Value[]): F64[] {
  return values.map((value) => expect('float', value).number);
}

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
    for (const [index, number] of [...means, ...sums].entries()) state[index].set(floatValue(e, number));
  };
  return {
    name,
    fields: () => Array.from({ length: arity + pairs.length }, () => ({ kind: 'float', nullable: false })),
    update: (e, state, args, count) =>
      combine(e, state, [...numbersOf(args), ...pairs.map(() => f64(0))], count.toF64(), f64(1)),
    merge: (e, state, other, count, otherCount) =>
      combine(e, state, numbersOf(other), count.toF64(), otherCount.toF64()),
  };
}

const SPREAD = moments('spread', 1, [[0, 0]]);
const JOINT_SPREAD = moments('joint spread', 2, [
  [0, 1],
  [0, 0],
  [1, 1],
]);

interface Statistic {
  readonly arity: 1 | 2;
  /** Of a sample, it divides by one row fewer, and so is NULL for a single row. */
  readonly of: 'sample' | 'population';
  readonly compute: (sums: readonly F64[], rows: F64) => F64;
}

function statistic(
  [name, ...aliases]: readonly string[],
  { arity, of, compute }: Statistic,
): AggregateFunction {
  return aggregate({
    name,
    aliases,
    forms: [`${name}(${arity === 1 ? 'DOUBLE' : 'DOUBLE, DOUBLE'})`],
    accumulator: arity === 1 ? SPREAD : JOINT_SPREAD,
    resolve: (args) =>
      args.length === arity && args.every((arg) => convertsImplicitly(arg, DOUBLE))
        ? allOfType(args, DOUBLE)
        : undefined,
    result(e, state, count) {
      const rows = exactToF64(e.f, expect('exact', count));
      const sums = numbersOf(state.slice(arity));
      if (of === 'population') return floatValue(e, compute(sums, rows));
      return { ...floatValue(e, compute(sums, rows.sub(1))), isNull: e.f.let(rows.eq(1)) };
    },
  });
}

const variance: Statistic['compute'] = ([products], rows) => products.div(rows);
const deviation: Statistic['compute'] = (sums, rows) => variance(sums, rows).sqrt();
const correlation: Statistic['compute'] = ([xy, xx, yy]) => xy.div(xx.sqrt().mul(yy.sqrt()));

export const STATISTIC_AGGREGATES = [
  statistic(['var_samp', 'variance'], { arity: 1, of: 'sample', compute: variance }),
  statistic(['var_pop'], { arity: 1, of: 'population', compute: variance }),
  statistic(['stddev_samp', 'stddev'], { arity: 1, of: 'sample', compute: deviation }),
  statistic(['stddev_pop'], { arity: 1, of: 'population', compute: deviation }),
  statistic(['covar_samp'], { arity: 2, of: 'sample', compute: variance }),
  statistic(['covar_pop'], { arity: 2, of: 'population', compute: variance }),
  statistic(['corr'], { arity: 2, of: 'population', compute: correlation }),
];
