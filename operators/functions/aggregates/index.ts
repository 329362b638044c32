/** Aggregates. Each keeps a state for a group, which can take a row, merge with another and give a result. */
import type { Family } from '../definition.ts';
import { APPROXIMATE_QUANTILES } from './approximate.ts';
import { EXTREME_AGGREGATES } from './extremes.ts';
import { FOLD_AGGREGATES } from './folds.ts';
import { FREQUENCY_AGGREGATES } from './frequencies.ts';
import { APPROX_COUNT_DISTINCT } from './hyperloglog.ts';
import { JSON_AGGREGATES } from './json.ts';
import { LIST_AGGREGATES } from './lists.ts';
import { QUANTILE_AGGREGATES } from './quantiles.ts';
import { STATISTIC_AGGREGATES } from './statistics.ts';
import { SUM_AGGREGATES } from './sums.ts';

const GENERAL_NOTES = `
Every aggregate takes \`DISTINCT\`, \`ORDER BY\` and \`FILTER (WHERE …)\`. Unless it says otherwise, it skips rows in
which an argument is NULL, and is NULL over no rows. \`count\` is then 0. An \`n\` or a separator must be a constant.

Without \`ORDER BY\`, \`list\`, \`string_agg\`, \`first\` and \`last\` follow the input's order on one thread, and no
fixed order on several. For the same reason a \`DOUBLE\` total can differ in its last digits between runs.

| Case | Bobbin | DuckDB |
| --- | --- | --- |
| \`sum\` of intervals | adds each field, as PostgreSQL does | an error |
| \`avg\` of intervals | truncated to the microsecond | can be a few microseconds more |
| \`fsum\` and \`favg\` of an infinity | the infinity | NaN |
| \`DISTINCT\`, \`ORDER BY\` or \`FILTER\` on \`geomean\`, \`weighted_avg\` or \`json_group_*\` | allowed | an error |
`;

const STATISTIC_NOTES = `
These work in \`DOUBLE\`, on distances from a running mean, so values that are large and close keep their precision.
DuckDB sums plain powers for \`skewness\` and \`kurtosis\`, and loses digits there.
`;

const DISTRIBUTION_NOTES = `
A fraction is a constant from 0 to 1, or a constant list of them, which gives a list. For \`quantile_cont\` and
\`quantile_disc\` a negative one counts from the greatest value. Interpolating integers gives a \`DOUBLE\`, and dates a
timestamp; a decimal is truncated to its scale.

\`median\`, \`mad\` and the exact quantiles hold every value in memory, and \`mode\`, \`entropy\`, \`histogram\` and
\`approx_top_k\` every distinct value. Both count against \`memoryLimit\`.

Values that fall in no bin of a histogram are counted under one more key: infinity, the empty string, or the type's
greatest value.

| Case | Bobbin | DuckDB |
| --- | --- | --- |
| The \`approx_\` and \`reservoir_\` functions | their own estimates | other estimates |
| Interpolating decimals or times of more than 15 digits | exact to the last digit or so | rounded as a double |
| \`approx_quantile\` of a \`TINYINT\` or \`FLOAT\` | keeps the type | \`BIGINT\` or \`DOUBLE\` |
| \`reservoir_quantile\` of dates and times | allowed | an error |
| \`quantile_cont\` of intervals | interpolates, as \`median\` does | an error |
`;

export const AGGREGATE_FAMILIES: readonly Family[] = [
  {
    title: 'Aggregates',
    notes: GENERAL_NOTES.trim(),
    functions: [
      ...SUM_AGGREGATES,
      ...FOLD_AGGREGATES,
      ...EXTREME_AGGREGATES,
      ...LIST_AGGREGATES,
      ...JSON_AGGREGATES,
    ],
  },
  { title: 'Statistics', notes: STATISTIC_NOTES.trim(), functions: STATISTIC_AGGREGATES },
  {
    title: 'Quantiles and frequencies',
    notes: DISTRIBUTION_NOTES.trim(),
    functions: [
      ...QUANTILE_AGGREGATES,
      ...APPROXIMATE_QUANTILES,
      ...FREQUENCY_AGGREGATES,
      APPROX_COUNT_DISTINCT,
    ],
  },
];
