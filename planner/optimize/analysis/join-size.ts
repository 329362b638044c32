/** How many rows a join yields. */
import type { Expr, JoinKey, JoinType } from '../../plan/index.ts';
import { selectivity } from './selectivity.ts';
import { type Estimate, type Spread, sharedDomain, spreadOf } from './spread.ts';

/** An anti join is written because some rows are expected to have no match. */
const LEAST_UNMATCHED = 0.1;

/** The spreads of the two sides of an equality. */
export type KeySpreads = readonly [Spread, Spread];

export interface Matching {
  /** The share of all pairs of rows that match. */
  readonly pairs: number;
  /** The shares of each side's rows that have a match. */
  readonly left: number;
  readonly right: number;
}

/**
 * One pair of rows in this many agrees on all keys. Keys are not independent: together they have no more
 * values than the largest table has rows. Several columns of one table, compared with several of
 * another, are taken for a foreign key to the smaller.
 */
export function keyDomain(keys: readonly KeySpreads[]): number {
  const domains = keys.map(([left, right]) => sharedDomain(left, right));
  if (keys.length < 2) return domains[0] ?? 1;
  const independent = domains.reduce((product, domain) => product * domain);
  const sizes = keys.flat().map(({ table, domain }) => table?.rows ?? domain);
  const [{ table: left }, { table: right }] = keys[0];
  const isComposite = left && right && keys.every(([a, b]) => a.table === left && b.table === right);
  return Math.max(...domains, Math.min(independent, isComposite ? Math.min(...sizes) : Math.max(...sizes)));
}

export function sideBySide(left: Estimate, right: Estimate): Estimate {
  return { rows: Math.max(left.rows, right.rows), spread: (id) => left.spread(id) ?? right.spread(id) };
}

export function matchingOf(
  left: Estimate,
  right: Estimate,
  { keys, residual }: { keys: readonly JoinKey[]; residual: readonly Expr[] },
): Matching {
  const spreads = keys.map((key): KeySpreads => [spreadOf(key.left, left), spreadOf(key.right, right)]);
  const domain = keyDomain(spreads);
  const both = sideBySide(left, right);
  const passing = residual.reduce((share, predicate) => share * selectivity(predicate, both), 1);
  const foundIn = ({ rows }: Estimate, side: 0 | 1): number => {
    const combinations = spreads.reduce((product, key) => product * key[side].distinct, 1);
    const distinct = Math.min(rows, combinations, domain);
    return (distinct / domain) * (1 - (1 - passing) ** (rows / distinct));
  };
  return { pairs: passing / domain, left: foundIn(right, 1), right: foundIn(left, 0) };
}

export function joinRows(type: JoinType, left: number, right: number, matching: Matching): number {
  const pairs = left * right * matching.pairs;
  switch (type) {
    case 'inner':
      return pairs;
    case 'left':
      return Math.max(left, pairs + left * (1 - matching.left));
    case 'right':
      return Math.max(right, pairs + right * (1 - matching.right));
    case 'full':
      return Math.max(left, right, pairs + left * (1 - matching.left) + right * (1 - matching.right));
    case 'semi':
      return left * matching.left;
    case 'anti':
      return left * Math.max(LEAST_UNMATCHED, 1 - matching.left);
    case 'rightSemi':
      return right * matching.right;
    case 'rightAnti':
      return right * Math.max(LEAST_UNMATCHED, 1 - matching.right);
    case 'mark':
    case 'single':
      return left;
  }
}

/** Keeps an estimate at one row or more, and its products with others finite. */
export function plausibleRows(rows: number): number {
  return Math.min(1e100, Math.max(1, rows));
}
