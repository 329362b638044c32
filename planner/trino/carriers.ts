/**
 * An export has only the types that Trino's Hive connector reads. Any other is carried in one of those, from which
 * a CAST in UTC gives back the very value.
 */
import {
  BIGINT,
  decimal,
  elementOf,
  INTEGER,
  isNested,
  listOf,
  MICROS_A_DAY,
  mapOf,
  type Range,
  rangeContains,
  SMALLINT,
  type SqlType,
  structOf,
  TIMESTAMP,
  UNSIGNED_BIAS,
  VARCHAR,
} from '../plan/index.ts';

export interface Carriage {
  readonly carrier: SqlType;
  /** Why no query of ours may use the column there, if none may. */
  readonly obstacle?: string;
  /** False if Trino's table leaves it out. */
  readonly isDeclared: boolean;
}

const WIDEST = decimal(38, 0);
const MOST = 10n ** 38n - 1n;
const SIGNED_HOLDERS = { 8: SMALLINT, 16: INTEGER, 32: BIGINT, 64: decimal(20, 0), 128: WIDEST };
/** The years 1 to 9999. */
const DAYS: Range = { min: -719_162n, max: 2_932_896n };

/** Hive folds the case of names, and is not safe with other characters. */
export function isPlainName(name: string): boolean {
  return /^[a-z][a-z0-9_]{0,99}$/i.test(name);
}

/** `range` is that of the column's values, if it has any. */
export function carriageOf(type: SqlType, range: Range | undefined): Carriage {
  if (isHuge(type)) {
    const bias = type.kind === 'uhugeint' ? UNSIGNED_BIAS : 0n;
    return range === undefined || rangeContains({ min: -MOST - bias, max: MOST - bias }, range)
      ? { carrier: WIDEST, isDeclared: true }
      : { carrier: VARCHAR, isDeclared: true, obstacle: 'has numbers of more than 38 digits' };
  }
  const carrier = carrierOf(type);
  const parts = partsOf(type);
  if (parts.some((part) => part.kind === 'struct' && !part.fields.every(({ name }) => isPlainName(name))))
    return { carrier, isDeclared: false, obstacle: 'has fields that Hive cannot name' };
  if (
    isNested(type) &&
    parts.some((part) => isHuge(part) || part.kind === 'interval' || part.kind === 'time')
  )
    return {
      carrier,
      isDeclared: true,
      obstacle: 'has 128-bit integers, times or intervals within its values',
    };
  const unit = type.kind === 'date' ? 1n : MICROS_A_DAY;
  const calendar = { min: DAYS.min * unit, max: (DAYS.max + 1n) * unit - 1n };
  if ((type.kind === 'date' || type.kind === 'timestamp') && range && !rangeContains(calendar, range))
    return { carrier, isDeclared: true, obstacle: 'has dates outside the years 1 to 9999' };
  return { carrier, isDeclared: true };
}

function isHuge(type: SqlType): boolean {
  return type.kind === 'uhugeint' || (type.kind === 'integer' && type.bits === 128);
}

/** With the type itself. */
function partsOf(type: SqlType): SqlType[] {
  if (!isNested(type)) return [type];
  const inner = type.kind === 'struct' ? type.fields.map((field) => field.type) : [elementOf(type)];
  return [type, ...inner.flatMap(partsOf)];
}

function carrierOf(type: SqlType): SqlType {
  switch (type.kind) {
    case 'integer':
      return isHuge(type) ? VARCHAR : type.signed ? type : SIGNED_HOLDERS[type.bits];
    case 'timestamp':
      return TIMESTAMP;
    case 'uhugeint':
    case 'varchar':
    case 'uuid':
    case 'time':
    case 'interval':
      return VARCHAR;
    case 'list':
      return listOf(carrierOf(type.element));
    case 'map':
      return mapOf(carrierOf(type.key), carrierOf(type.value));
    case 'struct':
      return structOf(type.fields.map((field) => ({ ...field, type: carrierOf(field.type) })));
    default:
      return type;
  }
}

/** The type that holds an integer's values in Trino. */
export function holderOf(type: SqlType): SqlType {
  return isHuge(type) ? WIDEST : type.kind === 'integer' ? carrierOf(type) : type;
}
