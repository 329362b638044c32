/** What the bytes of one schema element mean. */
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  HUGEINT,
  INTEGER,
  INTERVAL,
  JSON_TYPE,
  MAX_PRECISION,
  NULL,
  type SqlType,
  TIME,
  TIMESTAMP,
  UHUGEINT,
  UUID,
  VARCHAR,
} from '../../../planner/index.ts';
import { type Layout, type Storage, VARIABLE } from './description.ts';
import { Problem, verify } from '../files/problems.ts';
import { ELEMENT } from './spec.ts';
import type { Struct } from './thrift.ts';

const PHYSICAL_TYPES = ['BOOLEAN', 'INT32', 'INT64', 'INT96', 'FLOAT', 'DOUBLE', 'BYTES', 'FIXED'] as const;
type Physical = (typeof PHYSICAL_TYPES)[number];
const PHYSICAL_BYTES = { BOOLEAN: 1, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8, BYTES: VARIABLE };

/** What the bytes mean. Files say it in an old way, a new way or both. */
export type Annotation =
  | { readonly name: 'DECIMAL'; readonly precision: number; readonly scale: number }
  | { readonly name: 'INTEGER'; readonly bits: number; readonly signed: boolean }
  | { readonly name: 'TIMESTAMP'; readonly layout: Layout; readonly zoned: boolean }
  | { readonly name: 'TIME'; readonly layout: Layout }
  | { readonly name: SimpleName | typeof UNKNOWN_UNIT };
type SimpleName = (typeof SIMPLE_LOGICAL_TYPES | typeof SIMPLE_CONVERTED_TYPES)[number][1];

const LOGICAL = { decimal: 5, time: 7, timestamp: 8, integer: 10 };
const TIME_UNITS = { millis: 1, micros: 2, nanos: 3 };
const UNKNOWN_UNIT = 'TIME or TIMESTAMP in an unknown unit';
const SIMPLE_LOGICAL_TYPES = [
  [1, 'STRING'],
  [2, 'MAP'],
  [3, 'LIST'],
  [4, 'STRING'],
  [6, 'DATE'],
  [11, 'NULL'],
  [12, 'JSON'],
  [13, 'BSON'],
  [14, 'UUID'],
  [15, 'FLOAT16'],
  [16, 'VARIANT'],
  [17, 'GEOMETRY'],
  [18, 'GEOGRAPHY'],
] as const;

const CONVERTED = {
  decimal: 5,
  timeMillis: 7,
  timeMicros: 8,
  millis: 9,
  micros: 10,
  uint8: 11,
  int8: 15,
  int64: 18,
};
const SIMPLE_CONVERTED_TYPES = [
  [0, 'STRING'],
  [1, 'MAP'],
  [2, 'MAP_KEY_VALUE'],
  [3, 'LIST'],
  [4, 'STRING'],
  [6, 'DATE'],
  [19, 'JSON'],
  [20, 'BSON'],
  [21, 'INTERVAL'],
] as const;

/** The type that our writer says a field had. It may be any JSON, so it only chooses among readings that fit. */
export interface Hint {
  readonly kind?: unknown;
  readonly element?: Hint;
  readonly key?: Hint;
  readonly value?: Hint;
  readonly fields?: readonly { readonly name?: unknown; readonly type?: Hint }[];
}

type Reading = Pick<Storage, 'type' | 'layout'>;

export function annotationOf(element: Struct): Annotation | undefined {
  return logicalAnnotation(element.optional(ELEMENT.logical)) ?? convertedAnnotation(element);
}

/** A string is the name of a type that cannot be read. */
export function storageOf(element: Struct, hint: Hint | undefined): Storage | string {
  const annotation = annotationOf(element);
  const physical = PHYSICAL_TYPES.at(element.count(ELEMENT.type));
  if (physical === undefined) throw new Problem('its schema has an unknown type');
  const bytes = physical === 'FIXED' ? element.count(ELEMENT.length) : PHYSICAL_BYTES[physical];
  verify(physical !== 'FIXED' || bytes > 0, 'its schema has a type of no length');
  const reading =
    annotation && (hugeReading(annotation, bytes, hint) ?? readingOf(annotation, physical, bytes));
  if (reading !== undefined) return typeof reading === 'string' ? reading : { ...reading, bytes };
  // The format has an annotation that is unknown, or that does not suit the bytes, passed over.
  const isAnnotated = element.has(ELEMENT.logical) || element.has(ELEMENT.converted);
  return { ...BARE_READINGS[physical], bytes, hasUnknownOrder: isAnnotated };
}

/** Parquet has no integers of 128 bits, so we write them as decimals. */
function hugeReading(annotation: Annotation, bytes: number, hint: Hint | undefined): Reading | undefined {
  if (annotation.name !== 'DECIMAL' || annotation.scale !== 0) return undefined;
  if (hint?.kind === 'integer' && bytes === 16) return { type: HUGEINT, layout: 'bigEndian' };
  return hint?.kind === 'uhugeint' && bytes === 17 ? { type: UHUGEINT, layout: 'uhugeint' } : undefined;
}

function logicalAnnotation(logical: Struct | undefined): Annotation | undefined {
  if (logical === undefined) return undefined;
  const exact = logical.optional(LOGICAL.decimal);
  if (exact) return { name: 'DECIMAL', scale: exact.count(1), precision: exact.count(2) };
  const integer = logical.optional(LOGICAL.integer);
  if (integer) return { name: 'INTEGER', bits: integer.count(1), signed: integer.flag(2) === true };
  const temporal = logical.optional(LOGICAL.timestamp) ?? logical.optional(LOGICAL.time);
  if (temporal) {
    const layout = unitLayout(temporal.struct(2));
    if (layout === undefined) return { name: UNKNOWN_UNIT };
    return logical.has(LOGICAL.time)
      ? { name: 'TIME', layout }
      : { name: 'TIMESTAMP', zoned: temporal.flag(1) === true, layout };
  }
  const simple = SIMPLE_LOGICAL_TYPES.find(([id]) => logical.has(id));
  return simple && { name: simple[1] };
}

function unitLayout(unit: Struct): Layout | undefined {
  if (unit.has(TIME_UNITS.millis)) return 'millis';
  if (unit.has(TIME_UNITS.nanos)) return 'nanos';
  return unit.has(TIME_UNITS.micros) ? 'signed' : undefined;
}

function convertedAnnotation(element: Struct): Annotation | undefined {
  const code = element.integer(ELEMENT.converted) ?? -1;
  if (code === CONVERTED.decimal) {
    const scale = element.has(ELEMENT.scale) ? element.count(ELEMENT.scale) : 0;
    return { name: 'DECIMAL', scale, precision: element.count(ELEMENT.precision) };
  }
  if (code === CONVERTED.millis || code === CONVERTED.micros) {
    return { name: 'TIMESTAMP', zoned: false, layout: code === CONVERTED.millis ? 'millis' : 'signed' };
  }
  if (code === CONVERTED.timeMillis || code === CONVERTED.timeMicros) {
    return { name: 'TIME', layout: code === CONVERTED.timeMillis ? 'millis' : 'signed' };
  }
  if (code >= CONVERTED.uint8 && code <= CONVERTED.int64) {
    return { name: 'INTEGER', bits: 8 << ((code - CONVERTED.uint8) % 4), signed: code >= CONVERTED.int8 };
  }
  const simple = SIMPLE_CONVERTED_TYPES.find(([id]) => id === code);
  return simple && { name: simple[1] };
}

const BARE_READINGS: Record<Physical, Reading> = {
  BOOLEAN: { type: BOOLEAN, layout: 'boolean' },
  INT32: { type: INTEGER, layout: 'signed' },
  INT64: { type: BIGINT, layout: 'signed' },
  INT96: { type: TIMESTAMP, layout: 'int96' },
  FLOAT: { type: FLOAT, layout: 'float' },
  DOUBLE: { type: DOUBLE, layout: 'float' },
  BYTES: { type: BLOB, layout: 'text' },
  FIXED: { type: BLOB, layout: 'text' },
};

function readingOf(annotation: Annotation, physical: Physical, bytes: number): Reading | string | undefined {
  const isInteger = physical === 'INT32' || physical === 'INT64';
  const isBytes = physical === 'BYTES' || physical === 'FIXED';
  const when = (fits: boolean, type: SqlType, layout: Layout): Reading | undefined =>
    fits ? { type, layout } : undefined;
  switch (annotation.name) {
    case 'STRING':
      return when(isBytes, VARCHAR, 'text');
    case 'JSON':
      return when(isBytes, JSON_TYPE, 'text');
    case 'BSON':
      return when(isBytes, BLOB, 'text');
    case 'UUID':
      return when(isBytes && bytes === 16, UUID, 'uuid');
    case 'TIME':
      return when(physical === (annotation.layout === 'millis' ? 'INT32' : 'INT64'), TIME, annotation.layout);
    case 'FLOAT16':
      return when(isBytes && bytes === 2, FLOAT, 'float');
    case 'INTERVAL':
      return when(isBytes && bytes === 12, INTERVAL, 'interval');
    case 'DATE':
      return when(physical === 'INT32', DATE, 'signed');
    case 'NULL':
      return { ...BARE_READINGS[physical], type: NULL };
    case 'TIMESTAMP':
      if (physical === 'INT96') return BARE_READINGS.INT96;
      return when(physical === 'INT64', { kind: 'timestamp', zoned: annotation.zoned }, annotation.layout);
    case 'INTEGER': {
      const { bits, signed } = annotation;
      if (bits !== 8 && bits !== 16 && bits !== 32 && bits !== 64) return undefined;
      return when(isInteger, { kind: 'integer', bits, signed }, signed ? 'signed' : 'unsigned');
    }
    case 'DECIMAL': {
      const { precision, scale } = annotation;
      if (precision === 0 || precision > MAX_PRECISION || scale > precision) {
        return `DECIMAL(${precision},${scale})`;
      }
      return when(isInteger || isBytes, decimal(precision, scale), isBytes ? 'bigEndian' : 'signed');
    }
    default:
      return annotation.name;
  }
}
