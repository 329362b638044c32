import type { Family } from '../definition.ts';
import { DATE_FORMAT_FUNCTIONS } from './date-format.ts';
import { DATE_PART_FUNCTIONS } from './date-parts.ts';
import { DATE_PERIOD_FUNCTIONS } from './date-periods.ts';
import { DATE_FUNCTIONS } from './dates.ts';
import { INTERVAL_FUNCTIONS } from './intervals.ts';

export const TIME_FAMILIES: readonly Family[] = [
  {
    title: 'Dates and times',
    functions: [
      ...DATE_FORMAT_FUNCTIONS,
      ...DATE_PART_FUNCTIONS,
      ...DATE_PERIOD_FUNCTIONS,
      ...DATE_FUNCTIONS,
      ...INTERVAL_FUNCTIONS,
    ],
  },
];
