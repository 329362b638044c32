/** Spares the care for NULLs where there can be none. `count(x)` as `count(*)` need not even read `x`. */
import { compare, type Expr, type Plan, rewritePlan } from '../../plan/index.ts';
import { isNeverNull } from '../analysis/nulls.ts';
import { mapPredicates } from '../rewrite.ts';

export function dropNullChecks(plan: Plan): Plan {
  return rewritePlan(plan, (node) => {
    const isPresent = (expr: Expr): boolean => expr.args.length === 0 && isNeverNull(expr, node.inputs);
    if (node.kind === 'aggregate') {
      const calls = node.calls.map((call) => {
        const countsAll = call.fn.name === 'count' && !call.distinct && call.args.every(isPresent);
        return countsAll ? { ...call, args: [] } : call;
      });
      return { ...node, calls };
    }
    return mapPredicates(node, (predicates) =>
      predicates.flatMap((predicate) => plainer(predicate, isPresent)),
    );
  });
}

function plainer(predicate: Expr, isPresent: (expr: Expr) => boolean): Expr[] {
  const [first, second] = predicate.args;
  if (predicate.kind === 'not' && first.kind === 'isNull' && isPresent(first.args[0])) return [];
  // The two differ only in FALSE against NULL, and neither keeps a row.
  const isEquality = predicate.kind === 'compare' && predicate.op === 'is' && predicate.args.some(isPresent);
  return [isEquality ? compare('=', first, second) : predicate];
}
