/** Short ways to build the plans that subqueries and set operations are lowered to. */
import {
  type AggregateCall,
  type Assignment,
  BIGINT,
  type ColumnIds,
  type ColumnRef,
  castTo,
  constant,
  DEFAULT_FRAME,
  type Expr,
  outputsOf,
  type Plan,
  passThrough,
  project,
  type SortKey,
  type SqlType,
  typeName,
  type WindowCall,
  type WindowFunction,
} from '../../plan/index.ts';
import { notSupported } from '../../sql/errors.ts';
import type { Position } from '../../sql/syntax.ts';
import type { Context } from '../context.ts';

/** The place in a statement that a plan is built for. */
export interface Site {
  readonly context: Context;
  readonly at: Position;
}

/** A plan with some of its columns, in an order that matters. */
export interface Relation {
  readonly plan: Plan;
  readonly columns: readonly ColumnRef[];
}

export const ONE_ROW: Plan = { kind: 'values', inputs: [], columns: [], rows: [[]] };

export function isOneRow(plan: Plan): boolean {
  return plan.kind === 'values' && plan.columns.length === 0 && plan.rows.length === 1;
}

export function assign(ids: ColumnIds, expr: Expr): Assignment {
  return { column: ids.fresh(expr.kind === 'column' ? expr.name : 'key', expr.type), expr };
}

export function assigned(assignments: readonly { readonly column: ColumnRef }[]): ColumnRef[] {
  return assignments.map(({ column }) => column);
}

/** Adds columns to those of the input. */
export function extend(input: Plan, assignments: readonly Assignment[]): Plan {
  return assignments.length === 0
    ? input
    : project(input, [...outputsOf(input).map(passThrough), ...assignments]);
}

export function aggregate(input: Plan, groups: readonly Assignment[], calls: readonly AggregateCall[]): Plan {
  return { kind: 'aggregate', inputs: [input], groups, calls };
}

export function distinct(ids: ColumnIds, { plan, columns }: Relation): Relation {
  const groups = columns.map((column) => assign(ids, column));
  return { plan: aggregate(plan, groups, []), columns: assigned(groups) };
}

export function unionAll(ids: ColumnIds, inputs: readonly Relation[]): Relation {
  if (inputs.length === 1) return inputs[0];
  const columns = inputs[0].columns.map(({ name, type }) => ids.fresh(name, type));
  const sources = inputs.map((input) => input.columns);
  return { plan: { kind: 'union', inputs: inputs.map(({ plan }) => plan), columns, sources }, columns };
}

export function aggregateCall({ context, at }: Site, name: string, args: readonly Expr[]): AggregateCall {
  const fn = context.functions.aggregate(name);
  const resolution = fn?.resolve(args);
  if (fn === undefined || resolution === undefined) {
    throw notSupported(`This use of ${args.map(({ type }) => typeName(type)).join(' and ')}`, at);
  }
  return {
    column: context.ids.fresh(name, resolution.returns),
    fn,
    args: args.map((arg, index) => castTo(arg, resolution.parameters[index])),
    distinct: false,
  };
}

/** `value` if the condition holds, and else `otherwise` or NULL. */
export function when(condition: Expr, value: Expr, otherwise: Expr = constant(null, value.type)): Expr {
  return { kind: 'case', type: value.type, args: [condition, value, otherwise] };
}

export function coalesce(first: Expr, second: Expr): Expr {
  return { kind: 'coalesce', type: first.type, args: [first, second] };
}

export function windowCall(
  ids: ColumnIds,
  fn: WindowFunction,
  type: SqlType,
  args: readonly Expr[] = [],
  frame = DEFAULT_FRAME,
): WindowCall {
  return { column: ids.fresh(fn, type), fn, args, frame, distinct: false, ignoreNulls: false };
}

/** Adds each row's number within its partition. */
export function numbered(
  ids: ColumnIds,
  input: Plan,
  partition: readonly ColumnRef[],
  order: readonly SortKey[],
): { plan: Plan; column: ColumnRef } {
  const call = windowCall(ids, 'row_number', BIGINT);
  return { plan: { kind: 'window', inputs: [input], partition, order, calls: [call] }, column: call.column };
}
