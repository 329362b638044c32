import type { Family } from '../definition.ts';
import { EXTREME_AGGREGATES } from './extremes.ts';
import { LIST_AGGREGATES } from './lists.ts';
import { STATISTIC_AGGREGATES } from './statistics.ts';
import { SUM_AGGREGATES } from './sums.ts';

export const AGGREGATE_FAMILIES: readonly Family[] = [
  {
    title: 'Aggregates',
    functions: [...EXTREME_AGGREGATES, ...LIST_AGGREGATES, ...STATISTIC_AGGREGATES, ...SUM_AGGREGATES],
  },
];
