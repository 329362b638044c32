/** Every built-in function, by name. Each family lists its own in its file. */
import { EXTREME_AGGREGATES } from './aggregates/extremes.ts';
import { STATISTIC_AGGREGATES } from './aggregates/statistics.ts';
import { SUM_AGGREGATES } from './aggregates/sums.ts';
import { ARITHMETIC_FUNCTIONS } from './numbers/arithmetic.ts';
import { BIT_FUNCTIONS } from './numbers/bits.ts';
import { DATE_FORMAT_FUNCTIONS } from './time/date-format.ts';
import { DATE_PART_FUNCTIONS } from './time/date-parts.ts';
import { DATE_PERIOD_FUNCTIONS } from './time/date-periods.ts';
import { DATE_FUNCTIONS } from './time/dates.ts';
import type { AggregateFunction, ScalarFunction } from './definition.ts';
import { GENERIC_FUNCTIONS } from './generic.ts';
import { HOST_TEXT_FUNCTIONS } from './text/host-text.ts';
import { INTERVAL_FUNCTIONS } from './time/intervals.ts';
import { LIKE_FUNCTIONS } from './text/like.ts';
import { MATH_FUNCTIONS } from './numbers/math.ts';
import { ROUNDING_FUNCTIONS } from './numbers/rounding.ts';
import { TEXT_BUILDING_FUNCTIONS } from './text/text-building.ts';
import { TEXT_FUNCTIONS } from './text/text.ts';

function byName<T extends ScalarFunction | AggregateFunction>(functions: readonly T[]): Map<string, T> {
  return new Map(functions.flatMap((fn) => [fn.name, ...(fn.aliases ?? [])].map((name) => [name, fn])));
}

const SCALARS = byName([
  ...ARITHMETIC_FUNCTIONS,
  ...BIT_FUNCTIONS,
  ...DATE_FORMAT_FUNCTIONS,
  ...DATE_PART_FUNCTIONS,
  ...DATE_PERIOD_FUNCTIONS,
  ...DATE_FUNCTIONS,
  ...GENERIC_FUNCTIONS,
  ...HOST_TEXT_FUNCTIONS,
  ...INTERVAL_FUNCTIONS,
  ...LIKE_FUNCTIONS,
  ...MATH_FUNCTIONS,
  ...ROUNDING_FUNCTIONS,
  ...TEXT_FUNCTIONS,
  ...TEXT_BUILDING_FUNCTIONS,
]);
const AGGREGATES = byName([...SUM_AGGREGATES, ...EXTREME_AGGREGATES, ...STATISTIC_AGGREGATES]);

export function scalarFunction(name: string): ScalarFunction | undefined {
  return SCALARS.get(name.toLowerCase());
}

export function aggregateFunction(name: string): AggregateFunction | undefined {
  return AGGREGATES.get(name.toLowerCase());
}

/** The names that a query can call, so without the operators' symbols. */
export function functionNames(): string[] {
  return [...SCALARS.keys(), ...AGGREGATES.keys()].filter((name) => /^\w+$/.test(name));
}
