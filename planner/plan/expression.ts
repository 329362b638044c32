import type { ScalarSignature } from './catalog.ts';
import {
  BOOLEAN,
  type Datum,
  isIntegerOrDecimal,
  rangeContains,
  rangeOfType,
  type SqlType,
  scaleOf,
} from './types.ts';

/** Names one column throughout a query, wherever rewrites move the node that makes it. */
export type ColumnId = number;

/** `is` and `is not` are `IS [NOT] DISTINCT FROM` turned round: `is` holds for two NULLs. */
export type Comparison = '=' | '<>' | '<' | '<=' | '>' | '>=' | 'is' | 'is not';

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly type: SqlType;
  /** Every child lives here, so that one function can visit or rewrite any expression. */
  readonly args: readonly Expr[];
}

export interface ColumnRef extends Node<'column'> {
  readonly id: ColumnId;
  /** For EXPLAIN only. */
  readonly name: string;
}

export interface Constant extends Node<'constant'> {
  readonly value: Datum;
  /** A string or integer as the user wrote it, or a JavaScript Date. It takes its type from what it meets. */
  readonly untyped?: boolean;
}

/** The arguments already have the types that `fn.resolve` asked for. */
export interface Call extends Node<'call'> {
  readonly fn: ScalarSignature;
  readonly lambda?: Lambda;
}

/**
 * The function that `list_transform` and its like apply. The call's first argument is the list, and its last ones
 * are the values that the body captures, so no rewrite needs to look inside. Its columns have negative ids.
 */
export interface Lambda {
  /** As many as were written, of the types that `fn.lambdaParameters` gave. */
  readonly parameters: readonly ColumnRef[];
  /** What the body calls those last arguments. */
  readonly captures: readonly ColumnRef[];
  readonly body: Expr;
}

export interface Cast extends Node<'cast'> {
  /** TRY_CAST. */
  readonly orNull: boolean;
}

/** Both arguments have the same type. */
export interface Compare extends Node<'compare'> {
  readonly op: Comparison;
}

/** `args[0] IN (…)` over constants of the argument's type, which may include NULL. */
export interface InList extends Node<'in'> {
  readonly values: readonly Datum[];
}

export type Expr =
  | ColumnRef
  | Constant
  | Call
  | Cast
  | Compare
  | InList
  /** Any number of arguments. */
  | Node<'and'>
  | Node<'or'>
  | Node<'not'>
  | Node<'isNull'>
  /** `[when, then, when, then, …, else]`. Only the branch taken is evaluated. */
  | Node<'case'>
  | Node<'coalesce'>;

const NO_ARGS: readonly Expr[] = [];

/** Hands out the column ids of one statement. */
export class ColumnIds {
  constructor(private last = 0) {}

  fresh(name: string, type: SqlType): ColumnRef {
    return { kind: 'column', id: ++this.last, name, type, args: NO_ARGS };
  }
}

export function constant(value: Datum, type: SqlType): Constant {
  return { kind: 'constant', value, type, args: NO_ARGS };
}

export const TRUE = constant(true, BOOLEAN);
export const FALSE = constant(false, BOOLEAN);

export function compare(op: Comparison, left: Expr, right: Expr): Compare {
  return { kind: 'compare', op, type: BOOLEAN, args: [left, right] };
}

function connective(kind: 'and' | 'or', operands: readonly Expr[], identity: Expr): Expr {
  const args = operands.flatMap((operand) => (operand.kind === kind ? operand.args : [operand]));
  return args.length > 1 ? { kind, type: BOOLEAN, args } : (args[0] ?? identity);
}

export function and(operands: readonly Expr[]): Expr {
  return connective('and', operands, TRUE);
}

export function or(operands: readonly Expr[]): Expr {
  return connective('or', operands, FALSE);
}

export function not(operand: Expr): Expr {
  return { kind: 'not', type: BOOLEAN, args: [operand] };
}

export function isNull(operand: Expr): Expr {
  return { kind: 'isNull', type: BOOLEAN, args: [operand] };
}

export function conjuncts(predicate: Expr): readonly Expr[] {
  return predicate.kind === 'and' ? predicate.args.flatMap(conjuncts) : [predicate];
}

/** The comparison that holds with the operands swapped. */
export const MIRRORED: Record<Comparison, Comparison> = {
  '=': '=',
  '<>': '<>',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
  is: 'is',
  'is not': 'is not',
};

/** The comparison that holds where this one is false. That goes for NaN too, which is greater than every number. */
export const NEGATED: Record<Comparison, Comparison> = {
  '=': '<>',
  '<>': '=',
  '<': '>=',
  '<=': '>',
  '>': '<=',
  '>=': '<',
  is: 'is not',
  'is not': 'is',
};

/** Returns `expr` itself when no argument changes. */
export function mapArgs(expr: Expr, change: (arg: Expr) => Expr): Expr {
  if (expr.args.length === 0) return expr;
  const args = expr.args.map((arg) => change(arg));
  return args.every((arg, index) => arg === expr.args[index]) ? expr : { ...expr, args };
}

/** Rewrites bottom-up. */
export function rewriteExpr(expr: Expr, rule: (expr: Expr) => Expr): Expr {
  return rule(mapArgs(expr, (arg) => rewriteExpr(arg, rule)));
}

export function substitute(expr: Expr, replacements: ReadonlyMap<ColumnId, Expr>): Expr {
  return rewriteExpr(expr, (node) => (node.kind === 'column' ? (replacements.get(node.id) ?? node) : node));
}

export function isExpr(value: unknown): value is Expr {
  return typeof value === 'object' && value !== null && 'args' in value && 'type' in value;
}

export function someExpr(expr: Expr, test: (expr: Expr) => boolean): boolean {
  return test(expr) || expr.args.some((arg) => someExpr(arg, test));
}

export function columnsIn(exprs: readonly Expr[], found = new Set<ColumnId>()): Set<ColumnId> {
  for (const expr of exprs) {
    if (expr.kind === 'column') found.add(expr.id);
    else columnsIn(expr.args, found);
  }
  return found;
}

export function isVolatile(expr: Expr): boolean {
  return someExpr(expr, (node) => node.kind === 'call' && node.fn.volatile);
}

/** Whether a cast leaves every value's representation as it is, like INTEGER to BIGINT. */
export function isWidening(from: SqlType, to: SqlType): boolean {
  if (!isIntegerOrDecimal(from) || !isIntegerOrDecimal(to) || scaleOf(from) !== scaleOf(to)) return false;
  const [inner, outer] = [rangeOfType(from), rangeOfType(to)];
  return inner !== undefined && outer !== undefined && rangeContains(outer, inner);
}

/** The column that `expr` merely reads, looking through widening casts. */
export function underlyingColumn(expr: Expr): ColumnRef | undefined {
  if (expr.kind === 'column') return expr;
  if (expr.kind === 'cast' && isWidening(expr.args[0].type, expr.type)) return underlyingColumn(expr.args[0]);
  return undefined;
}

/** Whether evaluating `expr` may raise an error, so that it must not run on rows that a guard removes. */
export function canFail(expr: Expr): boolean {
  return someExpr(expr, (node) => {
    if (node.kind === 'call') return callCanFail(node);
    if (node.kind !== 'cast' || node.orNull) return false;
    return !castAlwaysSucceeds(node.args[0].type, node.type);
  });
}

/** Leaves out what its arguments may do. */
export function callCanFail({ fn, args }: Call): boolean {
  return fn.canFail || fn.canFailWith?.(args) === true;
}

function castAlwaysSucceeds(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'null' || (to.kind === 'varchar' && !to.json)) return true;
  if (from.kind !== 'integer' && from.kind !== 'decimal') return false;
  if (to.kind === 'float') return true;
  const [inner, outer] = [rangeOfType(from), rangeOfType(to)];
  const shift = scaleOf(to) - scaleOf(from);
  if (inner === undefined || outer === undefined || shift < 0) return false;
  const factor = 10n ** BigInt(shift);
  return rangeContains(outer, { min: inner.min * factor, max: inner.max * factor });
}
