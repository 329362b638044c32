import { type ColumnRef, type Expr, MIRRORED, type Range, underlyingColumn } from '../../planner/index.ts';
import { INT128_RANGE } from '../memory/index.ts';

interface Confinement {
  readonly column: ColumnRef;
  /** Empty when `min` is above `max`. */
  readonly range: Range;
}

/** The range that a comparison of an exact column with a constant confines it to: no more and no less. */
export function comparedBounds(predicate: Expr): Confinement | undefined {
  if (predicate.kind !== 'compare') return undefined;
  const isMirrored = predicate.args[0].kind === 'constant';
  const [operand, limit] = isMirrored ? predicate.args.toReversed() : predicate.args;
  const column = underlyingColumn(operand);
  if (column === undefined || limit.kind !== 'constant' || typeof limit.value !== 'bigint') return undefined;
  const { min, max } = INT128_RANGE;
  switch (isMirrored ? MIRRORED[predicate.op] : predicate.op) {
    case '=':
      return { column, range: { min: limit.value, max: limit.value } };
    case '<':
      return { column, range: { min, max: limit.value - 1n } };
    case '<=':
      return { column, range: { min, max: limit.value } };
    case '>':
      return { column, range: { min: limit.value + 1n, max } };
    case '>=':
      return { column, range: { min: limit.value, max } };
    default:
      return undefined;
  }
}

/** A range outside which the predicate cannot hold. */
export function impliedBounds(predicate: Expr): Confinement | undefined {
  if (predicate.kind !== 'in') return comparedBounds(predicate);
  const column = underlyingColumn(predicate.args[0]);
  const values = predicate.values.filter((value) => typeof value === 'bigint');
  if (column === undefined || values.length === 0) return undefined;
  const min = values.reduce((a, b) => (a < b ? a : b));
  const max = values.reduce((a, b) => (a > b ? a : b));
  return { column, range: { min, max } };
}
