/** Puts conditions in the plain form that other rewrites and the scans recognize, in three-valued logic. */
import {
  and,
  BOOLEAN,
  compare,
  type Comparison,
  conjuncts,
  constant,
  type Datum,
  type Expr,
  exprKey,
  FALSE,
  isVolatile,
  MIRRORED,
  NEGATED,
  not,
  or,
  type Plan,
  rewriteExpr,
  rewritePlan,
  TRUE,
} from '../../plan/index.ts';
import { strictArgs } from '../analysis/nulls.ts';
import { isConstant, withoutRepeats } from '../analysis/predicates.ts';
import { mapPredicates, rewriteExpressions } from '../rewrite.ts';

export function simplifyBooleans(plan: Plan): Plan {
  const simplified = rewriteExpressions(plan, (expr) => rewriteExpr(expr, simplify));
  return rewritePlan(simplified, (node) => mapPredicates(node, simplifyPredicates));
}

function simplifyPredicates(predicates: readonly Expr[]): readonly Expr[] {
  const all = predicates.flatMap(conjuncts).filter((predicate) => !isConstant(predicate, true));
  return all.some((predicate) => predicate.kind === 'constant') ? [FALSE] : all;
}

/** The arguments are simple already. */
function simplify(expr: Expr): Expr {
  switch (expr.kind) {
    case 'and':
    case 'or':
      return simplifyConnective(expr);
    case 'not':
      return negate(expr.args[0]) ?? expr;
    case 'compare':
      return simplifyComparison(expr, expr.op);
    case 'in':
      return expr.values.length === 1
        ? compare('=', expr.args[0], constant(expr.values[0], expr.args[0].type))
        : expr;
    case 'case':
      return simplifyCase(expr);
    case 'call':
    case 'cast':
      return strictArgs(expr).some((arg) => isConstant(arg, null)) ? constant(null, expr.type) : expr;
    default:
      return expr;
  }
}

function negate(expr: Expr): Expr | undefined {
  switch (expr.kind) {
    case 'constant':
      return constant(expr.value === null ? null : !expr.value, BOOLEAN);
    case 'not':
      return expr.args[0];
    case 'compare':
      return compare(NEGATED[expr.op], expr.args[0], expr.args[1]);
    case 'and':
    case 'or': {
      const negated = expr.args.map((arg) => negate(arg) ?? not(arg));
      return simplify(expr.kind === 'and' ? or(negated) : and(negated));
    }
    default:
      return undefined;
  }
}

function simplifyConnective(expr: Expr): Expr {
  const decisive = expr.kind === 'or';
  const flat = expr.args.flatMap((arg) => (arg.kind === expr.kind ? arg.args : [arg]));
  if (flat.some((arg) => isConstant(arg, decisive))) return decisive ? TRUE : FALSE;
  const open = withoutRepeats(flat.filter((arg) => !isConstant(arg, !decisive)));
  const args = decisive ? gatherEqualities(open) : open;
  if (args.length === expr.args.length && args.every((arg, index) => arg === expr.args[index])) return expr;
  return decisive ? or(args) : and(args);
}

/** `a = 1 OR a = 2` is `a IN (1, 2)`, which takes the place of the first. */
function gatherEqualities(alternatives: readonly Expr[]): Expr[] {
  const gathered: Expr[] = [];
  const lists = new Map<string, { position: number; values: Datum[] }>();
  for (const alternative of alternatives) {
    const [operand] = alternative.args;
    const values = listedValues(alternative);
    const list = values && lists.get(exprKey(operand));
    if (values && list) {
      for (const value of values) list.values.push(value);
      gathered[list.position] = { kind: 'in', type: BOOLEAN, args: [operand], values: list.values };
    } else {
      if (values) lists.set(exprKey(operand), { position: gathered.length, values: [...values] });
      gathered.push(alternative);
    }
  }
  return gathered;
}

function listedValues(expr: Expr): readonly Datum[] | undefined {
  if (isVolatile(expr)) return undefined;
  if (expr.kind === 'in') return expr.values;
  if (expr.kind !== 'compare' || expr.op !== '=') return undefined;
  return expr.args[1].kind === 'constant' ? [expr.args[1].value] : undefined;
}

function simplifyComparison(expr: Expr, op: Comparison): Expr {
  const [left, right] = expr.args;
  if (right.kind !== 'constant')
    return left.kind === 'constant' ? simplify(compare(MIRRORED[op], right, left)) : expr;
  if (op === 'is' || op === 'is not') return expr;
  if (right.value === null) return constant(null, BOOLEAN);
  if (typeof right.value !== 'boolean' || (op !== '=' && op !== '<>')) return expr;
  return right.value === (op === '=') ? left : simplify(not(left));
}

function simplifyCase(expr: Expr): Expr {
  const args: Expr[] = [];
  let otherwise = expr.args[expr.args.length - 1];
  for (let index = 0; index + 1 < expr.args.length; index += 2) {
    const [when, then] = [expr.args[index], expr.args[index + 1]];
    if (isConstant(when, true)) {
      otherwise = then;
      break;
    }
    if (when.kind !== 'constant') args.push(when, then);
  }
  if (args.length === 0) return otherwise;
  return args.length + 1 === expr.args.length ? expr : { ...expr, args: [...args, otherwise] };
}
