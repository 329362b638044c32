/** From vectors to Arrow's buffers. What lies under a NULL is never written, since it may be left from another query. */
import { signedRange, type SqlType } from '../../../../planner/index.ts';
import { INT64_RANGE, kernels, VIEW_BYTES, ZEROS } from '../../../memory/index.ts';
import { copyBytes, expect, highOf, load, loadText, reversedBytes } from '../../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  I64,
  i32,
  i64,
  routine,
  select,
  V128,
  type Width,
} from '../../../wasm/index.ts';
import { bareEmitter } from '../../bare-emitter.ts';
import { specialized } from '../../specialized.ts';

/** Arrow counts an interval's time in nanoseconds. */
const MAX_INTERVAL_MICROS = INT64_RANGE.max / 1000n;

/** Runs `body` for each 16 rows, with a bit for each of them that is not NULL. */
function eachSixteen(f: FunctionBuilder, nulls: I32, count: I32, body: (row: I32, valid: I32) => void): void {
  const step = (row: I32): void => {
    const left = f.let(count.sub(row));
    const present = select(left.ltU(16), i32(1).shl(left).sub(1), i32(0xffff));
    body(row, f.let(zeroBits(nulls.add(row)).and(present)));
  };
  f.for(0, count, step, 16);
}

function zeroBits(flags: I32): I32 {
  return flags.loadV128().eq(1, V128.splat(1, 0)).bitmask(1);
}

export const arrayKernels = kernels(() => ({
  countValid: routine('countValid', [I32, I32], [I32], (f, nulls, count) => {
    const total = f.let(i32(0));
    eachSixteen(f, nulls, count, (_, valid) => total.set(total.add(valid.popcnt())));
    return [total];
  }),

  packValidity: routine('packValidity', [I32, I32, I32], [], (f, nulls, count, target) =>
    eachSixteen(f, nulls, count, (row, valid) => f.store16(target.add(row.shrU(3)), valid)),
  ),

  packBooleans: routine('packBooleans', [I32, I32, I32, I32], [], (f, values, nulls, count, target) =>
    eachSixteen(f, nulls, count, (row, valid) =>
      f.store16(target.add(row.shrU(3)), zeroBits(values.add(row)).xor(-1).and(valid)),
    ),
  ),

  /** Gives the last offset in full, which the caller must check. */
  writeOffsets: routine('writeOffsets', [I32, I32, I32, I32], [I64], (f, views, nulls, count, target) => {
    const total = f.let(i64(0));
    f.store32(target, 0);
    f.for(0, count, (row) => {
      const length = select(nulls.add(row).loadU8(), i32(0), views.at(row, VIEW_BYTES).loadI32());
      total.set(total.add(length.toI64U()));
      f.storeLow(4, target.at(row, 4), total, 4);
    });
    return [total];
  }),

  joinStrings: routine('joinStrings', [I32, I32, I32, I32], [], (f, views, nulls, count, at) =>
    f.for(0, count, (row) =>
      f.if(nulls.add(row).loadU8().isZero(), () => {
        const { pointer, length } = loadText(f, views.at(row, VIEW_BYTES), true);
        copyBytes(f, at, pointer, length);
        at.set(at.add(length));
      }),
    ),
  ),
}));

/** How the values of a type of fixed size are written. */
export interface FixedForm {
  readonly layout: 'exact' | 'float' | 'interval' | 'uuid' | 'uhugeint';
  readonly bytes: number;
}

export function fixedFormOf(type: SqlType): FixedForm | undefined {
  switch (type.kind) {
    case 'integer':
      return { layout: 'exact', bytes: type.bits / 8 };
    case 'float':
      return { layout: 'float', bytes: type.bits / 8 };
    case 'decimal':
      return { layout: 'exact', bytes: 16 };
    case 'date':
      return { layout: 'exact', bytes: 4 };
    case 'time':
    case 'timestamp':
      return { layout: 'exact', bytes: 8 };
    case 'interval':
    case 'uuid':
      return { layout: type.kind, bytes: 16 };
    case 'uhugeint':
      return { layout: type.kind, bytes: 32 };
    default:
      return undefined;
  }
}

/** Gives the address of an interval that Arrow cannot hold, or else 0. */
export const fixedKernel = specialized(
  (layout: FixedForm['layout'], bytes: number, width: number, hasNulls: number) =>
    routine('writeFixed', [I32, I32, I32, I32], [I32], (f, values, nulls, count, target) => {
      f.for(0, count, (row) => {
        const value = values.at(row, width);
        const source = f.let(hasNulls ? select(nulls.add(row).loadU8(), i32(ZEROS), value) : value);
        const at = f.let(target.at(row, bytes));
        if (layout === 'interval') storeInterval(f, at, source);
        else if (layout !== 'float') storeExact(f, at, source, width, { layout, bytes });
        else if (bytes === 4) f.store32(at, source.loadF64().floatBits());
        else f.store64(at, source.loadI64());
      });
      return [i32(0)];
    }),
);

function storeInterval(f: FunctionBuilder, at: I32, source: I32): void {
  const micros = f.let(source.loadI64(8));
  f.if(micros.gt(MAX_INTERVAL_MICROS).or(micros.lt(-MAX_INTERVAL_MICROS)), () => f.return(source));
  f.store64(at, source.loadI64());
  f.store64(at, micros.mul(1000), 8);
}

function storeExact(
  f: FunctionBuilder,
  at: I32,
  source: I32,
  width: number,
  { layout, bytes }: FixedForm,
): void {
  const shape = { kind: 'exact', nullable: false, range: signedRange(8 * width) } as const;
  const address = { base: source, offset: 0 };
  const value = expect('exact', load(bareEmitter(f), { shape, value: address, nullFlag: address }));
  if (bytes <= 8) return f.storeLow(bytes as Width, at, value.low);
  const high = layout === 'exact' ? highOf(value) : highOf(value).xor(INT64_RANGE.min);
  const words =
    layout === 'uuid' ? [high, value.low].map((word) => reversedBytes(f, word)) : [value.low, high];
  for (let word = 0; word < bytes / 8; word++) f.store64(at, words.at(word) ?? i64(0), 8 * word);
}
