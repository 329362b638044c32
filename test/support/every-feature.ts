/** A database with a value of every type at its edges, and everything that a table or a view can have. */
import { literal, TYPES, valuesOf, type Type } from '../fuzz/generate/types.ts';

const ODD_TYPES = {
  'DECIMAL(38,38)': ['0.00000000000000000000000000000000000001'],
  HUGEINT: ['-170141183460469231731687303715884105728'],
  DATE: ['10000-01-01', '0044-03-15 (BC)'],
  TIMESTAMPTZ: ['20000-01-01 00:00:00+00', '2024-11-03 06:30:00+00'],
  TIME: ['24:00:00'],
  INTERVAL: ['1 month -3 days 00:00:00.000001', '-2562047788:00:54'],
  'STRUCT("a b" HUGEINT, t TIME, "I" INTERVAL)': [
    "{'a b': 170141183460469231731687303715884105727, t: '01:02:03', I: 1 day}",
  ],
  'MAP(UUID, UBIGINT[])': ['{00000000-0000-0000-0000-000000000001=[18446744073709551615, NULL]}'],
  'JSON[]': ['[null, NULL, 1]'],
  'TIMESTAMPTZ[][]': ["[['2024-11-03 05:30:00+00'], NULL, []]"],
};

/** One table for each, named `typed_0` and so on. */
export const TYPED_TABLES = [
  ...Object.entries(TYPES).flatMap(([type, { declared }]) =>
    Object.keys(declared).map((name) => [name, valuesOf(type as Type, name)] as const),
  ),
  ...Object.entries(ODD_TYPES),
].map(([type, values], at) => {
  const rows = [...values.map((value) => literal(value, type)), 'NULL'].map(
    (value, row) => `(${row}, ${value})`,
  );
  return {
    type,
    name: `typed_${at}`,
    sql: `CREATE TABLE typed_${at} (n INTEGER, v ${type}); INSERT INTO typed_${at} VALUES ${rows.join()}`,
  };
});

export const FEATURES = `
  CREATE TABLE sales (
    id BIGINT PRIMARY KEY, day DATE NOT NULL, city VARCHAR DEFAULT 'it''s', amount DECIMAL(9,2), code INTEGER, UNIQUE (code, day)
  ) PARTITION BY (day) DISTRIBUTED BY HASH (id) BUCKETS 4;
  INSERT INTO sales SELECT i, DATE '2024-01-01' + (i % 3)::INT, 'city ' || i % 7, i / 4, i FROM range(3000) r(i);
  DELETE FROM sales WHERE id % 10 = 0;
  ALTER TABLE sales ADD COLUMN note VARCHAR DEFAULT 'late';
  CREATE TABLE "Odd ""name""; --/.." ("a,b" INTEGER, "É" VARCHAR, bobbin_x DOUBLE, seen TIMESTAMP) PARTITION BY ("É", year(seen));
  INSERT INTO "Odd ""name""; --/.." VALUES (1, '', 1, '2024-01-01'), (2, NULL, 2, NULL), (3, '../é', 3, '1999-01-01'), (4, 'A', 4, NULL), (5, 'a', 5, NULL);
  CREATE TABLE regions (region VARCHAR) PARTITION BY (region);
  INSERT INTO regions VALUES ('North'), ('south-1'), (NULL);
  CREATE TABLE nothing (a INTEGER);
  CREATE TABLE pairs AS SELECT (1, 'a') AS pair;
  CREATE VIEW big (id, total) AS SELECT id, amount FROM sales WHERE amount > 100;
  CREATE VIEW a_bigger AS FROM big WHERE total > 700;
  CREATE MATERIALIZED VIEW by_day REFRESH INCREMENTAL ON MANUAL PARTITION BY (day) AS SELECT day, avg(amount) AS mean FROM sales GROUP BY 1;
  CREATE MATERIALIZED VIEW live REFRESH INCREMENTAL ON COMMIT AS SELECT count(*) AS n FROM sales;
  CREATE MATERIALIZED VIEW later BUILD DEFERRED AS FROM regions;
  UPDATE sales SET amount = 0 WHERE id = 1;
`;
