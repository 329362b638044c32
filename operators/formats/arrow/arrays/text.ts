/** Strings that lie end to end. Views of the long ones point into the bytes as they were read. */
import { isUtf8 } from 'node:buffer';
import { isJson, type SqlType } from '../../../../planner/index.ts';
import { arena, INLINE_BYTES, kernels, type Vector, VIEW_BYTES, viewedBytes } from '../../../memory/index.ts';
import { loadPadded } from '../../../values/index.ts';
import { I32, i32, routine, select } from '../../../wasm/index.ts';
import type { Span } from '../../codecs/index.ts';
import { verifyJson } from '../../files/json-cells.ts';
import { verify } from '../../files/problems.ts';
import type { Bench } from '../bench.ts';
import type { FieldOf } from '../description.ts';
import { readNulls } from './bits.ts';
import { readOffsets } from './offsets.ts';
import { type Arrays, type Slice } from './slice.ts';

const AFTER_LENGTH = Array.from({ length: 16 }, (_, index) => Math.max(0, index - 4));

/** Gives 1 if a string starts in the middle of a UTF-8 character. */
const makeViews = routine('makeViews', [I32, I32, I32, I32], [I32], (f, data, offsets, count, target) => {
  const splits = f.let(i32(0));
  f.for(0, count, (row) => {
    const start = f.let(offsets.at(row, 4).loadI32());
    const [pointer, length] = [f.let(data.add(start)), f.let(offsets.at(row, 4).loadI32(4).sub(start))];
    const isInline = f.let(length.leU(INLINE_BYTES));
    const bytes = f.let(loadPadded(pointer, select(isInline, length, i32(INLINE_BYTES))));
    const view = bytes.shuffle(bytes, AFTER_LENGTH).withLane32(0, length);
    f.storeV128(target.at(row, VIEW_BYTES), view.withLane32(3, select(isInline, bytes.lane32(2), pointer)));
    splits.set(splits.or(bytes.lane32(0).and(0xc0).eq(0x80)));
  });
  return [splits];
});

const textKernels = kernels(() => ({ makeViews }));

export function decodeText(arrays: Arrays, field: FieldOf<'text'>, slice: Slice): Vector {
  const buffer = arrays.body.buffer(field.node, 'size' in field.bounds ? 1 : 2);
  const { from, to, starts } = readOffsets(arrays, field, slice, buffer.size);
  const data = { address: buffer.read(from, to), bytes: to - from };
  const nulls = readNulls(arrays, field.node, slice);
  return textVector(arrays.bench, field.type, { data, offsets: starts, nulls, count: slice.count });
}

export interface Strings {
  readonly data: Span;
  /** One more than there are strings, of four bytes each. */
  readonly offsets: number;
  readonly nulls: number;
  readonly count: number;
}

export function textVector(bench: Bench, type: SqlType, { data, offsets, nulls, count }: Strings): Vector {
  const vector = { data: bench.take(count * VIEW_BYTES), nulls, width: VIEW_BYTES };
  const splitsCharacter = textKernels().makeViews(data.address, offsets, count, vector.data) === 1;
  if (type.kind !== 'varchar') return vector;
  if (splitsCharacter || !isUtf8(arena().slice(data.address, data.bytes))) verifyEachString(vector, count);
  if (isJson(type)) verifyJson(vector, count);
  return vector;
}

/** The bytes of a NULL may be anything, so those strings are made empty. */
function verifyEachString({ data, nulls }: Vector, count: number): void {
  for (let row = 0; row < count; row++) {
    const view = data + row * VIEW_BYTES;
    if (nulls !== 0 && arena().bytes[nulls + row] !== 0) arena().slice(view, VIEW_BYTES).fill(0);
    verify(isUtf8(viewedBytes(view)), 'a string is not valid UTF-8');
  }
}
