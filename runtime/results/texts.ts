/** One value as text. Rows come with integers of 64 bits and decimals as strings, so nothing is rounded. */
import { formatDatum, pack, type Unpacked } from '../../operators/index.ts';
import {
  elementOf,
  isJson,
  isNested,
  isNumeric,
  isUnnamed,
  listOf,
  mapOf,
  type SqlType,
  type StructType,
  structOf,
  VARCHAR,
} from '../../planner/index.ts';

export type CellWriter = (value: unknown) => string;

interface Entry {
  readonly key: unknown;
  readonly value: unknown;
}

export function isNumericType(type: SqlType): boolean {
  return isNumeric(type) || type.kind === 'uhugeint';
}

/** As SQL writes a value that is not NULL. */
export function sqlText(type: SqlType): CellWriter {
  if (type.kind === 'float' || type.kind === 'blob')
    return (value) => formatDatum(value as number | Uint8Array, type);
  if (type.kind === 'timestamp') return (value) => String(value).replace('T', ' ').replace('Z', '+00');
  if (!isNested(type)) return String;
  const ofTexts = withTextLeaves(type);
  return (value) => formatDatum(pack(leafTexts(value, type), ofTexts), ofTexts);
}

function withTextLeaves(type: SqlType): SqlType {
  if (type.kind === 'list') return listOf(withTextLeaves(type.element));
  if (type.kind === 'map') return mapOf(withTextLeaves(type.key), withTextLeaves(type.value));
  if (type.kind !== 'struct') return isJson(type) ? type : VARCHAR;
  return structOf(type.fields.map((field) => ({ name: field.name, type: withTextLeaves(field.type) })));
}

function leafTexts(value: unknown, type: SqlType): Unpacked {
  if (value === null) return null;
  if (!isNested(type)) return sqlText(type)(value);
  if (type.kind !== 'struct') return (value as unknown[]).map((item) => leafTexts(item, elementOf(type)));
  return fieldsOf(value, type).map((field, at) => leafTexts(field, type.fields[at].type));
}

function fieldsOf(value: unknown, type: StructType): unknown[] {
  if (isUnnamed(type)) return value as unknown[];
  return type.fields.map(({ name }) => (value as Record<string, unknown>)[name]);
}

export function jsonText(type: SqlType): CellWriter {
  const write = presentJson(type);
  return (value) => (value === null ? 'null' : write(value));
}

/** Numbers keep every digit. JSON has no infinity and no NaN, so those are strings. */
function presentJson(type: SqlType): CellWriter {
  const text = sqlText(type);
  if (isNumericType(type))
    return (value) => (typeof value === 'number' && !Number.isFinite(value) ? `"${value}"` : text(value));
  // A line break in JSON is never inside a string.
  if (isJson(type)) return (value) => String(value).replace(/[\r\n]/g, ' ');
  switch (type.kind) {
    case 'blob':
      return (value) => JSON.stringify(text(value));
    case 'list': {
      const element = jsonText(type.element);
      return (value) => `[${(value as unknown[]).map(element).join(',')}]`;
    }
    case 'map': {
      const [key, item] = [sqlText(type.key), jsonText(type.value)];
      const member = (entry: Entry): string => `${JSON.stringify(key(entry.key))}:${item(entry.value)}`;
      return (value) => `{${(value as Entry[]).map(member).join(',')}}`;
    }
    case 'struct': {
      const writers = type.fields.map((field) => jsonText(field.type));
      const labels = type.fields.map(({ name }) => (name === '' ? '' : `${JSON.stringify(name)}:`));
      const [open, close] = isUnnamed(type) ? '[]' : '{}';
      return (value) =>
        open +
        fieldsOf(value, type)
          .map((field, at) => labels[at] + writers[at](field))
          .join(',') +
        close;
    }
    default:
      return (value) => JSON.stringify(value);
  }
}
