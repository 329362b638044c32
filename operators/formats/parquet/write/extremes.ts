/** The least and the greatest of a strand's strings, floats or booleans, by which readers skip row groups. */
import { isJson } from '../../../../planner/index.ts';
import { kernels, VIEW_BYTES, viewedBytes } from '../../../memory/index.ts';
import type { Work } from '../../../pipeline/step.ts';
import { compareText, loadText } from '../../../values/index.ts';
import { F64, I32, i32, routine, select } from '../../../wasm/index.ts';
import type { Bench } from './bench.ts';
import type { Encoded } from './encodings.ts';
import type { Extremes } from './metadata.ts';
import type { Leaf } from './schema.ts';
import { sliceOf, type Values } from './strand.ts';

/** A longer string is cut short, so that the footer stays small. */
const MAX_BOUND_BYTES = 256;

const extremeKernels = kernels(() => ({
  /** A NaN makes both NaN. */
  floats: routine('floatExtremes', [I32, I32], [F64, F64], (f, data, count) => {
    const [min, max] = [f.let(data.loadF64()), f.let(data.loadF64())];
    f.for(1, count, (index) => {
      const value = f.let(data.at(index, 8).loadF64());
      f.if(value.ge(min).and(value.le(max)).isZero(), () => {
        min.set(min.min(value));
        max.set(max.max(value));
      });
    });
    return [min, max];
  }),

  booleans: routine('booleanExtremes', [I32, I32], [I32, I32], (f, data, count) => {
    const [min, max] = [f.let(i32(1)), f.let(i32(0))];
    f.for(0, count, (index) => {
      const bit = f.let(data.add(index).loadU8().ne(0));
      min.set(min.and(bit));
      max.set(max.or(bit));
    });
    return [min, max];
  }),

  /** Takes and gives the addresses of two views. */
  strings: routine('stringExtremes', [I32, I32, I32, I32], [I32, I32], (f, views, count, min, max) => {
    // The first two bytes, which a view holds padded with zeros, settle most comparisons.
    const keyOf = (view: I32): I32 => view.loadU8(4).shl(8).or(view.loadU8(5));
    const [least, greatest] = [f.let(keyOf(min)), f.let(keyOf(max))];
    f.for(0, count, (index) => {
      const view = f.let(views.at(index, VIEW_BYTES));
      const key = f.let(keyOf(view));
      f.if(key.leU(least).or(key.geU(greatest)), () => {
        const text = loadText(f, view, true);
        const orderTo = (other: I32): I32 => {
          const { pointer, length } = loadText(f, other, true);
          return f.call(compareText, text.pointer, text.length, pointer, length)[0];
        };
        min.set(select(orderTo(min).lt(0), view, min));
        max.set(select(orderTo(max).gt(0), view, max));
        least.set(keyOf(min));
        greatest.set(keyOf(max));
      });
    });
    return [min, max];
  }),
}));

export function* extremesOf(
  { form, type }: Leaf,
  encoded: Encoded,
  bench: Bench,
): Work<Extremes | undefined> {
  const values = encoded.encoding === 'dictionary' ? encoded.entries : encoded.values;
  if (values.count === 0) return undefined;
  if (form === 'float' || form === 'double') return floatExtremes(values, form);
  if (form === 'bytes') {
    const extremes = yield* stringExtremes(values, type.kind === 'varchar', bench);
    // A bound must be a value of its type, which the start of some JSON is not.
    return isJson(type) && !extremes?.areExact ? undefined : extremes;
  }
  if (form !== 'boolean') return undefined;
  const [min, max] = extremeKernels().booleans(values.data, values.count);
  return { min: Uint8Array.of(min), max: Uint8Array.of(max), areExact: true };
}

/** Readers disagree on where NaN sorts, so a strand that has one gets no bounds. The format wants zeros signed outwards. */
function floatExtremes({ data, count }: Values, form: 'float' | 'double'): Extremes | undefined {
  const [min, max] = extremeKernels().floats(data, count);
  if (Number.isNaN(min)) return undefined;
  const bytesOf = (value: number): Uint8Array =>
    new Uint8Array((form === 'float' ? Float32Array.of(value) : Float64Array.of(value)).buffer);
  return { min: bytesOf(min === 0 ? -0 : min), max: bytesOf(max === 0 ? 0 : max), areExact: true, nans: 0n };
}

function* stringExtremes(values: Values, isText: boolean, bench: Bench): Work<Extremes | undefined> {
  let [least, greatest] = [values.data, values.data];
  yield* bench.inSteps(values.count, values.count * VIEW_BYTES, (first, end) => {
    const { data, count } = sliceOf(values, first, end);
    [least, greatest] = extremeKernels().strings(data, count, least, greatest);
  });
  const [min, max] = [viewedBytes(least >>> 0), viewedBytes(greatest >>> 0)];
  const above = max.length > MAX_BOUND_BYTES ? raised(startOf(max, isText), isText) : new Uint8Array(max);
  return (
    above && {
      min: startOf(min, isText),
      max: above,
      areExact: Math.max(min.length, max.length) <= MAX_BOUND_BYTES,
    }
  );
}

/** A copy, which does not end within a character. */
function startOf(bytes: Uint8Array, isText: boolean): Uint8Array {
  let end = Math.min(bytes.length, MAX_BOUND_BYTES);
  while (isText && end < bytes.length && (bytes[end] & 0xc0) === 0x80) end--;
  return new Uint8Array(bytes.subarray(0, end));
}

/** Something greater than all that start so, if there is any. Text stays valid. */
function raised(start: Uint8Array, isText: boolean): Uint8Array | undefined {
  const units = isText
    ? Array.from(Buffer.from(start).toString(), (unit) => unit.codePointAt(0) ?? 0)
    : [...start];
  const last = units.findLastIndex((unit) => (isText ? unit !== 0xd7ff && unit < 0x10ffff : unit < 0xff));
  if (last < 0) return undefined;
  const greater = [...units.slice(0, last), units[last] + 1];
  return isText ? new TextEncoder().encode(String.fromCodePoint(...greater)) : Uint8Array.from(greater);
}
