import {
  type Expr,
  type Frame,
  type FrameBound,
  isInterval,
  type SortKey,
  type WindowCall,
} from '../plan/index.ts';
import { aggregate, rowsOfWindow } from './aggregates.ts';
import type { Expressions } from './expressions.ts';
import { keyOf } from './keys.ts';
import { unsupported } from './text.ts';
import { asHeld } from './types.ts';

export interface Over {
  /** `PARTITION BY …`, or empty. */
  readonly partition: string;
  /** What follows ORDER BY, or empty. */
  readonly order: string;
  readonly keys: readonly SortKey[];
}

export function direction({ descending, nullsFirst }: Omit<SortKey, 'column'>): string {
  return `${descending ? 'DESC' : 'ASC'} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
}

export function windowCall(call: WindowCall, over: Over, expressions: Expressions): string {
  const { fn, frame, column } = call;
  const args = call.args.map((arg) => expressions.sql(arg));
  const nulls = call.ignoreNulls ? ' IGNORE NULLS' : '';
  const unframed = `OVER (${over.partition} ORDER BY ${over.order || 'NULL'})`;
  if (fn === 'lag' || fn === 'lead') {
    const [value, offset = '1', ...fallback] = args;
    const step = (name: string): string =>
      `${name}(${[value, `coalesce(abs(${offset}), 0)`, ...fallback].join(', ')})${nulls} ${unframed}`;
    return `CASE WHEN ${offset} >= 0 THEN ${step(fn)} WHEN ${offset} < 0 THEN ${step(fn === 'lag' ? 'lead' : 'lag')} END`;
  }
  if (typeof fn === 'string' && !fn.endsWith('_value')) return `${fn}(${args.join(', ')}) ${unframed}`;
  const framed = `OVER (${over.partition} ${frameText(frame, over, expressions)})`;
  if (typeof fn === 'string') return `${fn}(${args.join(', ')})${nulls} ${framed}`;
  const rows = rowsOfWindow(framed, call.filter && expressions.sql(call.filter));
  const types = call.args.map(({ type }) => type);
  if (!call.distinct || fn.ignoresDuplicates) return aggregate(fn, args, types, column.type, rows);
  if (fn.name !== 'count' || args.length !== 1) throw unsupported(`${fn.name}(DISTINCT …) over a window`);
  const keys = rows.collect(keyOf(args[0], types[0]), undefined, `${args[0]} IS NOT NULL`);
  return asHeld(`coalesce(cardinality(array_distinct(${keys})), 0)`, column.type);
}

function frameText({ unit, start, end, exclude }: Frame, over: Over, expressions: Expressions): string {
  if (exclude !== 'none') throw unsupported('EXCLUDE in the frame of a window');
  const key = [start, end]
    .map((bound) => ('key' in bound ? bound.key : undefined))
    .find((known) => known !== undefined);
  if (key?.type.kind === 'float') throw unsupported('A RANGE frame over floating-point numbers');
  const order =
    key === undefined ? over.order || 'NULL' : `${expressions.sql(key)} ${direction(over.keys[0])}`;
  const edge = (bound: FrameBound, side: string): string => {
    if (!('offset' in bound)) return bound.kind === 'current' ? 'CURRENT ROW' : `UNBOUNDED ${side}`;
    return `${unit === 'range' ? distance(bound.offset, expressions) : expressions.sql(bound.offset)} ${bound.kind.toUpperCase()}`;
  };
  return `ORDER BY ${order} ${unit.toUpperCase()} BETWEEN ${edge(start, 'PRECEDING')} AND ${edge(end, 'FOLLOWING')}`;
}

/** The plan has the value at the bound, such as `key - 5`. */
function distance(bound: Expr, expressions: Expressions): string {
  const amount = bound.kind === 'call' && ['+', '-'].includes(bound.fn.name) ? bound.args[1] : undefined;
  if (amount?.kind === 'constant' && amount.value !== null) {
    if (!isInterval(amount.value)) return expressions.sql(amount);
    const { months, days, micros } = amount.value;
    if (days === 0 && micros === 0n) return `INTERVAL '${months}' MONTH`;
    if (months === 0 && micros % 1_000_000n === 0n)
      return `INTERVAL '${BigInt(days) * 86_400n + micros / 1_000_000n}' SECOND`;
  }
  throw unsupported('This distance in a RANGE frame');
}
