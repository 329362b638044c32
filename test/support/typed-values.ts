/** Arbitrary SQL types, and values of them. */
import fc from 'fast-check';
import { FINITE_RANGES } from '../../operators/formats/files/unified-types.ts';
import type { Unpacked } from '../../operators/values/index.ts';
import * as planner from '../../planner/index.ts';
import { rangeOfType, type SqlType, structOf } from '../../planner/index.ts';

export const FLAT = [
  planner.BOOLEAN,
  planner.TINYINT,
  planner.SMALLINT,
  planner.INTEGER,
  planner.BIGINT,
  planner.HUGEINT,
  ...([8, 16, 32, 64] as const).map(planner.unsigned),
  planner.decimal(4, 1),
  planner.decimal(38, 10),
  planner.decimal(9, 2),
  planner.decimal(18, 0),
  planner.decimal(38, 0),
  planner.FLOAT,
  planner.DOUBLE,
  planner.VARCHAR,
  planner.JSON_TYPE,
  planner.BLOB,
  planner.UUID,
  planner.UHUGEINT,
  planner.TIME,
  planner.DATE,
  planner.TIMESTAMP,
  planner.TIMESTAMPTZ,
  planner.INTERVAL,
  planner.NULL,
];

export const rowOf = (types: SqlType[]) => structOf(types.map((type) => ({ name: '', type })));

export function types(depth: number): fc.Arbitrary<SqlType> {
  const flat = fc.constantFrom(...FLAT);
  if (depth === 0) return flat;
  const part = types(depth - 1);
  const parts = fc.array(part, { minLength: 1, maxLength: 3 });
  const struct = fc.oneof(
    parts.map(rowOf),
    parts.map((all) => structOf(all.map((type, at) => ({ name: `é ${at}`, type })))),
  );
  const map = fc.tuple(flat, part).map(([key, value]) => planner.mapOf(key, value));
  return fc.oneof(flat, flat, part.map(planner.listOf), struct, map);
}

export function present(type: SqlType): fc.Arbitrary<Unpacked> {
  switch (type.kind) {
    case 'null':
      return fc.constant(null);
    case 'boolean':
      return fc.boolean();
    case 'float':
      return fc
        .oneof(
          type.bits === 32 ? fc.float() : fc.double(),
          fc.constantFrom(Number.NaN, Infinity, -Infinity, 0),
        )
        .map((x) => x + 0);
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
      return fc.array(values(type.element), { maxLength: 3 });
    case 'map':
      return fc.array(fc.tuple(present(type.key), values(type.value)), {
        maxLength: type.key.kind === 'null' ? 0 : 3,
      });
    default:
      return fc.oneof(fc.bigInt(FINITE_RANGES[type.kind] ?? rangeOfType(type) ?? {}), fc.bigInt(0n, 2n));
  }
}

export const values = (type: SqlType) => fc.option(present(type));
