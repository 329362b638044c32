/** From what the sample showed, and what the user declared, to the form of a row. */
import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  decimal,
  HUGEINT,
  JSON_TYPE,
  listOf,
  MAX_PRECISION,
  mapOf,
  NULL,
  type SqlType,
  structOf,
  VARCHAR,
} from '../../../planner/index.ts';
import { usableNames } from '../files/names.ts';
import type { Form, Schema } from './description.ts';
import type { JsonOptions } from './options.ts';
import { MAX_FIELDS, type Numbers, type Profile } from './profile.ts';

export function inferSchema(rows: Profile, rowCount: number, options: JsonOptions): Schema {
  const { records, columns, maxDepth } = options;
  if (columns !== undefined) {
    const isRecord = records ?? (columns.length > 1 || rows.objects > 0 || rows.kinds === 0);
    return { row: declared(isRecord ? structOf(columns) : columns[0].type, rows, options), isRecord };
  }
  const mayBeRecord =
    records ?? (rows.kinds === 1 && maxDepth > 0 && !isKeyedByData(rows, rowCount, options));
  if (mayBeRecord && rows.fields.size > 0 && rows.others === undefined)
    return { row: structForm(rows, 0, options), isRecord: true };
  return { row: inferred(rows, 0, options), isRecord: false };
}

/** Sparse rows are still worth having as columns, and so are wide ones, but not rows that are both. */
function isKeyedByData(rows: Profile, rowCount: number, options: JsonOptions): boolean {
  if (rows.fields.size <= options.mapKeys) return false;
  return isSparse(rows, options) || (rowCount === 1 && rows.values().kinds <= 1);
}

function isSparse({ members, objects, fields }: Profile, { mapAppearance }: JsonOptions): boolean {
  return members / objects / fields.size < mapAppearance;
}

function leaf(type: SqlType): Form {
  return { type, inferred: true, parts: [] };
}

function inferred(profile: Profile, depth: number, options: JsonOptions): Form {
  const { kinds, numbers, strings, elements } = profile;
  if (kinds > 1 || depth >= options.maxDepth) return leaf(JSON_TYPE);
  if (numbers !== undefined) return leaf(numberType(numbers));
  if (strings !== undefined) return { ...leaf(VARCHAR), ...strings.at(0) };
  if (elements !== undefined) {
    const element = inferred(elements, depth + 1, options);
    return { type: listOf(element.type), inferred: true, parts: [element] };
  }
  if (profile.objects > 0) return objectForm(profile, depth, options);
  return leaf(profile.hasBooleans ? BOOLEAN : NULL);
}

function numberType({ bits, fitDouble, whole, scale }: Numbers): SqlType {
  if (bits <= 128) return bits === 64 ? BIGINT : HUGEINT;
  if (fitDouble) return DOUBLE;
  return whole + scale <= MAX_PRECISION ? decimal(MAX_PRECISION, scale) : JSON_TYPE;
}

function objectForm(profile: Profile, depth: number, options: JsonOptions): Form {
  const { fields, others } = profile;
  const isMap =
    fields.size === 0 ||
    others !== undefined ||
    isSparse(profile, options) ||
    (fields.size > options.mapKeys && profile.values().kinds <= 1);
  const struct = isMap ? undefined : structForm(profile, depth, options);
  if (struct !== undefined && fieldsIn(struct) <= MAX_FIELDS) return struct;
  // Values that were just inferred one by one are not inferred again, lest the work double at each level.
  const value = isMap ? inferred(profile.values(), depth + 1, options) : leaf(JSON_TYPE);
  return { type: mapOf(VARCHAR, value.type), inferred: true, parts: [value] };
}

function fieldsIn({ parts }: Form): number {
  return parts.reduce((sum, part) => sum + fieldsIn(part), parts.length);
}

function structForm({ fields }: Profile, depth: number, options: JsonOptions): Form {
  const parts = [...fields].map(([key, field]) => ({ ...inferred(field, depth + 1, options), key }));
  const names = usableNames([...fields.keys()]);
  return { type: structOf(parts.map(({ type }, at) => ({ name: names[at], type }))), inferred: true, parts };
}

function declared(type: SqlType, profile: Profile | undefined, options: JsonOptions): Form {
  const form = { type, inferred: false, parts: [], timeZone: options.timeZone };
  switch (type.kind) {
    case 'date':
      return { ...form, timeFormat: options.dateFormat };
    case 'timestamp':
      return { ...form, timeFormat: options.timestampFormat };
    case 'list':
      return { ...form, parts: [declared(type.element, profile?.elements, options)] };
    case 'map':
      return { ...form, parts: [declared(type.value, profile?.values(), options)] };
    case 'struct': {
      const parts = type.fields.map((field) => {
        const key = keyFor(field.name, profile);
        return { ...declared(field.type, profile?.fields.get(key), options), key };
      });
      return { ...form, parts };
    }
    default:
      return form;
  }
}

/** Names in SQL ignore case, so one that no key spells exactly takes a key that differs only so. */
function keyFor(name: string, profile: Profile | undefined): string {
  if (profile === undefined || profile.fields.has(name)) return name;
  return [...profile.fields.keys()].find((key) => key.toLowerCase() === name.toLowerCase()) ?? name;
}
