/** Kernels that turn PLAIN values into a column's shape, and verify them on the way. */
import { isByteString, type Range, type SqlType, scaleOf, signedRange } from '../../../planner/index.ts';
import { MICROS_A_DAY } from '../../functions/time/calendar.ts';
import { checkedMultiply, exactConstant } from '../../functions/wide.ts';
import { INLINE_BYTES, INT64_RANGE, INT128_RANGE, VIEW_BYTES } from '../../memory/index.ts';
import { type ExactValue, exact, exactLess, exactToF64, highOf, loadPadded } from '../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  type I64,
  i32,
  i64,
  type Local,
  routine,
  select,
  type Width,
} from '../../wasm/index.ts';
import { factorBetween } from '../files/unified-types.ts';
import { loadBigEndian, loadFloat, loadUuid } from '../stored-numbers.ts';
import { type Layout, type Storage, VARIABLE } from './description.ts';
import { specialized } from '../specialized.ts';
import { ENDLESS } from './units.ts';

/**
 * Converts `count` values, and gives the address after them, or else one of the two failures below.
 * `limits` is the address of the least and the greatest exact value allowed, in 16 bytes each. The caller
 * has checked that values of a fixed size end by `end`.
 */
export type Converter = (
  source: number,
  end: number,
  count: number,
  target: number,
  limits: number,
) => number;

export const PAGE_ENDED = 0;
export const OUT_OF_RANGE = 1;
export const LIMITS_BYTES = 32;

const PARAMETERS = [I32, I32, I32, I32, I32] as const;
const UINT64_RANGE: Range = { min: 0n, max: 2n ** 64n - 1n };
const UNROLLED = 4;
const JULIAN_1970 = 2_440_588;

/** One value's bytes. */
interface Stored {
  readonly address: I32;
  readonly length: I32;
}

export function converterFor(
  { layout, bytes, type: stored }: Storage,
  type: SqlType,
  width: number,
): Converter {
  if (isByteString(type)) return textConverter();
  if (type.kind === 'interval') return intervalConverter();
  if (type.kind === 'float') return floatConverter(layout, bytes, scaleOf(stored));
  return exactConverter(layout, bytes, factorBetween(stored, type), width);
}

function refuseIf(f: FunctionBuilder, condition: I32 | undefined): void {
  if (condition !== undefined) f.if(condition, () => f.return(i32(OUT_OF_RANGE)));
}

function readLength(f: FunctionBuilder, source: I32, end: I32): I32 {
  const length = f.let(source.loadI32());
  f.if(length.toI64U().add(4).gtU(end.sub(source).toI64U()), () => f.return(i32(PAGE_ENDED)));
  return length;
}

/** The loop of every converter. */
function eachValue(
  f: FunctionBuilder,
  [source, end, count, target]: readonly Local<I32>[],
  bytes: number,
  width: number,
  convert: (stored: Stored, target: I32) => void,
): [I32] {
  const targetEnd = f.let(target.at(count, width));
  const step = (values: number): void => {
    for (let value = 0; value < values; value++) {
      const length = bytes === VARIABLE ? readLength(f, source, end) : i32(bytes);
      const address = f.let(bytes === VARIABLE ? source.add(4) : source);
      convert({ address, length }, target);
      source.set(address.add(length));
      target.set(target.add(width));
    }
  };
  f.while(targetEnd.sub(target).geU(UNROLLED * width), () => step(UNROLLED));
  f.while(target.ltU(targetEnd), () => step(1));
  return [source];
}

const exactConverter = specialized((layout: Layout, bytes: number, factor: bigint, width: number) =>
  routine(`${layout}${bytes}to${width}`, PARAMETERS, [I32], (f, ...parameters) => {
    const limits = parameters[4];
    const [min, max] = [0, 16].map((at) =>
      exact(INT128_RANGE, f.let(limits.loadI64(at)), f.let(limits.loadI64(at + 8))),
    );
    const span = f.let(max.low.sub(min.low));
    return eachValue(f, parameters, bytes, width, (stored, target) => {
      const value = scaled(f, loadExact(f, layout, bytes, stored), factor);
      if (value.high === undefined && width <= 8) refuseIf(f, value.low.sub(min.low).gtU(span));
      else refuseIf(f, exactLess(value, min).or(exactLess(max, value)));
      f.storeLow(Math.min(width, 8) as Width, target, value.low);
      if (width === 16) f.store64(target, highOf(value), 8);
    });
  }),
);

function scaled(f: FunctionBuilder, value: ExactValue, factor: bigint): ExactValue {
  if (factor === 1n) return value;
  const product = checkedMultiply(f, value, exactConstant(factor));
  refuseIf(f, product.overflow);
  return product.value;
}

function loadExact(f: FunctionBuilder, layout: Layout, bytes: number, stored: Stored): ExactValue {
  const { address } = stored;
  switch (layout) {
    case 'unsigned':
      if (bytes === 4) return exact(INT64_RANGE, f.let(address.loadI32().toI64U()));
      return exact(UINT64_RANGE, f.let(address.loadI64()), i64(0));
    case 'bigEndian':
      return bytes !== VARIABLE && bytes <= 16
        ? loadBigEndian(f, bytes, address)
        : loadLongBigEndian(f, stored);
    case 'millis':
    case 'nanos':
      return exact(INT64_RANGE, toMicros(f, layout, f.let(address.loadSigned(bytes as Width))));
    case 'uuid':
      return loadUuid(f, address);
    case 'uhugeint':
      refuseIf(f, address.loadU8());
      return loadUuid(f, address.add(1));
    case 'int96': {
      // This wraps for far years just as Spark's writer does, and so gives back what Spark was given.
      const days = address.loadSigned(4, 8).sub(JULIAN_1970);
      return exact(INT64_RANGE, f.let(days.mul(MICROS_A_DAY).add(address.loadI64().div(1000))));
    }
    default:
      return exact(signedRange(8 * bytes), f.let(address.loadSigned(bytes as Width)));
  }
}

function toMicros(f: FunctionBuilder, unit: 'millis' | 'nanos', ticks: I64): I64 {
  const micros = f.let(ticks);
  f.if(ticks.ne(ENDLESS).and(ticks.ne(-ENDLESS)), () => {
    if (unit === 'millis') {
      refuseIf(f, ticks.gt(ENDLESS / 1000n).or(ticks.lt(-ENDLESS / 1000n)));
      micros.set(ticks.mul(1000));
    } else {
      micros.set(ticks.div(1000));
      micros.set(micros.sub(micros.mul(1000).gt(ticks).toI64U()));
    }
  });
  return micros;
}

function loadLongBigEndian(f: FunctionBuilder, { address, length }: Stored): ExactValue {
  const low = f.let(select(length.isZero(), i64(0), address.loadSigned(1).shr(7)));
  const high = f.let(low);
  f.for(0, length, (at) => {
    refuseIf(f, high.shl(8).shr(8).ne(high));
    high.set(high.shl(8).or(low.shrU(56)));
    low.set(low.shl(8).or(address.add(at).loadU8().toI64U()));
  });
  return exact(INT128_RANGE, low, high);
}

const floatConverter = specialized((layout: Layout, bytes: number, scale: number) =>
  routine(`${layout}${bytes}toDouble`, PARAMETERS, [I32], (f, ...parameters) =>
    eachValue(f, parameters, bytes, 8, (stored, target) => {
      if (layout === 'float') f.storeF64(target, loadFloat(f, bytes, stored.address));
      else f.storeF64(target, exactToF64(f, loadExact(f, layout, bytes, stored)).div(Number(`1e${scale}`)));
    }),
  ),
);

const intervalConverter = specialized(() =>
  routine('toInterval', PARAMETERS, [I32], (f, ...parameters) =>
    eachValue(f, parameters, 12, 16, ({ address }, target) => {
      // The file's months and days have no sign.
      refuseIf(f, address.loadI32().or(address.loadI32(4)).lt(0));
      f.store64(target, address.loadI64());
      f.store64(target, address.loadI32(8).toI64U().mul(1000), 8);
    }),
  ),
);

/**
 * Views point into the page. Each length is zeroed once it is read, which leaves strings with NULs between
 * them: the caller can then check them all for UTF-8 at once.
 */
const textConverter = specialized(() =>
  routine('toViews', PARAMETERS, [I32], (f, ...parameters) =>
    eachValue(f, parameters, VARIABLE, VIEW_BYTES, ({ address, length }, target) => {
      const [source] = parameters;
      const isInline = length.leU(INLINE_BYTES);
      // A length followed by its bytes is already the start of a view.
      const view = f.let(loadPadded(source, select(isInline, length.add(4), i32(VIEW_BYTES))));
      f.storeV128(target, view);
      f.store32(target, select(isInline, view.lane32(3), address), 12);
      f.store32(source, 0);
    }),
  ),
);
