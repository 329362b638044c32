import { words } from '../sql/keywords.ts';

/** Names that mean something with no table and no parentheses. */
export const MISSING_KEYWORDS = words(`
  current_catalog current_role current_schema current_user rowid session_user user
`);

/** Well-known functions. One that the catalog lacks is reported as not supported, and not as a misspelling. */
export const MISSING_FUNCTIONS = words(`
  acos acosh age any_value approx_count_distinct approx_quantile arbitrary arg_max arg_min argmax argmin
  array_agg array_length array_to_string ascii asin asinh atan atan2 atanh base64 bin bit_and bit_count
  bit_length bit_or bit_xor bool_and bool_or cbrt ceil ceiling char_length chr concat concat_ws corr cos cosh
  cot count_if countif covar_pop covar_samp cume_dist date_add date_diff date_sub date_trunc datediff dayname
  dayofmonth dayofweek dayofyear degrees dense_rank entropy epoch epoch_ms epoch_us even exp factorial first
  first_value floor format from_base64 gcd gen_random_uuid generate_series geomean greatest group_concat
  grouping grouping_id hash hex histogram instr isfinite isinf isnan isodow json_array json_extract
  json_extract_string json_object kurtosis lag last last_day last_value lcm lead least left levenshtein list
  list_contains list_extract list_value listagg ln log log10 log2 lpad mad make_date make_time make_timestamp
  map max_by md5 median min_by mod mode monthname nextval nth_value ntile octet_length percent_rank
  percentile_cont percentile_disc pi printf product quantile quantile_cont quantile_disc radians random range
  rank regexp_extract regexp_extract_all regexp_full_match regexp_matches regexp_replace
  regexp_split_to_array regr_intercept regr_r2 regr_slope repeat replace reverse right row row_number rpad
  setseed sha1 sha256 sign sin sinh skewness split split_part sqrt stddev stddev_pop stddev_samp str_split
  strftime string_agg string_split strip_accents strpos strptime struct_pack tan tanh time_bucket timezone
  to_base64 to_json to_timestamp translate trunc try try_strptime unicode unnest uuid var_pop var_samp variance
  version week weekday weekofyear xor yearweek
`);
