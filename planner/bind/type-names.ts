import {
  BIGINT,
  BLOB,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  HUGEINT,
  INTEGER,
  INTERVAL,
  JSON_TYPE,
  listOf,
  MAX_PRECISION,
  mapOf,
  SMALLINT,
  type SqlType,
  structOf,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  TINYINT,
  UHUGEINT,
  UUID,
  unsigned,
  VARCHAR,
} from '../plan/index.ts';
import { Cursor } from '../sql/cursor.ts';
import { notSupported } from '../sql/errors.ts';
import { words } from '../sql/keywords.ts';
import type { TypeName } from '../sql/syntax.ts';
import { parseTypeName } from '../sql/type-names.ts';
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
  ['uhugeint uint128', UHUGEINT],
  ['decimal numeric dec', decimal(18, 3)],
  ['float real float4', FLOAT],
  ['double float8', DOUBLE],
  ['varchar text string char character bpchar nvarchar', VARCHAR],
  ['json', JSON_TYPE],
  ['jsonb', JSON_TYPE],
  ['blob bytea binary varbinary', BLOB],
  ['uuid guid', UUID],
  ['date', DATE],
  ['time', TIME],
  ['timestamp datetime timestamp_us', TIMESTAMP],
  ['timestamptz', TIMESTAMPTZ],
  ['interval', INTERVAL],
];

const TYPES = new Map(SPELLINGS.flatMap(([names, type]) => names.split(' ').map((name) => [name, type])));

const MISSING_TYPES = words(`
  bignum bit bitstring enum geometry time_ns timestamp_ms timestamp_ns timestamp_s timetz union variant varint
`);

const NESTED_TYPES = words('list map row struct tuple');

/** The type that a string such as `'DECIMAL(4,1)[]'` names. */
export function typeNamed(text: string): SqlType {
  const cursor = new Cursor(text);
  const name = parseTypeName(cursor);
  if (cursor.peek().kind !== 'end') throw cursor.unexpected('the end of the type');
  return bindType(name);
}

export function bindType(name: TypeName): SqlType {
  const { text, at, modifiers } = name;
  const key = text.toLowerCase().replace(' with time zone', 'tz');
  if (NESTED_TYPES.has(key)) return bindNested(key, name);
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
    if (type === VARCHAR || type === BLOB) return type;
    if (key === 'float' && size >= 1 && size <= 53) return size <= 24 ? FLOAT : DOUBLE;
    if (type.kind === 'timestamp') {
      if (size >= 4 && size <= 6) return type;
      throw notSupported('A timestamp with a precision other than microseconds', at);
    }
  }
  throw invalid(`Type ${text.toUpperCase()} does not take (${modifiers.join(', ')})`, at);
}

function bindNested(key: string, { parts = [], at }: TypeName): SqlType {
  const fields = parts.map(({ name = '', type }) => ({ name, type: bindType(type) }));
  if (key === 'list') {
    if (fields.length !== 1) throw invalid('A list needs the type of its elements, as in INTEGER[]', at);
    return listOf(fields[0].type);
  }
  if (key === 'map') {
    if (fields.length !== 2) throw invalid('MAP takes two types, as in MAP(VARCHAR, INTEGER)', at);
    return mapOf(fields[0].type, fields[1].type);
  }
  if (fields.length === 0) throw invalid('A STRUCT needs a field, as in STRUCT(a INTEGER)', at);
  if (fields.every(({ name }) => name === '')) return structOf(fields);
  const seen = new Set<string>();
  for (const { name } of fields) {
    if (name === '') throw invalid('Either every field of a STRUCT has a name, or none has', at);
    if (seen.has(name.toLowerCase())) throw invalid(`The STRUCT has two fields named "${name}"`, at);
    seen.add(name.toLowerCase());
  }
  return structOf(fields);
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
