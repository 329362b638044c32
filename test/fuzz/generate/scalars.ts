/**
 * Operators and functions, as templates. Each stays within the bounds of its type (types.ts).
 *
 * 0.0 and -0.0 are equal, so either may stand for a group or be its minimum. Whatever could tell them apart
 * adds 0.0 first, which makes both 0.0.
 */
import type { Templates } from './templates.ts';

/** DuckDB measures similarity in bytes, and Bobbin in characters. */
const ASCII_TEXT = "regexp_replace($text, '[^ -~]', '?', 'g')";

/** What plans are made of, and what the optimizer reasons about. None can fail. */
export const OPERATORS: Templates = {
  any: [
    'coalesce($T, $T)',
    'CASE WHEN $bool THEN $T ELSE $T END',
    'CASE WHEN $bool THEN $T END',
    'CASE $U WHEN $U THEN $T WHEN $U THEN $T ELSE $T END',
    'nullif($T, $T)',
    '$(least|greatest)($T, $T)',
  ],
  bool: [
    '($U $(=|<>|<|<=|>|>=) $U)',
    '($U $(<>|<=|>=) $U)',
    '($int $(=|<>|<|>=) $$(big|huge|decimal|double))',
    '($int::$(BIGINT|DOUBLE|HUGEINT) $(=|<>|<|>=) $(1|2.5|3000000000|-1))',
    '($date $(=|<|>=) $timestamp)',
    '($U IS $(NOT NULL|NULL))',
    '($U IS $(DISTINCT|NOT DISTINCT) FROM $U)',
    '($U $(BETWEEN|NOT BETWEEN) $U AND $U)',
    '($U $(IN|NOT IN) ($U, $U, $U))',
    '($int $(IN|NOT IN) (0, 1, 2, 5, 127, $(3|NULL|70000)))',
    "($text $(IN|NOT IN) ('a', '', 'é', 'twelve bytes!', $('b'|NULL)))",
    '($bool AND $bool)',
    '($bool OR $bool)',
    '(NOT $bool)',
    '(($bool1 AND $bool) OR ($bool1 AND $bool))',
    '(($int1 = 1 AND $text1 <> $text) OR ($int1 > 1 AND $text1 >= $text))',
    '($bool IS $(TRUE|FALSE|NOT TRUE|NOT FALSE))',
    "($text $(LIKE|NOT LIKE|ILIKE) '$(a%|%b|%e%|_|%a%t%|_%é%|%)')",
  ],
  int: [
    '($int % $(2|3|100))',
    '($int // $(2|3|1000))',
    '($small $(+|-|*) $small)',
    '(-$int::INTEGER)',
    '$bool::INTEGER',
  ],
  big: ['$int::BIGINT', '($int::BIGINT $(+|-|*) $int)', '($big $(%|//) $(2|7|4294967296))'],
  huge: ['$big::HUGEINT', '($big::HUGEINT $(+|-|*) $int)', '($huge $(%|//) $(3|10000000000))'],
  decimal: [
    '$int::DECIMAL(12,2)',
    '($decimal::DECIMAL(28,4) $(+|-) $decimal)',
    '($small * $(0.5|1.25))',
    '(-$decimal)',
  ],
  double: ['$int::DOUBLE', '($double::DOUBLE $(+|-|*) $double)', '($int / $(2|3))', '(-$double)'],
  text: [
    '($text || $text)',
    '$$(int|big|huge|bool|date|timestamp|time|uuid|blob|ints|texts|struct|map)::VARCHAR',
  ],
};

/** None can fail, and each gives the very same bits in both engines. */
export const FUNCTIONS: Templates = {
  any: ['if($bool, $T, $T)', '[$T, $T][$small]', "struct_extract({'a': $T, 'b': $U}, 'a')"],
  bool: [
    '$(contains|starts_with|ends_with)($text, $text)',
    '($text $(LIKE|ILIKE) $text)',
    "regexp_$(matches|full_match)($text, '$(a+|^[a-z ]*$|\\d+|.é?|t.*s|)')",
    '$(isnan|isinf|isfinite)($double)',
    'list_contains($ints, $int)',
    'list_has_$(any|all)($ints, $ints)',
    'map_contains($map, $text)',
    'json_valid($text)',
    'TRY_CAST($$(text|int) AS BOOLEAN)',
  ],
  int: [
    '$(abs|sign|bit_count)($int::INTEGER)',
    '($int::INTEGER & 6)',
    'xor($int::INTEGER % 1000, $small)',
    '$(ascii|unicode)($text)',
    'TRY_CAST($$(int|big|huge|decimal|double|text) AS $(TINYINT|SMALLINT|USMALLINT))',
    '$ints[$small]',
    'list_$(min|max)($ints)',
    'list_position($ints, $int)',
    "struct_extract($struct, 'n')",
    '$map[$text]',
  ],
  big: [
    '$(length|strlen)($text)',
    'strpos($text, $text)',
    `levenshtein(${ASCII_TEXT}, ${ASCII_TEXT})`,
    '$(year|month|day|quarter|week|dayofweek|dayofyear|isoyear)($$(date|timestamp|zoned))',
    '$(hour|minute|second|microsecond)($$(timestamp|time|interval))',
    "date_diff('$(day|month|year|hour)', $timestamp, $timestamp)",
    '($date - $date)',
    'epoch_us($timestamp)',
    '$(gcd|lcm)($int::BIGINT, $small)',
    'len($$(ints|texts))',
    'octet_length($blob)',
    'TRY_CAST($$(huge|decimal|text) AS BIGINT)',
  ],
  huge: ['abs($huge)', 'list_sum($ints)', 'TRY_CAST($big AS UBIGINT)', 'json_array_length($json)'],
  decimal: [
    '$(abs|floor|ceil|round|trunc)($decimal)',
    'round($decimal, $(1|2|0))',
    '($decimal % $(2|0.7))',
    'TRY_CAST($$(decimal|big|text) AS DECIMAL($(9,2|4,1|18,0)))',
  ],
  double: [
    '$(abs|floor|ceil|trunc|round)($double)',
    'sqrt(abs($double))',
    '($double::DOUBLE / ($double + 0::DOUBLE))',
    'TRY_CAST($text AS DOUBLE)',
    '$big::DOUBLE',
  ],
  text: [
    '$(lower|upper|trim|ltrim|rtrim|reverse|md5|hex)($text)',
    'substring($text, $small, $small)',
    '$(left|right|repeat)($text, $small)',
    "$(lpad|rpad)($text, $small + 9, 'xé')",
    '$(replace|translate|concat|concat_ws)($text, $text, $text)',
    "split_part($text, '$( |,|a)', $small)",
    'trim($text, $text)',
    "regexp_replace($text, '$([aeé]|\\s+|^.|b*$)', '$(|<\\0>)', '$(g|i)')",
    "regexp_extract($text, '$([a-z]+|\\d+|..$)')",
    "printf('%d:%5s', $int, $bool::VARCHAR)",
    "format('{}/{}', $text, $int)",
    '($double::DOUBLE + 0::DOUBLE)::VARCHAR',
    '$decimal::DECIMAL(28,4)::VARCHAR',
    '$$(interval|zoned|json)::VARCHAR',
    "strftime($$(date|timestamp), '$(%Y-%m-%d|%a %-d %b %y|%H:%M:%S.%f|%j %U %V)')",
    '$(dayname|monthname)($date)',
    'typeof($U)',
    '$(base64|hex)($blob)',
    '$texts[$small]',
    "array_to_string($texts, '-')",
    "struct_extract($struct, 's')",
    "($json ->> '$(a|$.a.b[2]|$[0]|$.b[1])')",
    'json_type($json)',
  ],
  date: [
    '($date + $small)',
    'last_day($date)',
    '$timestamp::DATE',
    'make_date(2024 + $small, 7 + $small % 6, 28)',
  ],
  timestamp: [
    '$date::TIMESTAMP',
    '($timestamp $(+|-) INTERVAL ($small) $(DAY|MONTH|HOUR|YEAR))',
    "date_trunc('$(day|month|week|year|hour|quarter)', $timestamp)",
    "time_bucket(INTERVAL '$(15 minutes|2 days|3 months)', $timestamp)",
    '($date + $time)',
    "try_strptime($text, '%Y-%m-%d')",
    "($zoned AT TIME ZONE '$(Europe/Paris|America/New_York|Asia/Kolkata)')",
  ],
  zoned: [
    '($zoned + INTERVAL ($small) $(DAY|HOUR))',
    "date_trunc('$(day|month)', $zoned)",
    'to_timestamp($int)',
  ],
  interval: ['($timestamp - $timestamp)', 'to_$(days|hours|minutes)($small)'],
  time: ['$timestamp::TIME', '($time + INTERVAL ($small) HOUR)'],
  blob: ['encode($text)', '($blob || $blob)'],
  uuid: ['md5($text)::UUID'],
  json: [
    'to_json($$(int|text|ints|struct|bool))',
    "($json -> '$(a|$.b|$[1])')",
    "json_object('a', $int, 'b', $texts)",
  ],
  unsigned: ['($unsigned $(%|//) 3::UHUGEINT)', 'TRY_CAST($huge AS UHUGEINT)'],
  ints: [
    '[$int::INTEGER, $int]',
    'list_concat($ints, $ints)',
    'list_append($ints, $int)',
    '$(list_sort|list_reverse)($ints)',
    'list_sort(list_distinct($ints))',
    'list_slice($ints, $small, $small)',
    'list_transform($ints, lambda x: x % 5 + $small)',
    'list_filter($ints, lambda x: x > $small)',
    'map_values($map)',
    'range($small)::INTEGER[]',
  ],
  texts: ['[$text, $text]', "string_split($text, '$( |,|a)')", 'list_sort($texts)', 'map_keys($map)'],
  struct: ["{'n': $int::INTEGER, 's': $text}"],
  map: ["MAP {'a': $int::INTEGER, 'b': $int::INTEGER}"],
};

/** These overflow, or reject some values. They stand only where `Scope.mayFail` allows. */
export const FALLIBLE: Templates = {
  int: [
    '($int $(+|-|*|//|%) $int)::INTEGER',
    '$$(big|huge|decimal|double|text)::$(INTEGER|SMALLINT|UTINYINT)',
  ],
  big: ['($big $(+|-|*|//|%) $$(big|int))', '$(abs|-)($big::BIGINT)', '$$(huge|decimal|text)::BIGINT'],
  decimal: ['$$(decimal|big|text)::DECIMAL($(9,2|4,1))', '($decimal::DECIMAL(9,2) * $decimal::DECIMAL(9,2))'],
  double: ['$text::DOUBLE'],
  date: ['make_date(2023, 7 + $small % 2, 31)'],
};

/** Right to a few digits short of all, so nothing may be computed from them. They are only ever output. */
export const APPROXIMATE: readonly string[] = [
  '$(sin|cos|atan|tanh|cbrt|exp)($small)',
  '$(ln|log2|log10)(abs($int::DOUBLE) + 1)',
  'pow($int, $small)',
  '($decimal / $(3|0.7))',
  '$$(decimal|huge)::DOUBLE',
  'epoch($$(timestamp|interval))',
  `jaro_winkler_similarity(${ASCII_TEXT}, ${ASCII_TEXT})`,
];
