/** The JavaScript form of a single value of any type, which is how the parts of nested values are converted. */
import { formatDatum, type Unpacked } from '../../operators/index.ts';
import {
  elementOf,
  type Interval,
  internalError,
  isUnnamed,
  type SqlType,
  type StructType,
  typeName,
} from '../../planner/index.ts';
import {
  convertExact,
  DATE_CONVERSION,
  decimalConversion,
  type ExactConversion,
  integerConversion,
  TIME_CONVERSION,
  timestampDateConversion,
  timestampTextConversion,
  UUID_CONVERSION,
  unbiased,
} from './exact.ts';

/** The JavaScript form of types that have more than one. The first of each is the default. */
export interface TypeOptions {
  /** For integers of 64 bits and more, such as `count(*)`. As a number, one past 2^53 is an error. */
  readonly bigint?: 'number' | 'bigint' | 'string';
  readonly decimal?: 'string' | 'number';
  readonly timestamp?: 'string' | 'date';
}

type Converter = (value: Unpacked) => unknown;

/** `column` is for messages. */
export function exactConversion(column: string, type: SqlType, types: TypeOptions): ExactConversion {
  switch (type.kind) {
    case 'integer':
      return integerConversion(column, type.bits < 64 ? 'number' : (types.bigint ?? 'number'));
    case 'uhugeint':
      return unbiased(integerConversion(column, types.bigint ?? 'number'));
    case 'decimal':
      return decimalConversion(type.scale, types.decimal ?? 'string');
    case 'uuid':
      return UUID_CONVERSION;
    case 'date':
      return DATE_CONVERSION;
    case 'time':
      return TIME_CONVERSION;
    case 'timestamp':
      return types.timestamp === 'date'
        ? timestampDateConversion(column)
        : timestampTextConversion(type.zoned);
    default:
      throw internalError(`${typeName(type)} is not an exact type`);
  }
}

export function valueConverter(column: string, type: SqlType, types: TypeOptions): Converter {
  const convert = presentConverter(column, type, types);
  return (value) => (value === null ? null : convert(value));
}

function presentConverter(column: string, type: SqlType, types: TypeOptions): Converter {
  switch (type.kind) {
    case 'null':
    case 'boolean':
    case 'float':
    case 'varchar':
    case 'blob':
      return (value) => value;
    case 'interval':
      return (value) => formatDatum(value as Interval, type);
    case 'list':
    case 'map': {
      const convert = valueConverter(column, elementOf(type), types);
      return (value) => (value as readonly Unpacked[]).map(convert);
    }
    case 'struct':
      return structConverter(column, type, types);
    default: {
      const conversion = exactConversion(column, type, types);
      return (value) => convertExact(conversion, value as bigint);
    }
  }
}

function structConverter(column: string, type: StructType, types: TypeOptions): Converter {
  const converters = type.fields.map((field) => valueConverter(column, field.type, types));
  if (isUnnamed(type))
    return (value) => (value as readonly Unpacked[]).map((part, at) => converters[at](part));
  // Every copy already owns each key, so assigning to `__proto__` sets a field like any other.
  const blank: Record<string, unknown> = Object.fromEntries(type.fields.map(({ name }) => [name, null]));
  return (value) => {
    const object = { ...blank };
    for (const [at, part] of (value as readonly Unpacked[]).entries()) {
      object[type.fields[at].name] = converters[at](part);
    }
    return object;
  };
}
