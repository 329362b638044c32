import { words } from '../sql/keywords.ts';

/** Names that mean something with no table and no parentheses. */
export const MISSING_KEYWORDS = words(`
  current_catalog current_role current_schema current_user rowid session_user user
`);

/** Functions of DuckDB's that we lack. They are reported as not supported, and not as misspellings. */
export const MISSING_FUNCTIONS = words(`
  alias array_cross_product bit_position bitstring bitstring_agg current_query current_setting currval
  equi_width_bins fill get_bit getvariable json_deep_merge json_group_structure json_insert json_remove json_replace
  json_set json_strip_nulls make_timestamp_ns nextval path_join set_bit setseed struct_update
  union_extract union_tag union_value
`);
