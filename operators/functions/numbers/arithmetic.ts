/** The arithmetic operators. What they do to dates and intervals is in `time-arithmetic.ts`. */
import {
  asDecimal,
  BIGINT,
  commonTypeOf,
  type DecimalType,
  DOUBLE,
  decimal,
  type Expr,
  MAX_PRECISION,
  type Resolution,
  SqlError,
  type SqlType,
  sameType,
} from '../../../planner/index.ts';
import { type Emitter, type ExactValue, expect, type Value } from '../../values/index.ts';
import { F64, hostRoutine } from '../../wasm/index.ts';
import { emitCast } from '../casts/index.ts';
import {
  allOfType,
  CAN_FAIL,
  type CallSite,
  type Emit,
  floatValue,
  type Overload,
  resultLimit,
  scalar,
  takesExact,
  takesFloats,
} from '../overloads.ts';
import { TIME_DIFFERENCES, TIME_PRODUCTS, TIME_QUOTIENTS, TIME_SUMS } from '../time/time-arithmetic.ts';
import {
  checkedAdd,
  checkedMultiply,
  checkedNegate,
  checkedSubtract,
  type Division,
  divideExact,
  isEqualTo,
  knownWithin,
} from '../wide.ts';

type ExactEmit = Emit<readonly ExactValue[]>;

/** The digits of a decimal that 64 bits hold. */
const NARROW_PRECISION = 18;

function integerType(args: readonly Expr[]): SqlType | undefined {
  const type = commonTypeOf(args);
  if (type?.kind === 'null') return BIGINT;
  if (type?.kind !== 'integer') return undefined;
  // Signed and unsigned, where neither holds the other, meet in BIGINT at least.
  return type.bits < 64 && !args.some((arg) => sameType(arg.type, type)) ? BIGINT : type;
}

export function takesIntegers(count: number, emit: ExactEmit): Overload {
  const resolve = (args: readonly Expr[]): Resolution | undefined => {
    const type = integerType(args);
    return type && allOfType(args, type);
  };
  return takesExact(new Array<string>(count).fill('INTEGER'), resolve, emit);
}

/** For one exact number, whose type the result keeps. */
export function keepsExactType(emit: ExactEmit): Overload {
  const resolve = (args: readonly Expr[]): Resolution => allOfType(args, integerType(args) ?? args[0].type);
  return takesExact(['INTEGER or DECIMAL'], resolve, emit);
}

function takesDecimals(resolve: (a: DecimalType, b: DecimalType) => Resolution, emit: ExactEmit): Overload {
  const resolveArgs = (args: readonly Expr[]): Resolution | undefined => {
    const known = args.find(({ type }) => type.kind === 'decimal')?.type;
    if (known?.kind !== 'decimal') return undefined;
    const [a, b] = args.map(({ type }) =>
      type.kind === 'integer' || type.kind === 'decimal' ? asDecimal(type) : known,
    );
    return resolve(a, b);
  };
  return takesExact(['DECIMAL', 'DECIMAL'], resolveArgs, emit);
}

/** The precision that holds both at the finer scale. It may be more than any decimal has. */
function aligned(a: DecimalType, b: DecimalType): DecimalType {
  const scale = Math.max(a.scale, b.scale);
  return decimal(Math.max(a.precision - a.scale, b.precision - b.scale) + scale, scale);
}

function resolveSum(a: DecimalType, b: DecimalType): Resolution {
  const { precision, scale } = aligned(a, b);
  const type = decimal(Math.min(precision + 1, MAX_PRECISION), scale);
  return { parameters: [type, type], returns: type };
}

/** A product of narrow decimals stays narrow, and so may overflow. */
function resolveProduct(a: DecimalType, b: DecimalType): Resolution {
  const scale = a.scale + b.scale;
  if (scale > MAX_PRECISION) {
    throw new SqlError(
      'DATA_ERROR',
      `A product needs ${scale} decimal places; the most is ${MAX_PRECISION}`,
      {
        hint: 'Cast an operand to DOUBLE, or to a DECIMAL with fewer places.',
      },
    );
  }
  const isNarrow = Math.max(a.precision, b.precision) <= NARROW_PRECISION && scale < NARROW_PRECISION;
  const precision = Math.min(a.precision + b.precision, isNarrow ? NARROW_PRECISION : MAX_PRECISION);
  return { parameters: [a, b], returns: decimal(precision, scale) };
}

/** Decimals too far apart to align are left to DOUBLE. */
function resolveRemainder(a: DecimalType, b: DecimalType): Resolution {
  const type = aligned(a, b);
  if (type.precision > MAX_PRECISION) return { parameters: [a, b], returns: DOUBLE };
  return { parameters: [type, type], returns: type };
}

function checked(operation: typeof checkedAdd): ExactEmit {
  return ({ f }, [a, b], call) => call.checks.passed(operation(f, a, b, resultLimit(call)));
}

function divide({ f }: Emitter, [a, b]: readonly ExactValue[], call: CallSite): Division {
  const limit = resultLimit(call);
  call.checks.refuse(isEqualTo(b, 0n), 'Division by zero');
  const [isLeast, isMinusOne] = [isEqualTo(a, limit.min), isEqualTo(b, -1n)];
  if (-limit.min > limit.max) call.checks.refuseOverflow(isLeast && isMinusOne?.and(isLeast));
  const { quotient, remainder } = divideExact(f, a, b);
  return { quotient: knownWithin(quotient, limit), remainder };
}

const floatRemainder = hostRoutine('floatRemainder', [F64, F64], [F64], (a, b) => a % b);

function remainder(e: Emitter, args: readonly ExactValue[], call: CallSite): Value {
  if (call.type.kind !== 'float') return divide(e, args, call).remainder;
  call.checks.refuse(isEqualTo(args[1], 0n), 'Division by zero');
  const [a, b] = args.map((arg, at) => expect('float', emitCast(e, arg, call.args[at].type, DOUBLE, false)));
  return floatValue(e, e.f.call(floatRemainder, a.number, b.number)[0]);
}

const PLUS = [
  takesIntegers(2, checked(checkedAdd)),
  takesDecimals(resolveSum, checked(checkedAdd)),
  takesFloats(2, (_, [a, b]) => a.add(b)),
  keepsExactType((_, [a]) => a),
  takesFloats(1, (_, [a]) => a),
  ...TIME_SUMS,
];

const MINUS = [
  takesIntegers(2, checked(checkedSubtract)),
  takesDecimals(resolveSum, checked(checkedSubtract)),
  takesFloats(2, (_, [a, b]) => a.sub(b)),
  keepsExactType(({ f }, [a], call) => call.checks.passed(checkedNegate(f, a, resultLimit(call)))),
  takesFloats(1, (_, [a]) => a.neg()),
  ...TIME_DIFFERENCES,
];

const TIMES = [
  takesIntegers(2, checked(checkedMultiply)),
  takesDecimals(resolveProduct, checked(checkedMultiply)),
  takesFloats(2, (_, [a, b]) => a.mul(b)),
  ...TIME_PRODUCTS,
];

const INTEGER_DIVIDE = [
  takesIntegers(2, (e, args, call) => divide(e, args, call).quotient),
  takesFloats(2, (_, [a, b], { checks }) => {
    checks.refuse(b.eq(0), 'Division by zero');
    return a.div(b);
  }),
];

const REMAINDER = [
  takesIntegers(2, remainder),
  takesDecimals(resolveRemainder, remainder),
  takesFloats(2, ({ f }, [a, b]) => f.call(floatRemainder, a, b)[0]),
];

/** For a FLOAT, each step is rounded to one. */
function flooredQuotient(e: Emitter, [a, b]: readonly F64[], { type }: CallSite): F64 {
  return floatValue(e, a.div(b), type).number.floor();
}

function flooredRemainder(e: Emitter, [a, b]: readonly F64[], call: CallSite): F64 {
  return a.sub(floatValue(e, b.mul(flooredQuotient(e, [a, b], call)), call.type).number);
}

export const ARITHMETIC_FUNCTIONS = [
  scalar('+', PLUS, {
    ...CAN_FAIL,
    aliases: ['add'],
    about: 'The sum. Integers give the wider type, and decimals the finer scale and one more digit.',
    example: ['1.5 + 0.25', '1.75'],
  }),
  scalar('-', MINUS, {
    ...CAN_FAIL,
    aliases: ['subtract'],
    about: 'The difference, of the type that `+` gives, or the negation.',
    example: ['1.5 - 2', '-0.5'],
  }),
  scalar('*', TIMES, {
    ...CAN_FAIL,
    aliases: ['multiply'],
    about:
      'The product. Integers give the wider type. For decimals the scales add, and so do the precisions.',
    example: ['1.5 * 0.25', '0.375'],
  }),
  scalar('/', [takesFloats(2, (_, [a, b]) => a.div(b)), ...TIME_QUOTIENTS], {
    ...CAN_FAIL,
    about: 'The quotient, as a `DOUBLE` even for integers and decimals.',
    example: ['7 / 2', '3.5'],
  }),
  scalar('//', INTEGER_DIVIDE, {
    ...CAN_FAIL,
    aliases: ['divide'],
    about: 'The quotient of integers, truncated toward zero. For other numbers it is not truncated.',
    example: ['-7 // 2', '-3'],
  }),
  scalar('%', REMAINDER, {
    ...CAN_FAIL,
    aliases: ['mod'],
    about: "The remainder, which has the dividend's sign.",
    example: ['-7 % 2', '-1'],
  }),
  scalar('fdiv', [takesFloats(2, flooredQuotient)], {
    about: 'The quotient, rounded down.',
    example: ['fdiv(-7, 2)', '-4.0'],
  }),
  scalar('fmod', [takesFloats(2, flooredRemainder)], {
    about: "What `fdiv` leaves, which has the divisor's sign.",
    example: ['fmod(-7, 2)', '1.0'],
  }),
];
