/** The PostgreSQL type that each of ours travels as. */
import {
  MICROS_A_DAY,
  BIGINT,
  BLOB,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  INTEGER,
  INTERVAL,
  isJson,
  isNested,
  JSON_TYPE,
  listOf,
  MAX_PRECISION,
  SMALLINT,
  type SqlType,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  UUID,
  VARCHAR,
} from '../../planner/index.ts';

export interface PgType {
  readonly name: string;
  readonly sqlName: string;
  readonly oid: number;
  readonly arrayOid: number;
  /** -1 if it varies. */
  readonly bytes: number;
  readonly category: string;
  /** What a parameter of this type becomes. */
  readonly ours: SqlType;
}

type Entry = readonly [
  sqlName: string,
  oid: number,
  arrayOid: number,
  bytes: number,
  category: string,
  ours: SqlType,
];

const ENTRIES = {
  bool: ['boolean', 16, 1000, 1, 'B', BOOLEAN],
  bytea: ['bytea', 17, 1001, -1, 'U', BLOB],
  char: ['"char"', 18, 1002, 1, 'S', VARCHAR],
  name: ['name', 19, 1003, 64, 'S', VARCHAR],
  int8: ['bigint', 20, 1016, 8, 'N', BIGINT],
  int2: ['smallint', 21, 1005, 2, 'N', SMALLINT],
  int4: ['integer', 23, 1007, 4, 'N', INTEGER],
  text: ['text', 25, 1009, -1, 'S', VARCHAR],
  oid: ['oid', 26, 1028, 4, 'N', BIGINT],
  json: ['json', 114, 199, -1, 'U', JSON_TYPE],
  float4: ['real', 700, 1021, 4, 'N', FLOAT],
  float8: ['double precision', 701, 1022, 8, 'N', DOUBLE],
  bpchar: ['character', 1042, 1014, -1, 'S', VARCHAR],
  varchar: ['character varying', 1043, 1015, -1, 'S', VARCHAR],
  date: ['date', 1082, 1182, 4, 'D', DATE],
  time: ['time without time zone', 1083, 1183, 8, 'D', TIME],
  timestamp: ['timestamp without time zone', 1114, 1115, 8, 'D', TIMESTAMP],
  timestamptz: ['timestamp with time zone', 1184, 1185, 8, 'D', TIMESTAMPTZ],
  interval: ['interval', 1186, 1187, 16, 'T', INTERVAL],
  numeric: ['numeric', 1700, 1231, -1, 'N', decimal(MAX_PRECISION, 0)],
  uuid: ['uuid', 2950, 2951, 16, 'U', UUID],
  jsonb: ['jsonb', 3802, 3807, -1, 'U', JSON_TYPE],
} satisfies Record<string, Entry>;

export type PgName = keyof typeof ENTRIES;

export const PG_TYPES = Object.fromEntries(
  Object.entries(ENTRIES).map(([name, [sqlName, oid, arrayOid, bytes, category, ours]]) => [
    name,
    { name, sqlName, oid, arrayOid, bytes, category, ours },
  ]),
) as Record<PgName, PgType>;

/** A scalar, or an array of one dimension. */
export interface WireType {
  readonly scalar: PgType;
  readonly isArray: boolean;
}

const BY_OID = new Map(
  Object.values(PG_TYPES).flatMap((scalar): [number, WireType][] => [
    [scalar.oid, { scalar, isArray: false }],
    [scalar.arrayOid, { scalar, isArray: true }],
  ]),
);

export function wireTypeNumbered(oid: number): WireType | undefined {
  return BY_OID.get(oid);
}

export function oidOf({ scalar, isArray }: WireType): number {
  return isArray ? scalar.arrayOid : scalar.oid;
}

export function ourTypeOf({ scalar, isArray }: WireType): SqlType {
  return isArray ? listOf(scalar.ours) : scalar.ours;
}

/** PostgreSQL has no ragged arrays and no maps, and its clients cannot take an unnamed record apart, so those are JSON. */
export function wireTypeOf(type: SqlType): WireType {
  const isArray = type.kind === 'list' && !isNested(type.element);
  return { scalar: PG_TYPES[scalarName(isArray ? type.element : type)], isArray };
}

function scalarName(type: SqlType): PgName {
  switch (type.kind) {
    case 'integer': {
      const bits = type.signed ? type.bits : 2 * type.bits;
      return bits <= 16 ? 'int2' : bits === 32 ? 'int4' : bits === 64 ? 'int8' : 'numeric';
    }
    case 'decimal':
    case 'uhugeint':
      return 'numeric';
    case 'float':
      return type.bits === 32 ? 'float4' : 'float8';
    case 'null':
    case 'varchar':
      return isJson(type) ? 'json' : 'text';
    case 'boolean':
      return 'bool';
    case 'blob':
      return 'bytea';
    case 'timestamp':
      return type.zoned ? 'timestamptz' : 'timestamp';
    case 'list':
    case 'struct':
    case 'map':
      return 'json';
    default:
      return type.kind;
  }
}

/** Only a decimal has one. */
export function modifierOf(type: SqlType): number {
  return type.kind === 'decimal' ? ((type.precision << 16) | type.scale) + 4 : -1;
}

/** Its binary dates and times count from 2000. */
export const EPOCH_DAYS = 10_957;
export const EPOCH_MICROS = BigInt(EPOCH_DAYS) * MICROS_A_DAY;
/** The sign of a binary `numeric`, whose digits are of base 10,000. */
export const NEGATIVE = 0x4000;
