/** Any aggregate over the elements of one list. It runs the aggregate's own code, on a state of one group. */
import {
  type Constant,
  columnsIn,
  constant,
  type Expr,
  listOf,
  type Resolution,
  required,
  type SqlType,
} from '../../../planner/index.ts';
import { evaluateConstants } from '../../expressions/index.ts';
import { type Shape, shapeOfType, widthOf } from '../../memory/index.ts';
import {
  anyNull,
  copyBytes,
  type Emitter,
  exact,
  load,
  shapeOf,
  store,
  type TextValue,
  unlessNull,
  type Value,
} from '../../values/index.ts';
import { i64 } from '../../wasm/index.ts';
import { AGGREGATE_FAMILIES } from '../aggregates/index.ts';
import {
  type AggregateFunction,
  type AggregateTypes,
  accumulatorOf,
  type ScalarFunction,
  type Slot,
} from '../definition.ts';
import { badArgument, constantAt, constantText, type Overload, scalar } from '../overloads.ts';
import { asList, forEachValue, type List } from './elements.ts';
import { alsoArray, listElement, valueOfType } from './signatures.ts';

const MAX_ELEMENTS = 2n ** 31n - 1n;

interface Choice {
  readonly fn: AggregateFunction;
  readonly resolution: Resolution;
  /** Of the arguments after the element, those that the aggregate has not built in. */
  readonly kept: readonly Expr[];
}

function aggregateNamed(name: string | undefined): AggregateFunction {
  if (name === undefined) throw badArgument('The name of the aggregate must be a constant string');
  const wanted = name.toLowerCase();
  const found = AGGREGATE_FAMILIES.flatMap(({ functions }) => functions).find(
    (fn) => fn.name === wanted || fn.aliases?.includes(wanted),
  );
  if (found === undefined || 'emit' in found) throw badArgument(`There is no aggregate named "${name}"`);
  return found;
}

function constantOf(arg: Expr, timeZone?: string): Constant {
  if (arg.kind === 'constant') return arg;
  if (columnsIn([arg]).size > 0) throw badArgument('This argument of the aggregate must be a constant');
  const [value] = evaluateConstants([arg], timeZone);
  if (value instanceof Error) throw value;
  return constant(value, arg.type);
}

/** No type depends on the zone, so binding needs none. */
function choose(
  name: string | undefined,
  element: SqlType,
  more: readonly Expr[],
  timeZone?: string,
): Choice | undefined {
  const general = aggregateNamed(name);
  const given = [valueOfType(element), ...more];
  const { fn, args } = general.specialize?.(given, (arg) => constantOf(arg, timeZone)) ?? {
    fn: general,
    args: given,
  };
  const resolution = fn.resolve(args);
  return resolution && { fn: fn as AggregateFunction, resolution, kept: args.slice(1) };
}

function emptyState(e: Emitter, shapes: readonly Shape[]): Slot[] {
  return shapes.map((shape) => {
    const base = e.instance.reserve(widthOf(shape));
    for (let offset = 0; offset < widthOf(shape); offset++) e.f.store8(base, 0, offset);
    // No field of a state is nullable, so the flag is never touched.
    const place = { shape, value: { base, offset: 0 }, nullFlag: { base, offset: 0 } };
    const heap = e.instance.scratchHeap();
    return { shape, heap, get: () => load(e, place), set: (value) => store(e, place, value, heap) };
  });
}

function aggregate(
  e: Emitter,
  fn: AggregateFunction,
  list: List,
  more: readonly Value[],
  types: AggregateTypes,
): Value {
  const { f } = e;
  const accumulator = accumulatorOf(fn, types.args);
  const shapes = [shapeOfType(list.element, true), ...more.map(shapeOf)].map((shape) => ({
    ...shape,
    nullable: shape.nullable && fn.keepsNulls === true,
  }));
  const state = emptyState(e, accumulator?.fields(shapes, MAX_ELEMENTS) ?? []);
  const count = f.let(i64(0));
  forEachValue(e, list, (element) => {
    const args = [element, ...more];
    const skips = fn.keepsNulls ? undefined : anyNull(args);
    const update = (): void => {
      accumulator?.update(
        e,
        state,
        fn.keepsNulls ? args : args.map((arg) => ({ ...arg, isNull: undefined })),
        count,
      );
      count.set(count.add(1));
    };
    if (skips === undefined) update();
    else f.if(skips.isZero(), update);
  });
  const result = unlessNull(e, fn.overNothing === null ? count.isZero() : undefined, () =>
    fn.result(
      e,
      state.map((slot) => slot.get()),
      exact({ min: 0n, max: MAX_ELEMENTS }, count),
      types,
    ),
  );
  return result.kind === 'text' ? copied(e, result) : result;
}

/** A short string lies inside the state, which the next list will use. */
function copied(e: Emitter, text: TextValue): TextValue {
  const pointer = e.allocate(text.length);
  copyBytes(e.f, pointer, text.pointer, text.length);
  return { kind: 'text', pointer, length: text.length, pinned: false, isNull: text.isNull };
}

/** Without a `name`, the second argument gives it. */
function overElements(name?: string): Overload {
  const first = name === undefined ? 2 : 1;
  const choiceFor = (args: readonly Expr[], timeZone?: string): Choice | undefined => {
    const element = args.length >= first ? listElement(args[0].type) : undefined;
    return element && choose(name ?? constantText(args[1]), element, args.slice(first), timeZone);
  };
  return {
    parameters: name === undefined ? ['ANY[]', 'name', '…'] : ['ANY[]'],
    resolve(args) {
      const choice = name === undefined || args.length === 1 ? choiceFor(args) : undefined;
      if (choice === undefined) return undefined;
      const [element, ...others] = choice.resolution.parameters;
      const rest = args.slice(1).map((arg) => others[choice.kept.indexOf(arg)] ?? arg.type);
      return { parameters: [listOf(element), ...rest], returns: choice.resolution.returns };
    },
    emit(e, args, call) {
      const { fn, kept, resolution } = required(choiceFor(call.args, e.timeZone), 'aggregate');
      const more = kept.map((arg, at) =>
        arg.kind === 'constant'
          ? e.constant(arg.value, resolution.parameters[at + 1])
          : args[call.args.indexOf(arg)],
      );
      const list = asList(args[0], call.args[0].type);
      const types = { args: [list.element, ...resolution.parameters.slice(1)], returns: call.type };
      return unlessNull(e, list.isNull, () => aggregate(e, fn, list, more, types));
    },
  };
}

/** Each aggregate that has a function of its own, with a list and what it gives for that. */
const SHORTHANDS: Record<string, readonly [list: string, result: string]> = {
  count: ['[1, NULL, 3]', '2'],
  sum: ['[1, NULL, 3]', '4'],
  avg: ['[1, NULL, 3]', '2.0'],
  product: ['[2, 3]', '6.0'],
  min: ['[2, 1, 3]', '1'],
  max: ['[2, 1, 3]', '3'],
  first: ['[2, 1, 3]', '2'],
  last: ['[2, 1, 3]', '3'],
  any_value: ['[NULL, 1, 3]', '1'],
  median: ['[1, 2, 9]', '2.0'],
  mode: ['[1, 2, 2]', '2'],
  mad: ['[1, 2, 9]', '1.0'],
  string_agg: ["['a', 'b']", 'a,b'],
  histogram: ['[1, 2, 2]', '{1=1, 2=2}'],
  approx_count_distinct: ['[1, 2, 2]', '2'],
  entropy: ['[1, 2]', '1.0'],
  bool_and: ['[true, false]', 'false'],
  bool_or: ['[true, false]', 'true'],
  bit_and: ['[6, 3]', '2'],
  bit_or: ['[6, 3]', '7'],
  bit_xor: ['[6, 3]', '5'],
  var_pop: ['[1, 3]', '1.0'],
  var_samp: ['[1, 3]', '2.0'],
  stddev_pop: ['[1, 3]', '1.0'],
  stddev_samp: ['[1, 2, 3]', '1.0'],
  sem: ['[1, 1, 3, 3]', '0.5'],
  skewness: ['[1, 2, 3]', '0.0'],
  kurtosis: ['[1, 1, 3, 3]', '-6.0'],
  kurtosis_pop: ['[1, 1, 3, 3]', '-2.0'],
};

export const AGGREGATING_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('list_aggregate', [overElements()], {
    ...constantAt(1),
    ...alsoArray('list_aggregate', 'list_aggr', 'array_aggr', 'aggregate'),
    strict: false,
    canFail: true,
    about: "The named aggregate of the elements. Any further arguments are the aggregate's.",
    example: ["list_aggregate([1, 2, 3], 'quantile_cont', 0.25)", '1.5'],
  }),
  ...Object.entries(SHORTHANDS).map(([name, [list, result]]) =>
    scalar(`list_${name}`, [overElements(name)], {
      canFail: true,
      about: `\`${name}\` of the elements.`,
      example: [`list_${name}(${list})`, result],
    }),
  ),
];
