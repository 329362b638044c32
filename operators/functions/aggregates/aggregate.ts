import type { AggregateFunction } from '../definition.ts';

type Defaults = 'overNothing' | 'ignoresDuplicates';

/** By default an aggregate is NULL over no rows, and every duplicate counts. */
export function aggregate(
  definition: Omit<AggregateFunction, Defaults> & Partial<Pick<AggregateFunction, Defaults>>,
): AggregateFunction {
  return { overNothing: null, ignoresDuplicates: false, ...definition };
}
