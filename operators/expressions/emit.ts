/** Expressions to code. This file owns three-valued logic and what is evaluated when. */
import {
  type Call,
  type Cast,
  canFail,
  columnsIn,
  constant,
  type Expr,
  exprKey,
  isByteString,
  isVolatile,
  isWidening,
  type Lambda,
  someExpr,
} from '../../planner/index.ts';
import { emitCast } from '../functions/casts/index.ts';
import type { DivisibleFunction, LambdaFunction, ScalarFunction } from '../functions/definition.ts';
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
import { I32, i32, leaveIfStopped, select } from '../wasm/index.ts';
import { emitInList } from './in-list.ts';
import { isHuge, outlined, runsOf } from './outline.ts';
import { Scope } from './scope.ts';

export function emitExpression(scope: Scope, expr: Expr): Value {
  if (expr.kind === 'column') return scope.column(expr.id);
  if (expr.kind === 'constant') return scope.e.constant(expr.value, expr.type);
  if (isVolatile(expr)) return emitNode(scope, expr);
  return scope.once(exprKey(expr), () => {
    if (mayTakeLong(expr) && !someExpr(expr, ({ kind }) => kind === 'column'))
      return emitOnFirstNeed(scope, expr);
    const coded = soleCodedColumn(scope, expr);
    return coded === undefined ? emitNode(scope, expr) : emitOncePerCode(scope, expr, coded);
  });
}

/** A constant that was not folded is computed once for a whole batch, or never if no row reaches it. */
function emitOnFirstNeed(scope: Scope, expr: Expr): Value {
  const { f } = scope.e;
  const choice = new Choice(scope.e);
  const isKnown = f.local(I32);
  f.if(isKnown.isZero(), () => {
    choice.set(emitNode(scope.branch(), expr));
    isKnown.set(i32(1));
  });
  return choice.result();
}

/** One string or list may be of any length, and every row of a batch may share it. */
function mayTakeLong({ kind, type, args }: Expr): boolean {
  if (kind === 'compare') return args.every((arg) => arg.kind !== 'constant' && isByteString(arg.type));
  if (kind !== 'call' && kind !== 'cast') return false;
  return isByteString(type) || args.some((arg) => isByteString(arg.type));
}

function emitNode(scope: Scope, expr: Expr): Value {
  const { e } = scope;
  if (mayTakeLong(expr)) leaveIfStopped(e.f);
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
      return emitAssociative(scope, expr, (within, operands) => emitConnective(within, expr.kind, operands));
    case 'not': {
      const operand = expect('boolean', arg(0));
      return { ...operand, bit: e.f.let(operand.bit.isZero()) };
    }
    case 'isNull':
      return { kind: 'boolean', bit: nullFlag(arg(0)) };
    case 'case':
      return isHuge(expr) ? emitHugeCase(scope, expr) : emitCase(scope, expr.args);
    case 'coalesce':
      return emitAssociative(scope, expr, emitCoalesce);
  }
}

function emitCall(scope: Scope, call: Call): Value {
  const { e } = scope;
  // Every signature that the planner holds is one of our functions.
  const fn = call.fn as ScalarFunction | DivisibleFunction;
  if ('join' in fn && call.args.every((arg) => arg.kind === 'constant'))
    return e.constant(fn.ofConstants(call.args, call.type), call.type);
  if ('join' in fn && isHuge(call)) {
    const part = (run: Expr[]): Value[] =>
      apart(scope, run, (inside) => [fn.emit(inside.e, emitEach(inside, run), { ...call, args: run })]);
    return fn.join(e, runsOf(call.args).flatMap(part));
  }
  const args = isHuge(call)
    ? runsOf(call.args).flatMap((run) => apart(scope, run, (inside) => emitEach(inside, run)))
    : emitEach(scope, call.args);
  if (call.lambda !== undefined) return emitWithLambda(e, args, call, call.lambda);
  if (!fn.strict) return fn.emit(e, args, call);
  if (call.args.some(isNullConstant)) return e.constant(null, call.type);
  return unlessNull(e, anyNull(args), () => fn.emit(e, args.map(withoutNull), call));
}

function emitEach(scope: Scope, exprs: readonly Expr[]): Value[] {
  return exprs.map((expr) => decoded(scope.e, emitExpression(scope, expr)));
}

/** In a function of its own. No memos there: thousands of them would each take a byte for every code. */
function apart(scope: Scope, exprs: readonly Expr[], emit: (inside: Scope) => readonly Value[]): Value[] {
  return outlined(scope, exprs, (inside) => emit(inside.assume(NO_MEMOS, true)));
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
    leaveIfStopped(e.f);
    return emitExpression(Scope.of(e, known), body);
  };
  return (call.fn as LambdaFunction).emitApplying(e, own, apply, call);
}

function emitCastOf(scope: Scope, { args: [operand], type, orNull }: Cast): Value {
  const { e } = scope;
  const value = decoded(e, emitExpression(scope, operand));
  if (operand.type.kind === 'null') return e.constant(null, type);
  if (isWidening(operand.type, type)) return value;
  return unlessNull(e, value.isNull, () => emitCast(e, withoutNull(value), operand.type, type, orNull));
}

function isNullConstant(expr: Expr): boolean {
  return expr.kind === 'constant' && expr.value === null;
}

function withoutNull(value: Value): Value {
  return { ...value, isNull: undefined };
}

/** An operand of AND, OR or COALESCE, or a run of them in a huge one. */
interface Operand {
  readonly exprs: readonly Expr[];
  emit(scope: Scope): Value;
}

type Combine = (scope: Scope, operands: readonly Operand[]) => Value;

function operandOf(expr: Expr): Operand {
  return { exprs: [expr], emit: (scope) => emitExpression(scope, expr) };
}

/** These operators are associative, so a huge one is the same operator over runs of its operands. */
function emitAssociative(scope: Scope, expr: Expr, combine: Combine): Value {
  if (!isHuge(expr)) return combine(scope, expr.args.map(operandOf));
  readColumns(scope, expr);
  const runs = runsOf(expr.args).map(
    (run): Operand => ({
      exprs: run,
      emit: (within) => apart(within, run, (inside) => [combine(inside, run.map(operandOf))])[0],
    }),
  );
  return combine(scope, runs);
}

/** Once, rather than in the branch of each run. */
function readColumns(scope: Scope, expr: Expr): void {
  for (const id of columnsIn([expr])) scope.column(id);
}

/** Cheap operands are all evaluated, since a branch would cost more. The rest run only while the answer is open. */
function emitConnective(scope: Scope, kind: 'and' | 'or', operands: readonly Operand[]): Value {
  const { f } = scope.e;
  const decided = f.let(i32(0));
  const unknown = f.let(i32(0));
  let nullable = false;
  const absorb = (within: Scope, operand: Operand): void => {
    const { bit, isNull } = expect('boolean', operand.emit(within));
    const decisive = kind === 'or' ? bit : bit.isZero();
    decided.set(decided.or(isNull === undefined ? decisive : decisive.gtU(isNull)));
    if (isNull !== undefined) unknown.set(unknown.or(isNull));
    nullable ||= isNull !== undefined;
  };
  for (const [index, operand] of operands.entries()) {
    if (index === 0 || isCheap(operand)) absorb(scope, operand);
    else f.if(decided.isZero(), () => absorb(scope.branch(), operand));
  }
  const bit = kind === 'or' ? decided : f.let(decided.isZero());
  return { kind: 'boolean', bit, isNull: nullable ? f.let(unknown.gtU(decided)) : undefined };
}

function isCheap({ exprs: [expr, ...others] }: Operand): boolean {
  return others.length === 0 && !someExpr(expr, (node) => node.kind === 'call') && !canFail(expr);
}

function emitCoalesce(scope: Scope, operands: readonly Operand[]): Value {
  const { f } = scope.e;
  const choice = new Choice(scope.e);
  const inside = scope.branch();
  f.block((done) => {
    for (const [index, operand] of operands.entries()) {
      const value = operand.emit(inside);
      if (value.isNull === undefined || index === operands.length - 1) return choice.set(value);
      f.if(value.isNull.isZero(), () => {
        choice.set(withoutNull(value));
        done.jump();
      });
    }
  });
  return choice.result();
}

/** `onElse` runs when no condition holds. */
function emitCase(scope: Scope, args: readonly Expr[], onElse?: () => void): Value {
  const { f } = scope.e;
  const results = args.filter((_, index) => index % 2 === 1 || index === args.length - 1);
  const valued = results.filter((result) => !isNullConstant(result)).length;
  const choice = new Choice(scope.e, valued === 1 && onElse === undefined);
  const inside = scope.branch();
  // A NULL result must not widen the range of the others, but some branch has to give the kind.
  const choose = (result: Expr): void => {
    if (isNullConstant(result) && valued > 0) choice.setNull();
    else choice.set(emitExpression(inside.branch(), result));
  };
  f.block((done) => {
    for (let index = 0; index + 1 < args.length; index += 2) {
      f.if(isTrue(emitExpression(inside, args[index])), () => {
        choose(args[index + 1]);
        done.jump();
      });
    }
    onElse?.();
    choose(args[args.length - 1]);
  });
  return choice.result();
}

/** Each run of branches is a CASE of its own, which also tells whether it took one. */
function emitHugeCase(scope: Scope, expr: Expr): Value {
  const { f } = scope.e;
  const choice = new Choice(scope.e);
  readColumns(scope, expr);
  f.block((done) => {
    for (const run of runsOf(expr.args.slice(0, -1), 2)) {
      const [value, isTaken] = apart(scope, run, (inside) => {
        const bit = inside.e.f.let(i32(1));
        const result = emitCase(inside, [...run, constant(null, expr.type)], () => bit.set(i32(0)));
        return [result, { kind: 'boolean', bit }];
      });
      f.if(isTrue(isTaken), () => {
        choice.set(value);
        done.jump();
      });
    }
    choice.set(emitExpression(scope.branch(), expr.args[expr.args.length - 1]));
  });
  return choice.result();
}

const NO_MEMOS = Symbol('no memos');

function soleCodedColumn(scope: Scope, expr: Expr): CodedValue | undefined {
  if (expr.type.kind !== 'boolean' || expr.kind === 'isNull' || scope.has(NO_MEMOS)) return undefined;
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
    const answer = expect('boolean', emitNode(scope.branch().assume(NO_MEMOS, true), predicate));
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
