/** Arrow data made from single values, for nested types and for those whose bytes Arrow holds otherwise. */
import type * as Arrow from 'apache-arrow';
import { formatDatum, type Unpacked } from '../../operators/index.ts';
import { elementOf, type Interval, SqlError, type SqlType, UNSIGNED_BIAS } from '../../planner/index.ts';
import { checkTextBytes, putInterval, validityOfFlags } from './arrow-buffers.ts';
import type { Library } from './arrow-types.ts';

type Parts = readonly Unpacked[];

interface Buffers {
  readonly data?: ArrayBufferView;
  readonly valueOffsets?: Int32Array;
  readonly child?: Arrow.Data;
  readonly children?: Arrow.Data[];
}

/** `form` is `arrowType(type)`. */
export function dataOfValues(arrow: Library, values: Parts, type: SqlType, form: Arrow.DataType): Arrow.Data {
  const validity = validityOfFlags(Uint8Array.from(values, (value) => Number(value === null)));
  return arrow.makeData({
    type: form,
    length: values.length,
    ...validity,
    ...buffersOf(arrow, values, type, form),
  });
}

function buffersOf(arrow: Library, values: Parts, type: SqlType, form: Arrow.DataType): Buffers {
  switch (type.kind) {
    case 'null':
      return {};
    case 'boolean':
      return { data: arrow.util.packBools(values) };
    case 'varchar':
    case 'blob':
      return joined(values as readonly (string | Uint8Array | null)[]);
    case 'uuid':
      return joined(values.map((value) => (value === null ? null : formatDatum(value as bigint, type))));
    case 'uhugeint':
      return { data: numbers(values.map(unbiased), form) };
    case 'interval': {
      const into = new DataView(new ArrayBuffer(16 * values.length));
      for (const [row, value] of values.entries())
        if (value !== null) putInterval(into, row, value as Interval);
      return { data: new Int32Array(into.buffer) };
    }
    case 'list':
    case 'map': {
      const lists = values.map((value) => (value ?? []) as Parts);
      const child = dataOfValues(arrow, lists.flat(), elementOf(type), form.children[0].type);
      return { valueOffsets: offsetsOf(lists), child };
    }
    case 'struct': {
      const field = (at: number): Parts =>
        values.map((value) => (value === null ? null : (value as Parts)[at]));
      return {
        children: type.fields.map((part, at) =>
          dataOfValues(arrow, field(at), part.type, form.children[at].type),
        ),
      };
    }
    default:
      return { data: numbers(values, form) };
  }
}

function offsetsOf(runs: readonly { readonly length: number }[]): Int32Array {
  const offsets = new Int32Array(runs.length + 1);
  for (const [index, { length }] of runs.entries()) offsets[index + 1] = offsets[index] + length;
  return offsets;
}

function joined(values: readonly (string | Uint8Array | null)[]): Buffers {
  const runs = values.map((value) => (value instanceof Uint8Array ? value : Buffer.from(value ?? '')));
  checkTextBytes(runs.reduce((total, { length }) => total + length, 0));
  const valueOffsets = offsetsOf(runs);
  const data = new Uint8Array(valueOffsets[runs.length]);
  for (const [index, run] of runs.entries()) data.set(run, valueOffsets[index]);
  return { valueOffsets, data };
}

function unbiased(held: Unpacked): bigint | null {
  if (typeof held !== 'bigint') return null;
  if (held < 0n) return held + UNSIGNED_BIAS;
  throw new SqlError('DATA_ERROR', `The UHUGEINT ${held + UNSIGNED_BIAS} is too large for an Arrow decimal`, {
    hint: 'Cast it to VARCHAR or DOUBLE.',
  });
}

function numbers(values: Parts, form: Arrow.DataType): ArrayBufferView {
  const Values = form.ArrayType as { from(values: readonly (number | bigint)[]): ArrayBufferView };
  const given = values.map((value) => (value ?? 0n) as number | bigint);
  if ('precision' in form && 'scale' in form) {
    const words = BigInt64Array.from(given.flatMap((value) => [BigInt(value), BigInt(value) >> 64n]));
    return new Uint32Array(words.buffer);
  }
  const takesBigInts = form.ArrayType === BigInt64Array || form.ArrayType === BigUint64Array;
  return Values.from(takesBigInts ? given : given.map(Number));
}
