/** What a window node computes. */
import type { AggregateSignature } from './catalog.ts';
import type { ColumnRef, Expr } from './expression.ts';

/** These ignore the frame. `ntile` takes a BIGINT, and `lag` and `lead` a value, a BIGINT offset and a default. */
export const RANKING_FUNCTIONS = [
  'row_number',
  'rank',
  'dense_rank',
  'percent_rank',
  'cume_dist',
  'ntile',
] as const;
export const OFFSET_FUNCTIONS = ['lag', 'lead'] as const;
/** These pick one row of the frame. `nth_value` takes a value and a BIGINT. */
export const VALUE_FUNCTIONS = ['first_value', 'last_value', 'nth_value'] as const;

export type WindowFunction = (
  | typeof RANKING_FUNCTIONS
  | typeof OFFSET_FUNCTIONS
  | typeof VALUE_FUNCTIONS
)[number];

export type FrameBound =
  /** The partition's first row as a start, and its last as an end. */
  | { readonly kind: 'unbounded' }
  | { readonly kind: 'current' }
  /**
   * Under ROWS and GROUPS, `offset` is a BIGINT count. Under RANGE it is the value that the only sort key has
   * at the bound, such as `key - 5`, and `key` is that sort key converted to the same type.
   */
  | { readonly kind: 'preceding' | 'following'; readonly offset: Expr; readonly key?: Expr };

export interface Frame {
  readonly unit: 'rows' | 'range' | 'groups';
  readonly start: FrameBound;
  readonly end: FrameBound;
  readonly exclude: 'none' | 'current row' | 'group' | 'ties';
}

export interface WindowCall {
  readonly column: ColumnRef;
  readonly fn: WindowFunction | AggregateSignature;
  readonly args: readonly Expr[];
  readonly frame: Frame;
  /** For aggregates. */
  readonly distinct: boolean;
  readonly filter?: Expr;
  /** For the offset and value functions. */
  readonly ignoreNulls: boolean;
}

export const DEFAULT_FRAME: Frame = {
  unit: 'range',
  start: { kind: 'unbounded' },
  end: { kind: 'current' },
  exclude: 'none',
};

export function windowCallExpressions({ args, filter, frame }: WindowCall): Expr[] {
  const bounds = [frame.start, frame.end].flatMap((bound) =>
    'offset' in bound ? [bound.offset, bound.key] : [],
  );
  return [...args, filter, ...bounds].filter((expr) => expr !== undefined);
}

export function mapWindowCall(call: WindowCall, change: (expr: Expr) => Expr): WindowCall {
  const bound = (old: FrameBound): FrameBound =>
    'offset' in old ? { ...old, offset: change(old.offset), key: old.key && change(old.key) } : old;
  return {
    ...call,
    args: call.args.map((arg) => change(arg)),
    filter: call.filter && change(call.filter),
    frame: { ...call.frame, start: bound(call.frame.start), end: bound(call.frame.end) },
  };
}
