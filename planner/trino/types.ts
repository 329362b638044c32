/**
 * How our values are held in Trino, where its own type of that name differs:
 *
 *   unsigned and 128-bit integers   a wider integer, or a decimal
 *   TIME                            microseconds since midnight
 *   TIMESTAMPTZ                     the time in UTC
 *   INTERVAL                        a row of months, days and microseconds
 *   UUID, JSON                      text
 *   MAP                             an array of its entries
 */
import {
  type Datum,
  elementOf,
  isInterval,
  MICROS_A_DAY,
  scaleOf,
  type SqlType,
  UNSIGNED_BIAS,
} from '../plan/index.ts';
import { holderOf } from './carriers.ts';
import { each, given, quoted, strictly, textLiteral, unsupported } from './text.ts';

/** A list, a struct or a map with its parts laid open. */
export type Opened = Datum | readonly Opened[];

const INTEGERS = { 8: 'tinyint', 16: 'smallint', 32: 'integer', 64: 'bigint', 128: '' };
const EPOCH = "DATE '1970-01-01'";
export const INTERVAL_ROW = 'row(bigint, bigint, bigint)';

export function heldType(own: SqlType): string {
  const type = holderOf(own);
  switch (type.kind) {
    case 'null':
      return 'boolean';
    case 'integer':
      return INTEGERS[type.bits];
    case 'decimal':
      return `decimal(${type.precision}, ${type.scale})`;
    case 'float':
      return type.bits === 32 ? 'real' : 'double';
    case 'uuid':
      return 'varchar';
    case 'blob':
      return 'varbinary';
    case 'time':
      return 'bigint';
    case 'timestamp':
      return 'timestamp(6)';
    case 'interval':
      return INTERVAL_ROW;
    case 'list':
    case 'map':
      return `array(${heldType(elementOf(type))})`;
    case 'struct':
      return `row(${type.fields.map((field) => heldType(field.type)).join(', ')})`;
    default:
      return type.kind;
  }
}

/** Of a column of an export, in Hive's table. */
export function declaredType(carrier: SqlType): string {
  if (carrier.kind === 'list') return `array(${declaredType(carrier.element)})`;
  if (carrier.kind === 'map') return `map(${declaredType(carrier.key)}, ${declaredType(carrier.value)})`;
  if (carrier.kind !== 'struct') return heldType(carrier);
  return `row(${carrier.fields.map(({ name, type }) => `${quoted(name.toLowerCase())} ${declaredType(type)}`).join(', ')})`;
}

export function asHeld(value: string, type: SqlType): string {
  return `CAST(${value} AS ${heldType(type)})`;
}

export function rowOf(fields: readonly string[]): string {
  return `ROW(${fields.join(', ')})`;
}

/** Applies `change` to each field of a struct that may be NULL. */
export function eachField(
  value: string,
  type: SqlType,
  change: (field: string, type: SqlType, at: number) => string,
): string {
  const fields = type.kind === 'struct' ? type.fields : [];
  return strictly([value], (row) =>
    rowOf(fields.map((field, at) => change(`${row}[${at + 1}]`, field.type, at))),
  );
}

export function literal(value: Opened, type: SqlType): string {
  if (value === null) return asHeld('NULL', type);
  if (typeof value === 'boolean') return String(value);
  if (typeof value === 'string') return textLiteral(value);
  if (typeof value === 'number') return `${heldType(type)} '${Object.is(value, -0) ? '-0.0' : value}'`;
  if (typeof value === 'bigint') return exactLiteral(value, type);
  if (value instanceof Uint8Array)
    return `X'${[...value].map((byte) => byte.toString(16).padStart(2, '0')).join('')}'`;
  if ('micros' in value && isInterval(value))
    return rowOf([value.months, value.days, value.micros].map((part) => `bigint '${part}'`));
  if (type.kind === 'struct')
    return asHeld(rowOf(value.map((field, at) => literal(field, type.fields[at].type))), type);
  const element = type.kind === 'list' || type.kind === 'map' ? elementOf(type) : type;
  return asHeld(`ARRAY[${value.map((part) => literal(part, element)).join(', ')}]`, type);
}

function exactLiteral(value: bigint, type: SqlType): string {
  if (type.kind === 'date') return `DATE '${calendarText(value * MICROS_A_DAY).slice(0, 10)}'`;
  if (type.kind === 'timestamp') return `TIMESTAMP '${calendarText(value)}'`;
  if (type.kind === 'uuid')
    return `'${(value + UNSIGNED_BIAS)
      .toString(16)
      .padStart(32, '0')
      .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}'`;
  if (holderOf(type).kind !== 'decimal') return `${heldType(type)} '${value}'`;
  const number = type.kind === 'uhugeint' ? value + UNSIGNED_BIAS : value;
  const scale = scaleOf(type);
  const digits = String(number < 0n ? -number : number).padStart(scale, '0');
  if (digits.length > 38) throw unsupported('A number of more than 38 digits');
  const text = scale === 0 ? digits : `${digits.slice(0, -scale) || '0'}.${digits.slice(-scale)}`;
  return asHeld(`DECIMAL '${number < 0n ? '-' : ''}${text}'`, type);
}

function calendarText(micros: bigint): string {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const date = new Date(Number((micros - fraction) / 1000n));
  if (!(date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999))
    throw unsupported('A date outside the years 1 to 9999');
  return `${date.toISOString().slice(0, 19).replace('T', ' ')}.${String(fraction).padStart(6, '0')}`;
}

/** Microseconds since midnight. Trino's own differences of timestamps stop at milliseconds, and its cast to a time is wrong before 1970. */
export function timeOfDay(timestamp: string): string {
  return given(timestamp, (at) => {
    const micros = `CAST(substr(CAST(${at} AS varchar), -6) AS bigint)`;
    return `(((hour(${at}) * 60 + minute(${at})) * 60 + second(${at})) * 1000000 + ${micros})`;
  });
}

export function daysOf(date: string): string {
  return `date_diff('day', ${EPOCH}, ${date})`;
}

export function microsOf(timestamp: string): string {
  return given(timestamp, (at) => `(${daysOf(`CAST(${at} AS date)`)} * ${MICROS_A_DAY} + ${timeOfDay(at)})`);
}

export function timestampAt(micros: string): string {
  return given(micros, (count) =>
    given(`((${count} % 1000 + 1000) % 1000)`, (rest) => {
      const start = `CAST('1970-01-01 00:00:00.000' || lpad(CAST(${rest} AS varchar), 3, '0') AS timestamp(6))`;
      // `date_add` takes only 32 bits.
      const millis = `(${count} - ${rest}) / 1000`;
      return `date_add('millisecond', ${millis} % 86400000, date_add('day', ${millis} / 86400000, ${start}))`;
    }),
  );
}

/** A column of an export, as we hold it. */
export function fromCarrier(value: string, type: SqlType): string {
  const part = (pattern: string): string =>
    `coalesce(CAST(regexp_extract(${value}, '${pattern}', 1) AS bigint), 0)`;
  const clock = (): string => {
    const micros = `CAST(coalesce(CAST(regexp_extract(${value}, ':\\d+:([\\d.]+)', 1) AS decimal(8, 6)), 0) * 1000000 AS bigint)`;
    return `((${part('(\\d+):')} * 60 + ${part(':(\\d+):')}) * 60000000 + ${micros})`;
  };
  const unit = (name: string): string => part(`(-?\\d+) ${name}`);
  switch (type.kind) {
    case 'time':
      return strictly([value], clock);
    case 'interval':
      return strictly([value], () =>
        rowOf([
          `${unit('year')} * 12 + ${unit('month')}`,
          unit('day'),
          `if(regexp_like(${value}, '-\\d+:'), -1, 1) * ${clock()}`,
        ]),
      );
    case 'list':
      return each(value, (element) => fromCarrier(element, type.element));
    case 'map':
      return each(`map_entries(${value})`, (entry) => fromCarrier(entry, elementOf(type)));
    case 'struct':
      return eachField(value, type, fromCarrier);
    default:
      return value;
  }
}

/** In a form that JSON carries without loss. */
export function asSent(value: string, type: SqlType): string {
  const asText = (number: string): string => `CAST(${number} AS varchar)`;
  switch (type.kind) {
    case 'date':
      return daysOf(value);
    case 'timestamp':
      return asText(microsOf(value));
    case 'float':
      return `CAST(${value} AS double)`;
    case 'interval':
      return `CAST(${value} AS row(bigint, bigint, varchar))`;
    case 'list':
    case 'map':
      return each(value, (element) => asSent(element, elementOf(type)));
    case 'struct':
      return eachField(value, type, asSent);
    default:
      return heldType(type) === 'bigint' ? asText(value) : value;
  }
}
