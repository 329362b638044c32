/** The values to which predicates confine a column. An answer may hold too many, but never too few. */
import { asConstantComparison } from '../../optimize/index.ts';
import {
  type Cast,
  type ColumnRef,
  type Comparison,
  type Datum,
  type Expr,
  isIntegerOrDecimal,
  type Range,
  rangeIntersection,
  rangeOfType,
  scaleOf,
  signedRange,
} from '../../plan/index.ts';

export interface Allowed {
  /** Of an exact type. They ascend, and share no value. */
  readonly ranges: readonly Range[];
  /** Of any other type. Each stands for all that are equal to it, as 0.0 does for -0.0. */
  readonly others: readonly Datum[];
  readonly hasNull: boolean;
}

const EVERY_EXACT = signedRange(128);

/** Undefined when the predicates allow anything. The column is known to lie `within` a range, if one is given. */
export function allowedValues(
  predicates: readonly Expr[],
  column: ColumnRef,
  within = rangeOfType(column.type),
): Allowed | undefined {
  const allowed = allowedByAll(predicates, column);
  return allowed && within ? { ...allowed, ranges: commonRanges(allowed.ranges, [within]) } : allowed;
}

export function overlaps(ranges: readonly Range[], { min, max }: Range): boolean {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ranges[middle].max < min) low = middle + 1;
    else high = middle;
  }
  return low < ranges.length && ranges[low].min <= max;
}

function allowedByAll(predicates: readonly Expr[], column: ColumnRef): Allowed | undefined {
  const limits = predicates.flatMap((predicate) => allowedBy(predicate, column) ?? []);
  return limits.length === 0 ? undefined : intersection(limits);
}

function allowedBy(predicate: Expr, column: ColumnRef): Allowed | undefined {
  switch (predicate.kind) {
    case 'and':
      return allowedByAll(predicate.args, column);
    case 'or': {
      const branches: Allowed[] = [];
      for (const branch of predicate.args) {
        const allowed = allowedBy(branch, column);
        if (allowed === undefined) return undefined;
        branches.push(allowed);
      }
      return union(branches);
    }
    case 'isNull':
      return through(predicate.args[0], column, () => oneOf([], true));
    case 'in':
      return through(predicate.args[0], column, () => oneOf(predicate.values, false));
    default: {
      const test = asConstantComparison(predicate);
      return test && through(test.operand, column, () => compared(test.op, test.constant.value));
    }
  }
}

function oneOf(values: readonly Datum[], hasNull: boolean): Allowed {
  const exact = values.filter((value) => typeof value === 'bigint');
  const others = values.filter((value) => value !== null && typeof value !== 'bigint');
  return { ranges: merged(exact.map((value) => ({ min: value, max: value }))), others, hasNull };
}

function compared(op: Comparison, value: Datum): Allowed | undefined {
  if (op === '=' || op === 'is') return oneOf([value], op === 'is' && value === null);
  if (typeof value !== 'bigint') return undefined;
  const below = { ...EVERY_EXACT, max: op === '<=' ? value : value - 1n };
  const above = { ...EVERY_EXACT, min: op === '>=' ? value : value + 1n };
  const ranges = op === '<' || op === '<=' ? [below] : op === '>' || op === '>=' ? [above] : [below, above];
  return { ranges: merged(ranges), others: [], hasNull: op === 'is not' };
}

/** What a limit on `operand` says of the column, if the operand is that column or a cast of it. */
function through(operand: Expr, column: ColumnRef, limit: () => Allowed | undefined): Allowed | undefined {
  if (operand.kind === 'column') return operand.id === column.id ? limit() : undefined;
  if (operand.kind !== 'cast') return undefined;
  return through(operand.args[0], column, () => {
    const allowed = limit();
    return allowed && beforeCast(operand, allowed);
  });
}

function beforeCast(
  { args: [{ type: from }], type: to, orNull }: Cast,
  allowed: Allowed,
): Allowed | undefined {
  if (orNull && allowed.hasNull) return undefined;
  if (from.kind === 'integer' && to.kind === 'float')
    return asIntegers(allowed, to.bits === 32 ? 2 ** 24 : 2 ** 53);
  if (from.kind === 'float' && to.kind === 'float') return from.bits <= to.bits ? allowed : undefined;
  if (!isIntegerOrDecimal(from) || !isIntegerOrDecimal(to) || scaleOf(to) < scaleOf(from)) return undefined;
  const factor = 10n ** BigInt(scaleOf(to) - scaleOf(from));
  const floor = (value: bigint): bigint => value / factor - (value % factor < 0n ? 1n : 0n);
  const ranges = allowed.ranges.map(({ min, max }) => ({ min: -floor(-min), max: floor(max) }));
  return { ...allowed, ranges: merged(ranges) };
}

/** From `limit` on, several integers round to one float. */
function asIntegers({ others, hasNull }: Allowed, limit: number): Allowed | undefined {
  const numbers = others.map(Number);
  if (numbers.some((number) => Math.abs(number) >= limit)) return undefined;
  return oneOf(numbers.filter((number) => Number.isInteger(number)).map(BigInt), hasNull);
}

function union(sets: readonly Allowed[]): Allowed {
  return {
    ranges: merged(sets.flatMap(({ ranges }) => ranges)),
    others: sets.flatMap(({ others }) => others),
    hasNull: sets.some(({ hasNull }) => hasNull),
  };
}

/** By halves, so that thousands of `<>` take no quadratic time. */
function intersection(sets: readonly Allowed[]): Allowed {
  if (sets.length === 1) return sets[0];
  const half = sets.length >>> 1;
  const [a, b] = [intersection(sets.slice(0, half)), intersection(sets.slice(half))];
  return {
    ranges: commonRanges(a.ranges, b.ranges),
    // Only SQL knows which of these are equal, and either list is a true answer.
    others: a.others.length <= b.others.length ? a.others : b.others,
    hasNull: a.hasNull && b.hasNull,
  };
}

function commonRanges(a: readonly Range[], b: readonly Range[]): Range[] {
  const common: Range[] = [];
  for (let [i, j] = [0, 0]; i < a.length && j < b.length; ) {
    const shared = rangeIntersection(a[i], b[j]);
    if (shared !== undefined) common.push(shared);
    if (a[i].max < b[j].max) i++;
    else j++;
  }
  return common;
}

/** Sorts them, drops the empty ones, and joins those that overlap. */
function merged(ranges: readonly Range[]): Range[] {
  const sorted = ranges
    .filter(({ min, max }) => min <= max)
    .sort((a, b) => (a.min < b.min ? -1 : Number(a.min > b.min)));
  const result: Range[] = [];
  for (const range of sorted) {
    const last = result.at(-1);
    if (last === undefined || last.max < range.min) result.push(range);
    else if (last.max < range.max) result[result.length - 1] = { min: last.min, max: range.max };
  }
  return result;
}
