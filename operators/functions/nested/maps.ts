/** A map is a list of (key, value) structs whose keys are distinct and not NULL. */
import {
  BOOLEAN,
  commonType,
  commonTypeOf,
  elementOf,
  type Expr,
  listOf,
  type MapType,
  mapOf,
  NULL,
  type SqlType,
  unsigned,
} from '../../../planner/index.ts';
import {
  type Emitter,
  emitPackAll,
  emitSkip,
  emitUnpack,
  equals,
  nullFlag,
  type TextValue,
  unlessNull,
  type Value,
  whileElements,
} from '../../values/index.ts';
import { type FunctionBuilder, type I32, i32 } from '../../wasm/index.ts';
import { BytesBuilder, type Span } from '../bytes-builder.ts';
import type { ScalarFunction } from '../definition.ts';
import { allOfType, booleanValue, type Overload, scalar } from '../overloads.ts';
import {
  asList,
  countElements,
  countValue,
  elementIf,
  forEachSpan,
  isNullElement,
  type List,
  orEmpty,
  takeSpan,
} from './elements.ts';
import { positionIn } from './searching.ts';
import { listElement, valueOfType } from './signatures.ts';
import { SpanArray } from './span-array.ts';

interface PackedMap extends List {
  readonly key: SqlType;
  readonly value: SqlType;
}

function mapTypeOf(type: SqlType): MapType | undefined {
  if (type.kind === 'null') return mapOf(NULL, NULL);
  return type.kind === 'map' ? type : undefined;
}

function asMap(value: Value, type: SqlType): PackedMap {
  const { key, value: valueType } = type as MapType;
  return { ...asList(value, type), key, value: valueType };
}

function keyOf(f: FunctionBuilder, map: PackedMap, entry: Span): Span {
  return takeSpan(f, f.let(entry.start.add(1)), map.key);
}

function sortedKeys(e: Emitter, map: PackedMap): SpanArray {
  return SpanArray.of(e, map, (entry) => keyOf(e.f, map, entry)).sorted();
}

/** Fails unless the list of entries is fit to be a map. */
function checkedMap(e: Emitter, entries: Value, type: SqlType): TextValue {
  const { f } = e;
  const map = asMap(entries, type);
  forEachSpan(f, map, ({ start }) =>
    f.if(isNullElement(start).or(isNullElement(start.add(1))), () =>
      e.fail('The key of a map cannot be NULL'),
    ),
  );
  const keys = sortedKeys(e, map);
  f.for(0, keys.count, (index) => {
    const key = keys.at(index);
    f.if(keys.find(key).ne(key.position), () => e.fail('The keys of a map must be distinct'));
  });
  const { pointer, length, pinned } = map;
  return { kind: 'text', pointer, length, pinned };
}

const EMPTY_MAP: Overload = {
  parameters: [],
  resolve: (args) => (args.length === 0 ? allOfType(args, mapOf(NULL, NULL)) : undefined),
  emit: (e) => emitPackAll(e, [], [], true),
};

const FROM_LISTS: Overload = {
  parameters: ['K[]', 'V[]'],
  resolve(args) {
    const [key, value] = args.map(({ type }) => listElement(type));
    if (args.length !== 2 || key === undefined || value === undefined) return undefined;
    return { parameters: [listOf(key), listOf(value)], returns: mapOf(key, value) };
  },
  emit(e, args, call) {
    const { f } = e;
    const [keys, values] = args.map((arg, index) => asList(arg, call.args[index].type));
    const count = countElements(f, keys);
    f.if(count.ne(countElements(f, values)), () => e.fail('A map needs as many values as keys'));
    const built = new BytesBuilder(e, keys.length.add(values.length).add(count));
    const valueAt = f.let(values.pointer);
    forEachSpan(f, keys, (key) => {
      built.openStruct();
      built.addSpan(key);
      built.addSpan(takeSpan(f, valueAt, values.element));
    });
    return checkedMap(e, built.list(), call.type);
  },
};

const FROM_ENTRIES: Overload = {
  parameters: ['STRUCT(K, V)[]'],
  resolve(args) {
    const entry = args.length === 1 ? listElement(args[0].type) : undefined;
    if (entry?.kind === 'null')
      return allOfType(args, listOf(elementOf(mapOf(NULL, NULL))), mapOf(NULL, NULL));
    if (entry?.kind !== 'struct' || entry.fields.length !== 2) return undefined;
    return allOfType(args, args[0].type, mapOf(entry.fields[0].type, entry.fields[1].type));
  },
  emit: (e, [entries], call) => checkedMap(e, entries, call.type),
};

function ofMap(returns: (map: MapType) => SqlType, emit: (e: Emitter, map: PackedMap) => Value): Overload {
  return {
    parameters: ['MAP(K, V)'],
    resolve(args) {
      const map = args.length === 1 ? mapTypeOf(args[0].type) : undefined;
      return map && allOfType(args, map, returns(map));
    },
    emit: (e, [map], call) => emit(e, asMap(map, call.args[0].type)),
  };
}

function listOfPart(e: Emitter, map: PackedMap, part: 'key' | 'value'): Value {
  const built = new BytesBuilder(e, map.length);
  forEachSpan(e.f, map, (entry) => {
    const key = keyOf(e.f, map, entry);
    built.addSpan(part === 'key' ? key : { start: key.end, end: entry.end });
  });
  return built.list();
}

function partOfEntries(part: 'key' | 'value'): Overload {
  return ofMap(
    (map) => listOf(map[part]),
    (e, map) => listOfPart(e, map, part),
  );
}

/** The address of the key's value, or 0. */
function lookUp(e: Emitter, map: PackedMap, key: Value): I32 {
  const { f } = e;
  const [at, found] = [f.let(map.pointer), f.let(i32(0))];
  whileElements(f, at, (exit) => {
    at.set(at.add(1));
    f.if(equals(e, emitUnpack(e, at, map.key), key).gtU(nullFlag(key)), () => {
      found.set(at);
      exit.jump();
    });
    emitSkip(f, at, map.value);
  });
  return found;
}

function byKey(
  returns: (map: MapType) => SqlType,
  emit: (e: Emitter, found: I32, map: PackedMap) => Value,
): Overload {
  return {
    parameters: ['MAP(K, V)', 'K'],
    resolve(args) {
      const map = args.length === 2 ? mapTypeOf(args[0].type) : undefined;
      const key = map && commonTypeOf([valueOfType(map.key), args[1]]);
      return map && key && { parameters: [mapOf(key, map.value), key], returns: returns(map) };
    },
    emit(e, args, call) {
      const map = asMap(args[0], call.args[0].type);
      return unlessNull(e, map.isNull, () => emit(e, lookUp(e, map, args[1]), map));
    },
  };
}

export const VALUE_OF_KEY = byKey(
  (map) => map.value,
  (e, found, map) => elementIf(e, found, found, map.value),
);

const HAS_KEY = byKey(
  () => BOOLEAN,
  (e, found) => booleanValue(e, found.ne(0)),
);

const VALUES_OF_KEY = byKey(
  (map) => listOf(map.value),
  (e, found, map) => {
    const built = new BytesBuilder(e, 16);
    e.f.if(found, () => built.addSpan(takeSpan(e.f, e.f.let(found), map.value)));
    return built.list();
  },
);

const HAS_VALUE: Overload = {
  parameters: ['MAP(K, V)', 'V'],
  resolve(args) {
    const map = args.length === 2 ? mapTypeOf(args[0].type) : undefined;
    const value = map && commonTypeOf([valueOfType(map.value), args[1]]);
    return map && value && { parameters: [mapOf(map.key, value), value], returns: BOOLEAN };
  },
  emit(e, [packed, wanted], call) {
    const map = asMap(packed, call.args[0].type);
    const values = asList(listOfPart(e, map, 'value'), listOf(map.value));
    return booleanValue(e, positionIn(e, values, wanted).ne(0));
  },
};

/** A key keeps its first place, and takes its last value. */
function merged(e: Emitter, earlier: PackedMap, later: PackedMap): PackedMap {
  const { f } = e;
  const [earlierKeys, laterKeys] = [sortedKeys(e, earlier), sortedKeys(e, later)];
  const laterEntries = SpanArray.of(e, later);
  const built = new BytesBuilder(e, earlier.length.add(later.length));
  forEachSpan(f, earlier, (entry) => {
    const position = laterKeys.find(keyOf(f, earlier, entry));
    f.if(
      position.lt(0),
      () => built.addSpan(entry),
      () => built.addSpan(laterEntries.at(position)),
    );
  });
  forEachSpan(f, later, (entry) =>
    f.if(earlierKeys.find(keyOf(f, later, entry)).lt(0), () => built.addSpan(entry)),
  );
  return { ...built.list(), element: later.element, key: later.key, value: later.value };
}

function commonMap(args: readonly Expr[]): SqlType | undefined {
  let type: SqlType | undefined = mapOf(NULL, NULL);
  for (const arg of args) type = type && commonType(type, arg.type);
  return type?.kind === 'map' ? type : undefined;
}

const CONCAT: Overload = {
  parameters: ['MAP(K, V)', '…'],
  resolve(args) {
    const type = args.length > 0 ? commonMap(args) : undefined;
    return type && allOfType(args, type);
  },
  emit(e, args, { type }) {
    const maps = args.map((arg) => asMap(orEmpty(e, asList(arg, type)), type));
    const { pointer, length } = maps.reduce((earlier, later) => merged(e, earlier, later));
    const isNull = e.f.let(args.map(nullFlag).reduce((a, b) => a.and(b)));
    return { kind: 'text', pointer, length, pinned: false, isNull };
  },
};

export const MAP_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('map', [EMPTY_MAP, FROM_LISTS], {
    canFail: true,
    about: 'A map of each key to the value in the same position. Also written `MAP {key: value}`.',
    example: ["map(['a', 'b'], [1, 2])", '{a=1, b=2}'],
  }),
  scalar('map_from_entries', [FROM_ENTRIES], {
    canFail: true,
    about: 'A map of a list of pairs.',
    example: ["map_from_entries([('a', 1), ('b', 2)])", '{a=1, b=2}'],
  }),
  scalar('map_keys', [partOfEntries('key')], {
    about: 'The keys, in order.',
    example: ["map_keys(MAP {'a': 1, 'b': 2})", '[a, b]'],
  }),
  scalar('map_values', [partOfEntries('value')], {
    about: 'The values, in order.',
    example: ["map_values(MAP {'a': 1, 'b': 2})", '[1, 2]'],
  }),
  scalar(
    'map_entries',
    [
      ofMap(
        (map) => listOf(elementOf(map)),
        (_, map) => map,
      ),
    ],
    {
      about: 'The entries, as structs with the fields `key` and `value`.',
      example: ["map_entries(MAP {'a': 1})", "[{'key': a, 'value': 1}]"],
    },
  ),
  scalar(
    'cardinality',
    [
      ofMap(
        () => unsigned(64),
        ({ f }, map) => countValue(f, countElements(f, map)),
      ),
    ],
    {
      about: 'The number of entries.',
      example: ["cardinality(MAP {'a': 1, 'b': 2})", '2'],
    },
  ),
  scalar('map_extract_value', [VALUE_OF_KEY], {
    about: "The key's value, or NULL. Also written `m[key]`.",
    example: ["map_extract_value(MAP {'a': 1}, 'a')", '1'],
  }),
  scalar('map_extract', [VALUES_OF_KEY], {
    aliases: ['element_at'],
    strict: false,
    about: "A list of the key's value, which is empty if the map does not have the key.",
    example: ["map_extract(MAP {'a': 1}, 'a')", '[1]'],
  }),
  scalar('map_contains', [HAS_KEY], {
    aliases: ['contains'],
    about: 'Whether the map has the key.',
    example: ["map_contains(MAP {'a': 1}, 'b')", 'false'],
  }),
  scalar('map_contains_value', [HAS_VALUE], {
    about: 'Whether some key has the value.',
    example: ["map_contains_value(MAP {'a': 1}, 1)", 'true'],
  }),
  scalar('map_concat', [CONCAT], {
    strict: false,
    about: 'The entries of all the maps that are not NULL. A key that is repeated takes its last value.',
    example: ["map_concat(MAP {'a': 1, 'b': 2}, MAP {'a': 3})", '{a=3, b=2}'],
  }),
];
