/** The packed form: generated code and JavaScript must agree on it, and its bytes must sort as its values do. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluateConstants } from '../operators/expressions/constants.ts';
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
import {
  constant,
  type Datum,
  type Expr,
  elementOf,
  rangeOfType,
  type SqlType,
  structOf,
} from '../planner/index.ts';

const FLAT = [
  planner.BOOLEAN,
  planner.TINYINT,
  planner.SMALLINT,
  planner.INTEGER,
  planner.BIGINT,
  planner.HUGEINT,
  ...([8, 16, 32, 64] as const).map(planner.unsigned),
  planner.decimal(4, 1),
  planner.decimal(38, 10),
  planner.DOUBLE,
  planner.VARCHAR,
  planner.BLOB,

  planner.UUID,
  planner.UHUGEINT,
  planner.TIME,
  planner.DATE,
  planner.TIMESTAMP,
  planner.INTERVAL,
  planner.NULL,
];

const rowOf = (types: SqlType[]) => structOf(types.map((type) => ({ name: '', type })));

function types(depth: number): fc.Arbitrary<SqlType> {
  const flat = fc.constantFrom(...FLAT);
  if (depth === 0) return flat;
  const part = types(depth - 1);
  const struct = fc.array(part, { minLength: 1, maxLength: 3 }).map(rowOf);
  const map = fc.tuple(flat, part).map(([key, value]) => planner.mapOf(key, value));
  return fc.oneof(flat, flat, part.map(planner.listOf), struct, map);
}

function present(type: SqlType): fc.Arbitrary<Unpacked> {
  switch (type.kind) {
    case 'null':
      return fc.constant(null);
    case 'boolean':
      return fc.boolean();
    case 'float':
      return fc.oneof(fc.double(), fc.constantFrom(Number.NaN, Infinity, -Infinity, 0)).map((x) => x + 0);
    case 'varchar':
      return fc.string({ unit: fc.constantFrom('\0', '\x01', '\x02', 'a', 'é', '😀', 'sixteen letters.') });
    case 'blob':
      return fc.oneof(fc.uint8Array({ max: 3 }), fc.uint8Array({ maxLength: 40, size: 'max' }));
    case 'interval':
      return fc
        .tuple(fc.integer(), fc.integer(), fc.bigInt(planner.signedRange(64)))
        .map(([months, days, micros]) => ({ months, days, micros }));
    case 'struct':
      return fc.tuple(...type.fields.map((field) => values(field.type)));
    case 'list':
    case 'map':
      return fc.array(values(elementOf(type)), { maxLength: 3 });
    default:
      return fc.oneof(fc.bigInt(rangeOfType(type) ?? {}), fc.bigInt(0n, 2n));
  }
}

const values = (type: SqlType) => fc.option(present(type));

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
