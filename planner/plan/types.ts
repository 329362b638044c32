import { SqlError } from '../errors.ts';
import { RESERVED } from '../sql/keywords.ts';
import { quotedUnlessPlain } from '../sql/quoting.ts';

export interface IntegerType {
  readonly kind: 'integer';
  readonly bits: 8 | 16 | 32 | 64 | 128;
  readonly signed: boolean;
}

export interface DecimalType {
  readonly kind: 'decimal';
  readonly precision: number;
  readonly scale: number;
}

export interface ListType {
  readonly kind: 'list';
  readonly element: SqlType;
}

export interface StructType {
  readonly kind: 'struct';
  /** At least one. Those of a row value, `(1, 2)`, have empty names. */
  readonly fields: readonly { readonly name: string; readonly type: SqlType }[];
}

export interface MapType {
  readonly kind: 'map';
  readonly key: SqlType;
  readonly value: SqlType;
}

export type SqlType =
  /** The type of a bare NULL, which converts to every other. */
  | { readonly kind: 'null' }
  | { readonly kind: 'boolean' }
  | IntegerType
  | DecimalType
  | { readonly kind: 'float'; readonly bits: 32 | 64 }
  /** JSON is text that has been checked. */
  | { readonly kind: 'varchar'; readonly json?: true }
  | { readonly kind: 'blob' }
  /** Held as a signed number, with its top bit flipped. */
  | { readonly kind: 'uuid' }
  /** Held as a UUID is, so that it sorts as it should. Code for the other integers must not take it for one. */
  | { readonly kind: 'uhugeint' }
  | { readonly kind: 'time' }
  | { readonly kind: 'date' }
  /** A zoned timestamp is an instant, shown in UTC. */
  | { readonly kind: 'timestamp'; readonly zoned: boolean }
  | { readonly kind: 'interval' }
  | ListType
  | StructType
  | MapType;

export const MAX_PRECISION = 38;
/** A UUID or a UHUGEINT is this much more than the number that holds it. */
export const UNSIGNED_BIAS = 2n ** 127n;

export const NULL: SqlType = { kind: 'null' };
export const BOOLEAN: SqlType = { kind: 'boolean' };
export const TINYINT: IntegerType = { kind: 'integer', bits: 8, signed: true };
export const SMALLINT: IntegerType = { kind: 'integer', bits: 16, signed: true };
export const INTEGER: IntegerType = { kind: 'integer', bits: 32, signed: true };
export const BIGINT: IntegerType = { kind: 'integer', bits: 64, signed: true };
export const HUGEINT: IntegerType = { kind: 'integer', bits: 128, signed: true };
export const UHUGEINT: SqlType = { kind: 'uhugeint' };
export const FLOAT: SqlType = { kind: 'float', bits: 32 };
export const DOUBLE: SqlType = { kind: 'float', bits: 64 };
export const VARCHAR: SqlType = { kind: 'varchar' };
export const JSON_TYPE: SqlType = { kind: 'varchar', json: true };
export const BLOB: SqlType = { kind: 'blob' };
export const UUID: SqlType = { kind: 'uuid' };
export const TIME: SqlType = { kind: 'time' };
export const DATE: SqlType = { kind: 'date' };
export const TIMESTAMP: SqlType = { kind: 'timestamp', zoned: false };
export const TIMESTAMPTZ: SqlType = { kind: 'timestamp', zoned: true };
export const INTERVAL: SqlType = { kind: 'interval' };

export function decimal(precision: number, scale: number): DecimalType {
  return { kind: 'decimal', precision, scale };
}

export function unsigned(bits: 8 | 16 | 32 | 64): IntegerType {
  return { kind: 'integer', bits, signed: false };
}

/** Each statement may wrap or double a type, and all code that follows one recurses over every part. */
const MAX_TYPE = { depth: 512, parts: 100_000 };

const extents = new WeakMap<SqlType, typeof MAX_TYPE>();

function partsOf(type: ListType | StructType | MapType): SqlType[] {
  if (type.kind === 'struct') return type.fields.map((field) => field.type);
  return type.kind === 'list' ? [type.element] : [type.key, type.value];
}

function extentOf(type: ListType | StructType | MapType): typeof MAX_TYPE {
  const parts = partsOf(type);
  const extent = { depth: 1, parts: parts.length };
  for (const part of parts.filter(isNested)) {
    const inner = extents.get(part) ?? extentOf(part);
    extents.set(part, inner);
    extent.depth = Math.max(extent.depth, 1 + inner.depth);
    extent.parts += inner.parts;
  }
  return extent;
}

function withinLimits<Type extends ListType | StructType | MapType>(type: Type): Type {
  const { depth, parts } = extentOf(type);
  if (depth > MAX_TYPE.depth)
    throw new SqlError('LIMIT_EXCEEDED', `A type is nested more than ${MAX_TYPE.depth} deep`);
  if (parts > MAX_TYPE.parts)
    throw new SqlError('LIMIT_EXCEEDED', `A type has more than ${MAX_TYPE.parts} parts`);
  return type;
}

export function listOf(element: SqlType): ListType {
  return withinLimits({ kind: 'list', element });
}

export function structOf(fields: StructType['fields']): StructType {
  return withinLimits({ kind: 'struct', fields });
}

export function mapOf(key: SqlType, value: SqlType): MapType {
  return withinLimits({ kind: 'map', key, value });
}

/** A map is a list of its entries. */
export function elementOf(type: ListType | MapType): SqlType {
  if (type.kind === 'list') return type.element;
  const fields = [
    { name: 'key', type: type.key },
    { name: 'value', type: type.value },
  ];
  return { kind: 'struct', fields };
}

export function isNested(type: SqlType): type is ListType | StructType | MapType {
  return type.kind === 'list' || type.kind === 'struct' || type.kind === 'map';
}

/** A row value, `(1, 2)`: its fields go by position. */
export function isUnnamed(type: StructType): boolean {
  return type.fields[0].name === '';
}

export function isJson(type: SqlType): boolean {
  return type.kind === 'varchar' && type.json === true;
}

/** Names ignore case. It is -1 if there is no such field. */
export function fieldIndex(type: StructType, name: string): number {
  const wanted = name.toLowerCase();
  return type.fields.findIndex((field) => field.name.toLowerCase() === wanted);
}

/** The type for values that may be more than NULL, such as a stored column's later rows. */
export function withoutNullType(type: SqlType, instead: SqlType = INTEGER): SqlType {
  const filled = (part: SqlType): SqlType => withoutNullType(part, instead);
  if (type.kind === 'list') return listOf(filled(type.element));
  if (type.kind === 'map') return mapOf(filled(type.key), filled(type.value));
  if (type.kind !== 'struct') return type.kind === 'null' ? instead : type;
  return structOf(type.fields.map((field) => ({ name: field.name, type: filled(field.type) })));
}

/** Whether a value is a run of bytes of any length. */
export function isByteString(type: SqlType): boolean {
  return type.kind === 'varchar' || type.kind === 'blob' || isNested(type);
}

const INTEGER_NAMES = { 8: 'TINYINT', 16: 'SMALLINT', 32: 'INTEGER', 64: 'BIGINT', 128: 'HUGEINT' };

export function typeName(type: SqlType): string {
  switch (type.kind) {
    case 'integer':
      return (type.signed ? '' : 'U') + INTEGER_NAMES[type.bits];
    case 'decimal':
      return `DECIMAL(${type.precision},${type.scale})`;
    case 'float':
      return type.bits === 32 ? 'FLOAT' : 'DOUBLE';
    case 'timestamp':
      return type.zoned ? 'TIMESTAMP WITH TIME ZONE' : 'TIMESTAMP';
    case 'varchar':
      return type.json ? 'JSON' : 'VARCHAR';
    case 'list':
      return `${partName(type.element)}[]`;
    case 'struct': {
      const fields = type.fields.map((field) => fieldLabel(field.name) + partName(field.type));
      return `${isUnnamed(type) ? 'TUPLE' : 'STRUCT'}(${fields.join(', ')})`;
    }
    case 'map':
      return `MAP(${partName(type.key)}, ${partName(type.value)})`;
    default:
      return type.kind.toUpperCase();
  }
}

function partName(type: SqlType): string {
  return type.kind === 'null' ? '"NULL"' : typeName(type);
}

function fieldLabel(name: string): string {
  return name === '' ? '' : `${quotedUnlessPlain(name, (word) => RESERVED.has(word))} `;
}

export function sameType(a: SqlType, b: SqlType): boolean {
  return a === b || (a.kind === b.kind && typeName(a) === typeName(b));
}

export const MICROS_A_DAY = 86_400_000_000n;

export function isIntegerOrDecimal({ kind }: SqlType): boolean {
  return kind === 'integer' || kind === 'decimal';
}

export function isNumeric(type: SqlType): boolean {
  return type.kind === 'integer' || type.kind === 'decimal' || type.kind === 'float';
}

export function scaleOf(type: SqlType): number {
  return type.kind === 'decimal' ? type.scale : 0;
}

export interface Interval {
  readonly months: number;
  readonly days: number;
  readonly micros: bigint;
}

/**
 * One SQL value. Every *exact* type is a bigint: an integer, a decimal without its point, a date in
 * days since 1970 or a time or timestamp in microseconds. Only FLOAT and DOUBLE are numbers. A BLOB is its bytes,
 * and a list, struct or map is bytes that the planner does not look into.
 */
export type Datum = null | boolean | bigint | number | string | Interval | Uint8Array;

export function isInterval(datum: Datum): datum is Interval {
  return typeof datum === 'object' && datum !== null && 'micros' in datum;
}

/** Inclusive bounds on the values of an exact type. */
export interface Range {
  readonly min: bigint;
  readonly max: bigint;
}

export function signedRange(bits: number): Range {
  const half = 1n << BigInt(bits - 1);
  return { min: -half, max: half - 1n };
}

/** Every value that the type can hold, or undefined if it is not exact. */
export function rangeOfType(type: SqlType): Range | undefined {
  switch (type.kind) {
    case 'null':
      return { min: 0n, max: 0n };
    case 'integer':
      return type.signed ? signedRange(type.bits) : { min: 0n, max: (1n << BigInt(type.bits)) - 1n };
    case 'decimal': {
      const max = 10n ** BigInt(type.precision) - 1n;
      return { min: -max, max };
    }
    case 'date':
      return signedRange(32);
    case 'timestamp':
      return signedRange(64);
    case 'time':
      return { min: 0n, max: MICROS_A_DAY };
    case 'uuid':
    case 'uhugeint':
      return signedRange(128);
    default:
      return undefined;
  }
}

export function rangeContains(outer: Range, inner: Range): boolean {
  return outer.min <= inner.min && inner.max <= outer.max;
}

export function rangeUnion(a: Range, b: Range): Range {
  return { min: a.min < b.min ? a.min : b.min, max: a.max > b.max ? a.max : b.max };
}

/** Undefined when the ranges share no value. */
export function rangeIntersection(a: Range, b: Range): Range | undefined {
  const min = a.min > b.min ? a.min : b.min;
  const max = a.max < b.max ? a.max : b.max;
  return min <= max ? { min, max } : undefined;
}
