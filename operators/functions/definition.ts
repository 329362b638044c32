import type {
  AggregateSignature,
  Call,
  Constant,
  Datum,
  ScalarSignature,
  SqlType,
} from '../../planner/index.ts';
import type { Shape } from '../memory/index.ts';
import type { Emitter, TextValue, Value } from '../values/index.ts';
import type { I32, I64 } from '../wasm/index.ts';
import type { Task } from './aggregates/task.ts';

/** The function reference is generated from these, and each example runs as a test. */
export interface Documented {
  readonly aliases?: readonly string[];
  /** One or two sentences, in Markdown. */
  readonly about?: string;
  /** An expression, or for an aggregate `expression FROM …`, and the text that it gives. */
  readonly example?: readonly [sql: string, result: string];
}

/** A section of the function reference. */
export interface Family {
  readonly title: string;
  /** What holds for all of them, in Markdown. */
  readonly notes?: string;
  readonly functions: readonly (ScalarFunction | AggregateFunction)[];
}

export interface ScalarFunction extends ScalarSignature, Documented {
  /**
   * Text arguments are never coded. If the function is strict, no argument is NULL either.
   * `call` tells the types, and which arguments are constants.
   */
  emit(e: Emitter, args: readonly Value[], call: Call): Value;
}

/** A function whose arguments may be very many, and which can then be applied to a few at a time. */
export interface DivisibleFunction extends ScalarFunction {
  /** The result for constants, which needs no code. */
  ofConstants(args: readonly Constant[], returns: SqlType): Datum;
  /** The whole result, from those for each run of the arguments. */
  join(e: Emitter, parts: readonly Value[]): Value;
}

/** Emits the lambda's body for these parameters, of which it may use only the first few. */
export type Apply = (parameters: readonly Value[]) => Value;

export interface LambdaFunction extends ScalarFunction {
  /** `args` leaves out the captures. */
  emitApplying(e: Emitter, args: readonly Value[], apply: Apply, call: Call): Value;
}

/** One field of one group's running state. */
export interface Slot {
  readonly shape: Shape;
  /** Lasts as long as the state. A state that grows allocates here. */
  readonly heap: I32;
  get(): Value;
  /** Keeps its own copy of a string. */
  set(value: Value): void;
}

/**
 * What an aggregate keeps for a group, beside the count of rows, which is kept for it.
 * Calls that have the same accumulator and arguments share one state, as `sum(x)` and `avg(x)` do.
 */
export interface Accumulator {
  readonly name: string;
  /** Every field starts as zeros, and none is nullable. No group has more than `maxRows` rows. */
  fields(args: readonly Shape[], maxRows: bigint): Shape[];
  /** No argument is coded, and without `keepsNulls` none is NULL. `count` rows came before this one. */
  update(e: Emitter, state: readonly Slot[], args: readonly Value[], count: I64): void;
  /** Adds in another state, whose `otherCount` rows, at least one, count as coming after. It keeps no part of it. */
  merge(e: Emitter, state: readonly Slot[], other: readonly Value[], count: I64, otherCount: I64): void;
  /**
   * Set when the fields point into the heap, and so cannot be copied. It gives the state as one string, which
   * can cross to another thread and which `merge` takes in place of the fields. These depend on no shape.
   */
  flatten?(e: Emitter, state: readonly Value[]): TextValue;
  /** With `flatten`: its size has a limit, however many rows it takes. */
  readonly isBounded?: true;
}

export interface AggregateFunction extends AggregateSignature, Documented {
  /** Absent when the count is all that is needed. */
  readonly accumulator?: Accumulator;
  /** In place of `accumulator`, for one that depends on the arguments' types. `accumulatorOf` reads either. */
  accumulatorFor?(types: readonly SqlType[]): Accumulator;
  /**
   * Called only for a group with rows, unless `overNothing` is not NULL. `count` is an exact value.
   * It leaves the state as it was. Given a task, it may pause.
   */
  result(e: Emitter, state: readonly Value[], count: Value, types: AggregateTypes, task?: Task): Value;
  /** Set on quantiles: the result, given the means to find any of the `count` values, at least one, by its rank. */
  fromSorted?(e: Emitter, nth: (index: I64) => Value, count: I64, types: AggregateTypes): Value;
  /** Its result is the most frequent value. */
  readonly isMode?: true;
  /** Its result is the entropy of the values. */
  readonly isEntropy?: true;
}

export function accumulatorOf(fn: AggregateFunction, types: readonly SqlType[]): Accumulator | undefined {
  return fn.accumulatorFor?.(types) ?? fn.accumulator;
}

export interface AggregateTypes {
  readonly args: readonly SqlType[];
  readonly returns: SqlType;
}
