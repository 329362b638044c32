/** Lists of numbers as vectors. */
import { DOUBLE, FLOAT, isNumeric, listOf, type SqlType, sameType } from '../../../planner/index.ts';
import { anyNull, type Emitter, END_TAG, emitUnpack, expect, type Value } from '../../values/index.ts';
import { type F64, f64, i32 } from '../../wasm/index.ts';
import type { Documented, ScalarFunction } from '../definition.ts';
import { allOfType, floatValue, type Overload, scalar } from '../overloads.ts';
import { asList, type List } from './elements.ts';
import { alsoArray, commonElement } from './signatures.ts';

/** Rounds each step as the result's type would. */
type Round = (number: F64) => F64;

interface Measure {
  /** What each pair of elements adds to each of the sums. */
  terms(x: F64, y: F64, round: Round): F64[];
  finish(sums: readonly F64[], round: Round): F64;
  readonly isNullWhenEmpty?: boolean;
}

const PRODUCT: Measure = { terms: (x, y) => [x.mul(y)], finish: ([sum]) => sum };

const DISTANCE: Measure = {
  terms: (x, y, round) => [round(x.sub(y)).mul(round(x.sub(y)))],
  finish: ([sum]) => sum.sqrt(),
};

const COSINE: Measure = {
  terms: (x, y) => [x.mul(y), x.mul(x), y.mul(y)],
  finish: ([xy, xx, yy], round) =>
    round(xy.div(round(round(xx.mul(yy)).sqrt())))
      .min(1)
      .max(-1),
  isNullWhenEmpty: true,
};

function measure(e: Emitter, name: string, lists: readonly List[], how: Measure, type: SqlType): Value {
  const { f } = e;
  const round: Round = (number) => (sameType(type, FLOAT) ? number.toFloat() : number);
  const sums = how.terms(f64(0), f64(0), round).map(() => f.let(f64(0)));
  const cursors = lists.map(({ pointer }) => f.let(pointer));
  const [xGoesOn, yGoesOn] = cursors.map((at) => at.loadU8().ne(END_TAG));
  f.while(xGoesOn.and(yGoesOn), () => {
    const [x, y] = cursors.map((at) => expect('float', emitUnpack(e, at, type)));
    f.if(anyNull([x, y]) ?? i32(0), () => e.fail(`The lists given to ${name} cannot hold NULL`));
    for (const [index, term] of how.terms(x.number, y.number, round).entries())
      sums[index].set(round(sums[index].add(round(term))));
  });
  f.if(xGoesOn.or(yGoesOn), () => e.fail(`The lists given to ${name} must have the same length`));
  const isNull = how.isNullWhenEmpty ? f.let(lists[0].length.eq(1)) : undefined;
  return { ...floatValue(e, how.finish(sums, round), type), isNull };
}

function ofVectors(name: string, how: Measure, documented: Documented): ScalarFunction {
  const overload: Overload = {
    parameters: ['DOUBLE[]', 'DOUBLE[]'],
    resolve(args) {
      const element = args.length === 2 ? commonElement(args) : undefined;
      if (element === undefined || !(isNumeric(element) || element.kind === 'null')) return undefined;
      const type = element.kind === 'float' ? element : DOUBLE;
      return allOfType(args, listOf(type), type);
    },
    emit: (e, args, { type }) =>
      measure(
        e,
        name,
        args.map((arg) => asList(arg, listOf(type))),
        how,
        type,
      ),
  };
  return scalar(name, [overload], { ...alsoArray(name), canFail: true, ...documented });
}

export const VECTOR_FUNCTIONS: readonly ScalarFunction[] = [
  ofVectors('list_inner_product', PRODUCT, {
    ...alsoArray('list_inner_product', 'list_dot_product', 'array_dot_product'),
    about: 'The sum of the products of the elements in each position.',
    example: ['list_inner_product([1, 2], [3, 4])', '11.0'],
  }),
  ofVectors(
    'list_negative_inner_product',
    { ...PRODUCT, finish: ([sum]) => sum.neg() },
    {
      ...alsoArray('list_negative_inner_product', 'list_negative_dot_product', 'array_negative_dot_product'),
      about: 'The inner product, negated.',
      example: ['list_negative_inner_product([1, 2], [3, 4])', '-11.0'],
    },
  ),
  ofVectors('list_distance', DISTANCE, {
    ...alsoArray('list_distance', '<->'),
    about: 'The Euclidean distance.',
    example: ['list_distance([0, 0], [3, 4])', '5.0'],
  }),
  ofVectors('list_cosine_similarity', COSINE, {
    about: 'The cosine of the angle between the vectors.',
    example: ['list_cosine_similarity([1, 0], [3, 4])', '0.6'],
  }),
  ofVectors(
    'list_cosine_distance',
    { ...COSINE, finish: (sums, round) => f64(1).sub(COSINE.finish(sums, round)) },
    {
      ...alsoArray('list_cosine_distance', '<=>'),
      about: 'One minus the cosine similarity.',
      example: ['list_cosine_distance([1, 0], [3, 4])', '0.4'],
    },
  ),
];
