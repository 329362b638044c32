/** A common table of the statement, and the clauses that many of them have. */
import type { ColumnRef, Expr } from '../plan/index.ts';
import { columnName, type Expressions } from './expressions.ts';

export interface Fragment {
  readonly name: string;
  /** Trino drops the order of a subquery, so it travels in columns of its own until something needs it. */
  readonly order: readonly { readonly column: string; readonly direction: string }[];
  /** Whether a second run gives the same rows. Trino runs a common table again for each use. */
  readonly isRepeatable: boolean;
}

/** What defines a fragment. By default it has no order, and is repeatable if its inputs are. */
export interface Selection extends Partial<Fragment> {
  readonly sql: string;
}

export function orderText({ order }: Pick<Fragment, 'order'>): string {
  return order.map((key) => `${key.column} ${key.direction}`).join(', ');
}

export function orderBy(fragment: Fragment): string {
  return fragment.order.length === 0 ? '' : ` ORDER BY ${orderText(fragment)}`;
}

export function named(value: string, column: ColumnRef): string {
  return value === columnName(column) ? value : `${value} AS ${columnName(column)}`;
}

/** A select list cannot be empty. */
export function listed(items: readonly string[], { order }: Pick<Fragment, 'order'> = { order: [] }): string {
  return [...items, ...order.map(({ column }) => column)].join(', ') || `NULL AS nothing`;
}

export function where(predicates: readonly Expr[], expressions: Expressions): string {
  return predicates.length === 0
    ? ''
    : ` WHERE ${predicates.map((test) => expressions.joinCondition(test)).join(' AND ')}`;
}
