/** Lists, structs and maps, and what takes values of any type. */
import { elementOf, fieldIndex, type SqlType } from '../../plan/index.ts';
import { isOwnKey, keyOf, sortableText } from '../keys.ts';
import { each, given, givenAll, keep, lambda, strictly, variable } from '../text.ts';
import { asHeld, rowOf } from '../types.ts';
import { either, type Family, on, type Site, type Translation, textAt } from './translation.ts';

/** Of the first argument. */
function elementType({ types: [type] }: Site): SqlType {
  return type.kind === 'list' || type.kind === 'map' ? elementOf(type) : type;
}

function keysOf(list: string, type: SqlType): string {
  return isOwnKey(type) ? list : each(list, (element) => keyOf(element, type));
}

export function withoutNulls(list: string): string {
  return keep(list, (element) => `${element} IS NOT NULL`);
}

/** The list holds no NULL. */
export function sorted(list: string, type: SqlType): string {
  if (isOwnKey(type)) return `array_sort(${list})`;
  const [a, b] = [variable(), variable()];
  const pairs = each(list, (element) => rowOf([keyOf(element, type), element]));
  return each(
    `array_sort(${pairs}, (${a}, ${b}) -> if(${a}[1] < ${b}[1], -1, if(${a}[1] > ${b}[1], 1, 0)))`,
    (pair) => `${pair}[2]`,
  );
}

function extreme(end: 1 | -1): Translation {
  return (args, { call }) =>
    `element_at(${sorted(withoutNulls(`ARRAY[${args.join(', ')}]`), call.type)}, ${end})`;
}

function extremeOfList(end: 1 | -1): Translation {
  return ([list], site) => `element_at(${sorted(withoutNulls(list), elementType(site))}, ${end})`;
}

function entryFor(map: string, key: string, site: Site): string {
  const type = site.types[1];
  return `element_at(${keep(map, (entry) => `${keyOf(`${entry}[1]`, type)} = ${keyOf(key, type)}`)}, 1)`;
}

function positionIn(list: string, value: string, site: Site): string {
  const type = elementType(site);
  const marks = each(list, (element) => `${keyOf(element, type)} IS NOT DISTINCT FROM ${keyOf(value, type)}`);
  return `array_position(${marks}, true)`;
}

const ofStruct: Translation = ([row], site) => {
  const [type] = site.types;
  const name = textAt(site, 1);
  const index = type.kind === 'struct' && name !== undefined ? fieldIndex(type, name) : -1;
  return index < 0 ? undefined : `(${row})[${index + 1}]`;
};

const ofMap = on('map', (args, site) => givenAll(args, (map, key) => `${entryFor(map, key, site)}[2]`));

const slice: Translation = (args) =>
  args.length !== 3
    ? undefined
    : strictly(args, (list, from, to) => {
        const position = (at: string): string => `if(${at} < 0, cardinality(${list}) + ${at} + 1, ${at})`;
        return given(
          `greatest(${position(from)}, 1)`,
          (start) => `slice(${list}, ${start}, greatest(${position(to)} - ${start} + 1, 0))`,
        );
      });

const sortKey: Translation = (args, site) => {
  const texts = args.flatMap((value, at) => {
    if (at % 2 === 1) return [];
    const order = textAt(site, at + 1)?.toLowerCase() ?? '';
    return sortableText(value, site.types[at], order.includes('desc'), order.includes('first'));
  });
  return `to_utf8(${texts.join(' || ')})`;
};

export const NESTED: Family = {
  least: extreme(1),
  greatest: extreme(-1),
  create_sort_key: sortKey,
  struct_pack: (args) => rowOf(args),
  row: (args) => rowOf(args),
  struct_extract: ofStruct,
  list_value: (args) => `ARRAY[${args.join(', ')}]`,
  array_extract: either(
    on('list', ([list, at]) => `element_at(${list}, nullif(${at}, 0))`),
    ofStruct,
    ofMap,
  ),
  length: on('list', ([list]) => `cardinality(${list})`),
  cardinality: ([value]) => `cardinality(${value})`,
  list_position: (args, site) =>
    givenAll(args, (list, value) => `nullif(${positionIn(list, value, site)}, 0)`),
  list_contains: (args, site) => strictly(args, (list, value) => `${positionIn(list, value, site)} > 0`),
  list_has_any: (args, site) =>
    `arrays_overlap(${args.map((list) => keysOf(withoutNulls(list), elementType(site))).join(', ')})`,
  list_has_all: (args, site) =>
    strictly(
      args,
      (list, wanted) =>
        `all_match(${withoutNulls(wanted)}, ${lambda((value) => `${positionIn(list, value, site)} > 0`)})`,
    ),
  list_slice: on('list', slice),
  list_reverse: on('list', ([list]) => `reverse(${list})`),
  list_append: ([list, value], { call }) =>
    `concat(coalesce(${list}, ${asHeld('ARRAY[]', call.type)}), ARRAY[${value}])`,
  list_min: extremeOfList(1),
  list_max: extremeOfList(-1),
  map_extract_value: ofMap,
  map_contains: (args, site) => strictly(args, (map, key) => `${entryFor(map, key, site)} IS NOT NULL`),
  map_keys: ([map]) => each(map, (entry) => `${entry}[1]`),
  map_values: ([map]) => each(map, (entry) => `${entry}[2]`),
  map_entries: ([map]) => map,
};
