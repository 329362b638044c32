/**
 * Lists, structs and maps. Their parts are decoded as vectors and packed, end to end, as the elements of
 * `values/packed.ts`. A list is then one stretch of those bytes, and a struct one element from each field.
 */
import { BLOB, isByteString, isNested, listOf, type SqlType } from '../../../../planner/index.ts';
import {
  arena,
  kernels,
  shapeOfType,
  type Vector,
  VIEW_BYTES,
  vectorFrom,
  widthOf,
} from '../../../memory/index.ts';
import { copyBytes, END_TAG, emitPack, load, payloadWidth, storeText } from '../../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  I64,
  i32,
  i64,
  type Local,
  routine,
  select,
} from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { verify } from '../../files/problems.ts';
import { specialized } from '../../specialized.ts';
import { nullFlagAt, nullKernels, viewKernels } from '../../vectors.ts';
import type { Bench } from '../bench.ts';
import { type Field, type FieldOf, partsOf } from '../description.ts';
import { readNulls } from './bits.ts';
import { readListViews, readOffsets, type Stretches } from './offsets.ts';
import { type Arrays, type Slice } from './slice.ts';

/** It packs as every nested type does. */
const ANY_NESTED = listOf(BLOB);
/** The slack of the small buffers that one array takes when a list is read on its own. */
const LONE_LIST_BYTES = 512;

/** Packed elements. `addresses` has four bytes for the start of each, and for the end of the last. */
interface Elements {
  readonly addresses: number;
  readonly bytes: number;
}

const packKernel = specialized((spelled: string) =>
  routine('packElements', [I32, I32, I32, I32, I32], [I32], (f, values, nulls, count, addresses, at) => {
    const type = JSON.parse(spelled) as SqlType;
    const [e, shape] = [bareEmitter(f), shapeOfType(type, false)];
    f.for(0, count, (index) => {
      const address = { base: f.let(values.at(index, widthOf(shape))), offset: 0 };
      const value = load(e, { shape, value: address, nullFlag: address });
      f.store32(addresses.at(index, 4), at);
      emitPack(e, at, { ...value, isNull: nullFlagAt(nulls, index) }, type);
    });
    f.store32(addresses.at(count, 4), at);
    return [at];
  }),
);

function packElements(bench: Bench, { data, nulls }: Vector, count: number, type: SqlType): Elements {
  const textBytes = isByteString(type) ? Number(viewKernels().measureViews(data, count)[0]) : 0;
  // Any byte of a string may need an escape.
  const start = bench.take(count * (1 + (payloadWidth(type) ?? 1)) + (isNested(type) ? 1 : 2) * textBytes);
  const addresses = bench.take(4 * (count + 1));
  const packed = isNested(type) ? ANY_NESTED : type;
  const end = packKernel(JSON.stringify(packed))(data, nulls, count, addresses, start) >>> 0;
  return { addresses, bytes: end - start };
}

function append(f: FunctionBuilder, at: Local<I32>, start: I32, end: I32): void {
  const [source, bytes] = [f.let(start), f.let(end.sub(start))];
  copyBytes(f, at, source, bytes);
  at.set(at.add(bytes));
}

/** Fills a vector with what `write` puts at `at` for each row that is not NULL. */
function eachRow(
  f: FunctionBuilder,
  [nulls, count, views, at]: readonly Local<I32>[],
  write: (row: I32, at: Local<I32>) => void,
): void {
  f.for(0, count, (row) => {
    const pointer = f.let(at);
    f.if(nullFlagAt(nulls, row).isZero(), () => write(row, at));
    const length = f.let(at.sub(pointer));
    storeText(f, views.at(row, VIEW_BYTES), { kind: 'text', pointer, length, pinned: false }, undefined);
  });
}

function elementAt(addresses: I32, indices: I32, row: I32): I32 {
  return addresses.at(indices.at(row, 4).loadI32(), 4).loadI32();
}

const measureLists = routine(
  'measureLists',
  [I32, I32, I32, I32, I32],
  [I64],
  (f, addresses, starts, ends, nulls, count) => {
    const total = f.let(i64(0));
    f.for(0, count, (row) => {
      const bytes = elementAt(addresses, ends, row).sub(elementAt(addresses, starts, row));
      total.set(total.add(select(nullFlagAt(nulls, row), i32(0), bytes.add(1)).toI64U()));
    });
    return [total];
  },
);

const joinLists = routine(
  'joinLists',
  [I32, I32, I32, I32, I32, I32, I32],
  [],
  (f, addresses, starts, ends, ...rows) =>
    eachRow(f, rows, (row, at) => {
      append(f, at, elementAt(addresses, starts, row), elementAt(addresses, ends, row));
      f.store8(at, END_TAG);
      at.set(at.add(1));
    }),
);

/** `fields` has the address of each field's `addresses`. */
const joinStructs = routine(
  'joinStructs',
  [I32, I32, I32, I32, I32, I32],
  [],
  (f, fields, fieldCount, ...rows) =>
    eachRow(f, rows, (row, at) =>
      f.for(0, fieldCount, (field) => {
        const entry = f.let(fields.at(field, 4).loadI32().at(row, 4));
        append(f, at, entry.loadI32(), entry.loadI32(4));
      }),
    ),
);

const hasFilledNull = routine(
  'hasFilledNull',
  [I32, I32, I32, I32],
  [I32],
  (f, starts, ends, nulls, count) => {
    const found = f.let(i32(0));
    f.for(0, count, (row) =>
      found.set(
        found.or(nullFlagAt(nulls, row).and(starts.at(row, 4).loadI32().ne(ends.at(row, 4).loadI32()))),
      ),
    );
    return [found];
  },
);

const flagUnused = routine(
  'flagUnused',
  [I32, I32, I32, I32, I32, I32],
  [],
  (f, starts, ends, nulls, count, flags, elements) => {
    f.fill(flags, 1, elements);
    f.for(0, count, (row) => {
      const start = f.let(starts.at(row, 4).loadI32());
      f.if(nullFlagAt(nulls, row).isZero(), () =>
        f.fill(flags.add(start), 0, ends.at(row, 4).loadI32().sub(start)),
      );
    });
  },
);

const nestedKernels = kernels(() => ({ measureLists, joinLists, joinStructs, hasFilledNull, flagUnused }));

export function decodeList(arrays: Arrays, field: FieldOf<'list' | 'listView'>, slice: Slice): Vector {
  const { body, bench } = arrays;
  const [{ element }, { count }] = [field, slice];
  const nulls = readNulls(arrays, field.node, slice);
  const limit = body.lengthOf(element.node);
  const stretches =
    field.kind === 'list'
      ? readOffsets(arrays, field, slice, limit)
      : readListViews(arrays, field, slice, { nulls, limit });
  const lists = { data: bench.take(count * VIEW_BYTES), nulls, width: VIEW_BYTES };
  (stretches.isScattered ? fillEachList : fillLists)(arrays, element, stretches, lists, count);
  return lists;
}

function fillLists(arrays: Arrays, element: Field, stretches: Stretches, lists: Vector, count: number): void {
  const [{ bench }, { from, to, starts, ends }, { data, nulls }] = [arrays, stretches, lists];
  const hidden = unusedElements(bench, stretches, nulls, count);
  const values = arrays.decode(element, { first: from, count: to - from, hidden });
  const { addresses } = packElements(bench, values, to - from, element.type);
  const packed = bench.take(Number(nestedKernels().measureLists(addresses, starts, ends, nulls, count)));
  nestedKernels().joinLists(addresses, starts, ends, nulls, count, data, packed);
}

/** Flags the elements that no list shows, since they may hold anything. Gives 0 if there are none. */
function unusedElements(
  bench: Bench,
  { from, to, starts, ends, mayHaveGaps }: Stretches,
  nulls: number,
  count: number,
): number {
  if (!mayHaveGaps && (nulls === 0 || nestedKernels().hasFilledNull(starts, ends, nulls, count) === 0))
    return 0;
  const flags = bench.take(to - from);
  nestedKernels().flagUnused(starts, ends, nulls, count, flags, to - from);
  return flags;
}

function fillEachList(
  arrays: Arrays,
  element: Field,
  stretches: Stretches,
  lists: Vector,
  count: number,
): void {
  const [{ view }, { from, starts, ends }] = [arena(), stretches];
  arrays.bench.spend(count * LONE_LIST_BYTES * partsOf(element).length);
  for (let row = 0; row < count; row++) {
    const own = { starts: starts + 4 * row, ends: ends + 4 * row };
    const [start, end] = [view.getUint32(own.starts, true), view.getUint32(own.ends, true)];
    view.setUint32(own.starts, 0, true);
    view.setUint32(own.ends, end - start, true);
    fillLists(arrays, element, { ...own, from: from + start, to: from + end }, vectorFrom(lists, row), 1);
  }
}

export function decodeStruct(
  arrays: Arrays,
  { node, fields, isMapEntry }: FieldOf<'struct'>,
  slice: Slice,
): Vector {
  const [{ bench }, { count }] = [arrays, slice];
  const nulls = readNulls(arrays, node, slice);
  const table = bench.take(4 * fields.length);
  let bytes = 0;
  for (const [index, field] of fields.entries()) {
    const values = arrays.decode(field, { ...slice, hidden: nulls });
    if (isMapEntry && index === 0) verify(!showsNull(values, slice), 'a map has a NULL key');
    const elements = packElements(bench, values, count, field.type);
    arena().view.setUint32(table + 4 * index, elements.addresses, true);
    bytes += elements.bytes;
  }
  const [packed, data] = [bench.take(bytes), bench.take(count * VIEW_BYTES)];
  nestedKernels().joinStructs(table, fields.length, nulls, count, data, packed);
  return { data, nulls, width: VIEW_BYTES };
}

/** Every hidden row is among the NULLs. */
function showsNull({ nulls }: Vector, { count, hidden }: Slice): boolean {
  const flagged = (flags: number): number => (flags === 0 ? 0 : nullKernels().countNulls(flags, count));
  return flagged(nulls) > flagged(hidden);
}
