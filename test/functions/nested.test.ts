import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { overRows } from './over-rows.ts';

const orNull = (arbitrary) => fc.option(arbitrary, { nil: 'NULL', freq: 6 });
const listOf = (element) =>
  orNull(fc.array(orNull(element), { maxLength: 9 }).map((items) => `[${items.join(', ')}]`));
const small = fc.integer({ min: -4, max: 6 });
const word = fc.constantFrom(
  "''",
  "'a'",
  "'b'",
  "'é😀z'",
  "'a' || chr(1)",
  "'longer than one vector of bytes'",
);
const rows = fc.sample(
  fc.tuple(
    listOf(small),
    listOf(small),
    listOf(word),
    listOf(listOf(small)),
    orNull(small),
    orNull(small),
    orNull(word),
  ),
  { seed: 3, numRuns: 120 },
);

const { expectSame, expectFailure, ours } = overRows([
  'CREATE TABLE t (id INT, a INT[], b INT[], w VARCHAR[], n INT[][], i INT, j INT, s VARCHAR)',
  `INSERT INTO t VALUES ${rows.map((row, id) => `(${id}, ${row.join(', ')})`).join(', ')}`,
]);

describe('lists agree with DuckDB', () => {
  test('making, measuring and taking parts', () =>
    expectSame(`
      [i, j, 7]
      [s, 'x']
      [a, b]
      [i * 1.5, j]
      [{k: i > 0, d: DATE '2024-02-28' + i, v: INTERVAL (j) DAY, f: i / 3, h: i::HUGEINT * 10000000000000000000}]
      [len(a), length(w), array_length(n), array_length(a, 1)]
      cardinality(a)
      [a[i], a[1], a[-1], a[0], n[i][j]]
      [w[i], s[i], s[i:j], s[2:], s[:-2]]
      [a[i:j], a[2:], a[:-2], a[:]]
      w[i:j:2]
      a[i:j:-2]
      n[i:j]
      [array_pop_front(a), array_pop_back(a)]
      encode(s)[i:j]
      [range(i), range(i, j), range(9, i, j), generate_series(i), generate_series(i, 5, j)]
      range(9223372036854775805, 9223372036854775807)`));

  test('searching', () =>
    expectSame(`
      [list_contains(a, i), contains(w, s), list_has(n, b), i IN a, list_contains(a, 1.0), list_has('[1, 2]', i)]
      [list_position(a, i), list_position(w, s), list_position(n, [])]
      [list_has_any(a, b), list_has_all(a, b), a && [1], a @> [1, NULL], a <@ b, list_has_any(w, [s])]
      [list_sort(list_distinct(a)), list_sort(list_intersect(a, b))]
      list_sort(list_distinct(n))
      [list_unique(a), list_unique(w)]
      [a IN ([], [1], [NULL], [2], [3], [4]), (i, s) IN ((1, 'a'), (2, 'b')), a = b, a < b]
      encode(s) IN ('a'::BLOB, '\\xFF'::BLOB, 'longer than one vector of bytes'::BLOB)
      INTERVAL (i * 15) DAY IN (INTERVAL 1 MONTH, INTERVAL 1 DAY, INTERVAL 360 HOUR, INTERVAL 2 DAY, INTERVAL (-2) MONTH)`));

  test('combining and ordering', () =>
    expectSame(`
      [a || b, list_concat(a, b, NULL, [i]), concat(a, b)]
      [list_append(a, i), list_prepend(i, a), array_push_front(a, 1)]
      list_append(a, 2.5)
      flatten(n)
      repeat(w, i)
      [list_resize(a, abs(i)), list_resize(a, 7, j)]
      list_select(w, list_filter(a, lambda x: x IS NOT NULL))
      list_where(w, [coalesce(x > 0, true) for x in a])
      list_zip(a, w)
      list_zip(a, w, n, i > 0)
      [array_to_string(a, '-'), array_to_string(w, ''), array_to_string(w, NULL)]
      [list_sort(a), list_sort(a, 'DESC'), list_sort(a, 'ASC', 'NULLS FIRST'), list_reverse_sort(a, 'NULLS FIRST')]
      [list_sort(w), list_reverse(w)]
      list_sort(n)
      list_grade_up(list_filter(a, lambda x: x IS NOT NULL))`));

  test('lambdas', () =>
    expectSame(`
      list_transform(a, lambda x: x + i)
      list_transform(w, lambda x, k: upper(x) || k || repeat(s, 9))
      list_transform(n, lambda l: list_transform(l, lambda x, k: x * k + len(l) + j))
      {p: i + 1, q: list_transform(a, lambda i: i + 1), r: list_transform(b, lambda i: i + 1), u: i + 1}
      list_filter(a, lambda x, k: x > i OR k = 1)
      list_filter(a, lambda x: x)
      list_filter(w, lambda x: x <> s)
      [x * 2 for x in a if x > 0]
      list_reduce(list_prepend(0, a), lambda p, x: coalesce(p, 100) * 2 - x)
      list_reduce(list_prepend('', w), lambda p, x, k: concat(x, k, p))
      list_reduce(a, lambda p, x: p + coalesce(x, 0), 1000)
      list_reduce([i, j, 3], lambda p, x: p / x)
      list_reduce([i > 0, j > 0, true], lambda p, x: p IS NULL)`));

  test('aggregates and vectors', () =>
    expectSame(`
      {s: list_sum(a), c: list_count(a), v: list_avg(a), l: list_min(a), h: list_max(a)}
      [list_min(w), list_max(w), list_first(w), list_last(w), list_any_value(w), list_string_agg(w)]
      [list_min(n), list_max(n)]
      [list_median(a), round(list_var_samp(a), 6), list_aggregate(a, 'quantile_cont', 0.25)]
      list_aggregate(a, 'quantile_disc', [0.25, 0.75])
      list_aggregate(w, 'string_agg', '|')
      list_histogram(a)
      list_transform(n, lambda l: list_max(list_transform(l, lambda x: x::VARCHAR)))
      [list_dot_product([id, 2], [0.5, id]), list_distance([id, 2], [1, 7]), list_cosine_similarity([id, 2], [1, 7])]
      [list_cosine_distance([id, 2]::FLOAT[], [1, 7]::FLOAT[]), list_distance([id / 7]::FLOAT[], [1]::FLOAT[])]
      list_cosine_similarity([]::DOUBLE[], []::DOUBLE[])`));

  test('structs and maps', () =>
    expectSame(`
      {x: a, y: s, z: i}.z
      {x: n, y: w}['Y']
      row(s, i)[2]
      struct_pack(i, k := s)
      struct_insert(CASE WHEN i > 0 THEN {x: i} END, y := w)
      struct_concat({x: i}, CASE WHEN j > 0 THEN {y: s, z: a} END)
      {k: struct_keys({x: i, y: j}), v: struct_values({x: i, y: j}), e: struct_extract_at({x: i, y: j}, 2)}
      map(range(len(w)), w)
      [map(range(len(w)), w)[i], map_extract_value(MAP {'a': s}, s)]
      {k: map_keys(MAP {id: a, -1: b}), v: map_values(MAP {id: a, -1: b}), e: map_entries(MAP {id: s})::VARCHAR}
      {e: map_extract(MAP {1: s, 2: 'x'}, i), c: map_contains(MAP {1: s}, i), n: cardinality(map(range(len(a)), a))}
      map_contains_value(MAP {1: i, 2: 3}, j)
      map_from_entries([(id, s), (-1, 'x')])
      map_concat(map(range(len(a)), a), map(range(3, 3 + len(b)), b))`));

  test('bad input', async () => {
    await expectFailure(
      'DATA_ERROR',
      `a[1:2:0]
      map([id, 3], [1, 2])
      map([i], [1])
      map([id], [1, 2])
      map_from_entries([(id, 1), NULL])
      list_resize(a, -1)
      list_select(a, b)
      list_where(a, [NULL])
      list_distance([id], [1, 2])
      list_dot_product([i], [1])
      list_reduce(a, lambda p, x: p + x)
      list_transform(a, lambda x: x + 2147483647)`,
    );
    await expectFailure(
      'QUERY_VALIDATION',
      `[i, s]
      {x: 1}.y
      struct_extract({x: 1}, s)
      struct_insert({x: 1}, X := 2)
      list_aggregate(a, 'nothing')
      list_sort(a, 'sideways')
      list_transform(a, 1)
      flatten(a)
      a || s`,
    );
  });
});

test('a list that is too long is refused', async () => {
  for (const list of [
    'range(9223372036854775807)',
    'range(100000000)',
    'list_resize([1], 9223372036854775807)',
  ])
    await expect(ours(`SELECT len(${list})`)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
});

test('sort keys sort as their values do', async () => {
  const key = "create_sort_key(s, 'desc nulls first', a, 'asc nulls last', i / 2, 'desc nulls last')";
  expect(await ours(`SELECT id FROM t ORDER BY ${key}, id`)).toEqual(
    await ours('SELECT id FROM t ORDER BY s DESC NULLS FIRST, a, i DESC, id'),
  );
});

describe('huge expressions', () => {
  const many = (count, term, separator = ' ') =>
    Array.from({ length: count }, (_, k) => term(k)).join(separator);

  test('are split into functions, with the same answers', () =>
    expectSame(`
      ${many(70, (k) => `(s LIKE '%${k}x%' OR i * id = ${k})`, ' OR ')}
      ${many(120, (k) => `id * j <> ${k}`, ' AND ')}
      CASE ${many(90, (k) => `WHEN id * i = ${k} THEN ${k % 5 === 0 ? 'NULL' : `s || '${k}'`}`)} ELSE 'none' END
      CASE ${many(130, (k) => `WHEN id <= ${k} THEN id / 2 + ${k}`)} ELSE (s || 'x')::INT END
      coalesce(${many(60, (k) => `nullif(id < ${k}, false)::INT + i`, ', ')})
      [${many(180, (k) => `i + ${k}`, ', ')}]
      greatest(${many(180, (k) => `i * ${k}`, ', ')})
      list_transform(a, lambda x: CASE ${many(70, (k) => `WHEN x + id = ${k} THEN list_sum([x, ${k}])`)} END)`));

  test('stay within the limits of a function', async () => {
    const query = `SELECT count(*) FILTER (${many(5000, (k) => `s || id LIKE '%${k + 100}'`, ' OR ')}) = count(s) FILTER (id >= 100) FROM t`;
    expect(await ours(query)).toEqual([[true]]);
  });
});
