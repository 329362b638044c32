/** Functions that apply a lambda to each element. `expressions/emit.ts` supplies the code of its body. */
import {
  BIGINT,
  BOOLEAN,
  type Call,
  commonTypeOf,
  decimal,
  type Expr,
  internalError,
  isNumeric,
  listOf,
  MAX_PRECISION,
  type Resolution,
  rangeOfType,
  SqlError,
  type SqlType,
  sameType,
} from '../../../planner/index.ts';
import {
  Choice,
  type Emitter,
  END_TAG,
  emitUnpack,
  exact,
  isTrue,
  nullFlag,
  unlessNull,
  type Value,
  whileElements,
} from '../../values/index.ts';
import { i32 } from '../../wasm/index.ts';
import { BytesBuilder } from '../bytes-builder.ts';
import type { Apply, Documented, LambdaFunction } from '../definition.ts';
import { asList, countValue, forEachValue, type List } from './elements.ts';
import { alsoArray, listElement, valueOfType } from './signatures.ts';

interface Definition extends Documented {
  readonly forms: readonly string[];
  readonly parameters: (element: SqlType, initial?: SqlType) => readonly SqlType[];
  readonly resolve: (element: SqlType, body: Expr, initial?: Expr) => Resolution | undefined;
  readonly emit: (e: Emitter, list: List, apply: Apply, call: Call, initial?: Value) => Value;
}

function withLambda(
  name: string,
  { forms, parameters, resolve, emit, ...documented }: Definition,
): LambdaFunction {
  return {
    name,
    ...documented,
    forms: forms.map((form) => `${name}(${form})`),
    strict: false,
    volatile: false,
    // The body may.
    canFail: true,
    lambdaParameters(list: SqlType, initial?: SqlType) {
      const element = listElement(list);
      return element && parameters(element, initial);
    },
    resolve(args) {
      const element = args.length >= 2 ? listElement(args[0].type) : undefined;
      const resolution = element && resolve(element, args[1], args.at(2));
      return resolution?.parameters.length === args.length ? resolution : undefined;
    },
    emit() {
      throw internalError(`${name} has no lambda`);
    },
    emitApplying: (e, [list, initial], apply, call) =>
      unlessNull(e, list.isNull, () => emit(e, asList(list, call.args[0].type), apply, call, initial)),
  };
}

/** Gives 1, 2, 3… as the code runs, after `passed`. */
function counter({ f }: Emitter, passed = 0): () => Value {
  const count = f.let(i32(passed));
  return () => {
    count.set(count.add(1));
    return countValue(f, count);
  };
}

function transform(e: Emitter, list: List, apply: Apply, call: Call): Value {
  const built = new BytesBuilder(e, list.length);
  const position = counter(e);
  const { element } = asList(list, call.type);
  forEachValue(e, list, (value) => built.add(apply([value, position()]), element));
  return built.list();
}

function filter(e: Emitter, list: List, apply: Apply): Value {
  const built = new BytesBuilder(e, list.length);
  const position = counter(e);
  forEachValue(e, list, (value, span) =>
    e.f.if(isTrue(apply([value, position()])), () => built.addSpan(span)),
  );
  return built.list();
}

/** A copy of the value, of which nothing is promised but its type. */
function unconstrained(e: Emitter, value: Value, type: SqlType): Value {
  const copy = new Choice(e);
  copy.set({ ...value, isNull: nullFlag(value) });
  const result = copy.result();
  if (result.kind === 'text') return { ...result, pinned: false };
  const range = rangeOfType(type);
  return result.kind === 'exact' && range
    ? { ...exact(range, result.low, result.high), isNull: result.isNull }
    : result;
}

function reduce(e: Emitter, list: List, apply: Apply, { type, lambda }: Call, initial?: Value): Value {
  const { f } = e;
  if (lambda && !sameType(lambda.parameters[0].type, type))
    throw new SqlError('NOT_SUPPORTED', "The lambda of list_reduce must give its first parameter's type", {
      hint: 'Cast the list, or the first value, to that type.',
    });
  const at = f.let(list.pointer);
  if (initial === undefined)
    f.if(at.loadU8().eq(END_TAG), () => e.fail('Cannot reduce an empty list without a first value'));
  const running = new Choice(e);
  running.set(unconstrained(e, initial ?? emitUnpack(e, at, type), type));
  const position = counter(e, initial === undefined ? 1 : 0);
  whileElements(f, at, () =>
    running.set(
      apply([unconstrained(e, running.result(), type), emitUnpack(e, at, list.element), position()]),
    ),
  );
  return running.result();
}

/** A running decimal gets every digit, since each sum would otherwise ask for one more. */
function runningType(start: SqlType, body: Expr): SqlType | undefined {
  const type = commonTypeOf([valueOfType(start), body]);
  if (type?.kind !== 'decimal' || sameType(type, start)) return type;
  return start.kind === 'decimal' && start.precision === MAX_PRECISION
    ? start
    : decimal(MAX_PRECISION, type.scale);
}

export const LAMBDA_FUNCTIONS: readonly LambdaFunction[] = [
  withLambda('list_transform', {
    ...alsoArray('list_transform', 'list_apply', 'array_apply', 'apply'),
    about: 'The list of what the lambda gives for each element. A second parameter is its position.',
    example: ['list_transform([10, 20], lambda x, i: x + i)', '[11, 22]'],
    forms: ['T[], lambda'],
    parameters: (element) => [element, BIGINT],
    resolve: (element, { type }) => ({ parameters: [listOf(element), type], returns: listOf(type) }),
    emit: transform,
  }),
  withLambda('list_filter', {
    ...alsoArray('list_filter', 'filter'),
    about: 'The elements for which the lambda is true. A second parameter is the position.',
    example: ['list_filter([1, 5, NULL, 7], lambda x: x > 2)', '[5, 7]'],
    forms: ['T[], lambda'],
    parameters: (element) => [element, BIGINT],
    resolve: (element, { type }) =>
      isNumeric(type) || ['boolean', 'null', 'varchar'].includes(type.kind)
        ? { parameters: [listOf(element), BOOLEAN], returns: listOf(element) }
        : undefined,
    emit: filter,
  }),
  withLambda('list_reduce', {
    ...alsoArray('list_reduce', 'reduce'),
    about:
      'Folds the list from the left. The lambda takes the result so far, the next element and, if wanted, its position. Without a first value it starts from the first element, and an empty list is an error.',
    example: ['list_reduce([1, 2, 3], lambda total, x: total * 10 + x)', '123'],
    forms: ['T[], lambda', 'T[], lambda, first'],
    parameters: (element, initial) => [initial ?? element, element, BIGINT],
    resolve(element, body, initial) {
      const type = runningType(initial?.type ?? element, body);
      const parameters = type && (initial ? [listOf(element), type, type] : [listOf(type), type]);
      return type && parameters && { parameters, returns: type };
    },
    emit: reduce,
  }),
];
