import {
  type Constant,
  type Expr,
  isNumeric,
  type Resolution,
  type SqlType,
  scaleOf,
} from '../../../planner/index.ts';
import type { AggregateFunction } from '../definition.ts';
import { badArgument } from '../overloads.ts';

type Defaults = 'overNothing' | 'ignoresDuplicates';

export type Documentation = Required<Pick<AggregateFunction, 'about' | 'example'>>;

/** By default an aggregate is NULL over no rows, and every duplicate counts. */
export function aggregate(
  definition: Omit<AggregateFunction, Defaults> & Partial<Pick<AggregateFunction, Defaults>>,
): AggregateFunction {
  return { overNothing: null, ignoresDuplicates: false, ...definition };
}

/** Takes that many arguments, of any types, as they are. */
export function takesAny(
  arity: number,
  returns: (types: readonly SqlType[]) => SqlType,
): (args: readonly Expr[]) => Resolution | undefined {
  return (args) => {
    const parameters = args.map(({ type }) => type);
    return args.length === arity ? { parameters, returns: returns(parameters) } : undefined;
  };
}

/** NaN for what is no number. */
export function numberOf({ value, type }: Pick<Constant, 'value' | 'type'>): number {
  if (typeof value === 'string') return value.trim() === '' ? Number.NaN : Number(value);
  if (!isNumeric(type) || value === null) return Number.NaN;
  return typeof value === 'number' ? value : Number(`${value as bigint}e-${scaleOf(type)}`);
}

const MAX_KEPT = 999_999;

/** The `n` of `min(x, n)` and its like. */
export function howMany(name: string, given: Constant): number {
  const count = numberOf(given);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_KEPT) return count;
  throw badArgument(`The number of values that ${name} keeps must be a whole number from 1 to ${MAX_KEPT}`);
}
