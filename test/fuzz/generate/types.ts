/**
 * The generator's types. Each stands for a few SQL types that mix freely, and bounds its values, so that
 * productions can be written that never overflow.
 */
export interface TypeDefinition {
  /** The first holds every value of the others. Each has its own extremes. */
  readonly declared: Readonly<Record<string, readonly string[]>>;
  /** Values that all of them hold, as text to cast. Those in front are drawn most, so that rows match. */
  readonly common: readonly string[];
  /** Many distinct values, from a row's number `i`. The first declared type holds them. */
  readonly series: string;
  readonly weight: number;
}

const LONG = 'a string that is too long to be held inline';

const DEFINITIONS = {
  /** Within 32 bits. */
  int: {
    declared: {
      INTEGER: ['2147483647', '-2147483647', '65536', '-1', '-129', '256'],
      SMALLINT: ['32767', '-32768', '-1'],
      TINYINT: ['-128', '-1'],
      UTINYINT: ['255', '128'],
      USMALLINT: ['65535'],
    },
    common: ['1', '0', '2', '3', '5', '100', '127'],
    series: 'i * 7 - 300',
    weight: 5,
  },
  big: {
    declared: {
      BIGINT: ['9223372036854775807', '-9223372036854775808', '9007199254740993', '4294967296', '-1'],
      UINTEGER: ['4294967295'],
    },
    common: ['1', '0', '2', '3', '2147483648'],
    series: 'i * 4294967311',
    weight: 2,
  },
  /** Within 30 digits, so that a sum fits. */
  huge: {
    declared: {
      HUGEINT: ['18446744073709551616', '-999999999999999999999999999999', '-1', '-18446744073709551617'],
      UBIGINT: ['18446744073709551615', '9223372036854775808'],
    },
    common: ['1', '0', '2', '9223372036854775807'],
    series: 'i::HUGEINT * 18446744073709551629',
    weight: 1,
  },
  unsigned: {
    declared: {
      UHUGEINT: ['340282366920938463463374607431768211455', '170141183460469231731687303715884105728'],
    },
    common: ['1', '0', '18446744073709551616'],
    series: 'i::UHUGEINT',
    weight: 0.2,
  },
  /** Within 22 digits before the point, and 4 after. */
  decimal: {
    declared: {
      'DECIMAL(28,4)': ['1234567890123456789012.3456', '-0.0001'],
      'DECIMAL(18,3)': ['999999999999999.999', '-0.005'],
      'DECIMAL(9,2)': ['-9999999.99', '0.05'],
      'DECIMAL(4,1)': ['999.9'],
    },
    common: ['1', '0', '2.5', '-1.5', '3', '0.1'],
    series: 'i * 0.25',
    weight: 2,
  },
  double: {
    declared: {
      DOUBLE: ['0.1', '1.7976931348623157e308', '5e-324', '9007199254740992', '-1e100'],
      FLOAT: ['16777216', '0.375'],
    },
    common: ['1', '0', '-0.0', 'NaN', '2.5', '-1.5', 'Infinity', '-Infinity'],
    series: 'i / 8 - 40',
    weight: 2,
  },
  text: {
    declared: {
      VARCHAR: [
        'twelve bytes',
        'twelve bytes!',
        LONG,
        `${LONG}, too`,
        'ab'.repeat(150),
        'é',
        'Ünïcödé ß',
        '日本語のテキスト',
        '🦆 duck',
        " it's ",
        '100%_',
        'a,b,,c',
        '12',
        '-3.5',
        '2024-02-29',
      ],
    },
    common: ['a', '', 'b', 'ab', 'A'],
    series: "CASE WHEN i % 3 = 0 THEN 'a prefix that many share ' ELSE 'é' END || i",
    weight: 4,
  },
  bool: { declared: { BOOLEAN: [] }, common: ['true', 'false'], series: 'i % 3 = 0', weight: 1 },
  date: {
    declared: { DATE: ['1969-12-31', '1900-03-01', '0100-01-01', '9000-12-31', '2021-01-03'] },
    common: ['2024-02-29', '2024-03-01', '1970-01-01', '2023-12-31', '2024-01-31'],
    series: "DATE '1969-06-01' + i::INTEGER",
    weight: 1.5,
  },
  timestamp: {
    declared: { TIMESTAMP: ['1969-12-31 23:59:59.999999', '0100-01-01 00:00:01', '9000-12-31 23:59:59.5'] },
    common: ['2024-02-29 00:00:00', '2024-02-29 12:30:45.123', '1970-01-01 00:00:00', '2024-03-31 01:30:00'],
    series: "TIMESTAMP '1969-12-25 00:00:00' + to_seconds(i * 4001)",
    weight: 1,
  },
  zoned: {
    declared: { TIMESTAMPTZ: ['1969-12-31 23:59:59.999999+00', '2024-11-03 01:30:00-05'] },
    common: ['2024-02-29 00:00:00+00', '2024-02-29 05:30:00+05:30', '2024-03-31 01:30:00+00'],
    series: 'to_timestamp(i * 4001)',
    weight: 0.4,
  },
  /** No two are equal and yet spelt differently, as a month and 30 days are: either could stand for their group. */
  interval: {
    declared: { INTERVAL: ['1 month 7 microseconds', '-1 year -13 microseconds', '400 days', '-00:00:01.5'] },
    common: ['1 day', '0 seconds', '2 hours', '-3 days'],
    series: 'to_days(i::INTEGER % 3000)',
    weight: 0.5,
  },
  time: {
    declared: { TIME: ['23:59:59.999999', '00:00:00.001'] },
    common: ['12:00:00', '00:00:00', '08:30:15'],
    series: "TIME '00:00:00' + to_seconds(i)",
    weight: 0.4,
  },
  blob: {
    declared: { BLOB: ['\\xFF\\x00', '\\x00', LONG] },
    common: ['a', '', 'ab'],
    series: "encode('b' || i)",
    weight: 0.3,
  },
  uuid: {
    declared: { UUID: ['ffffffff-ffff-ffff-ffff-ffffffffffff', '7fffffff-0000-4000-8000-000000000001'] },
    common: ['00000000-0000-0000-0000-000000000000', '80000000-0000-4000-8000-0000000000aa'],
    series: 'md5(i::VARCHAR)',
    weight: 0.3,
  },
  json: {
    declared: { JSON: ['"é"', 'null', '[]', '{"a":{"b":[true,null,"x"]},"c":1.5}'] },
    common: ['{"a":1}', '[1,2,3]', '{"a":"x","b":[1,2]}', '7'],
    series: `'{"a":' || i || '}'`,
    weight: 0.3,
  },
  ints: {
    declared: { 'INTEGER[]': ['[NULL]', '[2147483647, -1, NULL, 0]', '[3, 1, 2, 1, 5, 8, 13, 21]'] },
    common: ['[1]', '[]', '[1, 2]', '[2, 1]', '[1, NULL]'],
    series: '[i % 100, i // 100]',
    weight: 0.8,
  },
  texts: {
    declared: { 'VARCHAR[]': ['[NULL, é]', `[${LONG}, a]`] },
    common: ['[a]', '[]', '[a, b]', '[b, a, b]'],
    series: "['x' || i]",
    weight: 0.4,
  },
  struct: {
    declared: { 'STRUCT(n INTEGER, s VARCHAR)': ['{n: NULL, s: NULL}', `{n: -7, s: ${LONG}}`] },
    common: ['{n: 1, s: a}', '{n: 1, s: b}', '{n: 2, s: NULL}'],
    series: "{'n': i // 2, 's': 'x' || i % 2}",
    weight: 0.5,
  },
  map: {
    declared: { 'MAP(VARCHAR, INTEGER)': ['{é=NULL}'] },
    common: ['{a=1}', '{}', '{a=2, b=3}'],
    series: "MAP {'a': i}",
    weight: 0.2,
  },
} satisfies Record<string, TypeDefinition>;

export type Type = keyof typeof DEFINITIONS;

export const TYPES: Readonly<Record<Type, TypeDefinition>> = DEFINITIONS;
export const TYPE_NAMES = Object.keys(TYPES) as Type[];

export function widest(type: Type): string {
  return Object.keys(TYPES[type].declared)[0];
}

export function valuesOf(type: Type, declared: string): string[] {
  return [...TYPES[type].common, ...TYPES[type].declared[declared]];
}

/** As short as it can be written and still have the type. */
export function literal(value: string, declared: string): string {
  const text = `'${value.replaceAll("'", "''")}'`;
  if (declared === 'BOOLEAN') return value;
  if (declared === 'INTEGER') return value.startsWith('-') ? `(${value})` : value;
  return declared === 'VARCHAR' ? text : `${text}::${declared}`;
}
