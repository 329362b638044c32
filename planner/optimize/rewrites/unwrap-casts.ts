/**
 * Converts the constant in place of the column: `CAST(day AS TIMESTAMP) < '2024-03-01 12:00'` becomes
 * `day <= '2024-03-01'`, which a scan can check against its minimum and maximum. Taking the date or the
 * year of a time is undone likewise.
 */
import {
  and,
  type Cast,
  type Comparison,
  compare,
  constant,
  type Expr,
  type InList,
  isVolatile,
  MICROS_A_DAY,
  or,
  type Plan,
  rangeOfType,
  rewriteExpr,
  type SqlType,
  someExpr,
} from '../../plan/index.ts';
import { castFactor } from '../analysis/failure.ts';
import { asConstantComparison, asKeyword } from '../analysis/predicates.ts';
import { type Context, rewriteExpressions } from '../rewrite.ts';

/** Timestamps this close to 1970 are far from overflow, also a day later. */
const SAFE_MICROS = 2n ** 62n;

export function unwrapCasts(plan: Plan, { timeZone }: Context): Plan {
  const rule = (expr: Expr): Expr => (timeZone === 'UTC' || !comparesZoned(expr) ? unwrap(expr) : expr);
  return rewriteExpressions(plan, (expr) => rewriteExpr(expr, rule));
}

/** Outside UTC, an instant is not a multiple of its day, and its clock may even run backwards. */
function comparesZoned(expr: Expr): boolean {
  if (expr.kind !== 'compare' && expr.kind !== 'in') return false;
  return someExpr(expr, ({ type }) => type.kind === 'timestamp' && type.zoned);
}

function unwrap(expr: Expr): Expr {
  if (expr.kind === 'in') return unwrapList(expr);
  const comparison = asConstantComparison(expr);
  if (comparison === undefined) return expr;
  const { operand, op } = comparison;
  const { value } = comparison.constant;
  if (typeof value !== 'bigint') return expr;
  const dated = yearOperand(operand);
  if (dated !== undefined) return withinYear(dated, op, Number(value)) ?? expr;
  if (operand.kind !== 'cast' || operand.orNull) return expr;
  const [inner] = operand.args;
  const isTruncation = operand.type.kind === 'date' && inner.type.kind === 'timestamp';
  return (isTruncation ? withinDays(inner, op, value, value + 1n) : unscaled(operand, op, value)) ?? expr;
}

/** The `x` of `year(x)` or `date_part('year', x)`. */
function yearOperand(expr: Expr): Expr | undefined {
  if (expr.kind !== 'call') return undefined;
  const [first, second] = expr.args;
  const isYearPart = expr.fn.name === 'date_part' && asKeyword(first) === 'year';
  const time = expr.fn.name === 'year' ? first : isYearPart ? second : undefined;
  return time?.type.kind === 'date' || time?.type.kind === 'timestamp' ? time : undefined;
}

function withinYear(time: Expr, op: Comparison, year: number): Expr | undefined {
  if (year < 1000 || year > 9999) return undefined;
  const firstDay = (of: number): bigint => (BigInt(Date.UTC(of, 0)) * 1000n) / MICROS_A_DAY;
  return withinDays(time, op, firstDay(year), firstDay(year + 1));
}

function holds(type: SqlType, value: bigint): boolean {
  const range = type.kind === 'timestamp' ? { min: -SAFE_MICROS, max: SAFE_MICROS } : rangeOfType(type);
  return range !== undefined && range.min <= value && value <= range.max;
}

/** The factor of a cast that loses nothing, and that fails for no number. */
function losslessFactor({ args: [{ type: from }], type: to, orNull }: Cast): bigint | undefined {
  const factor = castFactor(from, to);
  const range = rangeOfType(from);
  if (factor === undefined || range === undefined || orNull) return undefined;
  return to.kind === 'timestamp' || (holds(to, range.min * factor) && holds(to, range.max * factor))
    ? factor
    : undefined;
}

function unscaled(cast: Cast, op: Comparison, value: bigint): Expr | undefined {
  const [operand] = cast.args;
  const factor = losslessFactor(cast);
  if (factor === undefined || !holds(cast.type, value)) return undefined;
  const remainder = ((value % factor) + factor) % factor;
  const floor = (value - remainder) / factor;
  if (!holds(operand.type, floor)) return undefined;
  const against = (exact: Comparison): Expr => unwrap(compare(exact, operand, constant(floor, operand.type)));
  if (remainder === 0n) return against(op);
  if (op === '<' || op === '<=') return against('<=');
  return op === '>' || op === '>=' ? against('>') : undefined;
}

/** Compares a time with the whole of a period, from the day `first` up to the day `next`. */
function withinDays(time: Expr, op: Comparison, first: bigint, next: bigint): Expr | undefined {
  const unit = time.type.kind === 'date' ? 1n : MICROS_A_DAY;
  if (!holds(time.type, first * unit) || isVolatile(time)) return undefined;
  const [start, end] = [first, next].map((days) => constant(days * unit, time.type));
  switch (op) {
    case '<':
    case '>=':
      return compare(op, time, start);
    case '<=':
      return compare('<', time, end);
    case '>':
      return compare('>=', time, end);
    case '=':
      return and([compare('>=', time, start), compare('<', time, end)]);
    case '<>':
      return or([compare('<', time, start), compare('>=', time, end)]);
    default:
      return undefined;
  }
}

function unwrapList(list: InList): Expr {
  const [cast] = list.args;
  const factor = cast.kind === 'cast' ? losslessFactor(cast) : undefined;
  if (factor === undefined) return list;
  const [operand] = cast.args;
  const values: (bigint | null)[] = [];
  for (const value of list.values) {
    if (value === null) values.push(null);
    else if (typeof value !== 'bigint' || !holds(cast.type, value)) return list;
    else if (value % factor === 0n && holds(operand.type, value / factor)) values.push(value / factor);
  }
  return values.length === 0 ? list : unwrapList({ ...list, args: [operand], values });
}
