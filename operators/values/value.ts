import { internalError, type Range, rangeContains } from '../../planner/index.ts';
import { type Dictionary, INT64_RANGE, type Shape } from '../memory/index.ts';
import { type F64, type I32, type I64, i32 } from '../wasm/index.ts';

interface Nullable {
  /** 0 or 1; absent when the value is never NULL. What lies under a NULL is as for a `Vector`. */
  readonly isNull?: I32;
}

export interface BooleanValue extends Nullable {
  readonly kind: 'boolean';
  /** 0 or 1. */
  readonly bit: I32;
}

/** The range is a promise: widths, overflow checks and direct indexing all rest on it. */
export interface ExactValue extends Nullable {
  readonly kind: 'exact';
  readonly range: Range;
  readonly low: I64;
  /** Present exactly when the range needs more than 64 bits. */
  readonly high?: I64;
}

export interface FloatValue extends Nullable {
  readonly kind: 'float';
  readonly number: F64;
}

/** The bytes stay put while the batch is in flight. Up to 16 bytes past them may be read. */
export interface TextValue extends Nullable {
  readonly kind: 'text';
  readonly pointer: I32;
  readonly length: I32;
  readonly pinned: boolean;
  /** The address of a view of this very string, if there is one. */
  readonly view?: I32;
}

export interface CodedValue extends Nullable {
  readonly kind: 'coded';
  readonly code: I32;
  readonly dictionary: Dictionary;
}

export interface IntervalValue extends Nullable {
  readonly kind: 'interval';
  readonly months: I32;
  readonly days: I32;
  readonly micros: I64;
}

export interface TupleValue extends Nullable {
  readonly kind: 'tuple';
  readonly fields: readonly Value[];
}

/** A SQL value while code is being generated. Its parts are variables or constants: cheap to use twice. */
export type Value =
  BooleanValue | ExactValue | FloatValue | TextValue | CodedValue | IntervalValue | TupleValue;

export type ValueOf<Kind extends Value['kind']> = Extract<Value, { kind: Kind }>;

export function expect<Kind extends Value['kind']>(kind: Kind, value: Value): ValueOf<Kind> {
  if (value.kind !== kind) throw internalError(`Expected a ${kind} value, not ${value.kind}`);
  return value as ValueOf<Kind>;
}

export function isWide(range: Range): boolean {
  return !rangeContains(INT64_RANGE, range);
}

/** Adds or drops the high half, as the range requires. */
export function exact(range: Range, low: I64, high?: I64): ExactValue {
  return isWide(range)
    ? { kind: 'exact', range, low, high: high ?? low.shr(63) }
    : { kind: 'exact', range, low };
}

export function highOf(value: ExactValue): I64 {
  return value.high ?? value.low.shr(63);
}

export function nullFlag(value: Value): I32 {
  return value.isNull ?? i32(0);
}

/** Undefined when none can be NULL. */
export function anyNull(values: readonly Value[]): I32 | undefined {
  const flags = values.flatMap((value) => value.isNull ?? []);
  return flags.length === 0 ? undefined : flags.reduce((a, b) => a.or(b));
}

/** TRUE, and so neither FALSE nor NULL. */
export function isTrue(value: Value): I32 {
  const { bit, isNull } = expect('boolean', value);
  return isNull === undefined ? bit : bit.gtU(isNull);
}

export function shapeOf(value: Value): Shape {
  const nullable = value.isNull !== undefined;
  switch (value.kind) {
    case 'exact':
      return { kind: 'exact', nullable, range: value.range };
    case 'text':
      return { kind: 'text', nullable, pinned: value.pinned };
    case 'coded':
      return { kind: 'coded', nullable, dictionary: value.dictionary };
    case 'tuple':
      return { kind: 'tuple', nullable, fields: value.fields.map(shapeOf) };
    default:
      return { kind: value.kind, nullable };
  }
}
