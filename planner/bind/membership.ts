/** `IN (…)` and `op ANY (…)` over a list. */
import { BOOLEAN, compare, type Expr, FALSE, or } from '../plan/index.ts';
import type { AnyItem, Expression } from '../sql/syntax.ts';
import { bindArguments } from './calls.ts';
import { comparisonType, convert, evaluate, isConstant } from './conversion.ts';
import { bindExpression, parameter } from './expressions.ts';
import type { Scope } from './scope.ts';
import { shared } from './subqueries.ts';

export function bindAnyItem(scope: Scope, syntax: AnyItem): Expr {
  const { context } = scope;
  const { op, at } = syntax;
  const operand = bindExpression(scope, syntax.operand);
  const written = syntax.items.flatMap((item) => bindItems(scope, item));
  if (written.length === 0) return FALSE;

  const type = comparisonType(op, [operand, ...written], at);
  const items = written.map((item) => convert(context, item, type, at));
  const constants = op === '=' && items.length > 1 ? items.filter(isConstant) : [];
  const others = constants.length === 0 ? items : items.filter((item) => !isConstant(item));
  const uses = others.length + Math.min(constants.length, 1);
  const tested = shared(scope, convert(context, operand, type, at), uses, at);

  const tests: Expr[] = others.map((item) => compare(op, tested, item));
  if (constants.length > 0) {
    const values = evaluate(context, constants, at).map(({ value }) => value);
    tests.unshift({ kind: 'in', type: BOOLEAN, args: [tested], values });
  }
  return or(tests);
}

function bindItems(scope: Scope, item: Expression): readonly Expr[] {
  if (item.kind === 'parameter') return [parameter(scope.context, item.number, item.at)].flat();
  return bindArguments(scope, [item]);
}
