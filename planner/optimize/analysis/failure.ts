/**
 * Whether an expression can raise an error. `canFail` must say so of all arithmetic; with the ranges
 * that tables promise, most of it is proved safe, and may then run on any row of its inputs.
 */
import {
  type Call,
  type Cast,
  callCanFail,
  canFail,
  constant,
  type Expr,
  isIntegerOrDecimal,
  isInterval,
  MICROS_A_DAY,
  outputsOf,
  type Plan,
  type Range,
  rangeContains,
  rangeOfType,
  type SqlType,
  scaleOf,
} from '../../plan/index.ts';
import { columnFact } from './column-fact.ts';

/** Ten thousand years, either side of 1970 or as a step, are far inside what dates and timestamps hold. */
const ORDINARY_DAYS = 3_650_000n;

/** A trillion values of this size add up to 38 digits. */
const SUMMABLE = 10n ** 26n;

export function mayFail(expr: Expr, inputs: readonly Plan[]): boolean {
  if (expr.args.some((arg) => mayFail(arg, inputs))) return true;
  if (expr.kind === 'call') return callCanFail(expr) && !isSafeCall(expr, inputs);
  return expr.kind === 'cast' && !isSafeCast(expr, inputs);
}

/** Whether a total of its values could be too large for any type. */
export function sumMayOverflow(expr: Expr, inputs: readonly Plan[]): boolean {
  if (expr.type.kind === 'float') return false;
  const range = rangeOf(expr, inputs);
  return range === undefined || !rangeContains({ min: -SUMMABLE, max: SUMMABLE }, range);
}

function isSafeCall(call: Call, inputs: readonly Plan[]): boolean {
  const { fn, args, type } = call;
  const [left, right] = args;
  switch (fn.name) {
    case '+':
    case '-':
    case '*':
      if (type.kind === 'timestamp') return isOrdinaryTime(left, inputs) && isOrdinaryStep(right);
      return type.kind === 'float' || fits(arithmeticRange(call, inputs), type);
    case '/':
    case 'abs':
    case 'round':
      return type.kind === 'float';
    case '//':
    case '%':
      return right.kind === 'constant' && Number(right.value) >= 1;
    case 'date_trunc':
    case 'date_diff':
      return left.kind === 'constant' && args.slice(1).every((time) => isOrdinaryTime(time, inputs));
    default:
      return false;
  }
}

function isSafeCast(cast: Cast, inputs: readonly Plan[]): boolean {
  const [operand] = cast.args;
  if (!canFail({ ...cast, args: [constant(null, operand.type)] })) return true;
  const [from, to] = [operand.type.kind, cast.type.kind];
  if (from === 'timestamp') return to === 'date' || to === 'timestamp';
  if (from === 'date') return to === 'timestamp' && isOrdinaryTime(operand, inputs);
  if (from === 'boolean') return to === 'integer' || to === 'float';
  if (from === 'float') return cast.type.kind === 'float' && cast.type.bits === 64;
  return fits(castRange(cast, inputs), cast.type);
}

function isOrdinaryTime(expr: Expr, inputs: readonly Plan[]): boolean {
  const range = rangeOf(expr, inputs);
  const limit = expr.type.kind === 'date' ? ORDINARY_DAYS : ORDINARY_DAYS * MICROS_A_DAY;
  return range !== undefined && rangeContains({ min: -limit, max: limit }, range);
}

function isOrdinaryStep(expr: Expr): boolean {
  if (expr.kind !== 'constant' || !isInterval(expr.value)) return false;
  const { months, days, micros } = expr.value;
  return Math.abs(months) * 31 + Math.abs(days) + Math.abs(Number(micros / MICROS_A_DAY)) < ORDINARY_DAYS;
}

function fits(range: Range | undefined, type: SqlType): boolean {
  const limits = type.kind === 'date' ? { min: -ORDINARY_DAYS, max: ORDINARY_DAYS } : rangeOfType(type);
  return range !== undefined && limits !== undefined && rangeContains(limits, range);
}

/** Filters do not narrow it, so it holds wherever the expression is moved. */
function rangeOf(expr: Expr, inputs: readonly Plan[]): Range | undefined {
  let range: Range | undefined;
  if (expr.kind === 'column') range = columnRange(expr.id, inputs);
  else if (expr.kind === 'cast') range = castRange(expr, inputs);
  else if (expr.kind === 'call') range = arithmeticRange(expr, inputs);
  else if (expr.kind === 'constant' && typeof expr.value === 'bigint') {
    range = { min: expr.value, max: expr.value };
  }
  // What lies outside the type has failed already.
  return fits(range, expr.type) ? range : rangeOfType(expr.type);
}

const columnRange = columnFact((plan, position): Range | undefined => {
  switch (plan.kind) {
    case 'scan':
      return plan.table.columns[plan.columns[position].index].statistics.range;
    case 'project':
      return rangeOf(plan.assignments[position].expr, plan.inputs);
    case 'aggregate':
      return position < plan.groups.length ? rangeOf(plan.groups[position].expr, plan.inputs) : undefined;
    case 'union':
      return undefined;
    default:
      return columnRange(outputsOf(plan)[position].id, plan.inputs);
  }
});

/** What one unit of `from` is in units of `to`, if the cast between them only multiplies, at least in UTC. */
export function castFactor(from: SqlType, to: SqlType): bigint | undefined {
  if (to.kind === 'timestamp' && from.kind === 'date') return MICROS_A_DAY;
  if (to.kind === 'timestamp' && from.kind === 'timestamp') return 1n;
  const shift = scaleOf(to) - scaleOf(from);
  return isIntegerOrDecimal(from) && isIntegerOrDecimal(to) && shift >= 0 ? 10n ** BigInt(shift) : undefined;
}

function castRange({ args: [operand], type }: Cast, inputs: readonly Plan[]): Range | undefined {
  const factor = castFactor(operand.type, type);
  if (factor === undefined) return undefined;
  const range = rangeOf(operand, inputs);
  return range && { min: range.min * factor, max: range.max * factor };
}

/** The range of a sum, difference or product whose result needs no rescaling. */
function arithmeticRange({ fn, args, type }: Call, inputs: readonly Plan[]): Range | undefined {
  const isPlainNumber = ['integer', 'decimal', 'date'].includes(type.kind);
  if (args.length !== 2 || !['+', '-', '*'].includes(fn.name) || !isPlainNumber) return undefined;
  const [a, b] = args.map((arg) => rangeOf(arg, inputs));
  if (a === undefined || b === undefined) return undefined;
  const [left, right] = args.map((arg) => scaleOf(arg.type));
  if (fn.name === '*') {
    if (left + right !== scaleOf(type)) return undefined;
    const corners = [a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max];
    corners.sort((x, y) => Number(x - y));
    return { min: corners[0], max: corners[3] };
  }
  if (left !== scaleOf(type) || right !== left) return undefined;
  if (fn.name === '+') return { min: a.min + b.min, max: a.max + b.max };
  return { min: a.min - b.max, max: a.max - b.min };
}
