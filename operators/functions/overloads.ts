/** Builds a scalar function from a list of overloads, each a signature beside its code. */
import {
  adapts,
  BIGINT,
  BLOB,
  BOOLEAN,
  type Call,
  constant,
  convertsImplicitly,
  DATE,
  DOUBLE,
  type Expr,
  FLOAT,
  HUGEINT,
  INTEGER,
  INTERVAL,
  isNumeric,
  isUntypedString,
  type Range,
  rangeOfType,
  required,
  type Resolution,
  sameType,
  SqlError,
  type SqlType,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  UHUGEINT,
  unsigned,
  UUID,
  VARCHAR,
} from '../../planner/index.ts';
import {
  type Emitter,
  type ExactValue,
  expect,
  type FloatValue,
  unpack,
  type Value,
  type ValueOf,
} from '../values/index.ts';
import type { F64, I32 } from '../wasm/index.ts';
import { Checks } from './checked.ts';
import type { ScalarFunction } from './definition.ts';

/** A call, with the means to make it fail. */
export interface CallSite extends Call {
  readonly checks: Checks;
}

export type Emit<Args> = (e: Emitter, args: Args, call: CallSite) => Value;

export interface Overload {
  /** For error messages. */
  readonly parameters: readonly string[];
  readonly resolve: (args: readonly Expr[]) => Resolution | undefined;
  readonly emit: Emit<readonly Value[]>;
}

export const TYPES = {
  BOOLEAN,
  INTEGER,
  BIGINT,
  UBIGINT: unsigned(64),
  HUGEINT,
  UHUGEINT,
  FLOAT,
  DOUBLE,
  VARCHAR,
  BLOB,
  UUID,
  DATE,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  INTERVAL,
};

export type TypeName = keyof typeof TYPES;

type KindOf<Name> = Name extends 'VARCHAR' | 'BLOB'
  ? 'text'
  : Name extends 'FLOAT' | 'DOUBLE'
    ? 'float'
    : Name extends 'INTERVAL'
      ? 'interval'
      : Name extends 'BOOLEAN'
        ? 'boolean'
        : 'exact';

export type Arguments<Names extends readonly TypeName[]> = {
  readonly [Index in keyof Names]: ValueOf<KindOf<Names[Index]>>;
};

/** An overload with fixed types. It takes any arguments that convert to them implicitly. */
export function takes<const Names extends readonly TypeName[]>(
  names: Names,
  returns: SqlType,
  emit: Emit<Arguments<Names>>,
): Overload {
  const parameters = names.map((name): SqlType => TYPES[name]);
  const accepts = (args: readonly Expr[]): boolean =>
    args.length === parameters.length && args.every((arg, at) => convertsImplicitly(arg, parameters[at]));
  return {
    parameters: names,
    resolve: (args) => (accepts(args) ? { parameters, returns } : undefined),
    emit: (e, args, call) => emit(e, args as Arguments<Names>, call),
  };
}

/** An overload for exact numbers, whose types `resolve` works out from the arguments'. */
export function takesExact(
  parameters: readonly string[],
  resolve: Overload['resolve'],
  emit: Emit<readonly ExactValue[]>,
): Overload {
  const isExact = ({ type }: Expr): boolean => ['integer', 'decimal', 'null'].includes(type.kind);
  return {
    parameters,
    resolve: (args) => (args.length === parameters.length && args.every(isExact) ? resolve(args) : undefined),
    emit: (e, args, call) =>
      emit(
        e,
        args.map((arg) => expect('exact', arg)),
        call,
      ),
  };
}

/** An overload for any numbers. It works in FLOAT if it is given one and no DOUBLE, and else in DOUBLE. */
export function takesFloats(
  count: number,
  compute: (e: Emitter, args: readonly F64[], call: CallSite) => F64,
): Overload {
  return {
    parameters: Array.from({ length: count }, () => 'DOUBLE'),
    resolve(args) {
      const has = (type: SqlType): boolean => args.some((arg) => sameType(arg.type, type));
      const accepts = (arg: Expr): boolean =>
        isNumeric(arg.type) || arg.type.kind === 'null' || (isUntypedString(arg) && has(DOUBLE));
      if (args.length !== count || !args.every(accepts)) return undefined;
      return allOfType(args, has(FLOAT) && !has(DOUBLE) ? FLOAT : DOUBLE);
    },
    emit(e, args, call) {
      const numbers = args.map((arg) => expect('float', arg).number);
      return floatValue(e, compute(e, numbers, call), call.type);
    },
  };
}

export function allOfType(args: readonly Expr[], type: SqlType, returns = type): Resolution {
  return { parameters: args.map(() => type), returns };
}

/** The same overload, for fewer calls. `test` sees only those that the overload takes. */
export function onlyIf(overload: Overload, test: (args: readonly Expr[]) => boolean): Overload {
  return {
    ...overload,
    resolve(args) {
      const resolution = overload.resolve(args);
      return resolution && test(args) ? resolution : undefined;
    },
  };
}

/** The same overload, for two arguments in the other order. */
export function swapped({ parameters, resolve, emit }: Overload): Overload {
  return {
    parameters: parameters.toReversed(),
    resolve(args) {
      const resolution = resolve(args.toReversed());
      return resolution && { ...resolution, parameters: resolution.parameters.toReversed() };
    },
    emit: (e, args, call) => emit(e, args.toReversed(), { ...call, args: call.args.toReversed() }),
  };
}

export type Traits = Partial<
  Pick<
    ScalarFunction,
    'aliases' | 'about' | 'example' | 'strict' | 'volatile' | 'canFail' | 'canFailWith' | 'readsConstant'
  >
>;

export const CAN_FAIL: Traits = { canFail: true };

/** For a function that only these arguments can fail. A bad constant there is the query's fault, and no row's. */
export function canFailIfVarying(...positions: number[]): Traits {
  return {
    canFailWith: (args) => args.some(({ kind }, at) => kind !== 'constant' && positions.includes(at)),
  };
}

/** For arguments that are read while compiling, such as a format. Any constant expression will then do. */
export function constantAt(...positions: number[]): Traits {
  return { readsConstant: (position) => positions.includes(position) };
}

/**
 * The first overload that takes the arguments wins, so list the narrow before the general. It must win again
 * once they are cast, which is how `emit` finds it.
 */
export function scalar(name: string, overloads: readonly Overload[], traits: Traits = {}): ScalarFunction {
  const choose = (args: readonly Expr[]): Overload | undefined =>
    overloads.find((overload) => overload.resolve(args) !== undefined);
  return {
    name,
    strict: true,
    volatile: false,
    canFail: false,
    ...traits,
    forms: overloads.map(({ parameters }) => `${name}(${parameters.join(', ')})`),
    resolve: (args) =>
      args.some(isUntypedString) ? resolveWithStrings(name, overloads, args) : choose(args)?.resolve(args),
    emit(e, args, call) {
      const overload = required(choose(call.args), `overload of ${name}`);
      return overload.emit(e, args, { ...call, checks: new Checks(e, args, call) });
    },
  };
}

/** A string literal can be read as any type, so the order of the overloads must not be what picks one. */
function resolveWithStrings(
  name: string,
  overloads: readonly Overload[],
  args: readonly Expr[],
): Resolution | undefined {
  const resolveAll = (given: readonly Expr[]): Resolution[] =>
    overloads.flatMap((overload) => overload.resolve(given) ?? []);
  let candidates = resolveAll(args);
  const open: number[] = [];
  for (const [index, arg] of args.entries()) {
    if (!isUntypedString(arg)) continue;
    const asText = candidates.filter(({ parameters }) => sameType(parameters[index], VARCHAR));
    if (asText.length > 0) candidates = asText;
    else open.push(index);
  }
  const isAgreed = (index: number): boolean =>
    candidates.every(({ parameters }) => sameType(parameters[index], candidates[0].parameters[index]));
  const isSettled = candidates.length > 0 && open.every(isAgreed);
  // Beside a number, `'5'` is meant as one, and must not quietly become five seconds.
  const number = args.find(({ type }) => isNumeric(type));
  const isOperator = !/^\w/.test(name);
  if (number !== undefined && (!isSettled || (isOperator && open.length > 0))) {
    const numbers = args.map((arg) => spelledNumber(arg, isOperator ? number.type : INTEGER));
    const [asNumbers] = resolveAll(args.map((arg, index) => numbers[index] ?? arg));
    if (asNumbers && numbers.some(Boolean)) return asNumbers;
  }
  if (open.every(isAgreed)) return candidates[0];
  throw new SqlError('QUERY_VALIDATION', `Cannot tell the type of the string given to ${name}`, {
    hint: "Give it one, as in DATE '2024-02-29' or INTERVAL '1 day'.",
  });
}

/** A stand-in for a string literal that spells a number, of a type that drops none of its digits. */
function spelledNumber(arg: Expr, beside: SqlType): Expr | undefined {
  const text = isUntypedString(arg) ? constantText(arg)?.trim() : undefined;
  if (text === undefined || !/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text)) return undefined;
  if (beside.kind === 'integer' && /^[+-]?\d{1,38}$/.test(text)) {
    const literal: Expr = { ...constant(BigInt(text), HUGEINT), untyped: true };
    return { ...literal, type: [INTEGER, BIGINT].find((type) => adapts(literal, type)) ?? HUGEINT };
  }
  return constant(Number(text), beside.kind === 'float' ? beside : DOUBLE);
}

/** Every value of the call's result type, which is exact. */
export function resultLimit(call: Call): Range {
  return required(rangeOfType(call.type), 'range');
}

export function booleanValue(e: Emitter, bit: I32): Value {
  return { kind: 'boolean', bit: e.f.let(bit) };
}

/** A FLOAT is held as a double that a 32-bit float can represent. */
export function floatValue(e: Emitter, number: F64, type: SqlType = DOUBLE): FloatValue {
  const isSingle = type.kind === 'float' && type.bits === 32;
  return { kind: 'float', number: e.f.let(isSingle ? number.toFloat() : number) };
}

export function constantText(expr: Expr): string | undefined {
  return expr.kind === 'constant' && typeof expr.value === 'string' ? expr.value : undefined;
}

export function isListOfText({ type }: Expr): boolean {
  return type.kind === 'list' && ['varchar', 'null'].includes(type.element.kind);
}

/** Undefined unless the list is a constant that holds only strings. */
export function constantTexts(list: Expr): string[] | undefined {
  const elements: unknown = list.kind === 'constant' ? unpack(list.value, list.type) : undefined;
  return Array.isArray(elements) && elements.every((text) => typeof text === 'string') ? elements : undefined;
}

/** For arguments that a function can never take. */
export function badArgument(message: string, hint?: string): SqlError {
  return new SqlError('QUERY_VALIDATION', message, { hint });
}
