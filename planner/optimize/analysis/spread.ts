/** How the values of a column or an expression are thought to be spread. Nothing here is a promise. */
import type { ColumnId, Expr, Table, TableColumn } from '../../plan/index.ts';
import { castFactor } from './failure.ts';

export interface Spread {
  /** How many different values the rows hold. */
  readonly distinct: number;
  /** How many they were drawn from: a filter on another column lowers `distinct` and leaves this. */
  readonly domain: number;
  /** Nothing is known but that there are no more values than rows. */
  readonly guessed: boolean;
  readonly nullable: boolean;
  readonly bounds?: { readonly min: number; readonly max: number };
  readonly table?: Table;
}

export interface Estimate {
  readonly rows: number;
  readonly spread: (column: ColumnId) => Spread | undefined;
}

export function guessedSpread(rows: number): Spread {
  return { distinct: rows, domain: rows, guessed: true, nullable: true };
}

export function countedSpread(distinct: number): Spread {
  return { distinct, domain: distinct, guessed: false, nullable: true };
}

export function spreadOfColumn(table: Table, { type, statistics }: TableColumn): Spread {
  const { range, nullable } = statistics;
  const bounds = range && { min: Number(range.min), max: Number(range.max) };
  const possible = type.kind === 'boolean' ? 2 : bounds ? bounds.max - bounds.min + 1 : Infinity;
  const distinct = Math.max(1, Math.min(statistics.distinct ?? Infinity, possible, table.rows));
  const guessed = statistics.distinct === undefined && possible > table.rows;
  return { distinct, domain: distinct, guessed, nullable, bounds, table };
}

export function atMost(spread: Spread | undefined, rows: number): Spread | undefined {
  return spread === undefined || spread.distinct <= rows ? spread : { ...spread, distinct: rows };
}

/** The most values that a function of the calendar takes, over the years that data usually spans. */
const CALENDAR_VALUES = new Map([
  ['year', 20],
  ['quarter', 4],
  ['month', 12],
  ['week', 53],
  ['day', 31],
  ['dayofweek', 7],
  ['hour', 24],
  ['minute', 60],
]);

export function spreadOf(expr: Expr, input: Estimate): Spread {
  if (expr.kind === 'column') return input.spread(expr.id) ?? guessedSpread(input.rows);
  if (expr.kind === 'constant') return countedSpread(1);
  if (expr.type.kind === 'boolean') return countedSpread(2);
  if (expr.kind === 'case') {
    const results = expr.args.filter((_, index) => index % 2 === 1 || index === expr.args.length - 1);
    const spreads = results.map((result) => spreadOf(result, input));
    return combined(spreads, (a, b) => a + b, input.rows);
  }
  const spreads = expr.args.map((arg) => spreadOf(arg, input));
  if (expr.kind === 'cast') {
    const keepsValues = castFactor(expr.args[0].type, expr.type) === 1n;
    return keepsValues ? spreads[0] : { ...spreads[0], bounds: undefined };
  }
  if (expr.kind !== 'call') return combined(spreads, Math.max, input.rows);
  if (expr.fn.volatile || spreads.length === 0) return guessedSpread(input.rows);
  const [, last] = expr.args;
  const isRemainder = expr.fn.name === '%' && last.kind === 'constant' && last.type.kind === 'integer';
  const limit = isRemainder ? Math.abs(Number(last.value)) || 1 : CALENDAR_VALUES.get(expr.fn.name);
  const spread = combined(spreads, (a, b) => a * b, input.rows);
  return limit !== undefined && limit < spread.domain ? countedSpread(limit) : spread;
}

function combined(
  spreads: readonly Spread[],
  combine: (a: number, b: number) => number,
  rows: number,
): Spread {
  const total = (counts: number[]): number => counts.reduce((a, b) => combine(a, b));
  const domains = spreads.map(({ domain }) => domain);
  const ceiling = domains.reduce((a, b) => Math.max(a, b), rows);
  return {
    distinct: Math.min(rows, total(spreads.map(({ distinct }) => distinct))),
    domain: Math.min(ceiling, total(domains)),
    guessed: spreads.some(({ guessed }) => guessed),
    nullable: spreads.some(({ nullable }) => nullable),
  };
}

/**
 * One pair of values in this many is equal. The smaller domain is taken to lie within the larger, and
 * a larger one that is only guessed to refer to the smaller, as a foreign key does.
 */
export function sharedDomain(a: Spread, b: Spread): number {
  const [smaller, larger] = a.domain <= b.domain ? [a, b] : [b, a];
  return Math.max(1, larger.guessed ? smaller.domain : larger.domain);
}

/** The spread of `a` in the rows where it equals `b`. */
export function matched(a: Spread, b: Spread): Spread {
  const { domain, guessed } = a.domain <= b.domain ? a : b;
  return { ...a, distinct: Math.min(a.distinct, b.distinct), domain, guessed };
}
