/**
 * How a column's values are held, in memory and in generated code. A SQL type has many shapes: what is
 * known about the values picks the cheapest. Shapes are plain data, so they can be sent to a thread.
 */
import {
  type Datum,
  type Range,
  rangeContains,
  rangeOfType,
  rangeUnion,
  required,
  type SqlType,
  signedRange,
} from '../../planner/index.ts';

/**
 * `[length:4][bytes:12]` for a string of up to 12 bytes, padded with zeros;
 * `[length:4][first bytes:4][unused:4][address:4]` for a longer one. For VARCHAR, always valid UTF-8.
 */
export const VIEW_BYTES = 16;
export const INLINE_BYTES = 12;

/** An array of views, of distinct strings, that outlives the query. It has at least one entry. */
export interface Dictionary {
  readonly address: number;
  readonly size: number;
}

export type Shape = { readonly nullable: boolean } & (
  | { readonly kind: 'boolean' }
  /** Integers, decimals, dates and timestamps: signed, in the fewest of 1, 2, 4, 8 or 16 bytes that hold the range. */
  | { readonly kind: 'exact'; readonly range: Range }
  /** Eight bytes, for FLOAT too. */
  | { readonly kind: 'float' }
  /** Pinned bytes last as long as the query, so a copy of the view is a copy of the string. */
  | { readonly kind: 'text'; readonly pinned: boolean }
  /** Text, as a position in a dictionary. */
  | { readonly kind: 'coded'; readonly dictionary: Dictionary }
  /** `[months:4][days:4][microseconds:8]`. */
  | { readonly kind: 'interval' }
  /** Fields side by side, none of them nullable: the state of an aggregate. */
  | { readonly kind: 'tuple'; readonly fields: readonly Shape[] }
);

export type ExactWidth = 1 | 2 | 4 | 8 | 16;

export const INT64_RANGE = signedRange(64);
export const INT128_RANGE = signedRange(128);

export function exactWidth({ min, max }: Range): ExactWidth {
  if (min >= -128 && max < 128) return 1;
  if (min >= -32768 && max < 32768) return 2;
  if (min >= -2147483648 && max < 2147483648) return 4;
  return rangeContains(INT64_RANGE, { min, max }) ? 8 : 16;
}

export function codeWidth(dictionary: Dictionary): 1 | 2 {
  return dictionary.size <= 128 ? 1 : 2;
}

/** Bytes a value, apart from its NULL flag. */
export function widthOf(shape: Shape): number {
  switch (shape.kind) {
    case 'boolean':
      return 1;
    case 'exact':
      return exactWidth(shape.range);
    case 'float':
      return 8;
    case 'text':
    case 'interval':
      return 16;
    case 'coded':
      return codeWidth(shape.dictionary);
    case 'tuple':
      return shape.fields.reduce((width, field) => width + widthOf(field), 0);
  }
}

/** The shape for a type when nothing is known but, perhaps, a range. */
export function shapeOfType(type: SqlType, nullable: boolean, range?: Range): Shape {
  switch (type.kind) {
    case 'boolean':
    case 'float':
    case 'interval':
      return { kind: type.kind, nullable };
    case 'varchar':
    case 'blob':
    case 'list':
    case 'struct':
    case 'map':
      return { kind: 'text', nullable, pinned: false };
    default:
      return { kind: 'exact', nullable, range: range ?? required(rangeOfType(type), 'range') };
  }
}

export function shapeOfData(type: SqlType, data: readonly Datum[]): Shape {
  let range: Range | undefined;
  for (const datum of data) {
    if (typeof datum === 'bigint')
      range = rangeUnion(range ?? { min: datum, max: datum }, { min: datum, max: datum });
  }
  return shapeOfType(type, data.includes(null), range ?? { min: 0n, max: 0n });
}

/** A shape that holds the values of both, which have one SQL type. */
export function shapeUnion(a: Shape, b: Shape): Shape {
  const nullable = a.nullable || b.nullable;
  if (a.kind === 'exact' && b.kind === 'exact')
    return { ...a, nullable, range: rangeUnion(a.range, b.range) };
  if (a.kind === 'coded' && b.kind === 'coded' && a.dictionary.address === b.dictionary.address) {
    return { ...(a.dictionary.size >= b.dictionary.size ? a : b), nullable };
  }
  if (a.kind === 'coded' || a.kind === 'text')
    return { kind: 'text', nullable, pinned: isPinned(a) && isPinned(b) };
  return { ...a, nullable };
}

function isPinned(shape: Shape): boolean {
  return shape.kind !== 'text' || shape.pinned;
}
