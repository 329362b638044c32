/** Every translation, over columns whose values meet in many combinations. The fuzzer reaches some of them too seldom. */
const COLUMNS = {
  's VARCHAR': [
    '',
    'a',
    'abc abc',
    ' a,b,,c\u00a0',
    'Ünï ß İ Σ',
    '🦆 12',
    'a\nb\n',
    '100%_\\',
    '-3.5',
    '12',
    'true',
    'A',
  ],
  't VARCHAR': ['', 'a', 'bc', ',', '%', 'é', 'a_c%', 'aa ', '\\'],
  'i TINYINT': ['0', '1', '-1', '2', '-3', '9'],
  'j INTEGER': ['0', '1', '-2', '4', '-20'],
  'n BIGINT': ['0', '7', '-7', '255', '9007199254740993', '-9223372036854775807', '2147483648', '3', '40000'],
  'u UTINYINT': ['0', '255', '3'],
  'h HUGEINT': ['0', '-18446744073709551617', '5', '99999999999999999999999'],
  'x DECIMAL(9,2)': ['0', '2.5', '-2.5', '0.05', '-0.45', '9999999.99', '3.5'],
  'f DOUBLE': [
    '0',
    '-0.0',
    '2.5',
    '-3.5',
    'NaN',
    'Infinity',
    '-Infinity',
    '0.49999999999999994',
    '1e100',
    '1',
    '-0.3',
  ],
  'r FLOAT': ['0.375', 'NaN', '-2', '0.1'],
  'b BOOLEAN': ['true', 'false'],
  'd DATE': [
    '2024-02-29',
    '1969-12-31',
    '0100-01-01',
    '9000-12-31',
    '2021-01-03',
    '2024-01-31',
    '1582-10-10',
    '2024-12-30',
  ],
  'ts TIMESTAMP': [
    '1969-12-31 23:59:59.999999',
    '2024-02-29 12:30:40',
    '0100-01-01 00:00:01',
    '2024-03-31 00:00:00.12',
    '2023-01-31 10:00:00',
    '9000-12-31 23:59:59.5',
  ],
  'tm TIME': ['00:00:00', '23:59:59.999999', '08:30:15.5'],
  'iv INTERVAL': [
    '1 month 7 microseconds',
    '-1 year -13 microseconds',
    '400 days',
    '-00:00:01.5',
    '27 hours',
  ],
  'l INTEGER[]': ['[]', '[NULL]', '[1, 2]', '[3, 1, NULL, -2, 1]', '[1]', '[0, 4]', '[1, NULL]'],
  'k VARCHAR[]': ['[]', '[a, NULL, b]', '[NULL]', '[a]'],
  'st STRUCT(p DOUBLE, q VARCHAR)': ['{p: NaN, q: a}', '{p: NULL, q: NULL}', '{p: 1, q: ab}', '{p: 1, q: a}'],
  'm MAP(VARCHAR, INTEGER)': ['{}', '{a=1, bc=NULL}', '{bc=2, a=1}'],
  'y BLOB': ['', '\\xFF\\x00', 'a'],
};

const picks = Object.entries(COLUMNS).map(([column, values]) => {
  const [, name, type] = /(\w+) (.*)/.exec(column) ?? [];
  const choice = `[${values.map((value) => `'${value}'`).join()}, NULL][1 + (hash(id || '${name}') % ${values.length + 1})::INT]`;
  return `${choice}::${type} AS ${name}`;
});

export const EDGES = `CREATE TABLE edges AS SELECT id, ${picks.join()} FROM range(1500) ids(id)`;

export const SCALARS = [
  'i + j, -j, j * u, n % 7, n // -2, h // 7, h % -7, h * j, j // nullif(i, 0), u - 0::UTINYINT',
  'x + j, x * x, x % 0.7, -x, f + r, r * r, f / j, j / i, x / 3, f % 2',
  'j & 6, j | i, xor(n, j), bit_count(i), bit_count(u), bit_count(n), abs(j), abs(x), abs(f), sign(f), sign(x), sign(h)',
  'floor(x), ceil(x), trunc(x), round(x), round(x, 1), round(j), trunc(j), floor(j)',
  'floor(f), ceil(f), trunc(f), 1 / round(f), round(r), isnan(f), isinf(r), isfinite(f)',
  'sqrt(f), ln(f), log2(j), log10(j), pow(f, j), pow(j, f), exp(j), cbrt(f), atan(f), atan2(f, j), tanh(f)',
  'sin(f), cos(j), tan(j), degrees(f), radians(f)',
  'b::INT, j::BOOLEAN, f::BOOLEAN, x::INT, x::DOUBLE, n::DOUBLE, h::DOUBLE, r::DOUBLE, j::DECIMAL(12,3), x::DECIMAL(12,1), n::FLOAT',
  'TRY_CAST(f AS INT), TRY_CAST(f AS UTINYINT), TRY_CAST(f AS FLOAT), TRY_CAST(n AS USMALLINT), TRY_CAST(h AS BIGINT), TRY_CAST(n AS UBIGINT), TRY_CAST(x AS DECIMAL(4,1)), TRY_CAST(x AS UTINYINT)',
  'TRY_CAST(s AS INT), TRY_CAST(s AS DOUBLE), TRY_CAST(s AS BOOLEAN), TRY_CAST(s AS DECIMAL(4,1)), TRY_CAST(s AS UTINYINT)',
  'n::TEXT, h::TEXT, x::TEXT, b::TEXT, d::TEXT, ts::TEXT, ts::TIMESTAMPTZ::TEXT, ts::DATE, d::TIMESTAMP, ts::TIME, l::DOUBLE[]',
  "f = r, f < r, f >= 2.5, f IN (0, 1, NULL), iv > INTERVAL 30 DAY, l < [1, 2], l = [1, NULL], k <> [s], st > {p: 1, q: t}, y < 'a'::BLOB",
  "least(f, r), greatest(f, j), least(s, t), greatest(l, [j]), least(iv, INTERVAL 1 DAY), nullif(f, 0), m = MAP {'a': 1, 'bc': 2}, [x] < [j], [ts] > [d]",
  's || t, y || y, concat(s, j, t), concat_ws(t, s, j), length(s), strlen(s), octet_length(y), lower(s), upper(s)',
  "strpos(s, t), starts_with(s, t), ends_with(s, t), contains(s, t), replace(s, t, '<>'), translate(s, t, 'x'), levenshtein(s, t)",
  'substring(s, i, j)',
  'substring(s, j), substring(s, 2, 3), left(s, j), right(s, j)',
  "trim(s), ltrim(s), rtrim(s), trim(s, t), ltrim(s, t), rtrim(s, t), lpad(s, i, 'xé'), rpad(s, i, 'xé'), repeat(s, j)",
  "ascii(s), unicode(s), string_split(s, ','), string_split(s, ''), split_part(s, t, j)",
  "array_to_string(k, '-'), array_to_string(l, t), encode(s), base64(y), hex(y), hex(s), md5(s), sha1(s), sha256(s), format('<{}/{}>', s, j)",
  "s LIKE t, s ILIKE t, s LIKE '%_\\', s ILIKE 'ü%', s NOT LIKE 'a_b%'",
  "regexp_matches(s, '^[a-z ]*$'), regexp_matches(s, 'A.B', 'i'), regexp_full_match(s, '\\d+|\\w\\W.*'), regexp_extract(s, '(\\w)(.)$', 2), regexp_extract(s, '[^\\s]+')",
  "regexp_replace(s, '[abc]', '<\\0$>', 'g'), regexp_replace(s, '(b)*$', '\\1\\1'), regexp_replace(s, '^.|\\s+', '', 'g'), regexp_replace(s, 'A', '', 'i')",
  'year(d), quarter(d), month(ts), week(d), day(d), dayofweek(d), isodow(ts), dayofyear(d), isoyear(d), extract(year FROM ts)',
  'hour(ts), minute(tm), second(ts), millisecond(ts), microsecond(tm), hour(iv), minute(iv), microsecond(iv), hour(d)',
  'ts + iv, ts - iv, d + iv, iv + d, d + j, j + d, d - j, d - ts::DATE, d + tm, ts - d::TIMESTAMP, tm + iv, tm - iv, iv + iv, d - INTERVAL 1 MONTH',
  "date_trunc('week', ts), date_trunc('quarter', d), date_trunc('second', ts), date_diff('month', d, ts), date_diff('hour', ts, d), date_diff('year', ts, d), date_diff('quarter', d, ts)",
  'to_years(j), to_months(j), to_weeks(j), to_days(j), to_hours(j), to_minutes(j), to_microseconds(n)',
  'last_day(d), dayname(d), monthname(ts), make_date(2024 + j, 7 + i % 6, 28), epoch_us(ts), epoch(ts), to_timestamp(j), to_timestamp(x)',
  "l[j], st.q, {'a': j, 'b': st}, (j, s), [j, i], len(l), cardinality(m), m[t], map_contains(m, t), map_keys(m), map_values(m), map_entries(m), typeof(h)",
  'list_position(l, j), list_contains(l, j), list_has_any(l, [j, i]), list_has_all(l, [j, i]), list_reverse(l), list_append(l, j), list_min(l), list_max(k)',
  'list_slice(l, i, j), list_transform(l, lambda e: e + j), list_filter(l, lambda e: e > i)',
];

export const AGGREGATES = [
  'count(*), count(s), count(DISTINCT f), count_if(b), sum(n), sum(h), sum(x), sum(b), avg(j), avg(x), sum(j) FILTER (WHERE b)',
  'min(s), max(f), min(l), max(st), min(iv), max(tm), min(y), arg_min(s, id), arg_max(s, id), bool_and(b), bool_or(b), bit_and(j), bit_or(u), bit_xor(n)',
  "first(s ORDER BY f DESC, id), last(l ORDER BY s NULLS FIRST, id), any_value(s ORDER BY l DESC, id), list(j ORDER BY x, id), string_agg(s, '];' ORDER BY st, ts DESC, id)",
  'median(j), quantile_cont(j, 0.25), quantile_disc(id, 0.5), quantile_disc(id, 0.3), median(s), var_pop(j), stddev_samp(j), covar_samp(j, u), regr_avgx(j, u), regr_avgy(j, u)',
];

export const WINDOWS = [
  'lag(s) OVER w, lead(s, j, t) OVER w, lag(s, 2 IGNORE NULLS) OVER w, lag(s, 0 IGNORE NULLS) OVER w, ntile(7) OVER w, percent_rank() OVER (ORDER BY f), cume_dist() OVER (ORDER BY l DESC)',
  'first_value(s IGNORE NULLS) OVER w, last_value(s) OVER w, nth_value(s, 3) OVER (w ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING), dense_rank() OVER (PARTITION BY f ORDER BY st)',
  'list(j) FILTER (WHERE i > 0) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING), sum(f) OVER (w ROWS 1 PRECEDING), count(DISTINCT f) OVER (w ROWS 9 PRECEDING), min(f) OVER (w ROWS 2 PRECEDING)',
  'sum(j) OVER (ORDER BY i DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY d RANGE INTERVAL 1 MONTH PRECEDING), count(*) OVER (ORDER BY s GROUPS 1 PRECEDING), avg(x) OVER ()',
];

export const STATEMENTS = [
  'SELECT median(id), list(j ORDER BY id), list(id) FILTER (WHERE id < 0) FROM edges WHERE id < 1024',
  'SELECT id, median(id) OVER (ORDER BY id), len(list(s) OVER (ORDER BY id)) FROM edges',
  'SELECT id, j IN (SELECT i FROM edges WHERE id < 4 AND s = e.s), f NOT IN (SELECT r FROM edges WHERE id < 3) FROM edges e',
  'SELECT id, (SELECT s FROM edges WHERE id = e.j) FROM edges e',
  'SELECT f = 0, l, count(*) FROM (SELECT f, l FROM edges INTERSECT ALL SELECT r, l FROM edges) GROUP BY ALL',
  'SELECT id, unnest(l), unnest(map_entries(m)) FROM edges',
  'SELECT list(id), first(id) FROM (FROM edges ORDER BY f DESC, id LIMIT 9 OFFSET 2)',
  'SELECT count(*), sum(range) FROM range(5, 90000, 3)',
  "SELECT row_number() OVER (), v FROM (VALUES ('z'), ('a'), ('m')) t(v)",
];

export const FAILING = [
  'j // i',
  'x % (j - j)',
  'n + n',
  'u + u',
  'u - 1::UTINYINT',
  '(i - 119)::TINYINT * 2::TINYINT',
  'f::INT',
  'f::FLOAT',
  'j::UINTEGER',
  's::INT',
  'make_date(2023, 2, 28 + abs(j))',
  '(SELECT s FROM edges e WHERE e.j = edges.i)',
];
