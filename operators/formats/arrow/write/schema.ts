/** The Arrow type for each SQL type. Where Arrow has none, a field's metadata names ours. */
import {
  elementOf,
  isJson,
  isUnnamed,
  MAX_PRECISION,
  type SqlType,
  type StructType,
} from '../../../../planner/index.ts';
import {
  DATE_UNITS,
  DECIMAL,
  EXTENSION_KEY,
  EXTENSION_METADATA_KEY,
  FIELD,
  FLOAT_PRECISIONS,
  INT,
  INTERVAL_UNITS,
  KEY_VALUE,
  SCHEMA,
  SOLE_PARAMETER,
  SQL_TYPE_KEY,
  TEMPORAL,
  TIME_UNITS,
  TYPE_NAMES,
  type TypeName,
} from '../spec.ts';
import { type FlatTable, scalar, table, tables, text } from './flatbuffer.ts';

export type Column = StructType['fields'][number];

interface ArrowType {
  readonly name: TypeName;
  readonly parameters?: FlatTable['fields'];
  readonly metadata?: Readonly<Record<string, string>>;
}

/** A map's entries and their keys are the only fields that cannot be NULL. */
type Role = 'entries' | 'key' | 'other';

export function schemaTable(columns: readonly Column[]): FlatTable {
  return table({ [SCHEMA.fields]: tables(columns.map((column) => fieldTable(column, 'other'))) });
}

function fieldTable(column: Column, role: Role): FlatTable {
  const { name, parameters, metadata } = arrowTypeOf(column.type);
  const pairs = Object.entries(metadata ?? {}).map(([key, value]) =>
    table({ [KEY_VALUE.key]: text(key), [KEY_VALUE.value]: text(value) }),
  );
  return table({
    [FIELD.name]: text(column.name),
    [FIELD.nullable]: scalar(1, Number(role === 'other')),
    [FIELD.typeId]: scalar(1, TYPE_NAMES.indexOf(name) + 1),
    [FIELD.type]: table(parameters),
    [FIELD.children]: tables(childrenOf(column.type, role)),
    [FIELD.metadata]: metadata && tables(pairs),
  });
}

function childrenOf(type: SqlType, role: Role): FlatTable[] {
  if (type.kind === 'list') return [fieldTable({ name: 'item', type: type.element }, 'other')];
  if (type.kind === 'map') return [fieldTable({ name: 'entries', type: elementOf(type) }, 'entries')];
  if (type.kind !== 'struct') return [];
  return type.fields.map((field, at) =>
    fieldTable(
      { ...field, name: field.name || `v${at + 1}` },
      role === 'entries' && at === 0 ? 'key' : 'other',
    ),
  );
}

function arrowTypeOf(type: SqlType): ArrowType {
  const micros = scalar(2, TIME_UNITS.micros);
  switch (type.kind) {
    case 'null':
      return { name: 'Null' };
    case 'boolean':
      return { name: 'Bool' };
    case 'integer': {
      // A sum of integers is a HUGEINT, and many readers lack the decimals of 256 bits that have room for all 39 digits.
      if (type.bits === 128)
        return { ...decimalOf(MAX_PRECISION, 0), metadata: { [SQL_TYPE_KEY]: 'HUGEINT' } };
      const parameters = { [INT.bits]: scalar(4, type.bits), [INT.signed]: scalar(1, Number(type.signed)) };
      return { name: 'Int', parameters };
    }
    case 'uhugeint':
      return { ...decimalOf(MAX_PRECISION + 1, 0), metadata: { [SQL_TYPE_KEY]: 'UHUGEINT' } };
    case 'decimal':
      return decimalOf(type.precision, type.scale);
    case 'float':
      return withChoice(
        'FloatingPoint',
        type.bits === 32 ? FLOAT_PRECISIONS.single : FLOAT_PRECISIONS.double,
      );
    case 'varchar':
      return { name: 'Utf8', metadata: isJson(type) ? extension('arrow.json') : undefined };
    case 'blob':
      return { name: 'Binary' };
    case 'uuid': {
      const parameters = { [SOLE_PARAMETER]: scalar(4, 16) };
      return { name: 'FixedSizeBinary', parameters, metadata: extension('arrow.uuid') };
    }
    case 'date':
      return withChoice('Date', DATE_UNITS.days);
    case 'time':
      return { name: 'Time', parameters: { [TEMPORAL.unit]: micros, [TEMPORAL.timeBits]: scalar(4, 64) } };
    case 'timestamp': {
      const parameters = { [TEMPORAL.unit]: micros, [TEMPORAL.zone]: type.zoned ? text('UTC') : undefined };
      return { name: 'Timestamp', parameters };
    }
    case 'interval':
      return withChoice('Interval', INTERVAL_UNITS.monthDayNano);
    case 'list':
      return { name: 'List' };
    case 'map':
      return { name: 'Map' };
    case 'struct':
      return { name: 'Struct', metadata: isUnnamed(type) ? { [SQL_TYPE_KEY]: 'TUPLE' } : undefined };
  }
}

function withChoice(name: TypeName, choice: number): ArrowType {
  return { name, parameters: { [SOLE_PARAMETER]: scalar(2, choice) } };
}

function decimalOf(precision: number, scale: number): ArrowType {
  const parameters = {
    [DECIMAL.precision]: scalar(4, precision),
    [DECIMAL.scale]: scalar(4, scale),
    [DECIMAL.bits]: scalar(4, precision > MAX_PRECISION ? 256 : 128),
  };
  return { name: 'Decimal', parameters };
}

function extension(name: string): ArrowType['metadata'] {
  return { [EXTENSION_KEY]: name, [EXTENSION_METADATA_KEY]: '' };
}
