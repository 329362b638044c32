/** A flat SQL type as one integer, so that generated code can tell a host routine which type it means. */
import {
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  HUGEINT,
  INTERVAL,
  type SqlType,
  sameType,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  UHUGEINT,
  UUID,
  VARCHAR,
} from '../../../planner/index.ts';
import { type I32, i32 } from '../../wasm/index.ts';

const PLAIN_TYPES: readonly SqlType[] = [
  ...([8, 16, 32, 64] as const).flatMap((bits) =>
    [true, false].map((signed): SqlType => ({ kind: 'integer', bits, signed })),
  ),
  HUGEINT,
  BOOLEAN,
  FLOAT,
  DOUBLE,
  VARCHAR,
  DATE,
  TIMESTAMP,
  TIMESTAMPTZ,
  INTERVAL,
  TIME,
  UUID,
  UHUGEINT,
];

export function typeCode(type: SqlType): I32 {
  if (type.kind === 'decimal') return i32((type.precision << 8) | type.scale);
  return i32(PLAIN_TYPES.findIndex((plain) => sameType(plain, type)));
}

export function typeOfCode(code: number): SqlType {
  return PLAIN_TYPES[code] ?? decimal(code >> 8, code & 0xff);
}
