import {
  and,
  BOOLEAN,
  type Constant,
  compare,
  constant,
  type Expr,
  FALSE,
  isNull,
  NULL,
  not,
  or,
  project,
  type SqlType,
  TRUE,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { Between, Case, Expression, Position } from '../sql/syntax.ts';
import { bindArguments, bindCall, bindInterval, bindOperator, callFunction } from './calls.ts';
import { type Context, counted, invalid } from './context.ts';
import { asCondition, comparison, comparisonType, convert, evaluate, unify } from './conversion.ts';
import { numberLiteral, stringLiteral } from './literals.ts';
import { bindAnyItem } from './membership.ts';
import { assign, freeColumns, ONE_ROW, readsRound } from './decorrelate/index.ts';
import { bindName, bindPosition } from './names.ts';
import { NO_NAMES, Scope, type Surroundings } from './scope.ts';
import { bindColumns } from './stars.ts';
import type { Parameter } from './statement.ts';
import { attachSubqueries, bindSubquery, shared } from './subqueries.ts';
import { bindType } from './type-names.ts';

export function bindExpression(scope: Scope, syntax: Expression): Expr {
  scope.context.descend(1, syntax.at);
  const expr = scope.intercept?.(syntax, () => bindByKind(scope, syntax)) ?? bindByKind(scope, syntax);
  scope.context.ascend(1);
  return expr;
}

export function bindCondition(scope: Scope, syntax: Expression): Expr {
  return asCondition(scope.context, bindExpression(scope, syntax), syntax.at);
}

function bindByKind(scope: Scope, syntax: Expression): Expr {
  const { context } = scope;
  const { at } = syntax;
  switch (syntax.kind) {
    case 'null':
      return constant(null, NULL);
    case 'boolean':
      return syntax.value ? TRUE : FALSE;
    case 'number':
      return numberLiteral(syntax.text);
    case 'string':
      return stringLiteral(syntax.value);
    case 'parameter': {
      const value = parameter(context, syntax.number, at);
      return 'kind' in value ? value : callFunction(context, 'list_value', value, at);
    }
    case 'name':
      return bindName(scope, syntax);
    case 'star':
      throw invalid('* can stand only in a select list or in count(*)', at);
    case 'list':
      return callFunction(context, 'list_value', bindArguments(scope, syntax.items), at);
    case 'position':
      return bindPosition(scope, syntax.number, at);
    case 'columns':
      return bindColumns(scope, syntax);
    case 'cell':
      return bindCell(scope, syntax.expr, syntax.filter);
    case 'lambda':
      throw invalid(
        'A lambda can only be the second argument of list_transform, list_filter or their like',
        at,
      );
    case 'default':
      throw invalid('DEFAULT can stand only for a whole value, in the VALUES of an INSERT or after SET', at);
    case 'call':
      return bindCall(scope, syntax);
    case 'operator':
      return bindOperator(scope, syntax);
    case 'interval':
      return bindInterval(scope, syntax);
    case 'and':
      return and(syntax.args.map((arg) => bindCondition(scope, arg)));
    case 'or':
      return or(syntax.args.map((arg) => bindCondition(scope, arg)));
    case 'not':
      return not(bindCondition(scope, syntax.operand));
    case 'isNull': {
      const test = isNull(bindExpression(scope, syntax.operand));
      return syntax.negated ? not(test) : test;
    }
    case 'compare': {
      const left = bindExpression(scope, syntax.left);
      return comparison(context, syntax.op, left, bindExpression(scope, syntax.right), at);
    }
    case 'between':
      return bindBetween(scope, syntax);
    case 'case':
      return bindCase(scope, syntax);
    case 'cast':
      return convert(
        context,
        bindExpression(scope, syntax.operand),
        bindType(syntax.type),
        at,
        syntax.orNull,
      );
    case 'anyItem':
      return bindAnyItem(scope, syntax);
    case 'anyRow':
    case 'subquery':
    case 'exists':
    case 'array':
      return bindSubquery(scope, syntax);
  }
}

export function parameter({ options }: Context, number: number, at: Position): Parameter {
  const { parameters } = options;
  if (number <= parameters.length) return parameters[number - 1];
  throw invalid(
    `Parameter $${number} has no value: the query got ${counted(parameters.length, 'value')}`,
    at,
  );
}

function bindCell(scope: Scope, expr: Expression, filter: Expression): Expr {
  scope.cellFilter = bindCondition(scope, filter);
  const cell = bindExpression(scope, expr);
  scope.cellFilter = undefined;
  return cell;
}

function bindBetween(scope: Scope, { operand, low, high, at }: Between): Expr {
  const exprs = [operand, low, high].map((part) => bindExpression(scope, part));
  const type = comparisonType('<=', exprs, at);
  const [value, from, to] = exprs.map((expr) => convert(scope.context, expr, type, at));
  const tested = shared(scope, value, 2, at);
  return { kind: 'and', type: BOOLEAN, args: [compare('>=', tested, from), compare('<=', tested, to)] };
}

function bindCase(scope: Scope, { operand, branches, otherwise, at }: Case): Expr {
  const tested = operand && shared(scope, bindExpression(scope, operand), branches.length, at);
  const conditions = branches.map(({ when }) =>
    tested === undefined
      ? bindCondition(scope, when)
      : comparison(scope.context, '=', tested, bindExpression(scope, when), when.at),
  );
  const results = branches.map(({ result }) => bindExpression(scope, result));
  results.push(otherwise === undefined ? constant(null, NULL) : bindExpression(scope, otherwise));
  return choice(scope.context, conditions, results, at);
}

/** A CASE. The last result is for when no condition holds. */
export function choice(context: Context, conditions: Expr[], results: Expr[], at: Position): Expr {
  const unified = unify(context, results, 'CASE', at);
  const args = conditions.flatMap((condition, index) => [condition, unified[index]]);
  return { kind: 'case', type: unified[0].type, args: [...args, unified[conditions.length]] };
}

/** For the places that need a value while planning, such as LIMIT. */
export function bindConstant(
  surroundings: Surroundings,
  syntax: Expression,
  place: string,
  type?: SqlType,
): Constant {
  const { context } = surroundings;
  const scope = new Scope(surroundings, NO_NAMES, place);
  const written = bindExpression(scope, syntax);
  const { plan, exprs } = attachSubqueries(scope, ONE_ROW, [
    type === undefined ? written : convert(context, written, type, syntax.at),
  ]);
  const value = assign(context.ids, exprs[0]);
  const query = { plan: project(plan, [value]), outputs: [{ name: 'value', column: value.column }] };
  if (freeColumns(query.plan).size > 0 || readsRound(plan))
    throw notSupported(`A column in ${place}`, syntax.at);
  return plan === ONE_ROW
    ? evaluate(context, exprs, syntax.at)[0]
    : constant(context.catalog.answer(query)[0][0], value.column.type);
}
