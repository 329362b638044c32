import type * as Arrow from 'apache-arrow';
import type { IntegerType, SqlType } from '../../planner/index.ts';

export type Library = typeof Arrow;

export function arrowType(arrow: Library, type: SqlType): Arrow.DataType {
  const field = (name: string, part: SqlType, nullable = true): Arrow.Field =>
    new arrow.Field(name, arrowType(arrow, part), nullable);
  switch (type.kind) {
    case 'null':
      return new arrow.Null();
    case 'boolean':
      return new arrow.Bool();
    case 'integer':
      return type.bits === 128 ? wideInteger(arrow) : integerType(arrow, type);
    case 'uhugeint':
      return wideInteger(arrow);
    case 'decimal':
      return new arrow.Decimal(type.scale, type.precision, 128);
    case 'float':
      return type.bits === 32 ? new arrow.Float32() : new arrow.Float64();
    case 'varchar':
    case 'uuid':
      return new arrow.Utf8();
    case 'blob':
      return new arrow.Binary();
    case 'date':
      return new arrow.DateDay();
    case 'time':
      return new arrow.TimeMicrosecond();
    case 'timestamp':
      return new arrow.TimestampMicrosecond(type.zoned ? 'UTC' : null);
    case 'interval':
      return new arrow.IntervalMonthDayNano();
    case 'list':
      return new arrow.List(field('item', type.element));
    case 'struct':
      return new arrow.Struct(type.fields.map((part, at) => field(part.name || `v${at + 1}`, part.type)));
    case 'map': {
      const entry = new arrow.Struct<{ key: Arrow.DataType; value: Arrow.DataType }>([
        field('key', type.key, false),
        field('value', type.value),
      ]);
      return new arrow.Map_(new arrow.Field('entries', entry, false));
    }
  }
}

/** Arrow has no 128-bit integer. */
function wideInteger(arrow: Library): Arrow.DataType {
  return new arrow.Decimal(0, 38, 128);
}

function integerType(arrow: Library, { bits, signed }: IntegerType): Arrow.DataType {
  if (bits === 8) return signed ? new arrow.Int8() : new arrow.Uint8();
  if (bits === 16) return signed ? new arrow.Int16() : new arrow.Uint16();
  if (bits === 32) return signed ? new arrow.Int32() : new arrow.Uint32();
  return signed ? new arrow.Int64() : new arrow.Uint64();
}
