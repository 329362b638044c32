/**
 * Arrow's string views, of which the long ones point into any of several buffers, in any order. Their bytes are copied
 * end to end, and are then checked as other strings are.
 */
import { arena, INLINE_BYTES, kernels, type Vector, VIEW_BYTES } from '../../../memory/index.ts';
import { copyBytes } from '../../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, routine, select } from '../../../wasm/index.ts';
import { verify } from '../../files/problems.ts';
import { nullFlagAt } from '../../vectors.ts';
import { type BodyBuffer, PlainBuffer, SHORT_BUFFER } from '../buffers.ts';
import type { FieldOf } from '../description.ts';
import { readNulls } from './bits.ts';
import { type Arrays, type Slice } from './slice.ts';
import { textVector } from './text.ts';

const VIEW = { length: 0, inline: 4, buffer: 8, offset: 12 };
const FIRST_DATA_BUFFER = 2;

/**
 * What a chunk uses of one buffer: from where to where, and how many bytes of that. `address` is that of the byte at
 * `from`, or 0 if its strings are read one by one.
 */
const USE = { from: 0, to: 4, bytes: 8, address: 12 };
const USE_BYTES = 16;

/** A stretch is read in one piece if the chunk uses at least this share of it. */
const DENSE_SHARE = 1 / 4;

function lengthOfView(f: FunctionBuilder, view: I32, nulls: I32, row: I32): I32 {
  return f.let(select(nullFlagAt(nulls, row), i32(0), view.loadI32(VIEW.length)));
}

/** Gives the bytes of all the strings, or -1 if a view is impossible. */
const survey = routine(
  'surveyViews',
  [I32, I32, I32, I32, I32],
  [I64],
  (f, views, nulls, count, uses, buffers) => {
    const total = f.let(i64(0));
    f.fill(uses, 0, buffers.mul(USE_BYTES));
    f.for(0, count, (row) => {
      const view = f.let(views.at(row, VIEW_BYTES));
      const length = lengthOfView(f, view, nulls, row);
      total.set(total.add(length.toI64U()));
      f.if(length.gtU(INLINE_BYTES), () => {
        const [buffer, from] = [f.let(view.loadI32(VIEW.buffer)), f.let(view.loadI32(VIEW.offset))];
        f.if(buffer.geU(buffers).or(length.or(from).lt(0)), () => f.return(i64(-1)));
        const [use, to] = [f.let(uses.at(buffer, USE_BYTES)), f.let(from.add(length))];
        const [least, greatest] = [f.let(use.loadI32(USE.from)), f.let(use.loadI32(USE.to))];
        f.store32(use, select(greatest.isZero().or(from.ltU(least)), from, least), USE.from);
        f.store32(use, select(to.gtU(greatest), to, greatest), USE.to);
        f.store32(use, use.loadI32(USE.bytes).add(length), USE.bytes);
      });
    });
    return [total];
  },
);

const gather = routine(
  'gatherViews',
  [I32, I32, I32, I32, I32, I32],
  [],
  (f, views, nulls, count, uses, offsets, data) => {
    const offset = f.let(i32(0));
    f.for(0, count, (row) => {
      const view = f.let(views.at(row, VIEW_BYTES));
      const length = lengthOfView(f, view, nulls, row);
      const copyLong = (): void => {
        const use = f.let(uses.at(view.loadI32(VIEW.buffer), USE_BYTES));
        const source = f.let(
          use.loadI32(USE.address).add(view.loadI32(VIEW.offset)).sub(use.loadI32(USE.from)),
        );
        f.if(use.loadI32(USE.address), () => copyBytes(f, f.let(data.add(offset)), source, length));
      };
      f.if(length.gtU(INLINE_BYTES), copyLong, () =>
        f.storeV128(data.add(offset), view.loadV128(VIEW.inline)),
      );
      f.store32(offsets.at(row, 4), offset);
      offset.set(offset.add(length));
    });
    f.store32(offsets.at(count, 4), offset);
  },
);

const viewKernels = kernels(() => ({ survey, gather }));

export function decodeViews(arrays: Arrays, { node, type }: FieldOf<'views'>, slice: Slice): Vector {
  const { body, bench } = arrays;
  const { first, count } = slice;
  const views = body.buffer(node, 1).read(first * VIEW_BYTES, (first + count) * VIEW_BYTES);
  const nulls = readNulls(arrays, node, slice);
  const buffers = body.bufferCount(node) - FIRST_DATA_BUFFER;
  const uses = bench.borrow(buffers * USE_BYTES);
  const bytes = Number(viewKernels().survey(views, nulls, count, uses, buffers));
  verify(bytes >= 0, 'a view points outside its buffers');
  const [data, offsets] = [{ address: bench.take(bytes), bytes }, bench.take(4 * (count + 1))];
  const scattered = loadUses(arrays, node, uses, buffers);
  viewKernels().gather(views, nulls, count, uses, offsets, data.address);
  for (let row = 0; scattered.size > 0 && row < count; row++) {
    const [view, start] = [views + row * VIEW_BYTES, wordAt(offsets + 4 * row)];
    const target = { address: data.address + start, bytes: wordAt(offsets + 4 * row + 4) - start };
    if (target.bytes > INLINE_BYTES)
      scattered.get(wordAt(view + VIEW.buffer))?.readInto(target, wordAt(view + VIEW.offset));
  }
  return textVector(bench, type, { data, offsets, nulls, count });
}

function wordAt(address: number): number {
  return arena().view.getUint32(address, true);
}

/** Brings in what the chunk uses of each buffer. Gives those whose strings are too far apart for that. */
function loadUses({ body }: Arrays, node: number, uses: number, buffers: number): Map<number, PlainBuffer> {
  const scattered = new Map<number, PlainBuffer>();
  for (let index = 0; index < buffers; index++) {
    const use = uses + index * USE_BYTES;
    const [from, to] = [wordAt(use + USE.from), wordAt(use + USE.to)];
    if (to === 0) {
      body.usedBuffer(node, FIRST_DATA_BUFFER + index)?.rest();
      continue;
    }
    const buffer = body.buffer(node, FIRST_DATA_BUFFER + index);
    verify(to <= buffer.size, SHORT_BUFFER);
    if (wordAt(use + USE.bytes) < DENSE_SHARE * (to - from) && staysInFile(buffer))
      scattered.set(index, buffer);
    else arena().view.setUint32(use + USE.address, buffer.range(from, to), true);
  }
  return scattered;
}

function staysInFile(buffer: BodyBuffer): buffer is PlainBuffer {
  return buffer instanceof PlainBuffer && !buffer.tryHolding();
}
