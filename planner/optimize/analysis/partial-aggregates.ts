/** Aggregates that can be computed in two steps: over parts of a group, then over the parts' results. */
import { required } from '../../errors.ts';
import {
  type AggregateCall,
  BIGINT,
  castTo,
  constant,
  DOUBLE,
  type Expr,
  isNumeric,
  sameType,
} from '../../plan/index.ts';
import type { Context } from '../rewrite.ts';

export interface TwoSteps {
  readonly partials: readonly AggregateCall[];
  readonly finals: readonly AggregateCall[];
  /** The call's value, from the columns of `finals`. */
  readonly result: Expr;
}

export function aggregateCall(
  name: string,
  args: readonly Expr[],
  context: Context,
  filter?: Expr,
): AggregateCall {
  const fn = required(context.functions.aggregate(name), `aggregate ${name}`);
  const { parameters, returns } = required(fn.resolve(args), `form of ${name}`);
  const cast = args.map((arg, index) => castTo(arg, parameters[index]));
  return { column: context.ids.fresh(name, returns), fn, args: cast, distinct: false, filter };
}

export function coalesce(first: Expr, fallback: Expr): Expr {
  return { kind: 'coalesce', type: first.type, args: [first, fallback] };
}

export function hasTwoSteps({ column, fn, args, distinct }: AggregateCall): boolean {
  // A second argument is a sort key, or how many values to list.
  if (distinct || args.length > 1 || fn.keepsNulls) return false;
  if (fn.name === 'sum' || fn.name === 'avg') return isNumeric(args[0].type);
  if (fn.name === 'min' || fn.name === 'max') return sameType(column.type, args[0].type);
  return fn.name === 'count';
}

/** `padded` says that a part may be a row of NULLs from an outer join, which `count(*)` counts. */
export function inTwoSteps(call: AggregateCall, context: Context, padded = false): TwoSteps {
  const { fn, args, filter, column } = call;
  if (fn.name === 'avg') return average(call, context);
  const partial = aggregateCall(fn.name, args, context, filter);
  const countsPadding = padded && args.length === 0;
  const part = countsPadding ? coalesce(partial.column, constant(1n, BIGINT)) : partial.column;
  const final = aggregateCall(fn.name === 'count' ? 'sum' : fn.name, [part], context);
  const value = castTo(final.column, column.type);
  const result = fn.name === 'count' ? coalesce(value, constant(0n, column.type)) : value;
  return { partials: [partial], finals: [final], result };
}

function average({ args, filter, column }: AggregateCall, context: Context): TwoSteps {
  const partials = ['sum', 'count'].map((name) => aggregateCall(name, args, context, filter));
  const finals = partials.map((partial) => aggregateCall('sum', [partial.column], context));
  const divide = required(context.functions.scalar('/'), 'division');
  // Where the count is 0 the sum is NULL, and so is the quotient.
  const operands = finals.map((final) => castTo(final.column, DOUBLE));
  const quotient: Expr = { kind: 'call', fn: divide, type: DOUBLE, args: operands };
  return { partials, finals, result: castTo(quotient, column.type) };
}
