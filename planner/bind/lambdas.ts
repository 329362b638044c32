/** A call whose second argument is a lambda. What the body reads from outside becomes further arguments. */
import {
  type ColumnId,
  type ColumnRef,
  canFail,
  type Expr,
  isVolatile,
  listOf,
  rewriteExpr,
  type SqlType,
  sameType,
  type ScalarSignature,
  typeName,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { Expression, Lambda, Position } from '../sql/syntax.ts';
import { resolveCall } from './calls.ts';
import { counted, invalid } from './context.ts';
import { convert } from './conversion.ts';
import { bindExpression } from './expressions.ts';
import type { Scope } from './scope.ts';
import { readsAny } from './subqueries.ts';

/** A body may be bound twice, so the work can double with each lambda inside another. */
const LAMBDA_NODES = 100;

/** `written` are the other arguments: the list and, for `list_reduce`, perhaps a first value. */
export function bindLambdaCall(
  scope: Scope,
  fn: ScalarSignature,
  written: readonly Expression[],
  lambda: Lambda,
  at: Position,
): Expr {
  const { context } = scope;
  let operands = written.map((arg) => bindExpression(scope, arg));
  if (operands[0].type.kind === 'null')
    operands[0] = convert(context, operands[0], listOf(operands[0].type), at);
  let bound = bindBody(scope, fn, operands, lambda, at);
  if (bound.operands.some(({ type }, index) => !sameType(type, operands[index].type))) {
    // A reduction may widen its own parameters.
    operands = bound.operands;
    bound = bindBody(scope, fn, operands, lambda, at);
  }
  const { parameters, returns } = bound;
  const { body, locals, captured } = closed(bound.body, parameters);
  if (readsAny(scope, captured, new Set(parameters.map(({ id }) => id)))) {
    throw notSupported("A subquery that reads a lambda's parameter", lambda.at);
  }
  return {
    kind: 'call',
    type: returns,
    fn: { ...fn, strict: false, canFail: fn.canFail || canFail(body), volatile: isVolatile(body) },
    args: [...operands, ...captured],
    lambda: {
      parameters: locals.slice(0, parameters.length),
      captures: locals.slice(parameters.length),
      body,
    },
  };
}

/** What is computed over many rows is there before the lambda runs. */
export function checkNoLambdaParameter(
  scope: Scope,
  inputs: readonly Expr[],
  what: string,
  at: Position,
): void {
  if (readsAny(scope, inputs, new Set(scope.lambdaParameters.map(({ id }) => id))))
    throw invalid(`${what} cannot read a lambda's parameter`, at);
}

function bindBody(
  scope: Scope,
  fn: ScalarSignature,
  [list, ...others]: readonly Expr[],
  lambda: Lambda,
  at: Position,
): { operands: Expr[]; parameters: ColumnRef[]; body: Expr; returns: SqlType } {
  const { context } = scope;
  const types = fn.lambdaParameters?.(list.type, others[0]?.type);
  if (types === undefined)
    throw invalid(`Function ${fn.name} does not take (${typeName(list.type)}, a lambda)`, at);
  if (lambda.parameters.length > types.length) {
    throw invalid(`The lambda of ${fn.name} takes at most ${counted(types.length, 'parameter')}`, lambda.at);
  }
  const parameters = lambda.parameters.map(({ text }, index) => context.ids.fresh(text, types[index]));
  context.chargeCopy(LAMBDA_NODES, at);
  const enclosing = scope.lambdaParameters;
  scope.lambdaParameters = [...enclosing, ...parameters];
  const body = bindExpression(scope, lambda.body);
  scope.lambdaParameters = enclosing;
  const { args, returns } = resolveCall(context, fn, [list, body, ...others], at);
  return { operands: args.toSpliced(1, 1), parameters, body: args[1], returns };
}

/** Numbers the body's columns −1, −2, …, so that two lambdas that are written alike are the same. */
function closed(
  open: Expr,
  parameters: readonly ColumnRef[],
): { body: Expr; locals: ColumnRef[]; captured: ColumnRef[] } {
  const locals = new Map<ColumnId, ColumnRef>(
    parameters.map((column, index) => [column.id, { ...column, id: -1 - index }]),
  );
  const captured: ColumnRef[] = [];
  const body = rewriteExpr(open, (node) => {
    if (node.kind !== 'column') return node;
    const local = locals.get(node.id) ?? { ...node, id: -1 - locals.size };
    if (!locals.has(node.id)) captured.push(node);
    locals.set(node.id, local);
    return local;
  });
  return { body, locals: [...locals.values()], captured };
}
