/** Scalar functions and operators, and the few forms that look like functions but are not. */
import { required } from '../errors.ts';
import {
  BIGINT,
  type Constant,
  constant,
  DATE,
  DOUBLE,
  type Expr,
  INTEGER,
  isNumeric,
  not,
  type Resolution,
  type ScalarSignature,
  TIMESTAMP,
  TIMESTAMPTZ,
  typeName,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { FunctionCall, IntervalOf, Operator, Position } from '../sql/syntax.ts';
import { bindAggregate } from './aggregates.ts';
import { type Context, counted, invalid, locating } from './context.ts';
import { asCondition, comparison, convert, unify } from './conversion.ts';
import { bindExpression, choice } from './expressions.ts';
import { MISSING_FUNCTIONS } from './missing-functions.ts';
import type { Scope } from './scope.ts';
import { shared } from './subqueries.ts';
import { didYouMean } from './suggest.ts';

const MICROS_PER_DAY = 86_400_000_000n;

const INFIX_FUNCTIONS: Partial<Record<string, string>> = {
  '^': 'pow',
  '**': 'pow',
  '~': 'regexp_full_match',
  '~~': 'like',
  '~~*': 'ilike',
  '^@': 'starts_with',
};

interface SpecialForm {
  /** Undefined for one or more. */
  readonly arity?: number;
  readonly bind: (scope: Scope, args: Expr[], at: Position) => Expr;
}

const SPECIAL_FORMS = new Map<string, SpecialForm>([
  ['coalesce', { bind: coalesce }],
  ['ifnull', { arity: 2, bind: coalesce }],
  ['nullif', { arity: 2, bind: nullIf }],
  ['if', { arity: 3, bind: ifThenElse }],
]);

const CLOCK_FUNCTIONS = new Map([
  ['now', 'current_timestamp'],
  ['get_current_timestamp', 'current_timestamp'],
  ['transaction_timestamp', 'current_timestamp'],
  ['current_localtimestamp', 'localtimestamp'],
  ['today', 'current_date'],
  ['current_date', 'current_date'],
]);

export function clockKeyword({ options }: Context, keyword: string): Constant | undefined {
  const { now } = options;
  if (keyword === 'current_timestamp') return constant(now, TIMESTAMPTZ);
  if (keyword === 'localtimestamp') return constant(now, TIMESTAMP);
  if (keyword !== 'current_date') return undefined;
  return constant(now / MICROS_PER_DAY - (now % MICROS_PER_DAY < 0n ? 1n : 0n), DATE);
}

export function bindCall(scope: Scope, syntax: FunctionCall): Expr {
  const { context } = scope;
  const { name, at } = syntax;
  const aggregate = context.functions.aggregate(name === 'count_star' ? 'count' : name);
  if (aggregate !== undefined) return bindAggregate(scope, aggregate, syntax);

  const form = specialForm(name);
  if (form === undefined && context.functions.scalar(name) === undefined)
    throw unknownFunction(context, name, at);
  if (syntax.distinct || syntax.filter) {
    throw invalid(
      `${syntax.distinct ? 'DISTINCT' : 'FILTER'} needs an aggregate, and ${name} is not one`,
      at,
    );
  }
  const args = syntax.args.map((arg) => bindExpression(scope, arg));
  if (form === undefined) return callFunction(context, name, args, at);
  if (form.arity === undefined ? args.length === 0 : args.length !== form.arity) {
    const wanted = form.arity === undefined ? 'at least 1 argument' : counted(form.arity, 'argument');
    throw invalid(`${name} takes ${wanted}`, at);
  }
  return form.bind(scope, args, at);
}

function specialForm(name: string): SpecialForm | undefined {
  const keyword = CLOCK_FUNCTIONS.get(name);
  if (keyword === undefined) return SPECIAL_FORMS.get(name);
  return { arity: 0, bind: ({ context }) => required(clockKeyword(context, keyword), keyword) };
}

function unknownFunction({ functions }: Context, name: string, at: Position): Error {
  if (MISSING_FUNCTIONS.has(name)) return notSupported(`The function ${name}`, at);
  const names = [...functions.names(), ...SPECIAL_FORMS.keys(), ...CLOCK_FUNCTIONS.keys()];
  return invalid(`Function "${name}" does not exist`, at, didYouMean(name, names));
}

function callFunction(context: Context, name: string, args: readonly Expr[], at: Position): Expr {
  const fn = context.functions.scalar(name);
  if (fn === undefined) throw notSupported(`The ${/^\w/.test(name) ? 'function' : 'operator'} ${name}`, at);
  if (fn.volatile) context.volatileCalls++;
  const resolved = resolveCall(context, fn, args, at);
  return { kind: 'call', fn, type: resolved.returns, args: resolved.args };
}

/** Chooses a form of the function, and casts the arguments to it. */
export function resolveCall(
  context: Context,
  fn: Pick<ScalarSignature, 'name' | 'forms' | 'resolve'>,
  args: readonly Expr[],
  at: Position,
): Pick<Resolution, 'returns'> & { args: Expr[] } {
  const resolution = locating(at, () => fn.resolve(args));
  if (resolution === undefined) {
    const types = args.map(({ type }) => typeName(type)).join(', ');
    const what = /^\w/.test(fn.name) ? 'Function' : 'Operator';
    throw invalid(`${what} ${fn.name} does not take (${types})`, at, `It has ${fn.forms.join(', ')}.`);
  }
  const { parameters, returns } = resolution;
  return { returns, args: args.map((arg, index) => convert(context, arg, parameters[index], at)) };
}

export function bindOperator(scope: Scope, { symbol, args: operands, at }: Operator): Expr {
  const { context } = scope;
  const args = operands.map((operand) => bindExpression(scope, operand));
  if (symbol === '+' && args.length === 1) {
    const [{ type }] = args;
    if (isNumeric(type) || type.kind === 'null') return args[0];
    throw invalid(`Operator + does not take (${typeName(type)})`, at);
  }
  if (symbol === '/' && context.options.integerDivision) return callFunction(context, '//', args, at);
  const negated = symbol.startsWith('!');
  const positive = negated ? symbol.slice(1) : symbol;
  const name = args.length === 1 ? positive : (INFIX_FUNCTIONS[positive] ?? positive);
  const call = callFunction(context, name, args, at);
  return negated ? not(call) : call;
}

/** `INTERVAL n DAY` is `to_days(n)`. Only seconds and milliseconds keep a fraction. */
export function bindInterval(scope: Scope, { amount, unit, at }: IntervalOf): Expr {
  const { context } = scope;
  let count = bindExpression(scope, amount);
  if (count.kind === 'constant' && typeof count.value === 'string' && /^-?\d{1,9}$/.test(count.value)) {
    count = constant(BigInt(count.value), INTEGER);
  }
  let type = DOUBLE;
  if (unit !== 'seconds' && unit !== 'milliseconds') {
    type = ['hours', 'minutes', 'microseconds'].includes(unit) ? BIGINT : INTEGER;
    if (count.type.kind !== 'integer')
      count = callFunction(context, 'trunc', [convert(context, count, DOUBLE, at)], at);
  }
  return callFunction(context, `to_${unit}`, [convert(context, count, type, at)], at);
}

function coalesce({ context }: Scope, alternatives: Expr[], at: Position): Expr {
  const args = unify(context, alternatives, 'COALESCE', at);
  return args.length === 1 ? args[0] : { kind: 'coalesce', type: args[0].type, args };
}

function nullIf(scope: Scope, [first, second]: Expr[], at: Position): Expr {
  const value = shared(scope, first, 2, at);
  const equal = comparison(scope.context, '=', value, second, at);
  return choice(scope.context, [equal], [constant(null, value.type), value], at);
}

function ifThenElse({ context }: Scope, [condition, ...results]: Expr[], at: Position): Expr {
  return choice(context, [asCondition(context, condition, at)], results, at);
}
