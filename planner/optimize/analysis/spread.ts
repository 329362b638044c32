/** How the values of a column or an expression are thought to be spread. Nothing here is a promise. */
import {
  type Call,
  type ColumnId,
  type Expr,
  MICROS_A_DAY,
  type Table,
  type TableColumn,
} from '../../plan/index.ts';
import { castFactor } from './failure.ts';
import { asKeyword } from './predicates.ts';

export interface Spread {
  /** How many different values the rows hold. */
  readonly distinct: number;
  /** How many they were drawn from: a filter on another column lowers `distinct` and leaves this. */
  readonly domain: number;
  /** Nothing is known but that there are no more values than rows. */
  readonly guessed: boolean;
  /** The values were not counted: every one within the bounds is supposed to occur. */
  readonly fromBounds?: boolean;
  readonly nullable: boolean;
  readonly bounds?: { readonly min: number; readonly max: number };
  readonly table?: Table;
  /** The result of an aggregate function. */
  readonly aggregated?: boolean;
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
  const fromBounds = statistics.distinct === undefined && possible <= table.rows;
  const guessed = statistics.distinct === undefined && !fromBounds;
  return { distinct, domain: distinct, guessed, fromBounds, nullable, bounds, table };
}

export function atMost(spread: Spread | undefined, rows: number): Spread | undefined {
  return spread === undefined || spread.distinct <= rows ? spread : { ...spread, distinct: rows };
}

/** For each part of a date: its length in days, and how many there are before they repeat. */
const CALENDAR = new Map([
  ['year', { days: 365, cycle: Infinity }],
  ['quarter', { days: 91, cycle: 4 }],
  ['month', { days: 30, cycle: 12 }],
  ['week', { days: 7, cycle: 53 }],
  ['day', { days: 1, cycle: 31 }],
  ['dayofweek', { days: 1, cycle: 7 }],
  ['dow', { days: 1, cycle: 7 }],
  ['hour', { days: 1 / 24, cycle: 24 }],
  ['minute', { days: 1 / 1440, cycle: 60 }],
]);

/** For dates of which nothing is known. */
const USUAL_DAYS = 3650;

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
  if (expr.kind === 'call') return spreadOfCall(expr, spreads, input.rows);
  if (expr.kind !== 'cast') return combined(spreads, Math.max, input.rows);
  const [operand] = expr.args;
  if (castFactor(operand.type, expr.type) === 1n) return spreads[0];
  const isTruncation = operand.type.kind === 'timestamp' && expr.type.kind === 'date';
  if (isTruncation) return countedSpread(Math.min(spreads[0].domain, daysSpanned(operand, spreads[0])));
  return { ...spreads[0], bounds: undefined };
}

function spreadOfCall(call: Call, spreads: readonly Spread[], rows: number): Spread {
  if (call.fn.volatile || spreads.length === 0) return guessedSpread(rows);
  const spread = combined(spreads, (a, b) => a * b, rows);
  const count = countOfResults(call, spreads[spreads.length - 1]);
  if (count !== undefined) return countedSpread(Math.min(count, spread.domain));
  const keepsValuesApart = ['+', '-', '*', '/', '||'].includes(call.fn.name);
  return keepsValuesApart ? spread : { ...spread, guessed: true };
}

/** For the functions that are known to map many values to few. */
function countOfResults({ fn, args }: Call, lastSpread: Spread): number | undefined {
  const [first, last] = [args[0], args[args.length - 1]];
  if (fn.name === '%' && last.kind === 'constant' && last.type.kind === 'integer') {
    return Math.max(1, Math.abs(Number(last.value)));
  }
  const takesPart = fn.name === 'date_part' || fn.name === 'date_trunc';
  const part = CALENDAR.get((takesPart && asKeyword(first)) || fn.name);
  if (part === undefined) return undefined;
  const periods = Math.ceil(daysSpanned(last, lastSpread) / part.days);
  return fn.name === 'date_trunc' ? periods : Math.min(periods, part.cycle);
}

function daysSpanned(time: Expr, { bounds }: Spread): number {
  if (bounds === undefined) return USUAL_DAYS;
  return 1 + (bounds.max - bounds.min) / (time.type.kind === 'timestamp' ? Number(MICROS_A_DAY) : 1);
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

/** A key may use as few as one in this many of the values within its bounds. */
const SPARSEST_KEY = 8;
const NARROW_PART = 8;

/**
 * One pair of values in this many is equal. The smaller domain is taken to lie within the larger, and
 * a larger one that is only guessed to refer to the smaller, as a foreign key does.
 */
export function sharedDomain(a: Spread, b: Spread): number {
  const [smaller, larger] = a.domain <= b.domain ? [a, b] : [b, a];
  if (usesNarrowPart(smaller, larger)) return Math.max(1, smaller.domain, larger.distinct);
  const hasGaps = larger.fromBounds && smaller.guessed && smaller.domain * SPARSEST_KEY >= larger.domain;
  return Math.max(1, larger.guessed || hasGaps ? smaller.domain : larger.domain);
}

/**
 * Sales use a few years of a calendar that spans centuries. A filter on the calendar is then taken to ask for
 * days that are in use, and not for days at random.
 */
function usesNarrowPart(part: Spread, whole: Spread): boolean {
  if (part.bounds === undefined || whole.bounds === undefined || part.guessed || whole.guessed) return false;
  const [narrow, wide] = [part.bounds, whole.bounds].map(({ min, max }) => max - min + 1);
  const refersToWhole = part.table === undefined || part.table.rows > narrow;
  return refersToWhole && narrow * NARROW_PART <= wide;
}

/** The spread of `a` in the rows where it equals `b`. */
export function matched(a: Spread, b: Spread): Spread {
  const { domain, guessed, fromBounds } = a.domain <= b.domain ? a : b;
  return { ...a, distinct: Math.min(a.distinct, b.distinct), domain, guessed, fromBounds };
}
