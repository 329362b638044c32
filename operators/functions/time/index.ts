/** Dates, times, timestamps and intervals, and the time zones that a TIMESTAMPTZ is read in. */
import type { Family } from '../definition.ts';
import { TIME_BUCKET } from './buckets.ts';
import { DATE_FORMAT_FUNCTIONS } from './date-format.ts';
import { DATE_PART_FUNCTIONS } from './date-parts.ts';
import { DATE_PERIOD_FUNCTIONS } from './date-periods.ts';
import { DATE_FUNCTIONS } from './dates.ts';
import { EPOCH_FUNCTIONS } from './epochs.ts';
import { INTERVAL_FUNCTIONS } from './intervals.ts';
import { DATE_NOTES, FORMAT_NOTES, INTERVAL_NOTES, PART_NOTES } from './notes.ts';
import { SERIES_FUNCTIONS } from './series.ts';
import { SPAN_FUNCTIONS } from './spans.ts';
import { STRPTIME_FUNCTIONS } from './strptime.ts';

export const TIME_FAMILIES: readonly Family[] = [
  {
    title: 'Dates and times',
    notes: DATE_NOTES,
    functions: [...DATE_FUNCTIONS, ...EPOCH_FUNCTIONS, ...SERIES_FUNCTIONS],
  },
  {
    title: 'Date parts and periods',
    notes: PART_NOTES,
    functions: [...DATE_PERIOD_FUNCTIONS, ...SPAN_FUNCTIONS, TIME_BUCKET, ...DATE_PART_FUNCTIONS],
  },
  {
    title: 'Date formats',
    notes: FORMAT_NOTES,
    functions: [...DATE_FORMAT_FUNCTIONS, ...STRPTIME_FUNCTIONS],
  },
  { title: 'Intervals', notes: INTERVAL_NOTES, functions: INTERVAL_FUNCTIONS },
];
