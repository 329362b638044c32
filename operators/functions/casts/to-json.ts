/** Any value as JSON. What JSON has no type for is a string, of the text that SQL gives it. */
import { isJson, isUnnamed, type SqlType } from '../../../planner/index.ts';
import type { Unpacked } from '../../values/index.ts';
import { withNumbersRespelled } from '../json/numbers.ts';
import { type Json, JsonNumber, JsonObject, parseJson } from '../json/parse.ts';
import { formatUnpacked } from './format.ts';

/** A DECIMAL of up to so many digits is written as the double that holds it. */
const DOUBLE_DIGITS = 15;

export function jsonOf(value: Unpacked, type: SqlType, timeZone: string): Json {
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'number') return jsonOfDouble(value);
  if (typeof value === 'string') return isJson(type) ? withNumbersRespelled(parseJson(value)) : value;
  const parts = value as readonly Unpacked[];
  switch (type.kind) {
    case 'integer':
    case 'uhugeint':
      return new JsonNumber(formatUnpacked(value, type));
    case 'decimal': {
      const text = formatUnpacked(value, type).replace(/(?<!\d)\./, '0.');
      return type.precision <= DOUBLE_DIGITS ? jsonOfDouble(Number(text)) : new JsonNumber(text);
    }
    case 'list':
      return parts.map((part) => jsonOf(part, type.element, timeZone));
    case 'struct': {
      const fields = type.fields.map((field, at) => jsonOf(parts[at], field.type, timeZone));
      return isUnnamed(type) ? fields : new JsonObject(type.fields.map(({ name }, at) => [name, fields[at]]));
    }
    case 'map':
      return new JsonObject(
        (parts as readonly (readonly Unpacked[])[]).map(([key, part]) => [
          formatUnpacked(key, type.key, timeZone),
          jsonOf(part, type.value, timeZone),
        ]),
      );
    default:
      return formatUnpacked(value, type, timeZone);
  }
}

function jsonOfDouble(number: number): JsonNumber {
  return new JsonNumber(
    String(number)
      .replace('e+', 'e')
      .replace(/^-?\d+$/, '$&.0'),
  );
}
