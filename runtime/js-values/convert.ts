/** A JavaScript value as one of a given SQL type. It takes whatever a query gives for that type, and any text that CAST does. */
import { inspect, types } from 'node:util';
import { keyProblem, parseAny, type Unpacked, unpack } from '../../operators/index.ts';
import {
  fieldIndex,
  isJson,
  isNumeric,
  isUnnamed,
  type MapType,
  type SqlType,
  type StructType,
  typeName,
} from '../../planner/index.ts';

/** What is wrong with one value. Whoever knows its row and its column makes an error of it. */
export class Unfit extends Error {}

export function shown(value: unknown): string {
  return inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 5, maxStringLength: 40 });
}

/** An object whose keys are all that it has to say. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && Object.prototype.toString.call(value) === '[object Object]';
}

export function isList(value: unknown): value is Iterable<unknown> {
  return Array.isArray(value) || types.isTypedArray(value) || types.isSet(value);
}

export function valueAs(type: SqlType, value: unknown): Unpacked {
  if (value === null || value === undefined) return null;
  const converted = typeof value === 'string' ? textAs(type, value) : otherAs(type, value);
  if (converted === undefined) throw new Unfit(`${shown(value)} does not fit ${typeName(type)}`);
  return converted;
}

function textAs(type: SqlType, text: string): Unpacked | undefined {
  if (!text.isWellFormed()) throw new Unfit('the text holds a lone surrogate, which is not valid Unicode');
  const datum = parseAny(text, type);
  return datum === undefined ? undefined : unpack(datum, type);
}

function otherAs(type: SqlType, value: unknown): Unpacked | undefined {
  if (isJson(type)) return jsonOf(value);
  if (types.isDate(value)) return dateAs(type, value);
  if (typeof value !== 'object') return primitiveAs(type, value);
  switch (type.kind) {
    case 'blob':
      return types.isUint8Array(value) ? value : undefined;
    case 'list':
      return isList(value) ? Array.from(value, (element) => valueAs(type.element, element)) : undefined;
    case 'struct':
      return structOf(type, value);
    case 'map':
      return mapOf(type, value);
    default:
      return undefined;
  }
}

function primitiveAs(type: SqlType, value: unknown): Unpacked | undefined {
  if (typeof value !== 'number' && typeof value !== 'bigint' && typeof value !== 'boolean') return undefined;
  if (type.kind === 'varchar') return String(value);
  if (type.kind === 'boolean') return parseAny(String(value), type);
  if (!isNumeric(type) && type.kind !== 'uhugeint') return undefined;
  if (type.kind === 'float' && typeof value === 'number') {
    const rounded = type.bits === 32 ? Math.fround(value) : value;
    return Number.isFinite(rounded) === Number.isFinite(value) ? rounded : undefined;
  }
  // A decimal is rounded to its scale, since few doubles have one. An integer is never rounded.
  if (typeof value === 'number' && !Number.isInteger(value))
    return type.kind === 'decimal' ? parseAny(String(value), type) : undefined;
  return parseAny(String(BigInt(value)), type);
}

function dateAs(type: SqlType, date: Date): Unpacked | undefined {
  const millis = date.getTime();
  if (Number.isNaN(millis)) return undefined;
  if (type.kind === 'timestamp') return BigInt(millis) * 1000n;
  if (type.kind === 'date') return BigInt(Math.floor(millis / 86_400_000));
  return type.kind === 'varchar' ? date.toISOString() : undefined;
}

function jsonOf(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return undefined;
  }
}

function structOf(type: StructType, value: unknown): Unpacked | undefined {
  const { fields } = type;
  if (Array.isArray(value) && value.length === fields.length)
    return fields.map((field, at) => valueAs(field.type, value[at]));
  if (!isRecord(value) || isUnnamed(type)) return undefined;
  const parts = fields.map((): Unpacked | undefined => undefined);
  for (const [key, part] of Object.entries(value)) {
    const at = fieldIndex(type, key);
    if (part === undefined) continue;
    if (at < 0) return undefined;
    if (parts[at] !== undefined) throw new Unfit(`${shown(value)} has two keys that differ only in case`);
    parts[at] = valueAs(fields[at].type, part);
  }
  return parts.map((part) => part ?? null);
}

function mapOf(type: MapType, value: unknown): Unpacked | undefined {
  const pairs = pairsIn(value)?.map(([key, part]) => [valueAs(type.key, key), valueAs(type.value, part)]);
  return pairs && keyProblem(pairs, type) === undefined ? pairs : undefined;
}

function pairsIn(value: unknown): (readonly unknown[])[] | undefined {
  if (types.isMap(value)) return [...value];
  if (isRecord(value)) return Object.entries(value);
  const isEntry = (entry: unknown): entry is Record<string, unknown> =>
    isRecord(entry) && Object.keys(entry).toSorted().join() === 'key,value';
  return Array.isArray(value) && value.every(isEntry)
    ? value.map((entry) => [entry.key, entry.value])
    : undefined;
}
