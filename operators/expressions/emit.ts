/** Expressions to code. This file owns three-valued logic and what is evaluated when. */
import {
  type Call,
  type Cast,
  canFail,
  columnsIn,
  type Expr,
  exprKey,
  isVolatile,
  isWidening,
  type Lambda,
  someExpr,
} from '../../planner/index.ts';
import { emitCast } from '../functions/casts/index.ts';
import type { ScalarFunction } from '../functions/definition.ts';
import type { LambdaFunction } from '../functions/nested/lambdas.ts';
import {
  anyNull,
  Choice,
  type CodedValue,
  compareValues,
  decoded,
  type Emitter,
  expect,
  isTrue,
  nullFlag,
  unlessNull,
  type Value,
} from '../values/index.ts';
import { i32, select } from '../wasm/index.ts';
import { emitInList } from './in-list.ts';
import { Scope } from './scope.ts';

export function emitExpression(scope: Scope, expr: Expr): Value {
  if (expr.kind === 'column') return scope.column(expr.id);
  if (expr.kind === 'constant') return scope.e.constant(expr.value, expr.type);
  if (isVolatile(expr)) return emitNode(scope, expr);
  return scope.once(exprKey(expr), () => {
    const coded = soleCodedColumn(scope, expr);
    return coded === undefined ? emitNode(scope, expr) : emitOncePerCode(scope, expr, coded);
  });
}

function emitNode(scope: Scope, expr: Expr): Value {
  const { e } = scope;
  const arg = (index: number): Value => emitExpression(scope, expr.args[index]);
  switch (expr.kind) {
    case 'column':
    case 'constant':
      return emitExpression(scope, expr);
    case 'call':
      return emitCall(scope, expr);
    case 'cast':
      return emitCastOf(scope, expr);
    case 'compare':
      return compareValues(e, expr.op, arg(0), arg(1));
    case 'in':
      return emitInList(e, decoded(e, arg(0)), expr);
    case 'and':
    case 'or':
      return emitConnective(scope, expr);
    case 'not': {
      const operand = expect('boolean', arg(0));
      return { ...operand, bit: e.f.let(operand.bit.isZero()) };
    }
    case 'isNull':
      return { kind: 'boolean', bit: nullFlag(arg(0)) };
    case 'case':
      return emitCase(scope, expr.args);
    case 'coalesce':
      return emitCoalesce(scope, expr.args);
  }
}

function emitCall(scope: Scope, call: Call): Value {
  const { e } = scope;
  // Every signature that the planner holds is one of our functions.
  const fn = call.fn as ScalarFunction;
  const args = call.args.map((arg) => decoded(e, emitExpression(scope, arg)));
  if (call.lambda !== undefined) return emitWithLambda(e, args, call, call.lambda);
  if (!fn.strict) return fn.emit(e, args, call);
  if (call.args.some(isNullConstant)) return e.constant(null, call.type);
  return unlessNull(e, anyNull(args), () => fn.emit(e, args.map(withoutNull), call));
}

/** The body has a scope of its own each time: it knows the row only through its captures. */
function emitWithLambda(
  e: Emitter,
  args: readonly Value[],
  call: Call,
  { parameters, captures, body }: Lambda,
): Value {
  const own = args.slice(0, args.length - captures.length);
  const apply = (values: readonly Value[]): Value => {
    const known = new Map([
      ...parameters.map(({ id }, index) => [id, values[index]] as const),
      ...captures.map(({ id }, index) => [id, args[own.length + index]] as const),
    ]);
    return emitExpression(Scope.of(e, known), body);
  };
  return (call.fn as LambdaFunction).emitApplying(e, own, apply, call);
}

function emitCastOf(scope: Scope, { args: [operand], type, orNull }: Cast): Value {
  const { e } = scope;
  if (operand.type.kind === 'null') return e.constant(null, type);
  const value = decoded(e, emitExpression(scope, operand));
  if (isWidening(operand.type, type)) return value;
  return unlessNull(e, value.isNull, () => emitCast(e, withoutNull(value), operand.type, type, orNull));
}

function isNullConstant(expr: Expr): boolean {
  return expr.kind === 'constant' && expr.value === null;
}

function withoutNull(value: Value): Value {
  return { ...value, isNull: undefined };
}

/** Cheap operands are all evaluated, since a branch would cost more. The rest run only while the answer is open. */
function emitConnective(scope: Scope, { kind, args }: Expr): Value {
  const { f } = scope.e;
  const decided = f.let(i32(0));
  const unknown = f.let(i32(0));
  let nullable = false;
  const absorb = (within: Scope, operand: Expr): void => {
    const { bit, isNull } = expect('boolean', emitExpression(within, operand));
    const decisive = kind === 'or' ? bit : bit.isZero();
    decided.set(decided.or(isNull === undefined ? decisive : decisive.gtU(isNull)));
    if (isNull !== undefined) unknown.set(unknown.or(isNull));
    nullable ||= isNull !== undefined;
  };
  for (const [index, operand] of args.entries()) {
    if (index === 0 || isCheap(operand)) absorb(scope, operand);
    else f.if(decided.isZero(), () => absorb(scope.branch(), operand));
  }
  const bit = kind === 'or' ? decided : f.let(decided.isZero());
  return { kind: 'boolean', bit, isNull: nullable ? f.let(unknown.gtU(decided)) : undefined };
}

function isCheap(expr: Expr): boolean {
  return !someExpr(expr, (node) => node.kind === 'call') && !canFail(expr);
}

function emitCase(scope: Scope, args: readonly Expr[]): Value {
  const { f } = scope.e;
  const choice = new Choice(scope.e);
  const inside = scope.branch();
  // A NULL result must not widen the range of the others, but some branch has to give the kind.
  const allNull = args.every(
    (arg, index) => (index % 2 === 0 && index < args.length - 1) || isNullConstant(arg),
  );
  const choose = (result: Expr): void => {
    if (isNullConstant(result) && !allNull) choice.setNull();
    else choice.set(emitExpression(inside.branch(), result));
  };
  f.block((done) => {
    for (let index = 0; index + 1 < args.length; index += 2) {
      f.if(isTrue(emitExpression(inside, args[index])), () => {
        choose(args[index + 1]);
        done.jump();
      });
    }
    choose(args[args.length - 1]);
  });
  return choice.result();
}

function emitCoalesce(scope: Scope, args: readonly Expr[]): Value {
  const { f } = scope.e;
  const choice = new Choice(scope.e);
  const inside = scope.branch();
  f.block((done) => {
    for (const [index, arg] of args.entries()) {
      const value = emitExpression(inside, arg);
      if (value.isNull === undefined || index === args.length - 1) return choice.set(value);
      f.if(value.isNull.isZero(), () => {
        choice.set(withoutNull(value));
        done.jump();
      });
    }
  });
  return choice.result();
}

const INSIDE_MEMO = Symbol('inside a memo');

function soleCodedColumn(scope: Scope, expr: Expr): CodedValue | undefined {
  if (expr.type.kind !== 'boolean' || expr.kind === 'isNull' || scope.has(INSIDE_MEMO)) return undefined;
  if (someExpr(expr, (node) => node.kind === 'column' && node.type.kind !== 'varchar')) return undefined;
  const [id, ...others] = columnsIn([expr]);
  if (id === undefined || others.length > 0) return undefined;
  const value = scope.column(id);
  return value.kind === 'coded' ? value : undefined;
}

/** The bits of a memo's entry. */
const TRUE_BIT = 1;
const NULL_SHIFT = 1;
const KNOWN_BIT = 4;

/**
 * A predicate on a dictionary column has one answer for each code, however costly it is.
 * Answers are found on first need, so an entry that no row reaches can raise no error.
 */
function emitOncePerCode(scope: Scope, predicate: Expr, { code, isNull, dictionary }: CodedValue): Value {
  const { f, instance } = scope.e;
  const index = isNull === undefined ? code : select(isNull, i32(dictionary.size), code);
  const address = f.let(instance.reserve(dictionary.size + 1).add(index));
  const entry = f.let(address.loadU8());
  let nullable = false;
  f.if(entry.isZero(), () => {
    const answer = expect('boolean', emitNode(scope.branch().assume(INSIDE_MEMO, true), predicate));
    nullable = answer.isNull !== undefined;
    entry.set(answer.bit.or(nullFlag(answer).shl(NULL_SHIFT)).or(KNOWN_BIT));
    f.store8(address, entry);
  });
  return {
    kind: 'boolean',
    bit: f.let(entry.and(TRUE_BIT)),
    isNull: nullable ? f.let(entry.shrU(NULL_SHIFT).and(1)) : undefined,
  };
}
