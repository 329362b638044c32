import {
  elementOf,
  isJson,
  isNumeric,
  isUnnamed,
  rangeContains,
  rangeOfType,
  type SqlType,
  sameType,
  typeName,
} from '../plan/index.ts';
import { holderOf } from './carriers.ts';
import { each, failure, given, strictly, unsupported, unsupportedValue } from './text.ts';
import { asHeld, eachField, timeOfDay } from './types.ts';

export interface Casting {
  readonly orNull: boolean;
  readonly timeZone: string;
}

const PLAIN_NUMBER = "'\\A[+-]?\\d{1,28}(\\.\\d{1,9})?\\z'";
/** Whatever else might be a number to us. */
const ODD_NUMBER = "'(?i)\\A\\s*[+-]?(0[xb][\\da-f_]*|[\\d_.]+(e[+-]?[\\d_]*)?|inf|infinity|nan)\\s*\\z'";

export function isZoned(type: SqlType): boolean {
  return type.kind === 'timestamp' && type.zoned;
}

/** Trino holds an unsigned integer in a type that would take more. */
export function checked(value: string, type: SqlType, orNull = false): string {
  const isUnsigned = type.kind === 'uhugeint' || (type.kind === 'integer' && !type.signed);
  if (!isUnsigned) return value;
  const max = type.kind === 'integer' ? `DECIMAL '${rangeOfType(type)?.max}'` : undefined;
  const otherwise = orNull ? 'NULL' : failure(`A value is out of range for ${typeName(type)}`);
  return given(
    value,
    (number) => `if(${number} < 0${max ? ` OR ${number} > ${max}` : ''}, ${otherwise}, ${number})`,
  );
}

export function cast(value: string, from: SqlType, to: SqlType, how: Casting): string {
  if (sameType(from, to)) return value;
  if (from.kind === 'null') return asHeld('NULL', to);
  const isTouchedByZone = (isZoned(from) || isZoned(to)) && how.timeZone !== 'UTC';
  const converted = isTouchedByZone || isJson(to) ? undefined : conversion(value, from, to, how);
  if (converted !== undefined) return converted;
  throw unsupported(
    `A cast from ${typeName(from)} to ${typeName(to)}${isTouchedByZone ? ' outside UTC' : ''}`,
  );
}

function conversion(value: string, from: SqlType, to: SqlType, how: Casting): string | undefined {
  if (to.kind === 'varchar') return toText(value, from);
  if (from.kind === 'varchar') return isJson(from) ? undefined : fromText(value, to, how);
  if (isNumeric(holderOf(from)) || from.kind === 'boolean') return fromNumber(value, from, to, how);
  if (from.kind === 'timestamp' && to.kind === 'time') return timeOfDay(value);
  if ([from, to].every(({ kind }) => kind === 'date' || kind === 'timestamp')) return asHeld(value, to);
  if (how.orNull) return undefined;
  if (from.kind === 'list' && to.kind === 'list')
    return asHeld(
      each(value, (element) => cast(element, from.element, to.element, how)),
      to,
    );
  // Two keys could become one.
  if (from.kind === 'map' && to.kind === 'map' && sameType(from.key, to.key))
    return asHeld(
      each(value, (entry) => cast(entry, elementOf(from), elementOf(to), how)),
      to,
    );
  if (from.kind !== 'struct' || to.kind !== 'struct' || from.fields.length !== to.fields.length)
    return undefined;
  const isAligned =
    isUnnamed(from) || isUnnamed(to) || from.fields.every(({ name }, at) => name === to.fields[at].name);
  return isAligned
    ? asHeld(
        eachField(value, from, (field, type, at) => cast(field, type, to.fields[at].type, how)),
        to,
      )
    : undefined;
}

function fromNumber(value: string, from: SqlType, to: SqlType, { orNull }: Casting): string | undefined {
  if (to.kind === 'boolean') return `(${value} <> 0)`;
  if (!isNumeric(holderOf(to))) return undefined;
  if (from.kind === 'boolean') return asHeld(`CAST(${value} AS tinyint)`, to);
  const [inner, outer] = [rangeOfType(from), rangeOfType(to)];
  if (from.kind === 'integer' && to.kind === 'integer' && inner && outer && rangeContains(outer, inner))
    return asHeld(value, to);
  const attempt = (number: string): string =>
    checked(orNull ? given(number, (known) => `try(${asHeld(known, to)})`) : asHeld(number, to), to, orNull);
  if (from.kind !== 'float') return attempt(value);
  if (to.kind === 'float') {
    const otherwise = orNull ? 'NULL' : failure('A value is out of range for FLOAT');
    const narrowed = (number: string): string =>
      `if(is_finite(${number}) AND is_infinite(${asHeld(number, to)}), ${otherwise}, ${asHeld(number, to)})`;
    return to.bits === 64 ? asHeld(value, to) : given(value, narrowed);
  }
  // Trino goes by the shortest digits of a double, and rounds halves away from zero.
  if (holderOf(to).kind !== 'integer') return undefined;
  const even = (x: string): string => `if(abs(${x} - truncate(${x})) = 0.5e0, 2 * round(${x} / 2), ${x})`;
  return attempt(given(`CAST(${value} AS double)`, (x) => `if(is_nan(${x}), infinity(), ${even(x)})`));
}

function fromText(value: string, to: SqlType, how: Casting): string | undefined {
  const refused = how.orNull ? 'NULL' : failure(`A text cannot be cast to ${typeName(to)}`);
  if (to.kind === 'boolean') {
    const is = (text: string, words: string): string => `regexp_like(${text}, '(?i)\\A(${words})\\z')`;
    return strictly(
      [value],
      (text) =>
        `CASE WHEN ${is(text, 't|true|y|yes|1')} THEN true WHEN ${is(text, 'f|false|n|no|0')} THEN false ELSE ${refused} END`,
    );
  }
  if (!isNumeric(holderOf(to)) || (to.kind === 'decimal' && to.scale > 9)) return undefined;
  return strictly([value], (text) => {
    const wide = { kind: 'decimal', precision: 38, scale: 9 } as const;
    const number = to.kind === 'float' ? asHeld(text, to) : cast(asHeld(text, wide), wide, to, how);
    const odd = unsupportedValue('the cast of a number that is not written plainly');
    return `CASE WHEN regexp_like(${text}, ${PLAIN_NUMBER}) THEN ${number} WHEN regexp_like(${text}, ${ODD_NUMBER}) THEN ${odd} ELSE ${refused} END`;
  });
}

function toText(value: string, from: SqlType): string | undefined {
  const text = `CAST(${value} AS varchar)`;
  switch (from.kind) {
    case 'boolean':
    case 'integer':
    case 'uhugeint':
    case 'uuid':
    case 'varchar':
      return text;
    case 'decimal':
      return from.precision > from.scale ? text : undefined;
    case 'date':
      return inOurYears(value, (date) => `CAST(${date} AS varchar)`);
    case 'timestamp':
      return inOurYears(
        value,
        (at) => `(regexp_replace(CAST(${at} AS varchar), '\\.?0{1,6}\\z') || '${from.zoned ? '+00' : ''}')`,
      );
    default:
      return undefined;
  }
}

/** Other years are spelt otherwise. */
function inOurYears(value: string, use: (value: string) => string): string {
  return strictly(
    [value],
    (at) =>
      `if(year(${at}) BETWEEN 1 AND 9999, ${use(at)}, ${unsupportedValue('the text of a date outside the years 1 to 9999')})`,
  );
}
