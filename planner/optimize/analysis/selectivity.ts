/** The share of rows that predicates keep, if values are spread evenly and columns are independent. */
import type { ColumnId, Expr } from '../../plan/index.ts';
import { restrictedColumn } from './implication.ts';
import { asConstantComparison, type ConstantComparison } from './predicates.ts';
import { atMost, type Estimate, type Spread, sharedDomain, spreadOf } from './spread.ts';

/** Shares for when statistics say nothing. */
const EQUAL = 0.1;
const UNEQUAL = 0.3;
/** HAVING mostly looks for the few groups that stand out. */
const OUTSTANDING = 0.05;
const NULLS = 0.1;
const PATTERN = 0.1;
const OTHER = 0.3;

/** No filter is trusted to keep less than this, unless it names the values. */
const LEAST_RANGE = 0.0005;

interface Narrowing {
  readonly share: number;
  /** The columns of which fewer values are left. */
  readonly spreads: ReadonlyMap<ColumnId, Spread>;
}

export function filtered(input: Estimate, predicates: readonly Expr[]): Estimate {
  if (predicates.length === 0) return input;
  const { share, spreads } = narrow(input, predicates);
  const rows = Math.max(1, input.rows * share);
  return { rows, spread: (id) => atMost(spreads.get(id) ?? input.spread(id), rows) };
}

/** Each predicate sees the bounds that those before it left, so that `a >= 1 AND a < 5` is one range. */
function narrow(input: Estimate, predicates: readonly Expr[]): Narrowing {
  const spreads = new Map<ColumnId, Spread>();
  const current: Estimate = { rows: input.rows, spread: (id) => spreads.get(id) ?? input.spread(id) };
  let share = 1;
  for (const predicate of predicates) {
    const kept = selectivity(predicate, current);
    share *= kept;
    const column = restrictedColumn(predicate);
    const before = column === undefined ? undefined : current.spread(column);
    if (column === undefined || before === undefined) continue;
    const comparison = asConstantComparison(predicate);
    const listed = predicate.kind === 'in' ? predicate.values.length : comparison?.op === '=' ? 1 : Infinity;
    spreads.set(column, {
      ...before,
      distinct: Math.max(1, Math.min(listed, before.distinct * kept)),
      domain: Math.max(1, Math.min(listed, before.domain * kept)),
      guessed: before.guessed && listed === Infinity,
      bounds: (comparison && boundsAfter(comparison, before)) ?? before.bounds,
    });
  }
  return { share, spreads };
}

export function selectivity(predicate: Expr, input: Estimate): number {
  const [first] = predicate.args;
  switch (predicate.kind) {
    case 'constant':
      return predicate.value === true ? 1 : 0;
    case 'and':
      return narrow(input, predicate.args).share;
    case 'or':
      return 1 - predicate.args.reduce((missed, arg) => missed * (1 - selectivity(arg, input)), 1);
    case 'not':
      return Math.max(EQUAL, 1 - selectivity(first, input));
    case 'isNull':
      return spreadOf(first, input).nullable ? NULLS : 0;
    case 'in':
      return Math.min(1, predicate.values.length * shareOfOneValue(spreadOf(first, input)));
    case 'compare': {
      const comparison = asConstantComparison(predicate);
      if (comparison !== undefined) return constantSelectivity(comparison, input);
      const equal = 1 / sharedDomain(spreadOf(first, input), spreadOf(predicate.args[1], input));
      if (predicate.op === '=' || predicate.op === 'is') return equal;
      return predicate.op === '<>' || predicate.op === 'is not' ? Math.max(EQUAL, 1 - equal) : 0.5;
    }
    case 'call':
      return first?.type.kind === 'varchar' ? PATTERN : OTHER;
    default:
      return 0.5;
  }
}

function shareOfOneValue({ domain, guessed, bounds }: Spread): number {
  return guessed && bounds === undefined ? Math.max(EQUAL, 1 / domain) : 1 / domain;
}

function constantSelectivity(comparison: ConstantComparison, input: Estimate): number {
  const spread = spreadOf(comparison.operand, input);
  const { op } = comparison;
  if (op === '=' || op === 'is') return shareOfOneValue(spread);
  if (op === '<>' || op === 'is not') return Math.max(EQUAL, 1 - shareOfOneValue(spread));
  const [before, after] = [spread.bounds, boundsAfter(comparison, spread)];
  if (before === undefined || after === undefined) return spread.aggregated ? OUTSTANDING : UNEQUAL;
  return Math.max(LEAST_RANGE, (after.max - after.min + 1) / (before.max - before.min + 1));
}

function boundsAfter({ op, constant }: ConstantComparison, { bounds }: Spread): Spread['bounds'] {
  if (bounds === undefined || typeof constant.value !== 'bigint') return undefined;
  const value = Number(constant.value);
  const clamp = (limit: number): number => Math.min(bounds.max, Math.max(bounds.min, limit));
  if (op === '<' || op === '<=') return { min: bounds.min, max: clamp(op === '<' ? value - 1 : value) };
  if (op === '>' || op === '>=') return { min: clamp(op === '>' ? value + 1 : value), max: bounds.max };
  return op === '=' ? { min: value, max: value } : undefined;
}
