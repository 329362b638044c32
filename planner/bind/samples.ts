/** A sample gives each row a number between 0 and 1, and keeps the small ones. */
import {
  BIGINT,
  castTo,
  compare,
  constant,
  DEFAULT_FRAME,
  DOUBLE,
  type Expr,
  filter,
  type Plan,
  unsigned,
} from '../plan/index.ts';
import type { Sample } from '../sql/syntax.ts';
import { callFunction } from './calls.ts';
import type { Context } from './context.ts';
import { aggregateCall, assign, extend, numbered, type Site } from './decorrelate/index.ts';

const STEPS = 2n ** 40n;

export function sampled(context: Context, input: Plan, { size, isPercent, isExact, seed, at }: Sample): Plan {
  const site = { context, at };
  const { plan, draw } =
    seed === undefined
      ? { plan: input, draw: callFunction(context, 'random', [], at) }
      : seeded(site, input, seed);
  if (!isExact) return filter(plan, [compare('<', draw, constant(size / 100, DOUBLE))]);
  const key = assign(context.ids, draw);
  const shuffled: Plan = {
    kind: 'sort',
    inputs: [extend(plan, [key])],
    keys: [{ column: key.column, descending: false, nullsFirst: false }],
  };
  return isPercent
    ? firstPercent(site, shuffled, size, 0)
    : { kind: 'limit', inputs: [shuffled], count: Math.floor(size), offset: 0 };
}

/** The number depends only on the seed and on the row's position. */
function seeded({ context, at }: Site, input: Plan, seed: number): { plan: Plan; draw: Expr } {
  const { plan, column } = numbered(context.ids, input, [], []);
  const hash = callFunction(context, 'hash', [column, constant(seed, DOUBLE)], at);
  const step = callFunction(context, '%', [hash, constant(STEPS, unsigned(64))], at);
  return {
    plan,
    draw: callFunction(context, '/', [castTo(step, DOUBLE), constant(Number(STEPS), DOUBLE)], at),
  };
}

/** The first rows after the offset, as a share of all the rows. */
export function firstPercent(site: Site, input: Plan, percent: number, offset: number): Plan {
  const { context, at } = site;
  const { plan, column } = numbered(context.ids, input, [], []);
  const total = { ...aggregateCall(site, 'count', []), frame: DEFAULT_FRAME, ignoreNulls: false };
  const share = callFunction(context, '*', [castTo(total.column, DOUBLE), constant(percent, DOUBLE)], at);
  const taken = callFunction(context, '-', [column, constant(BigInt(offset), BIGINT)], at);
  const scaled = callFunction(context, '*', [castTo(taken, DOUBLE), constant(100, DOUBLE)], at);
  const counted: Plan = { kind: 'window', inputs: [plan], partition: [], order: [], calls: [total] };
  return filter(counted, [compare('>', taken, constant(0n, BIGINT)), compare('<=', scaled, share)]);
}
