/** From the elements of a schema to fields with SQL types. */
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  elementOf,
  INTEGER,
  JSON_TYPE,
  listOf,
  mapOf,
  NULL,
  type SqlType,
  structOf,
  UUID,
  VARCHAR,
} from '../../../planner/index.ts';
import { distinctNames } from '../files/names.ts';
import { verify } from '../files/problems.ts';
import { matchingField } from '../files/unified-types.ts';
import { absentField, type Bounds, type Field, type Storage } from './description.ts';
import type { Element } from './elements.ts';
import type { ArrowOptions } from './options.ts';
import { DICTIONARY_ENCODING, SOLE_PARAMETER } from './spec.ts';
import { integerStorage, ODD_TYPE, storageOf } from './storage.ts';

const USUAL_CODES: Storage = { type: INTEGER, layout: 'signed', bytes: 4 };

/** Unwinds from a part of a column, with the name of its type. */
class Unreadable extends Error {}

/** A string names a type that cannot be read. */
export function columnField(element: Element, options: ArrowOptions): Field | string {
  try {
    return fieldOf(element, options);
  } catch (error) {
    if (error instanceof Unreadable) return error.message;
    throw error;
  }
}

function fieldOf(element: Element, options: ArrowOptions): Field {
  if (element.dictionary === undefined) return valueField(element, options);
  const { encoding, layout } = element.dictionary;
  const values = valueField({ ...element, node: 0 }, options);
  const codeType = encoding.optional(DICTIONARY_ENCODING.codeType);
  const codes = codeType === undefined ? USUAL_CODES : integerStorage(codeType);
  const id = encoding.long(DICTIONARY_ENCODING.id);
  return { kind: 'dictionary', node: element.node, type: values.type, id, codes, values, layout };
}

function valueField(element: Element, options: ArrowOptions): Field {
  const { node, typeName, children } = element;
  if (typeName === 'Union') throw new Unreadable('UNION');
  const parts = children.map((child) => fieldOf(child, options));
  if (typeName === 'Struct') return structField(element, parts);
  if (typeName === 'RunEndEncoded') return runsField(node, parts);
  if (typeName === 'Map') return mapField(node, parts);
  if (typeName.includes('List')) return listField(element, parts);
  verify(parts.length === 0, ODD_TYPE);
  if (typeName === 'Null') return { kind: 'null', node, type: NULL };
  if (typeName === 'Bool') return { kind: 'bits', node, type: BOOLEAN };
  if (/Binary|Utf8/.test(typeName)) return textField(element);
  const storage = storageOf(element, options);
  if (typeof storage === 'string') throw new Unreadable(storage);
  return { kind: 'fixed', node, type: storage.type, storage };
}

function offsetBytesOf({ typeName }: Element): 4 | 8 {
  return typeName.startsWith('Large') ? 8 : 4;
}

function boundsOf(element: Element): Bounds {
  if (!element.typeName.startsWith('FixedSize')) return { offsetBytes: offsetBytesOf(element) };
  const size = element.parameters.integer(SOLE_PARAMETER, 4);
  verify(size >= 0, ODD_TYPE);
  return { size };
}

function textField(element: Element): Field {
  const { node, typeName, extension } = element;
  const text = extension === 'arrow.json' ? JSON_TYPE : VARCHAR;
  const type = typeName.includes('Utf8') ? text : BLOB;
  if (typeName.endsWith('View')) return { kind: 'views', node, type };
  const bounds = boundsOf(element);
  if (extension === 'arrow.uuid' && 'size' in bounds && bounds.size === 16)
    return { kind: 'fixed', node, type: UUID, storage: { type: UUID, layout: 'uuid', bytes: 16 } };
  return { kind: 'text', node, type, bounds };
}

function listField(list: Element, parts: readonly Field[]): Field {
  verify(parts.length === 1, ODD_TYPE);
  const shared = { node: list.node, type: listOf(parts[0].type), element: parts[0] };
  if (list.typeName.endsWith('View'))
    return { kind: 'listView', offsetBytes: offsetBytesOf(list), ...shared };
  return { kind: 'list', bounds: boundsOf(list), ...shared };
}

/** The key and the value go by position, whatever they are called. */
function mapField(node: number, parts: readonly Field[]): Field {
  const [entries] = parts;
  verify(parts.length === 1 && entries.kind === 'struct' && entries.fields.length === 2, ODD_TYPE);
  const type = mapOf(entries.fields[0].type, entries.fields[1].type);
  const element = { ...entries, type: elementOf(type), isMapEntry: true };
  return { kind: 'list', node, type, bounds: { offsetBytes: 4 }, element };
}

function structField({ node, children, sqlType }: Element, fields: readonly Field[]): Field {
  if (fields.length === 0) throw new Unreadable('STRUCT without fields');
  const names = distinctNames(children.map(({ name }) => name));
  const type = structOf(
    fields.map((field, at) => ({ name: sqlType === 'TUPLE' ? '' : names[at], type: field.type })),
  );
  return { kind: 'struct', node, type, fields, isMapEntry: false };
}

function runsField(node: number, parts: readonly Field[]): Field {
  const [ends, values] = parts;
  verify(
    parts.length === 2 && ends.kind === 'fixed' && ends.type.kind === 'integer' && ends.type.signed,
    ODD_TYPE,
  );
  return { kind: 'runs', node, type: values.type, ends: readAs(ends, BIGINT), values };
}

/** The field as one of the scan's type, which other files may have made wider or given more fields. */
export function readAs(field: Field, type: SqlType): Field {
  if (field.type.kind === 'null') return { kind: 'null', node: field.node, type };
  if ('values' in field) return { ...field, type, values: readAs(field.values, type) };
  if ('element' in field && (type.kind === 'list' || type.kind === 'map'))
    return { ...field, type, element: readAs(field.element, elementOf(type)) };
  const stored = field.type;
  if (field.kind !== 'struct' || stored.kind !== 'struct' || type.kind !== 'struct')
    return { ...field, type };
  const fields = type.fields.map((wanted, index) => {
    const match = matchingField(stored, wanted.name, index);
    return match < 0 ? absentField(wanted.type) : readAs(field.fields[match], wanted.type);
  });
  return { ...field, type, fields };
}
