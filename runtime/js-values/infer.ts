/** The narrowest of a few types that holds every value seen so far. */
import { types } from 'node:util';
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  DOUBLE,
  fieldIndex,
  HUGEINT,
  listOf,
  mapOf,
  NULL,
  type SqlType,
  structOf,
  type StructType,
  TIMESTAMP,
  typeName,
  UHUGEINT,
  UNSIGNED_BIAS,
  VARCHAR,
} from '../../planner/index.ts';
import { isList, isRecord, shown, Unfit } from './convert.ts';

export const MAX_DEPTH = 64;
/** BIGINT that has only held numbers. A double holds all of those, but not all bigints. */
const SAFE_INTEGER: SqlType = { ...BIGINT };
/** Each holds the values of those before it, except that converting a negative one to UHUGEINT fails. */
const LADDERS = [
  [SAFE_INTEGER, DOUBLE],
  [SAFE_INTEGER, BIGINT, HUGEINT, UHUGEINT],
];

/** Gives `known` itself if that holds the value. */
export function widened(known: SqlType, value: unknown, depth = 0): SqlType {
  if (value === null || value === undefined) return known;
  const own = scalarTypeOf(value);
  if (own === known) return known;
  if (depth > MAX_DEPTH) throw new Unfit(`it contains itself, or is nested more than ${MAX_DEPTH} deep`);
  const wider = own === undefined ? widenedByParts(known, value, depth + 1) : widerOf(known, own);
  if (wider !== undefined) return wider;
  const reason = known === NULL ? 'has no SQL type' : `cannot stand beside the ${typeName(known)} before it`;
  throw new Unfit(`${shown(value)} ${reason}`);
}

/** The type once all values are seen. `unknown` is for the parts that were only ever NULL. */
export function settled(type: SqlType, unknown: SqlType): SqlType {
  const part = (inner: SqlType): SqlType => settled(inner, unknown);
  if (type.kind === 'list') return listOf(part(type.element));
  if (type.kind === 'map') return mapOf(part(type.key), part(type.value));
  if (type.kind !== 'struct') return type === NULL ? unknown : type;
  if (type.fields.length === 0) return mapOf(VARCHAR, VARCHAR);
  return structOf(type.fields.map((field) => ({ ...field, type: part(field.type) })));
}

function scalarTypeOf(value: unknown): SqlType | undefined {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? SAFE_INTEGER : DOUBLE;
  if (typeof value === 'string') return VARCHAR;
  if (typeof value === 'boolean') return BOOLEAN;
  if (typeof value === 'bigint') {
    if (BigInt.asIntN(64, value) === value) return BIGINT;
    return value < UNSIGNED_BIAS ? HUGEINT : UHUGEINT;
  }
  if (value instanceof Date || types.isDate(value)) return TIMESTAMP;
  return types.isUint8Array(value) ? BLOB : undefined;
}

function widerOf(known: SqlType, own: SqlType): SqlType | undefined {
  if (known === NULL) return own;
  return LADDERS.find((ladder) => ladder.includes(known) && ladder.includes(own))?.findLast(
    (type) => type === known || type === own,
  );
}

function widenedByParts(known: SqlType, value: unknown, depth: number): SqlType | undefined {
  const over = (type: SqlType, parts: Iterable<unknown>): SqlType =>
    Array.from(parts).reduce((wider: SqlType, part) => widened(wider, part, depth), type);
  if (isList(value)) {
    const list = known === NULL ? listOf(NULL) : known;
    return list.kind === 'list' ? listOf(over(list.element, value)) : undefined;
  }
  if (types.isMap(value)) {
    const map = known === NULL ? mapOf(NULL, NULL) : known;
    return map.kind === 'map'
      ? mapOf(over(map.key, value.keys()), over(map.value, value.values()))
      : undefined;
  }
  const struct = known === NULL ? structOf([]) : known;
  return isRecord(value) && struct.kind === 'struct' ? widenedStruct(struct, value, depth) : undefined;
}

function widenedStruct(known: StructType, value: Record<string, unknown>, depth: number): SqlType {
  const fields = [...known.fields];
  for (const [name, part] of Object.entries(value)) {
    if (name === '') throw new Unfit('an object has an empty key');
    const at = fieldIndex(structOf(fields), name);
    if (at < 0) fields.push({ name, type: widened(NULL, part, depth) });
    else fields[at] = { name: fields[at].name, type: widened(fields[at].type, part, depth) };
  }
  return structOf(fields);
}
