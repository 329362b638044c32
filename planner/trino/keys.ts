/** Trino compares NaN, and values with a NULL within them, otherwise than we do. It is given keys that compare as ours would. */
import { elementOf, isNested, scaleOf, type SqlType } from '../plan/index.ts';
import { holderOf } from './carriers.ts';
import { each, given, strictly } from './text.ts';
import { daysOf, microsOf } from './types.ts';

const GREATEST = "bigint '9223372036854775807'";
const LEAST = "bigint '-9223372036854775808'";

export function isOwnKey(type: SqlType): boolean {
  return type.kind !== 'float' && type.kind !== 'interval' && !isNested(type);
}

/** NULL for NULL. */
export function keyOf(value: string, type: SqlType): string {
  if (isOwnKey(type)) return value;
  if (type.kind === 'interval')
    return given(value, (row) => `((${row}[1] * 30 + ${row}[2]) * 86400000000 + ${row}[3])`);
  if (type.kind !== 'float') return strictly([value], (nested) => spelling(nested, type));
  return given(value, (number) =>
    given(
      `from_big_endian_64(to_ieee754_64(CAST(${number} AS double)))`,
      (bits) => `if(is_nan(${number}), ${GREATEST}, if(${bits} < 0, ${LEAST} - ${bits}, ${bits}))`,
    ),
  );
}

/** Some value of the key's type. */
export function anyKey(type: SqlType): string {
  if (type.kind === 'varchar' || type.kind === 'uuid' || isNested(type)) return "''";
  if (type.kind === 'blob') return "X''";
  if (type.kind === 'date' || type.kind === 'timestamp') return "DATE '1970-01-01'";
  return type.kind === 'boolean' || type.kind === 'null' ? 'false' : '0';
}

/** A text that sorts as the value does, and that begins no other such text. Texts of several values can be joined. */
export function sortableText(value: string, type: SqlType, descending = false, nullsFirst = false): string {
  return given(value, (known) => {
    const text = spelling(known, type);
    const ordered = descending ? `translate(${text}, '!0123456789ABCDEFNV', 'VNFEDCBA9876543210!')` : text;
    return `if(${known} IS NULL, '${nullsFirst ? 'F' : 'V'}', 'N' || ${ordered})`;
  });
}

function spelling(value: string, type: SqlType): string {
  const ofNumber = (number: string): string => `to_hex(to_big_endian_64(bitwise_xor(${number}, ${LEAST})))`;
  switch (holderOf(type).kind) {
    case 'varchar':
    case 'uuid':
      return `(to_hex(to_utf8(${value})) || '!')`;
    case 'blob':
      return `(to_hex(${value}) || '!')`;
    case 'decimal': {
      const digits = `lpad(replace(CAST(abs(${value}) AS varchar), '.'), ${scaleOf(type) > 0 ? 39 : 38}, '0')`;
      return `if(${value} < 0, '0' || translate(${digits}, '0123456789', '9876543210'), '1' || ${digits})`;
    }
    case 'date':
      return ofNumber(daysOf(value));
    case 'timestamp':
      return ofNumber(microsOf(value));
    default:
  }
  if (type.kind === 'list' || type.kind === 'map')
    return `(array_join(${each(value, (element) => sortableText(element, elementOf(type)))}, '') || '!')`;
  if (type.kind !== 'struct') return ofNumber(`CAST(${keyOf(value, type)} AS bigint)`);
  return `(${type.fields.map((field, at) => sortableText(`${value}[${at + 1}]`, field.type)).join(' || ')})`;
}
