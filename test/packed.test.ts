/** The packed form: generated code and JavaScript must agree on it, and its bytes must sort as its values do. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluateConstants } from '../operators/expressions/index.ts';
import type { ScalarFunction } from '../operators/functions/definition.ts';
import {
  emitPackAll,
  emitSkip,
  emitUnpack,
  expect as expectValue,
  pack,
  type Unpacked,
  unpack,
} from '../operators/values/index.ts';
import * as planner from '../planner/index.ts';
import { constant, type Datum, type Expr, type SqlType } from '../planner/index.ts';
import { present, rowOf, types, values } from './support/typed-values.ts';

function compare(a: Unpacked, b: Unpacked): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (Array.isArray(a) && Array.isArray(b)) {
    const orders = a.slice(0, b.length).map((part, at) => compare(part, b[at]));
    return orders.find((order) => order !== 0) ?? Math.sign(a.length - b.length);
  }
  if (typeof a === 'string' || a instanceof Uint8Array)
    return Buffer.from(a).compare(Buffer.from(b as string));
  if (typeof a === 'object') return compare(intervalKey(a), intervalKey(b));
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return Number(a > b) - Number(a < b);
}

function intervalKey(value: unknown): Unpacked {
  const { months, days, micros } = value as planner.Interval;
  return [BigInt(months * 30 + days) * 86_400_000_000n + micros, months, days];
}

let functions = 0;

function call(type: SqlType, args: Expr[], emit: ScalarFunction['emit']): Expr {
  const traits = { forms: [], strict: false, volatile: true, canFail: false, resolve: () => undefined };
  const fn: ScalarFunction = { name: `probe${functions++}`, ...traits, emit };
  return { kind: 'call', type, fn, args };
}

test('generated code packs, skips and unpacks as JavaScript does', () => {
  const rows = fc
    .tuple(types(2), types(2))
    .chain((fields) => fc.tuple(fc.constant(fields), fc.tuple(...fields.map(values))));
  fc.assert(
    fc.property(rows, ([fields, row]) => {
      const type = rowOf(fields);
      const packed = pack(row, type);
      const data: Datum[] = row.map((value, at) => pack(value, fields[at]));
      const args = data.map((datum, at) => constant(datum, fields[at]));
      const packing = call(type, args, (e, parts) => emitPackAll(e, parts, fields, false));
      const second = call(fields[1], [constant(packed, type)], (e, [struct]) => {
        const at = e.f.let(expectValue('text', struct).pointer);
        emitSkip(e.f, at, fields[0]);
        return emitUnpack(e, at, fields[1]);
      });
      expect(unpack(packed, type)).toEqual(row);
      expect(evaluateConstants([packing, second])).toEqual([packed, data[1]]);
    }),
    { seed: 3, numRuns: 400 },
  );
});

test('bytes sort as values do', () => {
  const pairs = types(2)
    .map(planner.listOf)
    .chain((type) => fc.tuple(fc.constant(type), present(type), present(type)));
  fc.assert(
    fc.property(pairs, ([type, a, b]) => {
      expect(Buffer.compare(pack(a, type) as Uint8Array, pack(b, type) as Uint8Array)).toBe(compare(a, b));
    }),
    { seed: 3, numRuns: 1000 },
  );
});
