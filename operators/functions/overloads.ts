/** Builds a scalar function from a list of overloads, each a signature beside its code. */
import {
  BIGINT,
  type Call,
  convertsImplicitly,
  DATE,
  DOUBLE,
  type Expr,
  FLOAT,
  INTEGER,
  INTERVAL,
  type Resolution,
  required,
  type SqlType,
  TIMESTAMP,
  TIMESTAMPTZ,
  VARCHAR,
} from '../../planner/index.ts';
import type { Emitter, Value, ValueOf } from '../values/index.ts';
import type { F64, I32 } from '../wasm/index.ts';
import type { ScalarFunction } from './definition.ts';

export interface Overload {
  /** For error messages. */
  readonly parameters: readonly string[];
  readonly resolve: (args: readonly Expr[]) => Resolution | undefined;
  readonly emit: ScalarFunction['emit'];
}

const TYPES = { INTEGER, BIGINT, FLOAT, DOUBLE, VARCHAR, DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL };

export type TypeName = keyof typeof TYPES;

type KindOf<Name> = Name extends 'VARCHAR'
  ? 'text'
  : Name extends 'FLOAT' | 'DOUBLE'
    ? 'float'
    : Name extends 'INTERVAL'
      ? 'interval'
      : 'exact';

export type Arguments<Names extends readonly TypeName[]> = {
  readonly [Index in keyof Names]: ValueOf<KindOf<Names[Index]>>;
};

/** An overload with fixed types. It takes any arguments that convert to them implicitly. */
export function takes<const Names extends readonly TypeName[]>(
  names: Names,
  returns: SqlType,
  emit: (e: Emitter, args: Arguments<Names>, call: Call) => Value,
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

export type Traits = Partial<Pick<ScalarFunction, 'aliases' | 'strict' | 'volatile' | 'canFail'>>;

export const CAN_FAIL: Traits = { canFail: true };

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
    resolve: (args) => choose(args)?.resolve(args),
    emit: (e, args, call) => required(choose(call.args), `overload of ${name}`).emit(e, args, call),
  };
}

export function booleanValue(e: Emitter, bit: I32): Value {
  return { kind: 'boolean', bit: e.f.let(bit) };
}

/** A FLOAT is held as a double that a 32-bit float can represent. */
export function floatValue(e: Emitter, number: F64, type: SqlType = DOUBLE): Value {
  const isSingle = type.kind === 'float' && type.bits === 32;
  return { kind: 'float', number: e.f.let(isSingle ? number.toFloat() : number) };
}

export function constantText(expr: Expr): string | undefined {
  return expr.kind === 'constant' && typeof expr.value === 'string' ? expr.value : undefined;
}
