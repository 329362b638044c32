/** Arrow streams put together by hand, for layouts that apache-arrow lacks and for ones that no writer should make. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TYPE_NAMES, type TypeName } from '../../operators/formats/arrow/spec.ts';
import {
  encodeFlatBuffer,
  type FlatTable,
  scalar,
  structs,
  table,
  tables,
  text,
} from '../../operators/formats/arrow/write/flatbuffer.ts';
import { newFolder } from '../storage/scratch.ts';

export interface Handmade {
  type: TypeName;
  length: number;
  buffers: Uint8Array[];
  parameters?: FlatTable['fields'];
  nulls?: number;
  name?: string;
  children?: Handmade[];
}

export const NONE = Buffer.alloc(0);
export const int32s = (...values: number[]) => Buffer.from(Int32Array.from(values).buffer);
export const int64s = (...values: (number | bigint)[]) =>
  Buffer.from(BigInt64Array.from(values, BigInt).buffer);

export const integers = (values: ArrayLike<number>): Handmade => ({
  type: 'Int',
  parameters: { 0: scalar(4, 32), 1: scalar(1, 1) },
  length: values.length,
  buffers: [NONE, Buffer.from(Int32Array.from(values).buffer)],
});

export const strings = (offsets: number[], bytes: string): Handmade => ({
  type: 'Utf8',
  length: offsets.length - 1,
  buffers: [NONE, int32s(...offsets), Buffer.from(bytes, 'latin1')],
});

/** Of a type whose first parameter is its unit. */
export const inUnit = (type: TypeName, unit: number, ...values: (number | bigint)[]): Handmade => ({
  type,
  parameters: { 0: scalar(2, unit) },
  length: values.length,
  buffers: [NONE, int64s(...values)],
});

const padded = (bytes: Uint8Array) => Buffer.concat([bytes], (bytes.length + 7) & ~7);
const arraysOf = (array: Handmade): Handmade[] => [array, ...(array.children ?? []).flatMap(arraysOf)];

const fieldOf = ({ type, parameters, name = 'x', children = [] }: Handmade): FlatTable =>
  table({
    0: text(name),
    1: scalar(1, 1),
    2: scalar(1, TYPE_NAMES.indexOf(type) + 1),
    3: table(parameters),
    5: tables(children.map(fieldOf)),
  });

function message(kind: number, header: FlatTable, body: Buffer) {
  const metadata = encodeFlatBuffer(
    table({ 0: scalar(2, 4), 1: scalar(1, kind), 2: header, 3: scalar(8, body.length) }),
  );
  return Buffer.concat([int32s(-1, metadata.length), metadata, body]);
}

/** It has one batch. `schema` and `batch` replace fields of those tables. */
export function streamOf(columns: Handmade[], { schema = {}, batch = {} } = {}) {
  const arrays = columns.flatMap(arraysOf);
  const buffers = arrays.flatMap((array) => array.buffers);
  let end = 0;
  const extents = buffers.flatMap((bytes) => [
    (end += padded(bytes).length) - padded(bytes).length,
    bytes.length,
  ]);
  const header = table({
    0: scalar(8, columns[0].length),
    1: structs(
      16,
      arrays.flatMap(({ length, nulls = 0 }) => [length, nulls]),
    ),
    2: structs(16, extents),
    4: structs(
      8,
      arrays.filter(({ type }) => type === 'Utf8View').map((views) => views.buffers.length - 2),
    ),
    ...batch,
  });
  return Buffer.concat([
    message(1, table({ 1: tables(columns.map(fieldOf)), ...schema }), NONE),
    message(3, header, Buffer.concat(buffers.map(padded))),
    int32s(-1, 0),
  ]);
}

const folder = newFolder();
let files = 0;

/** Gives the path, quoted for SQL. */
export function saved(bytes: Uint8Array) {
  const path = join(folder, `${files++}.arrow`);
  writeFileSync(path, bytes);
  return `'${path}'`;
}
