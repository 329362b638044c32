import { list } from './capped.ts';
import { type Limit, type Limits, upTo } from './limit.ts';

const MIB = 2 ** 20;

/** Not a constant, so a thread computes it. */
const text = (bytes: number) => `repeat('x', ${bytes - 1} + b)`;
const ofOneRow = (expression: string) => `SELECT ${expression} FROM t WHERE a = 1`;

function between(type: string, [below, least, most, above]: string[]): Limit {
  return {
    past: () => [below, above].map((value) => `SELECT '${value}'::${type}`),
    says: /Cannot convert/,
    within: () => [`SELECT '${least}'::${type} < '${most}'::${type}`, true],
  };
}

export const VALUES: Limits = {
  Integers: {
    past: () => [`SELECT ${2n ** 127n - 1n} + b FROM t`, `SELECT '${2n ** 128n}'::UHUGEINT`],
    says: /overflow|Cannot convert/i,
    within: () => [`SELECT '${2n ** 128n - 1n}'::UHUGEINT::VARCHAR`, String(2n ** 128n - 1n)],
  },
  'Digits of a `DECIMAL`': upTo(38, /between 1 and 38/, (n) => `SELECT 1::DECIMAL(${n}, 0)`, '1'),
  '`DATE`': between('DATE', ['5877642-06-24 (BC)', '5877642-06-25 (BC)', '5881580-07-10', '5881580-07-11']),
  '`TIMESTAMP`': between('TIMESTAMP', [
    '290309-12-21 (BC)',
    '290309-12-22 (BC)',
    '294247-01-10 04:00:54',
    '294247-01-10 04:00:55',
  ]),
  '`INTERVAL`': {
    past: () => [
      `SELECT to_months(${2 ** 31 - 1}) + to_months(1)`,
      `SELECT to_days(${2 ** 31 - 1}) + to_days(1)`,
      `SELECT to_microseconds(${2n ** 63n - 1n}) + to_microseconds(1)`,
    ],
    says: /INTERVAL overflow/,
  },
  'A string or a `BLOB` that a scalar function makes': {
    past: () => [
      ofOneRow(text(256 * MIB + 1)),
      `SELECT x || x || 'x' FROM (${ofOneRow(`${text(128 * MIB)} AS x`)})`,
      ofOneRow(`repeat('x'::BLOB, ${256 * MIB} + b)`),
      ofOneRow(`format(repeat('{0:1000000}', 269), a)`),
    ],
    says: /at most 256 M/,
    within: () => [ofOneRow(`strlen(${text(256 * MIB)})`), 256 * MIB],
  },
  'A list that a scalar function makes': {
    past: () => ofOneRow(`range(${Math.ceil((256 * MIB) / 9)} + b)`),
    says: /at most 256 M/,
  },
  'The parts of one list or struct together': {
    past: () => `SELECT [${list(64, () => 'x')}] FROM (${ofOneRow(`${text(8 * MIB)} AS x`)})`,
    says: /too large together/,
  },
  'Depth of JSON': upTo(
    1000,
    /at most 1000 deep/,
    (n) => `SELECT json_array_length(repeat('[', ${n}) || repeat(']', ${n}))`,
    1,
  ),
  'A count in a regular expression': upTo(
    1000,
    /repeat count/,
    (n) => `SELECT regexp_matches('a', 'a{${n}}')`,
    false,
  ),
  'Size of a regular expression': {
    past: () => [
      `SELECT regexp_matches('a', repeat('(', 1001) || repeat(')', 1001))`,
      `SELECT regexp_matches('a', repeat('a{1000}', 3000))`,
    ],
    says: /nests too deeply|too large/,
  },
  'Characters in one': {
    past: () => `SELECT regexp_matches('a', repeat('.', 250001))`,
    says: /at most 250000 characters/,
  },
  'The group of `regexp_extract`': upTo(
    99,
    /No such group/,
    (n) => `SELECT regexp_extract('a', repeat('()', ${n - 1}) || '(a)', ${n})`,
    'a',
  ),
  'The product of the lengths of two strings whose similarity is measured': {
    past: () =>
      ['levenshtein', 'damerau_levenshtein', 'jaro_similarity'].map((name) =>
        ofOneRow(`${name}(${text(10_001)}, repeat('y', 10000))`),
      ),
    says: /too long to compare/,
  },
  'Width of a field of `format` or `printf`': upTo(
    1e6,
    /wider than 1000000/,
    (n) => `SELECT length(printf('%${n}d', 1))`,
  ),
  'Places after the point in one': upTo(
    2000,
    /over 2000 places/,
    (n) => `SELECT length(printf('%.${n}f', 1e0)) - 2`,
  ),
  'Width of a `bar`': upTo(1000, /from 1 to 1000/, (n) => `SELECT length(bar(1, 0, 1, ${n}))`),
  'Digits that `to_base` pads to': upTo(64, /65 digits/, (n) => `SELECT length(to_base(1, 2, ${n}))`),
  'Values that `min(x, n)` and its like keep': upTo(
    999_999,
    /1 to 999999/,
    (n) => `SELECT len(min(a, ${n})) FROM t`,
    10,
  ),
  'Buckets of `hash_bucket` and `modulo_bucket`': upTo(
    2 ** 31 - 1,
    /1 to 2147483647/,
    (n) => `SELECT modulo_bucket(${n}, 7)`,
    7,
  ),
};
