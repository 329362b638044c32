/** The one type of a column that files store in different ways, and how their values reach it. */
import {
  BLOB,
  commonType,
  DOUBLE,
  fieldIndex,
  isByteString,
  isNested,
  isUnnamed,
  listOf,
  mapOf,
  type Range,
  rangeIntersection,
  rangeOfType,
  type SqlType,
  type StructType,
  sameType,
  scaleOf,
  structOf,
  VARCHAR,
} from '../../../planner/index.ts';
import { DATE_RANGE, MICROS_A_DAY, TIMESTAMP_RANGE } from '../../functions/time/calendar.ts';

/** Writers put infinity just outside these. It must not pass for a day of the year 5881580. */
export const FINITE_RANGES: Partial<Record<SqlType['kind'], Range>> = {
  date: DATE_RANGE,
  timestamp: TIMESTAMP_RANGE,
};

/** The type of a column that two files store differently, if values convert to one. */
export function unifiedType(a: SqlType, b: SqlType): SqlType | undefined {
  if (sameType(a, b)) return a;
  if (a.kind === 'null' || b.kind === 'null') return a.kind === 'null' ? b : a;
  if (isNested(a) || isNested(b)) return unifiedNested(a, b);
  if (a.kind === 'uhugeint' || b.kind === 'uhugeint') return undefined;
  if (isByteString(a) && isByteString(b)) return a.kind === b.kind ? VARCHAR : BLOB;
  const common = commonType(a, b);
  if (a.kind === b.kind) return common;
  if (a.kind === 'boolean' || b.kind === 'boolean' || common?.kind === 'varchar') return undefined;
  return common?.kind === 'float' ? DOUBLE : common;
}

function unifiedNested(a: SqlType, b: SqlType): SqlType | undefined {
  if (a.kind === 'struct' && b.kind === 'struct') return unifiedStruct(a, b);
  if (a.kind === 'list' && b.kind === 'list') {
    const element = unifiedType(a.element, b.element);
    return element && listOf(element);
  }
  if (a.kind !== 'map' || b.kind !== 'map') return undefined;
  const [key, value] = [unifiedType(a.key, b.key), unifiedType(a.value, b.value)];
  return key && value && mapOf(key, value);
}

/** It has the fields of both. */
function unifiedStruct(a: StructType, b: StructType): SqlType | undefined {
  if (isUnnamed(a) !== isUnnamed(b)) return undefined;
  const fields = [...a.fields];
  for (const [index, field] of b.fields.entries()) {
    const match = matchingField(a, field.name, index);
    const type = match < 0 ? field.type : unifiedType(fields[match].type, field.type);
    if (type === undefined) return undefined;
    if (match < 0) fields.push(field);
    else fields[match] = { name: fields[match].name, type };
  }
  return structOf(fields);
}

/** Where a struct has another's field, or -1. Fields go by name, and those without one by position. */
export function matchingField(type: StructType, name: string, index: number): number {
  if (type.fields[index]?.name === name) return index;
  return name === '' ? -1 : fieldIndex(type, name);
}

/** What an exact value is multiplied by on its way to the unified type. */
export function factorBetween(from: SqlType, to: SqlType): bigint {
  if (from.kind === 'date' && to.kind === 'timestamp') return MICROS_A_DAY;
  return to.kind === 'decimal' ? 10n ** BigInt(to.scale - scaleOf(from)) : 1n;
}

/** Undefined if the unified type is not exact. */
export function unifiedRange(range: Range | undefined, from: SqlType, to: SqlType): Range | undefined {
  const limit = rangeOfType(to);
  if (range === undefined || limit === undefined) return undefined;
  const factor = factorBetween(from, to);
  if (factor === 1n) return range;
  return rangeIntersection({ min: range.min * factor, max: range.max * factor }, limit);
}
