import * as sql from '../../../planner/index.ts';

const {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  FLOAT,
  HUGEINT,
  INTEGER,
  INTERVAL,
  SMALLINT,
  TIMESTAMP,
  TIMESTAMPTZ,
  TINYINT,
  VARCHAR,
} = sql;
const PLAIN = [
  BOOLEAN,
  TINYINT,
  SMALLINT,
  INTEGER,
  BIGINT,
  HUGEINT,
  FLOAT,
  DOUBLE,
  VARCHAR,
  DATE,
  TIMESTAMP,
  TIMESTAMPTZ,
  INTERVAL,
];
const UNSIGNED = ([8, 16, 32, 64] as const).map(sql.unsigned);
const SYNONYMS = {
  BOOL: BOOLEAN,
  INT: INTEGER,
  REAL: FLOAT,
  TEXT: VARCHAR,
  STRING: VARCHAR,
  DATETIME: TIMESTAMP,
  TIMESTAMPTZ,
};
const TYPES = new Map([
  ...[...PLAIN, ...UNSIGNED].map((type) => [sql.typeName(type), type] as const),
  ...Object.entries(SYNONYMS),
]);

export function typeNamed(given: string): sql.SqlType {
  const name = given.trim().toUpperCase();
  const digits = /^(?:DECIMAL|NUMERIC) *(?:\( *(\d+) *(?:, *(\d+) *)?\))?$/.exec(name);
  if (digits !== null) {
    const [precision, scale] =
      digits[1] === undefined ? [18, 3] : [Number(digits[1]), Number(digits[2] ?? 0)];
    if (precision >= 1 && precision <= sql.MAX_PRECISION && scale <= precision)
      return sql.decimal(precision, scale);
  }
  const type = TYPES.get(name);
  if (type === undefined)
    throw new sql.SqlError('QUERY_VALIDATION', `read_csv cannot read a column as '${given}'`);
  return type;
}
