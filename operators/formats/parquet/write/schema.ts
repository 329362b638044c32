/**
 * A column as a tree, with Dremel's levels: a definition level counts the steps of a path that are present
 * and might not have been, and a repetition level names the list in which an entry starts a new element.
 */
import { BIGINT, elementOf, INTEGER, isNested, SqlError, type SqlType } from '../../../../planner/index.ts';
import { MAX_SCHEMA_DEPTH } from '../description.ts';
import { ELEMENT, REPETITIONS } from '../spec.ts';
import type { Fields } from './thrift.ts';
import { annotationOf, FIXED_LENGTH, type Form, formOf, PHYSICAL_TYPES, PLAIN_BYTES } from './types.ts';

type Occurrence = keyof typeof REPETITIONS;

export interface Column {
  /** Its field id. */
  readonly id?: number;
  readonly name: string;
  readonly type: SqlType;
}

export interface Node {
  readonly path: readonly string[];
  readonly type: SqlType;
  readonly occurrence: Occurrence;
  /** The level at which it is not NULL. */
  readonly definition: number;
  /** The number of lists around it. */
  readonly repetition: number;
  /** A struct's fields, or the one element of a list or map. */
  readonly children: readonly Node[];
}

/** What has a column chunk: a scalar, or a part of an interval. */
export interface Leaf extends Node {
  readonly form: Form;
  /** Where a part lies within its interval. */
  readonly offset?: number;
}

type Place = Pick<Node, 'path' | 'definition' | 'repetition'>;

/** Parquet's own interval has no sign and no microseconds. */
const INTERVAL_PARTS = [
  { name: 'months', type: INTEGER, offset: 0 },
  { name: 'days', type: INTEGER, offset: 4 },
  { name: 'micros', type: BIGINT, offset: 8 },
];

export function treeOf({ name, type }: Column): Node {
  return nodeOf({ path: [], definition: 0, repetition: 0 }, name, type, 'optional');
}

function stepInto({ path, definition, repetition }: Place, name: string, occurrence: Occurrence): Place {
  if (path.length >= MAX_SCHEMA_DEPTH) {
    throw new SqlError('LIMIT_EXCEEDED', `The type of column "${path[0]}" is nested too deeply to be stored`);
  }
  return {
    path: [...path, name],
    definition: definition + (occurrence === 'required' ? 0 : 1),
    repetition: repetition + (occurrence === 'repeated' ? 1 : 0),
  };
}

function nodeOf(parent: Place, name: string, type: SqlType, occurrence: Occurrence): Node {
  const place = stepInto(parent, name, occurrence);
  return { ...place, type, occurrence, children: childrenOf(place, type, occurrence === 'repeated') };
}

function childrenOf(place: Place, type: SqlType, isMapEntry: boolean): Node[] {
  if (type.kind === 'map') return [nodeOf(place, 'key_value', elementOf(type), 'repeated')];
  if (type.kind === 'list')
    return [nodeOf(stepInto(place, 'list', 'repeated'), 'element', type.element, 'optional')];
  if (type.kind !== 'struct') return [];
  return type.fields.map((field, index) => {
    const isRequired = isMapEntry && index === 0 && field.type.kind !== 'null';
    return nodeOf(
      place,
      field.name || `element${index + 1}`,
      field.type,
      isRequired ? 'required' : 'optional',
    );
  });
}

/** The node and all below it, depth first. */
export function nodesOf(node: Node): Node[] {
  return [node, ...node.children.flatMap(nodesOf)];
}

export function scalarsOf(tree: Node): Node[] {
  return nodesOf(tree).filter(({ type }) => !isNested(type));
}

export function leavesOf(scalar: Node): Leaf[] {
  if (scalar.type.kind !== 'interval') return [{ ...scalar, form: formOf(scalar.type) }];
  return INTERVAL_PARTS.map(({ name, type, offset }) => ({
    ...nodeOf(scalar, name, type, 'required'),
    form: formOf(type),
    offset,
  }));
}

/** The footer's schema. */
export function schemaElements(columns: readonly Column[], trees: readonly Node[]): Fields[] {
  const root = { [ELEMENT.name]: 'schema', [ELEMENT.children]: trees.length };
  return [root, ...trees.flatMap((tree, column) => elementsOf(tree, columns[column].id))];
}

function elementsOf(node: Node, id?: number): Fields[] {
  const { type, path } = node;
  const { logical, converted, precision, scale } = annotationOf(type);
  const children = type.kind === 'interval' ? leavesOf(node) : node.children;
  const element = {
    ...(children.length > 0 ? { [ELEMENT.children]: children.length } : physicalFields(formOf(type))),
    [ELEMENT.repetition]: REPETITIONS[node.occurrence],
    [ELEMENT.name]: path.at(-1),
    [ELEMENT.converted]: converted,
    [ELEMENT.scale]: scale,
    [ELEMENT.precision]: precision,
    [ELEMENT.id]: id,
    [ELEMENT.logical]: logical,
  };
  const list = { [ELEMENT.repetition]: REPETITIONS.repeated, [ELEMENT.name]: 'list', [ELEMENT.children]: 1 };
  return [
    element,
    ...(type.kind === 'list' ? [list] : []),
    ...children.flatMap((child) => elementsOf(child)),
  ];
}

function physicalFields(form: Form): Fields {
  const type = PHYSICAL_TYPES[form];
  return { [ELEMENT.type]: type, [ELEMENT.length]: type === FIXED_LENGTH ? PLAIN_BYTES[form] : undefined };
}
