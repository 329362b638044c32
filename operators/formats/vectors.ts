/** Kernels that measure or finish a vector, or fill one that no page holds. */
import { kernels, VIEW_BYTES, ZEROS } from '../memory/index.ts';
import { i32, I32, i64, I64, routine, select, V128, type Width } from '../wasm/index.ts';
import { loadPadded } from '../values/index.ts';
import { moveValue, repeatValue } from './moves.ts';
import { specialized } from './specialized.ts';

/** `nulls` may be 0 for any number of rows, though only a page of zeros lies there. */
export function nullFlagAt(nulls: I32, row: I32): I32 {
  return select(nulls, nulls.add(row), i32(0)).loadU8();
}

const countNulls = routine('countNulls', [I32, I32], [I32], (f, flags, rows) => {
  const count = f.let(i32(0));
  const add = (sixteen: V128): void =>
    count.set(count.add(sixteen.gt(1, V128.splat(1, 0)).bitmask(1).popcnt()));
  const whole = f.let(rows.and(-16));
  f.for(0, whole, (row) => add(flags.add(row).loadV128()), 16);
  add(loadPadded(flags.add(whole), rows.and(15)));
  return [count];
});

export const nullKernels = kernels(() => ({ countNulls }));

/** Pages hold no value for a NULL. This moves each value to its row, and gives the others zeros. */
export const spreadKernel = specialized((width: number) =>
  routine(`spread${width}`, [I32, I32, I32, I32], [], (f, source, flags, rows, target) => {
    f.for(0, rows, (row) => {
      const isNull = f.let(flags.add(row).loadU8());
      moveValue(f, width, target.at(row, width), select(isNull, i32(ZEROS), source));
      source.set(source.at(isNull.xor(1), width));
    });
  }),
);

/** Repeats a vector's first value. */
export const repeatKernel = specialized((width: number) =>
  routine(`repeat${width}`, [I32, I32], [], (f, target, rows) => repeatValue(f, width, target, target, rows)),
);

export const countingKernel = specialized((width: number) =>
  routine(`countFrom${width}`, [I64, I32, I32], [], (f, first, rows, target) => {
    f.for(0, rows, (row) => f.storeLow(width as Width, target.at(row, width), first.add(row.toI64U())));
  }),
);

/** Gives the sum of the strings' lengths, and the greatest. */
const measureViews = routine('measureViews', [I32, I32], [I64, I32], (f, views, count) => {
  const [total, longest] = [f.let(i64(0)), f.let(i32(0))];
  f.for(0, count, (index) => {
    const length = f.let(views.at(index, VIEW_BYTES).loadI32());
    total.set(total.add(length.toI64U()));
    longest.set(select(length.gtU(longest), length, longest));
  });
  return [total, longest];
});

export const viewKernels = kernels(() => ({ measureViews }));
