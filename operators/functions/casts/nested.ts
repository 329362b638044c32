/** Casts to lists, structs and maps, a part at a time. Under TRY_CAST a part that fails is NULL. */
import {
  elementOf,
  internalError,
  isJson,
  type ListType,
  listOf,
  type MapType,
  mapOf,
  type SqlType,
  type StructType,
  sameType,
  structOf,
  VARCHAR,
} from '../../../planner/index.ts';
import {
  type Emitter,
  emitPackAll,
  emitUnpack,
  expect,
  Packer,
  type Unpacked,
  unlessNull,
  type Value,
} from '../../values/index.ts';
import { BytesBuilder } from '../bytes-builder.ts';
import { asList, forEachValue } from '../nested/elements.ts';
import { type Caster, type CastRequest, hostCast, Refusal } from './request.ts';
import { sourceFields } from './rules.ts';
import { splitText } from './split-text.ts';

type NestedType = ListType | StructType | MapType;

/** The same kind of type, with other types for its parts. */
export function withParts(type: NestedType, change: (part: SqlType) => SqlType, key: SqlType): NestedType {
  if (type.kind === 'list') return listOf(change(type.element));
  if (type.kind === 'map') return mapOf(key, change(type.value));
  return structOf(type.fields.map((field) => ({ name: field.name, type: change(field.type) })));
}

/** Whether every value of `from` is, byte for byte, the same value of `to`. */
export function keepsBytes(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'null' || sameType(from, to)) return true;
  if (from.kind === 'varchar') return to.kind === 'varchar' && !isJson(to);
  if (from.kind === 'list') return to.kind === 'list' && keepsBytes(from.element, to.element);
  if (from.kind === 'map') return to.kind === 'map' && keepsBytes(elementOf(from), elementOf(to));
  if (from.kind !== 'struct' || to.kind !== 'struct' || from.fields.length !== to.fields.length) return false;
  return sourceFields(from, to).every(
    (source, at) => source === at && keepsBytes(from.fields[at].type, to.fields[at].type),
  );
}

const split = hostCast(
  'split',
  ({ to }) =>
    (text) =>
      splitText(text as string, to as NestedType),
);

/** Passes a map on if its keys are fit to be keys. */
const checkKeys = hostCast(
  'check keys',
  ({ to }) =>
    (map) =>
      keyProblem(map, to as MapType) ?? map,
);

const packer = new Packer();

export function keyProblem(map: Unpacked, type: MapType): Refusal | undefined {
  const keys = (map as readonly (readonly Unpacked[])[]).map(([key]) => key);
  if (keys.includes(null)) return new Refusal('a key cannot be NULL');
  const spellings = keys.map((key) => {
    packer.clear();
    packer.element(key, type.key);
    return Buffer.from(packer.bytes()).toString('latin1');
  });
  return new Set(spellings).size === keys.length ? undefined : new Refusal('its keys must be distinct');
}

export function castToNested(e: Emitter, value: Value, request: CastRequest, cast: Caster): Value {
  const { from, to, orNull } = request;
  if (from.kind === 'varchar') {
    const pieces = withParts(to as NestedType, () => VARCHAR, VARCHAR);
    return castOpened(e, split(e, value, request, pieces), { ...request, from: pieces }, cast);
  }
  if (from.kind === 'struct' && to.kind === 'struct') {
    const fields = fieldsOf(e, value, from);
    const parts = sourceFields(from, to).map((source, at) => {
      const { type } = to.fields[at];
      if (source < 0) return e.constant(null, type);
      return cast(e, fields[source], { from: from.fields[source].type, to: type, orNull });
    });
    return emitPackAll(
      e,
      parts,
      to.fields.map(({ type }) => type),
      false,
    );
  }
  if (from.kind === 'struct' && to.kind === 'map')
    return structToMap(e, value, from, { ...request, to }, cast);
  if ((from.kind !== 'list' && from.kind !== 'map') || (to.kind !== 'list' && to.kind !== 'map')) {
    throw internalError(`Cannot cast a ${from.kind} to a ${to.kind}`);
  }
  const list = asList(value, from);
  const built = new BytesBuilder(e, list.length.shl(1));
  const elements = { from: list.element, to: elementOf(to), orNull };
  forEachValue(e, list, (element) => built.add(cast(e, element, elements), elements.to));
  const keepsKeys = from.kind !== 'map' || to.kind !== 'map' || keepsBytes(from.key, to.key);
  return keepsKeys ? built.list() : checkKeys(e, built.list(), { from: to, to, orNull });
}

/** Finishes a value that JavaScript has just taken apart. It may be NULL, and a map's keys may repeat. */
export function castOpened(e: Emitter, value: Value, request: CastRequest, cast: Caster): Value {
  const { from, to } = request;
  const isCheckedLater = from.kind !== 'map' || to.kind !== 'map' || !keepsBytes(from.key, to.key);
  const checked = isCheckedLater
    ? value
    : unlessNull(e, value.isNull, () => checkKeys(e, value, { ...request, to: from }));
  return cast(e, checked, request);
}

function fieldsOf(e: Emitter, value: Value, type: StructType): Value[] {
  const at = e.f.let(expect('text', value).pointer);
  return type.fields.map((field) => emitUnpack(e, at, field.type));
}

function structToMap(
  e: Emitter,
  value: Value,
  from: StructType,
  { to, orNull }: CastRequest & { readonly to: MapType },
  cast: Caster,
): Value {
  const named = mapOf(VARCHAR, to.value);
  const built = new BytesBuilder(e, expect('text', value).length.shl(1));
  for (const [at, field] of fieldsOf(e, value, from).entries()) {
    const { name, type } = from.fields[at];
    built.openStruct();
    built.add(e.text(name), VARCHAR);
    built.add(cast(e, field, { from: type, to: to.value, orNull }), to.value);
  }
  return cast(e, built.list(), { from: named, to, orNull });
}
