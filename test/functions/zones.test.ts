import { DuckDBInstance } from '@duckdb/node-api';
import { open } from 'bobbin-sql';
import { afterAll, expect, test } from 'vitest';

const duck = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
const db = await open(undefined, { threads: 1 });
afterAll(() => db.close());

/** Days on which the zone's clocks changed, or would if it had daylight saving. */
const CHANGES = {
  'America/New_York': ['2024-03-10', '2024-11-03', '1967-10-29', '1883-11-18', '2600-03-09'],
  'Europe/London': ['2024-03-31', '2024-10-27', '1947-08-10'],
  'Australia/Lord_Howe': ['2023-10-01', '2024-04-07'],
  'Asia/Kathmandu': ['2024-02-29'],
  UTC: ['2024-03-31', '1969-12-31'],
};
const STEPS = ['1 day', '-1 day', '1 month', '-1 month -1 day -2 hours', '1 day -90 minutes', '24 hours'];
const PERIODS = ['year', 'quarter', 'month', 'week', 'day', 'minute', 'millisecond'];
const FORMATS = ['%c', '%G %V %u', '%Y %U %w', '%Y %j', '%a %-d %b %y %-I:%M:%S.%g %p', '%A %B %d %Y %f'];

/** `a` and `b` are instants around the changes, and `w` and `v` the same numbers as wall-clock times. */
const EXPRESSIONS = [
  'a',
  'a::DATE',
  'a::TIMESTAMP',
  'w::TIMESTAMPTZ',
  'w::DATE::TIMESTAMPTZ',
  'w::TIME::VARCHAR::TIME',
  'w::VARCHAR::TIMESTAMPTZ',
  'a::VARCHAR::TIMESTAMPTZ',
  "(w::VARCHAR || ' Europe/London')::TIMESTAMPTZ",
  'a + step',
  'a - step',
  'a - b',
  'age(a, b)',
  'age(w, v)',
  'w::TIME - step',
  'w::DATE + v::TIME',
  'timezone(zone, a)',
  'timezone(zone, w)',
  "timezone('Europe/London', w)",
  "timezone('UTC+3', a)",
  'hour(a)',
  'dayofyear(a)',
  'timezone(a)',
  'timezone_minute(a)',
  'epoch_ms(a)',
  'last_day(a)',
  "date_part(['year', 'minute', 'timezone_hour'], a)",
  'make_timestamptz(year(w), month(w), day(w), hour(w), minute(w), 1.5)',
  'generate_series(a, a + INTERVAL 2 DAY, INTERVAL 1 DAY)',
  "range(w, w - INTERVAL 2 MONTH, INTERVAL '-1 month')",
  ...PERIODS.flatMap((part) => [
    `date_trunc('${part}', a)`,
    `date_diff('${part}', a, b)`,
    `date_sub('${part}', a, b)`,
    `date_sub('${part}', w, v)`,
  ]),
  ...['7 minutes', '2 days', '5 months'].flatMap((width) =>
    ['a', 'a, b', 'a, step', 'a, zone', 'w::DATE', 'w, v', 'w::TIME, v::TIME'].map(
      (args) => `time_bucket(INTERVAL '${width}', ${args})`,
    ),
  ),
  "strftime(a, '%c %z %Z')",
  ...['%c %Z', '%c%z'].map((format) => `strptime(strftime(a, '${format}'), '${format}')`),
  "strptime(strftime(w, '%c'), ['%c %z', '%c'])",
  ...FORMATS.map((format) => `strptime(strftime(w, '${format}'), '${format}')`),
];

function rowsAround(days) {
  const micros = days.flatMap((day) =>
    Array.from({ length: 48 }, (_, half) => BigInt(Date.parse(day) + (half - 20) * 1_800_000) * 1000n),
  );
  return micros.flatMap((near, index) =>
    [0n, -1n, 1n, 31n].map((daysAway, turn) => {
      const [a, b] = [near + daysAway * 86_400_000_000n, micros[(index * 7 + turn) % micros.length]];
      return `(${4 * index + turn}, ${a - BigInt(index % 2) * 1000n}, ${b}, '${STEPS[(index + turn) % STEPS.length]}')`;
    }),
  );
}

test.each(Object.entries(CHANGES))('agrees with DuckDB in %s', async (zone, days) => {
  const setUp = `SET TimeZone = '${zone}';
    CREATE OR REPLACE TABLE t AS
    SELECT n, make_timestamptz(x) AS a, make_timestamptz(y) AS b, make_timestamp(x) AS w, make_timestamp(y) AS v,
      s::INTERVAL AS step, '${zone}' AS zone
    FROM (VALUES ${rowsAround(days).join(', ')}) AS given(n, x, y, s)`;
  await Promise.all([duck.run(setUp), db.exec(setUp)]);
  const query = `SELECT ${EXPRESSIONS.map((sql, at) => `(${sql})::VARCHAR AS c${at}`).join(', ')} FROM t ORDER BY n`;
  const expected = (await duck.runAndReadAll(query)).getRows();
  const { rows } = await db.query(query, { rowMode: 'array' });
  expect(rows).toHaveLength(expected.length);
  const differences = EXPRESSIONS.flatMap((sql, at) => {
    const row = rows.findIndex((ours, index) => ours[at] !== expected[index][at]);
    return row < 0 ? [] : `${sql} at ${JSON.stringify([rows[row][0], rows[row][at], expected[row][at]])}`;
  });
  expect(differences).toEqual([]);
});

test('no rewrite takes a zoned value for UTC', async () => {
  await db.exec(`SET TimeZone = 'America/New_York';
    CREATE OR REPLACE TABLE t AS SELECT a, a::DATE AS d, make_timestamp(epoch_us(a)) AS w
    FROM (SELECT TIMESTAMPTZ '2023-12-31 00:00:00' + INTERVAL (range) HOUR AS a FROM range(48))`);
  const counts = {
    'year(a) = 2023': 24,
    "a::DATE < DATE '2024-01-01'": 24,
    "d = TIMESTAMPTZ '2024-01-01 00:00:00'": 24,
    "d IN (TIMESTAMPTZ '2024-01-01 00:00:00', TIMESTAMPTZ '2025-01-01 00:00:00')": 24,
    "w < TIMESTAMPTZ '2024-01-01 00:00:00'": 19,
    "a::TIMESTAMP < TIMESTAMP '2024-01-01 00:00:00'": 24,
  };
  for (const [condition, n] of Object.entries(counts)) {
    expect
      .soft((await db.query(`SELECT count(*) AS n FROM t WHERE ${condition}`)).rows, condition)
      .toEqual([{ n }]);
  }
});
