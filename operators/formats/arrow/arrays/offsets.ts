/** Where the rows of an array of strings or lists lie among its bytes or elements. */
import { arena, kernels } from '../../../memory/index.ts';
import { I32, I64, i32, routine, select, type Width } from '../../../wasm/index.ts';
import { verify } from '../../files/problems.ts';
import { specialized } from '../../specialized.ts';
import { nullFlagAt } from '../../vectors.ts';
import type { Bounds } from '../description.ts';
import { type Arrays, type Slice } from './slice.ts';

const BAD_OFFSETS = 'its offsets are out of order or out of bounds';
/** Reading a list on its own costs about as much as passing over this many elements. */
const ELEMENTS_A_SEEK = 512;

/** The rows all lie from `from` up to `to`. `starts` and `ends` have four bytes a row, and count from `from`. */
export interface Stretches {
  readonly from: number;
  readonly to: number;
  readonly starts: number;
  readonly ends: number;
  /** Set unless each row starts where the one before it ends. */
  readonly mayHaveGaps?: boolean;
  /** Set if the rows use so little of that stretch that they are better read one by one. */
  readonly isScattered?: boolean;
}

/** Gives 0 if an offset is less than the one before. */
const rebaseKernel = specialized((width: number) =>
  routine('rebaseOffsets', [I32, I32, I32], [I32], (f, source, count, target) => {
    const base = f.let(source.loadSigned(width as Width));
    const [previous, isSound] = [f.let(base), f.let(i32(1))];
    f.for(0, count, (index) => {
      const offset = f.let(source.at(index, width).loadSigned(width as Width));
      isSound.set(isSound.and(offset.ge(previous)));
      previous.set(offset);
      f.storeLow(4, target.at(index, 4), offset.sub(base));
    });
    return [isSound];
  }),
);

const offsetKernels = kernels(() => ({
  multiples: routine('multiples', [I32, I32, I32], [], (f, size, count, target) =>
    f.for(0, count, (index) => f.store32(target.at(index, 4), index.mul(size))),
  ),
}));

/** `limit` is the number of bytes or elements. The caller must count `to - from` before it uses the rest. */
export function readOffsets(
  { body, bench }: Arrays,
  { node, bounds }: { readonly node: number; readonly bounds: Bounds },
  { first, count }: Slice,
  limit: number,
): Stretches {
  const starts = bench.take(4 * (count + 1));
  const stretches = (from: number, to: number): Stretches => {
    verify(from >= 0 && to <= limit, BAD_OFFSETS);
    return { from, to, starts, ends: starts + 4 };
  };
  if ('size' in bounds) {
    offsetKernels().multiples(bounds.size, count + 1, starts);
    return stretches(first * bounds.size, (first + count) * bounds.size);
  }
  const width = bounds.offsetBytes;
  const source = body.buffer(node, 1).read(first * width, (first + count + 1) * width);
  verify(rebaseKernel(width)(source, count + 1, starts) === 1, BAD_OFFSETS);
  return stretches(offsetAt(source, width), offsetAt(source + count * width, width));
}

function offsetAt(address: number, width: number): number {
  const { view } = arena();
  return width === 4 ? view.getInt32(address, true) : Number(view.getBigInt64(address, true));
}

/** Gives the least start and the greatest end of the lists that have elements, or an end past `limit`, and their sum. */
const surveyKernel = specialized((width: number) =>
  routine(
    'surveyListViews',
    [I32, I32, I32, I32, I64],
    [I64, I64, I64],
    (f, offsets, sizes, nulls, count, limit) => {
      const [from, to, used] = [f.let(limit), f.local(I64), f.local(I64)];
      f.for(0, count, (row) => {
        const [start, size] = [offsets, sizes].map((each) =>
          f.let(each.at(row, width).loadSigned(width as Width)),
        );
        f.if(size.ne(0).and(nullFlagAt(nulls, row).isZero()), () => {
          f.if(start.gtU(limit).or(size.gtU(limit)), () => f.return(from, limit.add(1), used));
          used.set(used.add(size));
          from.set(select(start.lt(from), start, from));
          to.set(select(start.add(size).gt(to), start.add(size), to));
        });
      });
      return [select(from.gt(to), to, from), to, used];
    },
  ),
);

const placeKernel = specialized((width: number) =>
  routine(
    'placeListViews',
    [I32, I32, I32, I32, I64, I32],
    [],
    (f, offsets, sizes, nulls, count, from, target) => {
      f.for(0, count, (row) => {
        const [start, size] = [offsets, sizes].map((each) =>
          f.let(each.at(row, width).loadSigned(width as Width)),
        );
        const isUsed = f.let(size.ne(0).and(nullFlagAt(nulls, row).isZero()).toI64U());
        f.storeLow(4, target.at(row, 4), start.sub(from).mul(isUsed));
        f.storeLow(4, target.at(row.add(count), 4), start.sub(from).add(size).mul(isUsed));
      });
    },
  ),
);

/** The lists of a list view may lie in any order, and overlap. */
export function readListViews(
  { body, bench }: Arrays,
  { node, offsetBytes: width }: { readonly node: number; readonly offsetBytes: number },
  { first, count }: Slice,
  { nulls, limit }: { readonly nulls: number; readonly limit: number },
): Stretches {
  const [offsets, sizes] = [1, 2].map((index) =>
    body.buffer(node, index).read(first * width, (first + count) * width),
  );
  const [from, to, used] = surveyKernel(width)(offsets, sizes, nulls, count, BigInt(limit));
  verify(to <= limit, BAD_OFFSETS);
  const starts = bench.take(2 * 4 * count);
  placeKernel(width)(offsets, sizes, nulls, count, from, starts);
  const isScattered = to - from < 2 ** 32 && to - from - used > count * ELEMENTS_A_SEEK;
  return {
    from: Number(from),
    to: Number(to),
    starts,
    ends: starts + 4 * count,
    mayHaveGaps: true,
    isScattered,
  };
}
