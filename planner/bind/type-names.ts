import {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  HUGEINT,
  INTEGER,
  INTERVAL,
  MAX_PRECISION,
  SMALLINT,
  type SqlType,
  TIMESTAMP,
  TIMESTAMPTZ,
  TINYINT,
  unsigned,
  VARCHAR,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import { words } from '../sql/keywords.ts';
import type { TypeName } from '../sql/syntax.ts';
import { invalid } from './context.ts';
import { didYouMean } from './suggest.ts';

const SPELLINGS: readonly [string, SqlType][] = [
  ['boolean bool logical', BOOLEAN],
  ['tinyint int1', TINYINT],
  ['smallint int2 int16 short', SMALLINT],
  ['integer int int4 int32 signed', INTEGER],
  ['bigint int8 int64 long', BIGINT],
  ['hugeint int128', HUGEINT],
  ['utinyint uint8', unsigned(8)],
  ['usmallint uint16', unsigned(16)],
  ['uinteger uint32', unsigned(32)],
  ['ubigint uint64', unsigned(64)],
  ['decimal numeric dec', decimal(18, 3)],
  ['float real float4', FLOAT],
  ['double float8', DOUBLE],
  ['varchar text string char character bpchar nvarchar', VARCHAR],
  ['date', DATE],
  ['timestamp datetime timestamp_us', TIMESTAMP],
  ['timestamptz', TIMESTAMPTZ],
  ['interval', INTERVAL],
];

const TYPES = new Map(SPELLINGS.flatMap(([names, type]) => names.split(' ').map((name) => [name, type])));

const MISSING_TYPES = words(`
  bignum binary bit bitstring blob bytea geometry guid json list time time_ns timestamp_ms timestamp_ns
  timestamp_s timetz uhugeint uint128 uuid varbinary variant varint
`);

export function bindType(name: TypeName): SqlType {
  const { text, at, modifiers } = name;
  const key = text.toLowerCase().replace(' with time zone', 'tz');
  const type = TYPES.get(key);
  if (type === undefined) {
    if (MISSING_TYPES.has(key)) throw notSupported(`The type ${text.toUpperCase()}`, at);
    throw invalid(`Type "${text}" does not exist`, at, didYouMean(text, TYPES.keys()));
  }
  if (modifiers.length === 0) return type;
  if (type.kind === 'decimal') return bindDecimal(name);
  if (modifiers.length === 1) {
    const [size] = modifiers;
    // As in DuckDB, the length of a VARCHAR is not enforced.
    if (type.kind === 'varchar') return type;
    if (key === 'float' && size >= 1 && size <= 53) return size <= 24 ? FLOAT : DOUBLE;
    if (type.kind === 'timestamp') {
      if (size >= 4 && size <= 6) return type;
      throw notSupported('A timestamp with a precision other than microseconds', at);
    }
  }
  throw invalid(`Type ${text.toUpperCase()} does not take (${modifiers.join(', ')})`, at);
}

function bindDecimal({ modifiers, at }: TypeName): SqlType {
  const [precision, scale = 0] = modifiers;
  if (modifiers.length > 2) throw invalid('DECIMAL takes a precision and a scale, and no more', at);
  if (precision < 1 || precision > MAX_PRECISION) {
    throw invalid(`The precision of a DECIMAL must be between 1 and ${MAX_PRECISION}`, at);
  }
  if (scale > precision) throw invalid('The scale of a DECIMAL cannot exceed its precision', at);
  return decimal(precision, scale);
}
