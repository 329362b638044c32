/** From a footer's schema, which is a tree written out depth first, to columns with SQL types and levels. */
import {
  BIGINT,
  elementOf,
  INTEGER,
  INTERVAL,
  listOf,
  mapOf,
  sameType,
  structOf,
} from '../../../planner/index.ts';
import { distinctNames } from '../files/names.ts';
import { annotationOf, type Hint, storageOf } from './annotations.ts';
import { MAX_SCHEMA_DEPTH, type Node } from './description.ts';
import { verify } from '../files/problems.ts';
import { ELEMENT, REPETITIONS } from './spec.ts';
import type { Struct } from './thrift.ts';

/** The fields of the group as which we write an INTERVAL. */
export const INTERVAL_PARTS = structOf([
  { name: 'months', type: INTEGER },
  { name: 'days', type: INTEGER },
  { name: 'micros', type: BIGINT },
]);

export interface Element {
  readonly name: string;
  readonly id: number | undefined;
  readonly repetition: number | undefined;
  readonly raw: Struct;
  readonly children: Element[];
  /** Its place among a row group's column chunks, unless it is a group. */
  readonly leaf: number | undefined;
}

export interface Schema {
  readonly columns: readonly Element[];
  readonly leaves: number;
}

/** Where a node lies among the levels. */
type Place = Pick<Node, 'floor' | 'defined' | 'repetition'>;

/** Unwinds from a part of a column, with the name of its type. */
class Unreadable extends Error {}

export function schemaOf(elements: readonly Struct[]): Schema {
  verify(elements.length > 0, 'its schema is empty');
  const columns: Element[] = [];
  const open = [{ children: columns, count: childrenOf(elements[0]) }];
  let [next, leaves] = [1, 0];
  for (let parent = open.at(-1); parent !== undefined; parent = open.at(-1)) {
    if (parent.children.length === parent.count) {
      open.pop();
      continue;
    }
    verify(next < elements.length, 'its schema is cut short');
    const raw = elements[next++];
    const [count, children] = [childrenOf(raw), new Array<Element>()];
    const leaf = count === 0 && raw.has(ELEMENT.type) ? leaves++ : undefined;
    const [id, repetition] = [raw.integer(ELEMENT.id), raw.integer(ELEMENT.repetition)];
    parent.children.push({ name: raw.text(ELEMENT.name), id, repetition, raw, children, leaf });
    open.push({ children, count });
  }
  verify(next === elements.length, 'its schema is damaged');
  verify(columns.length > 0, 'it has no columns');
  return { columns, leaves };
}

function childrenOf(element: Struct): number {
  return element.has(ELEMENT.children) ? element.count(ELEMENT.children) : 0;
}

/** A string names a type that cannot be read. */
export function nodeOf(column: Element, hint?: Hint): Node | string {
  let level = [column];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_SCHEMA_DEPTH) return `nested more than ${MAX_SCHEMA_DEPTH} deep`;
    level = level.flatMap((element) => element.children);
  }
  try {
    return fieldNode(column, { floor: 0, defined: 0, repetition: 0 }, hint);
  } catch (error) {
    if (error instanceof Unreadable) return error.message;
    throw error;
  }
}

/** A column, or a field of a struct. One that repeats with no LIST around it is a list that is never NULL. */
function fieldNode(element: Element, { defined: floor, repetition }: Place, hint: Hint | undefined): Node {
  const place = {
    floor,
    defined: element.repetition === REPETITIONS.optional ? floor + 1 : floor,
    repetition,
  };
  if (element.repetition !== REPETITIONS.repeated) return valueNode(element, place, hint);
  const item = valueNode(element, inside(place), hint?.element);
  return { kind: 'list', ...place, type: listOf(item.type), element: item };
}

/** The place of what a list repeats. */
function inside({ defined, repetition }: Place): Place {
  return { floor: defined + 1, defined: defined + 1, repetition: repetition + 1 };
}

/** The element's own repetition is already counted in `place`. */
function valueNode(element: Element, place: Place, hint: Hint | undefined): Node {
  if (element.leaf !== undefined) {
    const storage = storageOf(element.raw, hint);
    if (typeof storage === 'string') throw new Unreadable(storage);
    return { kind: 'leaf', ...place, type: storage.type, index: element.leaf, storage };
  }
  const annotation = annotationOf(element.raw)?.name;
  if (annotation === undefined) return structNode(element, place, hint);
  const isMap = annotation === 'MAP' || annotation === 'MAP_KEY_VALUE';
  if (annotation !== 'LIST' && !isMap) throw new Unreadable(annotation);
  const [repeated, ...others] = element.children;
  if (repeated?.repetition !== REPETITIONS.repeated || others.length > 0) {
    // Old writers mark a map's entries so, and sometimes leave the map itself unmarked.
    if (annotation === 'MAP_KEY_VALUE') return structNode(element, place, hint);
    throw new Unreadable(`${annotation} without one repeated field`);
  }
  return isMap ? mapNode(repeated, place, hint) : listNode(element.name, repeated, place, hint);
}

/** The format's rules for telling a list of three levels from the older ones of two, whose repeated field is the element. */
function listNode(name: string, repeated: Element, place: Place, hint: Hint | undefined): Node {
  const [only, ...others] = repeated.children;
  const isWrapper =
    only !== undefined &&
    others.length === 0 &&
    only.repetition !== REPETITIONS.repeated &&
    repeated.name !== 'array' &&
    repeated.name !== `${name}_tuple`;
  const element = isWrapper
    ? fieldNode(only, inside(place), hint?.element)
    : valueNode(repeated, inside(place), hint?.element);
  return { kind: 'list', ...place, type: listOf(element.type), element };
}

/** A map without values is the list of its keys. */
function mapNode({ children }: Element, place: Place, hint: Hint | undefined): Node {
  if (children.length !== 1 && children.length !== 2) throw new Unreadable('MAP without a key and a value');
  const key = fieldNode(children[0], inside(place), hint?.key);
  if (children.length === 1) return { kind: 'list', ...place, type: listOf(key.type), element: key };
  const value = fieldNode(children[1], inside(place), hint?.value);
  const type = mapOf(key.type, value.type);
  const element: Node = { kind: 'struct', ...inside(place), type: elementOf(type), fields: [key, value] };
  return { kind: 'list', ...place, type, element };
}

function structNode({ children }: Element, place: Place, hint: Hint | undefined): Node {
  if (children.length === 0) throw new Unreadable('STRUCT without fields');
  const fields = children.map((child, index) => fieldNode(child, place, hint?.fields?.[index]?.type));
  const names = distinctNames(children.map((child) => child.name));
  const nameOf = (index: number): string =>
    hint?.fields?.[index]?.name === '' && names[index] === `element${index + 1}` ? '' : names[index];
  const type = structOf(fields.map((field, index) => ({ name: nameOf(index), type: field.type })));
  const isInterval =
    hint?.kind === 'interval' &&
    sameType(type, INTERVAL_PARTS) &&
    fields.every((field) => field.defined === field.floor);
  return { kind: 'struct', ...place, type: isInterval ? INTERVAL : type, fields };
}
