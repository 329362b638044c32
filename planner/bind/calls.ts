/** Scalar functions and operators, and the few forms that look like functions but are not. */
import {
  type ArgumentNames,
  BIGINT,
  canFail,
  constant,
  DATE,
  DOUBLE,
  type Expr,
  INTEGER,
  INTERVAL,
  isJson,
  isNested,
  isNumeric,
  not,
  type Resolution,
  type ScalarSignature,
  TIMESTAMPTZ,
  typeName,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { Expression, FunctionCall, IntervalOf, Operator, Position } from '../sql/syntax.ts';
import { aggregateNamed, bindAggregate, bindGroupingCall } from './aggregates.ts';
import { CLOCK_FUNCTIONS, now } from './clock.ts';
import { type Context, counted, invalid, locating } from './context.ts';
import { asCondition, comparison, convert, isConstant, unify } from './conversion.ts';
import { bindExpression, choice } from './expressions.ts';
import { bindLambdaCall } from './lambdas.ts';
import { stringLiteral } from './literals.ts';
import { MISSING_FUNCTIONS } from './missing-functions.ts';
import { nearForms } from './near-forms.ts';
import type { Scope } from './scope.ts';
import { selectColumns } from './stars.ts';
import { shared } from './subqueries.ts';
import { nearMatches } from './suggest.ts';
import { bindUnnest, isUnnest } from './unnest.ts';
import { bindWindow, WINDOW_FUNCTIONS } from './windows.ts';

const LIST_SORTS = new Map([
  ['list_sort', ['ASC', 'NULLS FIRST']],
  ['list_grade_up', ['ASC', 'NULLS FIRST']],
  ['list_reverse_sort', ['NULLS FIRST']],
]);

const INFIX_FUNCTIONS: Partial<Record<string, string>> = {
  '^': 'pow',
  '**': 'pow',
  '~': 'regexp_matches',
  '~*': 'regexp_matches',
  '~~': 'like',
  '~~*': 'ilike',
  '^@': 'starts_with',
  '->': 'json_extract',
  '->>': 'json_extract_string',
  '&&': 'list_has_any',
  '@>': 'list_has_all',
  '<->': 'list_distance',
  '<=>': 'list_cosine_distance',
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
  ['try', { arity: 1, bind: (_, [expr], at) => attempted(expr, at) }],
  [
    'ago',
    {
      arity: 1,
      bind: ({ context }, [span], at) =>
        callFunction(context, '-', [now(context, TIMESTAMPTZ), convert(context, span, INTERVAL, at)], at),
    },
  ],
]);

export function bindCall(scope: Scope, syntax: FunctionCall): Expr {
  const { context } = scope;
  const { name, names, at } = syntax;
  if (syntax.over !== undefined) return bindWindow(scope, syntax, syntax.over);
  const own = syntax.notation === undefined ? context.functions.user?.(name) : undefined;
  if (own !== undefined) return bindUserCall(scope, own, syntax);
  if (name === 'grouping' || name === 'grouping_id') return bindGroupingCall(scope, syntax);
  if (isUnnest(syntax)) {
    const [{ name: field, expr }] = bindUnnest(scope, syntax);
    if (field !== undefined) throw invalid('UNNEST of a struct must stand alone in the select list', at);
    return expr;
  }
  const aggregate = aggregateNamed(context, name);
  if (aggregate !== undefined) return bindAggregate(scope, aggregate, syntax);

  const form = specialForm(name, syntax.args.length);
  const fn = context.functions.scalar(name);
  if (form === undefined && fn === undefined) throw unknownFunction(context, name, at);
  checkNoClauses(syntax);
  const [, lambda] = syntax.args;
  if (fn !== undefined && lambda?.kind === 'lambda') {
    checkNoNames(syntax);
    return bindLambdaCall(scope, fn, syntax.args.toSpliced(1, 1), lambda, at);
  }

  const args = bindArguments(scope, syntax.args);
  if (syntax.notation === 'field' && args[1].kind === 'constant' && typeof args[1].value === 'string')
    return fieldOf(context, args[0], args[1].value, at);
  if (form === undefined)
    return callFunction(context, name, args, at, fn?.takesNames ? fieldNames(syntax) : names);
  checkNoNames(syntax);
  if (form.arity === undefined ? args.length === 0 : args.length !== form.arity) {
    const wanted = form.arity === undefined ? 'at least 1 argument' : counted(form.arity, 'argument');
    throw invalid(`${name} takes ${wanted}`, at);
  }
  return form.bind(scope, args, at);
}

export function checkNoClauses({ name, distinct, filter, orderBy, ignoreNulls, at }: FunctionCall): void {
  const clause = (distinct && 'DISTINCT') || (filter && 'FILTER') || (orderBy && 'ORDER BY');
  if (clause) throw invalid(`${clause} needs an aggregate, and ${name} is not one`, at);
  if (ignoreNulls) throw invalid(`IGNORE NULLS needs a window function, and ${name} is not one`, at);
}

export function checkNoNames({ name, names, at }: Pick<FunctionCall, 'name' | 'names' | 'at'>): void {
  if (names !== undefined) throw invalid(`${name} takes no named argument`, at);
}

function bindUserCall(scope: Scope, fn: ScalarSignature, syntax: FunctionCall): Expr {
  const { context } = scope;
  const { name, at } = syntax;
  checkNoClauses(syntax);
  checkNoNames(syntax);
  context.userCalls.push(name);
  if (fn.volatile) context.volatileCalls.push(name);
  const given = bindArguments(scope, syntax.args);
  const { returns, args } = resolveCall(context, { ...fn, name }, given, at);
  return { kind: 'call', fn, type: returns, args };
}

/** `*COLUMNS(…)` is several arguments. */
export function bindArguments(scope: Scope, args: readonly Expression[]): Expr[] {
  return args.flatMap((arg) =>
    arg.kind === 'columns' && arg.isSpread
      ? selectColumns(scope, arg).map(({ expr }) => expr)
      : [bindExpression(scope, arg)],
  );
}

/** In `struct_pack(a, b := 1)`, a bare column gives its own name. */
function fieldNames({ args, names }: FunctionCall): ArgumentNames {
  return args.map((arg, index) => names?.[index] ?? (arg.kind === 'name' ? arg.parts.at(-1) : undefined));
}

function specialForm(name: string, arity: number): SpecialForm | undefined {
  if (name === 'age' && arity === 1)
    return {
      arity,
      bind: ({ context }, args, at) => callFunction(context, name, [now(context, DATE), ...args], at),
    };
  const type = CLOCK_FUNCTIONS.get(name);
  return type === undefined
    ? SPECIAL_FORMS.get(name)
    : { arity: 0, bind: ({ context }) => now(context, type) };
}

export function unknownFunction({ functions }: Context, name: string, at: Position): Error {
  if (WINDOW_FUNCTIONS.some((known) => known === name)) return invalid(`${name} needs an OVER clause`, at);
  if (MISSING_FUNCTIONS.has(name)) return notSupported(`The function ${name}`, at);
  const names = [
    ...functions.names(),
    ...SPECIAL_FORMS.keys(),
    ...CLOCK_FUNCTIONS.keys(),
    ...WINDOW_FUNCTIONS,
    'unnest',
    'grouping',
  ];
  return invalid(`Function "${name}" does not exist`, at, nearMatches(name, names));
}

export function callFunction(
  context: Context,
  name: string,
  given: readonly Expr[],
  at: Position,
  names?: ArgumentNames,
): Expr {
  const first = context.functions.scalar(name);
  if (first === undefined)
    throw notSupported(`The ${/^\w/.test(name) ? 'function' : 'operator'} ${name}`, at);
  const args = withConstantsRead(context, [first, ...(first.namesakes ?? [])], given);
  const takes = (candidate: ScalarSignature): boolean =>
    locating(at, () => candidate.resolve(args, names)) !== undefined;
  const fn = (first.namesakes && [first, ...first.namesakes].find(takes)) ?? first;
  if (!fn.takesNames) checkNoNames({ name, names, at });
  if (fn.lambdaParameters !== undefined)
    throw invalid(`${name} takes a list and a lambda`, at, `Write ${name}(list, lambda x: …).`);
  if (fn.volatile) context.volatileCalls.push(fn.name);
  const resolved = resolveCall(context, fn, withNullOrder(context, fn, args), at, names);
  return { kind: 'call', fn, type: resolved.returns, args: resolved.args };
}

/** One that fails is left as it is, since no row may reach it. */
function withConstantsRead(
  { functions }: Context,
  candidates: readonly ScalarSignature[],
  args: readonly Expr[],
): Expr[] {
  return args.map((arg, position) => {
    const isWanted = candidates.some(({ readsConstant }) => readsConstant?.(position));
    if (!isWanted || arg.kind === 'constant' || !isConstant(arg)) return arg;
    const [value] = functions.evaluate([arg]);
    return value instanceof Error ? arg : constant(value, arg.type);
  });
}

/** A function that sorts a list obeys `defaultNullOrder`, unless its last argument says otherwise. */
function withNullOrder(
  { options }: Context,
  { name }: ScalarSignature,
  args: readonly Expr[],
): readonly Expr[] {
  const words = LIST_SORTS.get(name);
  if (words === undefined || args.length === 0 || options.defaultNullOrder === 'nulls_last') return args;
  return [...args, ...words.slice(args.length - 1).map((word) => stringLiteral(word))];
}

/** Chooses a form of the function, and casts the arguments to it. */
export function resolveCall(
  context: Context,
  fn: Pick<ScalarSignature, 'name' | 'forms' | 'resolve'>,
  args: readonly Expr[],
  at: Position,
  names?: ArgumentNames,
): Pick<Resolution, 'returns'> & { args: Expr[] } {
  const resolution = locating(at, () => fn.resolve(args, names));
  if (resolution === undefined) {
    const types = args.map(({ type }) => typeName(type)).join(', ');
    const what = /^\w/.test(fn.name) ? 'Function' : 'Operator';
    throw invalid(`${what} ${fn.name} does not take (${types})`, at, nearForms(fn.forms, args));
  }
  const { parameters, returns } = resolution;
  return { returns, args: args.map((arg, index) => convert(context, arg, parameters[index], at)) };
}

/** `value.name`. */
export function fieldOf(context: Context, value: Expr, name: string, at: Position): Expr {
  if (isJson(value.type))
    return callFunction(
      context,
      'json_extract',
      [value, stringLiteral(`/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`)],
      at,
    );
  return callFunction(
    context,
    value.type.kind === 'map' ? 'array_extract' : 'struct_extract',
    [value, stringLiteral(name)],
    at,
  );
}

export function fieldsOf(context: Context, struct: Expr, at: Position): { name: string; expr: Expr }[] {
  return (struct.type.kind === 'struct' ? struct.type.fields : []).map(({ name }, index) => {
    context.chargeReuse(struct, at);
    if (name !== '') return { name, expr: fieldOf(context, struct, name, at) };
    return {
      name: `element${index + 1}`,
      expr: callFunction(context, 'array_extract', [struct, constant(BigInt(index + 1), BIGINT)], at),
    };
  });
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
  if (symbol === '<@') return callFunction(context, 'list_has_all', args.toReversed(), at);
  if (symbol === '@') return callFunction(context, 'abs', args, at);
  if (symbol === '||') return concatenation(context, args, at);
  const negated = symbol.startsWith('!');
  const positive = negated ? symbol.slice(1) : symbol;
  const name = args.length === 1 ? positive : (INFIX_FUNCTIONS[positive] ?? positive);
  const call = callFunction(context, name, positive === '~*' ? [...args, stringLiteral('i')] : args, at);
  return negated ? not(call) : call;
}

/** As in PostgreSQL, a list also joins with one element. A string literal could be a list, so it is none. */
function concatenation(context: Context, [left, right]: Expr[], at: Position): Expr {
  const isElement = (expr: Expr): boolean =>
    !['list', 'null'].includes(expr.type.kind) && !(expr.kind === 'constant' && expr.type.kind === 'varchar');
  if (left.type.kind === 'list' && isElement(right))
    return callFunction(context, 'list_append', [left, right], at);
  if (right.type.kind === 'list' && isElement(left))
    return callFunction(context, 'list_prepend', [left, right], at);
  return callFunction(context, '||', [left, right], at);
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

function attempted(expr: Expr, at: Position): Expr {
  // TRY_CAST to a nested type makes NULL only the parts that fail, and TRY the whole.
  const lenient = expr.kind === 'cast' && !isNested(expr.type) ? { ...expr, orNull: true } : expr;
  if (canFail(lenient))
    throw notSupported(
      'TRY of anything but a cast to a flat type',
      at,
      'Use TRY_CAST, try_strptime or CASE.',
    );
  return lenient;
}

function ifThenElse({ context }: Scope, [condition, ...results]: Expr[], at: Position): Expr {
  return choice(context, [asCondition(context, condition, at)], results, at);
}
